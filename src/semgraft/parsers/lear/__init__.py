"""LEAR (Liu et al. 2021), adapted to SLOG as in section 4.1 of the DEAR paper."""

from semgraft.parsers.jobs import deferred
from semgraft.parsers.lear.settings import Settings
from semgraft.store.settings import read_presets

SETTINGS = Settings
PRESETS = read_presets(__file__)
train = deferred(f"{__name__}.learner:train_lear")
load = deferred(f"{__name__}.parser:LearParser.load")
