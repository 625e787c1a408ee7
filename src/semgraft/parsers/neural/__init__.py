"""A parser for real text: a pretrained encoder under scorers for trees or anchored graphs."""

from semgraft.parsers.jobs import deferred
from semgraft.parsers.neural.settings import Settings
from semgraft.store.settings import read_presets

SETTINGS = Settings
PRESETS = read_presets(__file__)
train = deferred(f"{__name__}.training:train_neural")
load = deferred(f"{__name__}.parser:NeuralParser.load")
