"""A pretrained causal language model, tuned with LoRA to write forms."""

from semgraft.parsers.jobs import deferred
from semgraft.parsers.llm.settings import Settings
from semgraft.parsers.llm.settings import adapt as adapt
from semgraft.store.settings import read_presets

SETTINGS = Settings
PRESETS = read_presets(__file__)
train = deferred(f"{__name__}.learner:train_llm", "peft", "llm")
load = deferred(f"{__name__}.parser:LlmParser.load", "peft", "llm")
