"""The runs under some folders and in files of predictions, with their evaluations."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from semgraft import datasets
from semgraft.errors import InputError, log
from semgraft.parsers import KINDS
from semgraft.parsers.loading import model_folder
from semgraft.results import evaluations
from semgraft.results.evaluations import SWEEP_FILE, Example, Result, read_sweep
from semgraft.results.scores import match
from semgraft.scoring.measures import one_to_one
from semgraft.store.folder import MODEL_FILE, StoredModel

_FIX = "Give model or sweep folders."


class Scored(NamedTuple):
    result: Result
    examples: Callable[[], list[Example]]
    """Read for one run at a time, as they take much memory."""


class Run(Struct, frozen=True):
    name: str
    group: str
    """The same for all seeds of a configuration."""
    model: StoredModel | None = None
    evaluations: list[Scored] = []
    problem: str = ""
    """Why it has no evaluation."""


Groups = dict[str, list[Run]]


def collect(
    folders: list[Path], data: str | None, limit: int | None, predictions: Mapping[str, str | Path]
) -> list[Run]:
    if limit is not None and limit < 1:
        raise InputError(f"cannot use {limit} examples", "Give --limit 1 or more.")
    folders = list(dict.fromkeys(folders))
    sweeps = [folder for folder in folders if (folder / SWEEP_FILE).exists()]
    found: list[tuple[str, str, Path]] = []
    for folder in folders:
        if folder in sweeps:
            name = folder if [each.name for each in sweeps].count(folder.name) > 1 else folder.name
            found += _of_sweep(folder, f"{name}: " if len(sweeps) > 1 else "")
        else:
            found += [(str(path), "", model_folder(path)) for path in _models_under(folder)]
    runs = _with_groups([_open(*each, data, limit) for each in found])
    runs += [
        _outside(name, path, data or _only_data(runs), limit) for name, path in predictions.items()
    ]
    if not any(run.model or run.evaluations for run in runs):
        cause = "".join(f"\n  {run.problem}" for run in runs[:3])
        raise InputError(f"there is no finished run to report on{cause}", _FIX)
    if data and not any(run.evaluations for run in runs):
        raise InputError(next(run.problem for run in runs if run.model))
    if twice := [name for name, count in Counter(run.name for run in runs).items() if count > 1]:
        raise InputError(f"two runs are named '{twice[0]}'", "Leave one out, or rename it.")
    for run in runs:
        if run.problem:
            log.warning("%s is not evaluated: %s", run.name, run.problem)
    return runs


def _of_sweep(folder: Path, prefix: str) -> Iterator[tuple[str, str, Path]]:
    listed = read_sweep(folder)
    seeds = Counter(run.name for run in listed)
    for run in listed:
        group = prefix + run.name
        name = f"{group}, seed {run.seed}" if seeds[run.name] > 1 else group
        yield name, group, folder / run.folder


def _models_under(folder: Path) -> list[Path]:
    if not model_folder(folder).is_dir():
        raise InputError("is no folder", _FIX, path=folder)
    below = [] if (folder / MODEL_FILE).exists() else sorted(folder.glob(f"**/{MODEL_FILE}"))
    return [path.parent for path in below] or [folder]


def _with_groups(runs: list[Run]) -> list[Run]:
    """Outside a sweep, models whose recipes differ in the seed alone are one configuration."""
    seeds: dict[object, dict[int, str]] = {}
    for run in runs:
        if run.model and not run.group:
            recipe = run.model.recipe
            key = msgspec.json.encode(replace(recipe, seed=0), order="sorted")
            seeds.setdefault(key, {}).setdefault(recipe.seed, run.name)
    groups = {
        name: ", ".join(names.values()) for names in seeds.values() for name in names.values()
    }
    return [replace(run, group=run.group or groups.get(run.name, run.name)) for run in runs]


def _open(name: str, group: str, path: Path, data: str | None, limit: int | None) -> Run:
    """One run's trouble is named in the page, and keeps no other out of it."""
    model = None
    if group and not (path / MODEL_FILE).exists():
        return Run(name, group, problem=f"it failed or is unfinished; see logs/{path.name}.log")
    try:
        model = StoredModel(path)
        return Run(name, group, model, _evaluations(model, data, limit))
    except InputError as error:
        return Run(name, group, model, problem=str(error))


def _evaluations(model: StoredModel, data: str | None, limit: int | None) -> list[Scored]:
    # A data file that has changed leaves an older result of the same title behind. The result
    # for the file as it is now counts, or else the last one written.
    paths = sorted(evaluations.stored_in(model.path), key=lambda path: path.stat().st_mtime)
    if data is not None:
        paths = [path for path in paths if path == evaluations.place(model.path, data, limit)]
    results = {path: evaluations.read_result(path) for path in paths}
    paths.sort(key=lambda p: p == evaluations.place(model.path, results[p].data, results[p].limit))
    newest = {
        results[p].title: Scored(results[p], partial(evaluations.read_examples, p)) for p in paths
    }
    if newest and (data or limit is None):
        return [newest[title] for title in sorted(newest)]
    if model.recipe.kind not in (*KINDS, "lm"):
        raise InputError(f"a run of the kind '{model.recipe.kind}' has no scores to show")
    names = [data] if data else sorted({each.result.data for each in newest.values()})
    scored = []
    for name in names or [_default_data(model)]:
        log.info("evaluating %s on %s", model.path, name)
        scored.append(_held(evaluations.evaluate(model.path, name, limit)))
    return scored


def _held(evaluation: evaluations.Evaluation) -> Scored:
    return Scored(evaluation[0], lambda: evaluation[1])


def _default_data(model: StoredModel) -> str:
    """The generalisation set of the corpus that it was trained on, or else its dev set."""
    names = msgspec.convert(model.manifest.summary.get("data", {}), dict[str, str])
    corpus, dev = names.get("train", "").partition(":")[0], names.get("dev")
    if corpus in ("slog", "cogs", "demo"):
        return f"{corpus}:gen"
    if dev and (datasets.is_named(dev) or Path(dev).is_file()):
        return dev
    raise InputError("it names no data to be scored on; --data would add some")


def _only_data(runs: list[Run]) -> str:
    parsers = [run for run in runs if run.model and run.model.recipe.kind in KINDS]
    names = {each.result.data for run in parsers for each in run.evaluations}
    if len(names) != 1:
        raise InputError("it is not clear what the predictions are for", "Name it with --data.")
    return names.pop()


def _outside(name: str, path: str | Path, data: str, limit: int | None) -> Run:
    gold = datasets.load(data)
    passages = list(match(gold, path, None).passages)
    if any(len(each.gold) != 1 or len(each.predicted) > 1 for each in passages):
        cause = "its sentences end elsewhere than gold's, and the report shows them one by one"
        raise InputError(cause, "`semgraft score` can score it.", path=path)
    found = [one_to_one(each)[1] for each in passages]
    # The seed and the size alone decide a sample, so both samples have the same rows.
    pairs = [*zip(*(datasets.sample(side, limit, seed=0) for side in (gold, found)), strict=True)]
    evaluation = evaluations.of_pairs(pairs, data, limit if len(pairs) < len(gold) else None)
    return Run(name, name, evaluations=[_held(evaluation)])
