"""A pretrained causal language model, tuned with LoRA to write forms."""

from __future__ import annotations

from semgraft.errors import require_extra
from semgraft.parsers.llm.settings import Settings
from semgraft.parsers.protocols import Job, Parser
from semgraft.runs.folder import StoredModel
from semgraft.runs.settings import read_presets

SETTINGS = Settings
PRESETS = read_presets(__file__)


def train(job: Job, settings: Settings) -> None:
    require_extra("peft", "llm")
    from semgraft.parsers.llm.learner import train_llm

    train_llm(job, settings)


def load(stored: StoredModel, device: str) -> Parser:
    require_extra("peft", "llm")
    from semgraft.parsers.llm.parser import LlmParser

    return LlmParser.load(stored, device)
