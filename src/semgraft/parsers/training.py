"""From data arguments and settings to a finished model folder, for any kind of parser."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from semgraft import datasets
from semgraft.datasets import Data
from semgraft.errors import InputError, log
from semgraft.graph import Graph
from semgraft.parsers import parser_kind
from semgraft.parsers.jobs import Job, ParserKind, uses_torch
from semgraft.store.folder import Recipe, fingerprint, holds, open_run, stored_recipe
from semgraft.store.migrations import FORMER_DATA, FORMER_PRESETS
from semgraft.store.settings import plain, resolve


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
    package, facts = _trainable(kind), {"dev": "absent" if dev is None else "given"}
    settings = parser_settings(kind, preset, overrides or {}, facts)
    seed, limit, threads = plain(seed), plain(limit), plain(threads)
    if threads not in (None, 1) and not uses_torch(package):
        log.warning("--threads is not used: `%s` learns on one thread", kind)
    if not 0 <= seed < 2**63:
        raise InputError(f"{seed} is no seed", "Give a whole number, 0 or more.")
    data = {"train": datasets.sample(datasets.load(train, format), limit, seed)}
    if dev is not None:
        data["dev"] = datasets.load(dev, format)
    if not data["train"]:
        raise InputError("the training data holds no examples", "Give at least one.")
    if hasattr(package, "adapt"):
        settings = package.adapt(settings, data["train"])

    recipe = Recipe(kind, msgspec.to_builtins(settings), seed, _fingerprints(data))
    if (former := FORMER_PRESETS.get((kind, preset or ""))) and stored_recipe(out):
        earlier = parser_settings(kind, former, overrides or {})
        begun = replace(recipe, settings=msgspec.to_builtins(earlier))
        if earlier != settings and holds(out, begun):
            log.warning("%s began with what is now the preset %s, and keeps it", out, former)
            settings, recipe = earlier, begun
    former = FORMER_DATA.get(train) if isinstance(train, str) else None
    # Reading a corpus again is slow, so it waits until the folder's run is known to be another.
    if former and stored_recipe(out) and not holds(out, recipe):
        before = data | {"train": datasets.sample(datasets.load(former, format), limit, seed)}
        if holds(out, begun := replace(recipe, data=_fingerprints(before))):
            log.warning("%s began with what is now the data %s, and keeps it", out, former)
            train, data, recipe = former, before, begun
    with open_run(out, recipe) as run:
        if run.finished:
            log.info("%s already holds this model", out)
        else:
            given = {"train": train, "dev": dev}
            names = {split: str(d) for split, d in given.items() if isinstance(d, str | Path)}
            job = Job(run, data["train"], data.get("dev", []), device, threads, names)
            with _within_memory():
                package.train(job, settings)


def parser_settings(
    kind: str,
    preset: str | None,
    overrides: Mapping[str, Any],
    facts: Mapping[str, Any] | None = None,
) -> msgspec.Struct:
    package, overrides = _trainable(kind), dict(overrides)
    # Training flags are the same for every kind, also for one that learns in a single pass.
    if "epochs" in overrides and "epochs" not in package.SETTINGS.__struct_fields__:
        log.warning("--epochs %s is not used: `%s` has no epochs", overrides.pop("epochs"), kind)
    return resolve(package.SETTINGS, overrides, package.PRESETS, preset, facts)


def _fingerprints(data: Mapping[str, list[Graph]]) -> dict[str, str]:
    return {split: fingerprint(graphs) for split, graphs in data.items()}


def _trainable(kind: str) -> ParserKind:
    if not hasattr(package := parser_kind(kind), "train"):
        cause = f"`{kind}` models are made from trained ones, not trained"
        raise InputError(cause, "Train a `neural` model, and export it.")
    return package


@contextmanager
def _within_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # torch has no class of its own for a failed allocation on a CPU.
        if not isinstance(error, MemoryError) and "allocate" not in str(error):
            raise
        fix = "Lower a setting such as size, batch_size or samples."
        raise InputError("training needs more memory than there is", fix) from None
