"""DEAR (Cardona Ruiz, Fokkens and Donatelli): dependency composition trained by REINFORCE."""

from __future__ import annotations

from semgraft.parsers.dear.settings import Settings
from semgraft.parsers.protocols import Job, Parser
from semgraft.runs.folder import StoredModel
from semgraft.runs.settings import read_presets

SETTINGS = Settings
PRESETS = read_presets(__file__)


def train(job: Job, settings: Settings) -> None:
    from semgraft.parsers.dear.learner import train_dear

    train_dear(job, settings)


def load(stored: StoredModel, device: str) -> Parser:
    from semgraft.parsers.dear.parser import DearParser

    return DearParser.load(stored, device)
