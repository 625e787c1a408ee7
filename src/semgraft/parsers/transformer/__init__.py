"""An encoder-decoder Transformer, trained from scratch to write forms."""

from semgraft.parsers.jobs import deferred
from semgraft.parsers.logical.seq2seq import in_notation_of
from semgraft.parsers.transformer.settings import Settings
from semgraft.store.settings import read_presets

SETTINGS = Settings
PRESETS = read_presets(__file__)
adapt = in_notation_of
train = deferred(f"{__name__}.learner:train_transformer")
load = deferred(f"{__name__}.parser:TransformerParser.load")
