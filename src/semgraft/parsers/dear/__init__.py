"""DEAR (Cardona Ruiz, Fokkens and Donatelli): dependency composition trained by REINFORCE."""

from semgraft.parsers.dear.settings import Settings
from semgraft.parsers.jobs import deferred
from semgraft.store.settings import read_presets

SETTINGS = Settings
PRESETS = read_presets(__file__)
train = deferred(f"{__name__}.learner:train_dear")
load = deferred(f"{__name__}.parser:DearParser.load")
