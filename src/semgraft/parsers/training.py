"""From data arguments and settings to a finished model folder, for any kind of parser."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from semgraft import datasets
from semgraft.datasets import Data
from semgraft.errors import InputError, log
from semgraft.parsers import parser_kind
from semgraft.parsers.protocols import Job
from semgraft.runs.folder import Recipe, fingerprint, open_run
from semgraft.runs.settings import resolve


def train_parser(
    kind: str,
    train: Data,
    dev: Data | None,
    out: str | Path,
    preset: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    seed: int = 0,
    limit: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    format: str | None = None,
) -> None:
    """Train into `out`. A run that was interrupted there resumes; a finished one is left alone."""
    settings = parser_settings(kind, preset, overrides or {})
    if not 0 <= seed < 2**63:
        raise InputError(f"{seed} is no seed", "Give a whole number, 0 or more.")
    data = {"train": datasets.sample(datasets.load(train, format), limit, seed)}
    if dev is not None:
        data["dev"] = datasets.load(dev, format)
    hashes = {split: fingerprint(graphs) for split, graphs in data.items()}
    with open_run(out, Recipe(kind, msgspec.to_builtins(settings), seed, hashes)) as run:
        if run.finished:
            log.info("%s already holds this model", out)
        else:
            given = {"train": train, "dev": dev}
            names = {split: str(d) for split, d in given.items() if isinstance(d, str | Path)}
            job = Job(run, data["train"], data.get("dev", []), device, threads, names)
            parser_kind(kind).train(job, settings)


def parser_settings(kind: str, preset: str | None, overrides: Mapping[str, Any]) -> msgspec.Struct:
    package = parser_kind(kind)
    overrides = dict(overrides)
    # Training flags are the same for every kind, also for one that learns in a single pass.
    if "epochs" not in package.SETTINGS.__struct_fields__:
        overrides.pop("epochs", None)
    return resolve(package.SETTINGS, overrides, package.PRESETS, preset)
