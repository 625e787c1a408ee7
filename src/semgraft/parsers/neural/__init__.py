"""A parser for real text: a pretrained encoder under scorers for trees or anchored graphs."""

from __future__ import annotations

from typing import Any

from semgraft.parsers.neural.settings import Settings
from semgraft.parsers.protocols import Job, Parser
from semgraft.runs.folder import StoredModel

SETTINGS = Settings
PRESETS: dict[str, dict[str, Any]] = {
    "small": {},
    "multilingual": {"encoder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"},
    "large": {"encoder": "FacebookAI/roberta-base", "encoder_rate": 8e-5},
}


def train(job: Job, settings: Settings) -> None:
    from semgraft.parsers.neural.learner import train_neural

    train_neural(job, settings)


def load(stored: StoredModel, device: str) -> Parser:
    from semgraft.parsers.neural.parser import NeuralParser

    return NeuralParser.load(stored, device)
