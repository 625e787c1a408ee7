"""The AM parser: a constant for each word, an operation for each arc, and types to join them."""

from semgraft.parsers.am.settings import Settings
from semgraft.parsers.jobs import deferred
from semgraft.store.settings import read_presets

SETTINGS = Settings
PRESETS = read_presets(__file__)
train = deferred(f"{__name__}.learner:train_am")
load = deferred(f"{__name__}.parser:AMParser.load")
