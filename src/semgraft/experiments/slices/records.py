"""What the reproduction stores about each corpus."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import msgspec

from semgraft.lm.evaluation.comparison import Losses
from semgraft.lm.studies.results import NoiseStudy, Probe
from semgraft.slices.relatives import FIRST_RULES
from semgraft.store.folder import read_versioned

FORMAT_VERSION = 2
"""Version 2 has `slice_rules` among its settings."""

RESULTS_FILE = "results.json"


class Plan(msgspec.Struct, frozen=True):
    """Everything that decides a corpus's results. One folder holds one plan."""

    lm: str
    quick: bool
    sentences: dict[str, int]
    """How many of each split are used."""
    available: dict[str, int]
    fingerprint: str
    settings: dict[str, Any]


class Results(msgspec.Struct):
    plan: Plan
    density: dict[str, float] = {}
    probe: Probe | None = None
    sweep: NoiseStudy | None = None
    test: dict[str, dict[int, Losses]] = {}
    """By model and seed."""
    format_version: int = FORMAT_VERSION


def read_results(path: Path) -> Results:
    fix = "Delete this file. The trained models beside it are kept, and scored again."
    results = read_versioned(path, Results, FORMAT_VERSION, fix)
    results.plan.settings.setdefault("slice_rules", FIRST_RULES)
    results.format_version = FORMAT_VERSION
    return results
