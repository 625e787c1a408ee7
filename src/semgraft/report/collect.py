"""The runs under some folders, with their curves and evaluations."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from semgraft import datasets
from semgraft.errors import InputError, log
from semgraft.parsers import KINDS
from semgraft.results import evaluations
from semgraft.results.evaluations import Example, Result
from semgraft.runs.folder import MODEL_FILE, StoredModel
from semgraft.runs.sweeps import SWEEP_FILE, read_sweep


class Scored(NamedTuple):
    result: Result
    examples: Callable[[], list[Example]]
    """Read only for the runs that are browsed."""


class Run(NamedTuple):
    name: str
    group: str
    """The same for all seeds of a configuration."""
    model: StoredModel
    evaluations: list[Scored]


def collect(folders: list[Path], data: str | None, limit: int | None) -> list[Run]:
    runs = []
    for folder in folders:
        for name, group, path in _models(folder):
            model = StoredModel(path)
            runs.append(Run(name, group, model, _evaluations(model, data, limit)))
    if not runs:
        raise InputError("there is no finished run to report on", "Give model or sweep folders.")
    return runs


def _models(folder: Path) -> Iterator[tuple[str, str, Path]]:
    if not (folder / SWEEP_FILE).exists():
        below = sorted(folder.glob(f"**/{MODEL_FILE}"))
        for path in (
            [folder] if (folder / MODEL_FILE).exists() or not below else [p.parent for p in below]
        ):
            yield str(path), str(path), path
        return
    for run in read_sweep(folder):
        name = f"{run.name}, seed {run.seed}"
        if (folder / run.folder / MODEL_FILE).exists():
            yield name, run.name, folder / run.folder
        else:
            log.warning("%s has not finished, and is left out", name)


def _evaluations(model: StoredModel, data: str | None, limit: int | None) -> list[Scored]:
    paths = evaluations.stored_in(model.path)
    if data is not None:
        paths = [path for path in paths if path == evaluations.place(model.path, data, limit)]
    if paths:
        return [
            Scored(evaluations.read_result(p), partial(evaluations.read_examples, p)) for p in paths
        ]
    data = data or _default_data(model)
    if data is None or model.recipe.kind not in (*KINDS, "lm"):
        log.info("%s has no evaluation; --data would add one", model.path)
        return []
    log.info("evaluating %s on %s", model.path, data)
    result, examples = evaluations.evaluate(model.path, data, limit)
    return [Scored(result, lambda: examples)]


def _default_data(model: StoredModel) -> str | None:
    """The generalisation set of the corpus that it was trained on, or else its dev set."""
    names = msgspec.convert(model.manifest.summary.get("data", {}), dict[str, str])
    corpus, dev = names.get("train", "").partition(":")[0], names.get("dev")
    if corpus in ("slog", "cogs", "demo"):
        return f"{corpus}:gen"
    return dev if dev and (datasets.is_named(dev) or Path(dev).is_file()) else None
