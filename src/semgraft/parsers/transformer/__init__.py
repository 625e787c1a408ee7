"""An encoder-decoder Transformer, trained from scratch to write forms."""

from __future__ import annotations

from typing import Any

from semgraft.parsers.protocols import Job, Parser
from semgraft.parsers.transformer.settings import Settings
from semgraft.runs.folder import StoredModel

SETTINGS = Settings
PRESETS: dict[str, dict[str, Any]] = {"default": {}}


def train(job: Job, settings: Settings) -> None:
    from semgraft.parsers.transformer.learner import train_transformer

    train_transformer(job, settings)


def load(stored: StoredModel, device: str) -> Parser:
    from semgraft.parsers.transformer.parser import TransformerParser

    return TransformerParser.load(stored, device)
