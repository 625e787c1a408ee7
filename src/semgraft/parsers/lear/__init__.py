"""LEAR (Liu et al. 2021), adapted to SLOG as in section 4.1 of the DEAR paper."""

from __future__ import annotations

from semgraft.parsers.lear.settings import Settings
from semgraft.parsers.protocols import Job, Parser
from semgraft.runs.folder import StoredModel
from semgraft.runs.settings import read_presets

SETTINGS = Settings
PRESETS = read_presets(__file__)


def train(job: Job, settings: Settings) -> None:
    from semgraft.parsers.lear.learner import train_lear

    train_lear(job, settings)


def load(stored: StoredModel, device: str) -> Parser:
    from semgraft.parsers.lear.parser import LearParser

    return LearParser.load(stored, device)
