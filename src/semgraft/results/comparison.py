"""Several systems, each with its seeds, in one table by category."""

from __future__ import annotations

import glob
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from semgraft.datasets import Data
from semgraft.errors import InputError, log, unknown_name
from semgraft.formats import profiles
from semgraft.graph import Graph
from semgraft.io.tables import Bold, Cell, Table, to_csv, to_latex, to_markdown
from semgraft.parsers.loading import NAMED_MODELS, load_parser
from semgraft.parsers.running import predict_all
from semgraft.results.scores import load_gold, match
from semgraft.scoring.measures import headline, measure_passages
from semgraft.scoring.paired import holm, p_over_sentences_and_seeds
from semgraft.scoring.pairing import Passage
from semgraft.store.folder import MODEL_FILE

ALPHA = 0.05

Shares = NDArray[np.float64]
"""The numerator and the denominator of each sentence's score: [seeds, sentences, 2]."""


class Figure(Struct, frozen=True):
    """One system in one category."""

    seeds: list[float]
    mean: float
    deviation: float | None
    """The sample deviation, which needs two seeds."""
    best: bool
    p: dict[str, float]
    """Against each other system, corrected for all the tests of the table."""


class Line(Struct, frozen=True):
    category: str
    total: int
    systems: dict[str, Figure]

    def p_against_best(self, name: str) -> float | None:
        own = self.systems[name]
        leaders = [other for other, figure in self.systems.items() if figure.best]
        return None if own.best else max(own.p[leader] for leader in leaders)


class Comparison(Struct, frozen=True):
    """What `compare` found. `lines` has each category and, last, all the sentences."""

    metric: str
    lines: list[Line]

    def to(self, format: str) -> str:
        """The table as `md`, `tex` or `csv`."""
        if format == "csv":
            return to_csv(self._numbers())
        if format not in ("md", "tex"):
            raise unknown_name("table format", format, ["md", "tex", "csv"])
        return (to_markdown if format == "md" else to_latex)(self._cells())

    @property
    def caption(self) -> str:
        seeds = (f"{name}: {len(own.seeds)}" for name, own in self.lines[-1].systems.items())
        return (
            f"{self.metric}, as the mean ± deviation over seeds ({', '.join(seeds)}). The best is "
            f"in bold, and † is below it at p < {ALPHA}, in paired tests with Holm's correction. "
            "p is the best system's largest against any other."
        )

    def _cells(self) -> Table:
        table: Table = [[self.metric, "n", *self.lines[0].systems, "p"]]
        for line in self.lines:
            row: list[Cell] = [line.category, line.total]
            for name, own in line.systems.items():
                text = f"{own.mean:.1f}" + (
                    "" if own.deviation is None else f" ± {own.deviation:.1f}"
                )
                p = line.p_against_best(name)
                row.append(Bold(text) if p is None else text + "†" * (p < ALPHA))
            best = next(own for own in line.systems.values() if own.best)
            p = max(best.p.values(), default=None)
            table.append([*row, None if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"])
        return table

    def _numbers(self) -> Table:
        columns = ("mean", "deviation", "best", "p")
        names = [f"{name} {column}" for name in self.lines[0].systems for column in columns]
        table: Table = [["category", "n", *names]]
        for line in self.lines:
            row: list[Cell] = [line.category, line.total]
            for name, own in line.systems.items():
                p = line.p_against_best(name)
                row += [own.mean, own.deviation, own.best, None if p is None else f"{p:.3g}"]
            table.append(row)
        return table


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
        gold: A file, a named split or graphs.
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
    seeds, wanted = _seeds(systems), load_gold(gold, format)
    shares = {}
    for name, own in seeds.items():
        runs = [_run(wanted, name, seed, column, renumber, device) for seed in own]
        metric, shares[name] = runs[0][0], np.array([run[1] for run in runs], float)
    groups = defaultdict(list)
    for at, graph in enumerate(wanted):
        groups[graph.category].append(at)
    # One category that holds everything would only repeat the last line, and its tests.
    lines = [(name, groups[name]) for name in sorted(groups) if name and len(groups) > 1]
    lines.append(("overall", list(range(len(wanted)))))
    scored = [{name: _scores(own[:, rows]) for name, own in shares.items()} for _, rows in lines]
    tests = [(at, *pair) for at in range(len(lines)) for pair in combinations(shares, 2)]
    raw = [p_over_sentences_and_seeds(scored[at][a], scored[at][b]) for at, a, b in tests]
    p = defaultdict[tuple[int, str], dict[str, float]](dict)
    for (at, a, b), corrected in zip(tests, holm(raw), strict=True):
        p[at, a][b] = p[at, b][a] = corrected
    result = []
    for at, (category, rows) in enumerate(lines):
        means = {name: (100 * own.mean(1)).round(9) for name, own in scored[at].items()}
        highest = max(own.mean() for own in means.values())
        figures = {name: _figure(own, highest, p[at, name]) for name, own in means.items()}
        result.append(Line(category, len(rows), figures))
    return Comparison(metric, result)


def _figure(seeds: NDArray[np.float64], highest: float, p: dict[str, float]) -> Figure:
    mean, deviation = float(seeds.mean()), float(seeds.std(ddof=1)) if len(seeds) > 1 else None
    return Figure(seeds.tolist(), mean, deviation, bool(mean > highest - 1e-7), p)


def _scores(shares: Shares) -> NDArray[np.float64]:
    """A value for each seed and sentence, whose mean over the sentences is the seed's score.

    An F-score is a ratio of sums, so a sentence's value is its first-order effect on that ratio.
    For accuracy this is 1 or 0.
    """
    above, below = shares[..., 0], shares[..., 1]
    size = np.maximum(below.mean(1, keepdims=True), 1e-9)
    score = above.mean(1, keepdims=True) / size
    return np.asarray(score + (above - score * below) / size).round(12)


def _run(
    gold: list[Graph], name: str, seed: Any, column: str | None, renumber: bool, device: str
) -> tuple[str, list[tuple[int, int]]]:
    """The metric's name, and each sentence's share of it."""
    shares: list[tuple[int, int]] = []
    try:
        passages: Iterable[Passage]
        if _is_model(seed):
            log.info("%s: running %s", name, seed)
            pairs = predict_all(gold, load_parser(seed, device))
            passages = (Passage([graph], [found]) for graph, found in pairs)
        else:
            passages, rows = match(gold, seed, column)
            if rows != len(gold):
                cause = f"it has {rows:,} rows, and the gold data has {len(gold):,}"
                fix = "Give each system a row for every gold sentence. Its answer may be empty."
                raise InputError(cause, fix, path=seed if _is_path(seed) else None)
        scores = measure_passages(passages, renumber, lambda one: shares.append(one.share()))
    except InputError as error:
        error.cause = f"system '{name}': {error.cause}"
        raise
    return headline(scores)[0], shares


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_model(seed: Any) -> bool:
    """A model's folder, or a shipped model's name. A file of that name comes first."""
    if not _is_path(seed):
        return False
    return Path(seed, MODEL_FILE).is_file() or (seed in NAMED_MODELS and not Path(seed).exists())


def _seeds(systems: Mapping[str, Any] | Iterable[str] | str) -> dict[str, list[Any]]:
    if isinstance(systems, Mapping):
        given = [(str(name), value) for name, value in systems.items()]
    else:
        given = [_named(str(each)) for each in ([systems] if _is_path(systems) else systems)]
    seeds = defaultdict[str, list[Any]](list)
    for name, value in given:
        values = [value] if _is_path(value) else list(value)
        if values and all(isinstance(each, Graph) for each in values):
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


def _expanded(given: str | os.PathLike[str]) -> list[str]:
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
