"""`compare`: several systems, each with its seeds, scored on the same gold data."""

from __future__ import annotations

import glob
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from semgraft.datasets import Data, entailment
from semgraft.errors import InputError, log
from semgraft.formats import profiles
from semgraft.graph import Graph
from semgraft.parsers.loading import load_parser, model_folder
from semgraft.parsers.running import predict_all
from semgraft.results.scores import load_gold, match
from semgraft.scoring.measures import headline, measure
from semgraft.scoring.pairing import Passage, grouped, paired
from semgraft.scoring.predictions import listed
from semgraft.scoring.seeds import Comparison, tested
from semgraft.store.folder import MODEL_FILE
from semgraft.store.settings import several

_Run = tuple[str, list[tuple[str, tuple[int, int]]]]
"""The metric's name, and each sentence's category and share of the score."""


def compare(
    gold: Data,
    systems: Mapping[str, Any] | Iterable[str] | str,
    *,
    format: str | None = None,
    column: str | None = None,
    renumber: bool = False,
    device: str = "cpu",
) -> Comparison:
    """Score several systems on the same gold data, and test their differences in each category.

    Args:
        gold: A file, a named split or graphs; or entailment problems, whose systems are tables of
            answers, as `entails --file` prints.
        systems: Each name with its seeds, as a mapping or as `NAME=PATH` strings, where a name may
            repeat. A seed is a file of predictions, a model's folder, or a list of graphs or
            forms. A pattern such as `runs/t5-*`, or a folder of files or models, gives several.
        format: The gold data's format, if not as recognised.
        column: The predictions' column in every table.
        renumber: Score as SLOG's own script does.
        device: Where models run.

    Example:
        >>> gold = semgraft.datasets.load("demo:dev")[:20]
        >>> table = compare(gold, {"copy": [gold, gold], "mute": [[""] * 20]}).to("md")
        >>> print(table.splitlines()[-1])
        | overall | 20 | **100.0 ± 0.0** | 0.0† | < 0.001 |
    """
    seeds, shares = _seeds(systems), {}
    wanted = None if entailment.holds_problems(gold) else load_gold(gold, format)
    for name, own in seeds.items():
        try:
            runs = [
                _run(wanted, seed, column, renumber, device)
                if wanted
                else _answers(gold, seed, column)
                for seed in own
            ]
        except InputError as error:
            error.cause = f"system '{name}': {error.cause}"
            raise
        shares[name] = np.array([[share for _, share in rows] for _, rows in runs], float)
    metric, rows = runs[0]
    groups = grouped(range(len(rows)), lambda at: rows[at][0])
    # One category that holds everything would only repeat the last line, and its tests.
    categories = {name: groups[name] for name in sorted(groups) if name and len(groups) > 1}
    whole = "all sentences" if "overall" in categories else "overall"
    return Comparison(metric, tested(shares, categories | {whole: list(range(len(rows)))}))


def _run(gold: list[Graph], seed: Any, column: str | None, renumber: bool, device: str) -> _Run:
    if _is_path(seed) and (model_folder(seed) / MODEL_FILE).is_file() and not Path(seed).is_file():
        log.info("running %s", seed)
        passages: Iterable[Passage] = paired(predict_all(gold, load_parser(seed, device)))
    else:
        passages, count = match(gold, seed, column)
        if count != len(gold):
            cause = f"it has {count:,} rows, and the gold data has {len(gold):,}"
            fix = "Give each system a row for every gold sentence. Its answer may be empty."
            raise InputError(cause, fix, path=seed)
    rows: list[tuple[str, tuple[int, int]]] = []
    scores = measure(passages, renumber, lambda one: rows.append((one.gold.category, one.share())))
    return headline(scores)[0], rows


def _answers(problems: Any, seed: Any, column: str | None) -> _Run:
    marks = entailment.marks(problems, seed, column)
    return "accuracy", [(category, (int(right), 1)) for category, right in marks]


def _is_path(value: object) -> bool:
    return isinstance(value, str | Path)


def _seeds(systems: Mapping[str, Any] | Iterable[str] | str) -> dict[str, list[Any]]:
    if isinstance(systems, Mapping):
        given = [(str(name), value) for name, value in systems.items()]
    else:
        given = [_named(str(each)) for each in several(systems)]
    seeds = defaultdict[str, list[Any]](list)
    for name, value in given:
        values = [value] if _is_path(value) else listed(value)
        if values and (hasattr(value, "keys") or all(isinstance(v, Graph) for v in values)):
            values = [values]
        found = [
            seed for each in values for seed in (_expanded(each) if _is_path(each) else [each])
        ]
        if not found:
            raise InputError(f"system '{name}' has no predictions", "Give it a file or a model.")
        seeds[name] += found
        paths = [Path(seed).resolve() for seed in seeds[name] if _is_path(seed)]
        if len(set(paths)) < len(paths):
            raise InputError(f"system '{name}' has the same path twice", "Give each seed once.")
    if not seeds:
        raise InputError("there is no system to compare", "Give each as NAME=FILE or NAME=DIR.")
    return seeds


def _named(argument: str) -> tuple[str, str]:
    name, equals, path = argument.partition("=")
    if not (equals and name and path):
        raise InputError(f"'{argument}' names no system", "Write NAME=FILE or NAME=DIR.")
    return name, path


def _expanded(given: str | Path) -> list[str]:
    """The seeds that a path stands for. No shell expands what follows `NAME=`, so this does."""
    text = os.path.expanduser(given)  # noqa: PTH111 - Path's raises for an unknown user
    path = Path(text)
    if not path.exists():
        if "," in text:
            return [seed for part in text.split(",") for seed in _expanded(part)]
        return sorted(glob.glob(text)) or [text]  # noqa: PTH207 - it may be absolute
    if not path.is_dir() or (path / MODEL_FILE).is_file() or profiles.is_profile(path):
        return [text]
    inside = sorted(each for each in path.iterdir() if not each.name.startswith("."))
    models = [each for each in inside if (each / MODEL_FILE).is_file()]
    return [str(each) for each in models or filter(Path.is_file, inside)]
