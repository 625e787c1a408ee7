"""What a sweep stores for tables and reports: its list of runs, and each model's results."""

from __future__ import annotations

import gzip
import hashlib
import math
import re
import zlib
from functools import partial
from itertools import chain, islice
from pathlib import Path
from statistics import fmean
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from semgraft import datasets
from semgraft.errors import InputError
from semgraft.graph import Graph
from semgraft.io.files import write_file, write_json
from semgraft.io.tables import write_records
from semgraft.lm.bench import suites, tasks
from semgraft.lm.texts import read_texts
from semgraft.parsers.loading import load_parser
from semgraft.parsers.running import predict_all
from semgraft.scoring.accuracy import Scores
from semgraft.scoring.measures import by_category, headline, measure
from semgraft.scoring.pairing import paired
from semgraft.scoring.seeds import Score
from semgraft.store.folder import StoredModel, read_versioned
from semgraft.store.migrations import scored_by_earlier_method

FORMAT_VERSION = 2
FOLDER = "evaluations"
SWEEP_FILE = "sweep.json"

_LM_EXAMPLES = 200
_RUN_AGAIN = "Delete it, and run the sweep again."


class Part(Struct, frozen=True):
    """A phenomenon's accuracy or a predictor's gain, with its 95% interval."""

    value: float
    low: float
    high: float


class Result(Struct, frozen=True):
    format_version: int
    data: str
    limit: int | None
    """The size of the seeded sample that was scored, if it was not all of the data."""
    metric: str
    """Such as `accuracy`, `LAS`, `EDM F1`, `oracle perplexity` or `surprisal gain`."""
    value: float
    scores: Scores | None = None
    correct: str = ""
    """A 1 or a 0 for each example, for paired tests."""
    parts: dict[str, Part] = {}
    """For a test of a language model: its phenomena or its predictors."""
    rows: list[dict[str, Any]] = []
    """Its items or words. They are stored as a table beside the result, and not read back."""
    tokens: int = 0
    """How many a perplexity is the mean over. Under another tokenizer it does not compare."""

    @property
    def outdated(self) -> bool:
        return scored_by_earlier_method(self.format_version, self.metric, self.data)

    @property
    def title(self) -> str:
        """Results of one title may be averaged and compared."""
        sample = f" (sample of {self.limit:,})" if self.limit else ""
        return self.data + sample + " (by an earlier method)" * self.outdated

    def by_part(self) -> dict[str, Score]:
        """A parser's categories, or a language model's phenomena or predictors."""
        if self.scores:
            return by_category(self.scores)
        return {name: Score(part.value) for name, part in self.parts.items()}


class Example(Struct, frozen=True, gc=False):
    gold: Graph
    predicted: Graph | None = None
    tokens: list[dict[str, Any]] = []
    """For a language model: each token with its surprisal, and the relatives in its gold slice."""


Evaluation = tuple[Result, list[Example]]


def evaluate(folder: Path, data: str, limit: int | None = None, device: str = "cpu") -> Evaluation:
    if tasks.command_of(data):
        return _of_task(folder, data, limit, device), []
    is_lm = StoredModel(folder).recipe.kind == "lm"
    everything = list(read_texts(data) if is_lm else datasets.stream(data))
    gold = datasets.sample(everything, limit, seed=0)
    limit = limit if len(gold) < len(everything) else None
    if is_lm:
        return _of_language_model(folder, gold, data, limit, device)
    return of_pairs(list(predict_all(gold, load_parser(folder, device))), data, limit)


def of_pairs(pairs: list[tuple[Graph, Graph]], data: str, limit: int | None) -> Evaluation:
    marks: list[str] = []
    scores = measure(paired(pairs), keep=lambda one: marks.append("0" if one.error else "1"))
    of_forms = scores if isinstance(scores, Scores) else None
    result = Result(FORMAT_VERSION, data, limit, *headline(scores), of_forms, "".join(marks))
    return result, [Example(*pair) for pair in pairs]


def _of_task(model: Path, data: str, limit: int | None, device: str) -> Result:
    """`limit` is the number of items of each suite. Tables are scored whole."""
    from semgraft.lm.bench import judging, reading_times
    from semgraft.lm.scoring import Extras, Scorer

    command, name = tasks.command_of(data), tasks.split(data)[1]
    result = partial(Result, FORMAT_VERSION, data)
    if command == "judge":
        judged = judging.judge(model, name, limit=limit, device=device)
        parts = {n: Part(part.accuracy, *part.interval) for n, part in judged.parts.items()}
        correct = "".join("01"[item["correct"]] for item in judged.items)
        limit = limit if limit and judged.total < len(suites.read_items(name)) else None
        return result(limit, "accuracy", judged.accuracy, None, correct, parts, judged.items)
    if command == "reading":
        read = reading_times.reading(model, name, device=device)
        found = read.predictors.items()
        parts = {reading_times.label(n, own): Part(own.gain, *own.interval) for n, own in found}
        return result(None, "surprisal gain", parts["surprisal"].value, parts=parts, rows=read.rows)
    table = tasks.stimuli(name)
    measured = table.measure(Scorer(model, device, extras=Extras(boundary=True, explain=True)))
    mean = fmean(own["surprisal"] for text in measured for own in text)
    return result(None, "mean surprisal", mean, rows=table.records(measured))


def _of_language_model(
    folder: Path, gold: list[Graph], data: str, limit: int | None, device: str
) -> Evaluation:
    from semgraft.lm.perplexity import losses_of
    from semgraft.lm.scoring import Scorer
    from semgraft.slices.files import listed
    from semgraft.slices.relatives import slice_graph

    scorer = Scorer(folder, device)
    scored = scorer.score(gold)
    shown = list(islice(scored, _LM_EXAMPLES))
    summary = losses_of(scorer, chain(shown, scored)).evaluation
    examples = []
    for graph, cut, scores in shown:
        anchored = any(node.anchors for node in graph.nodes)
        slices = slice_graph(graph, cut, scorer.reader.rules) if anchored else [()] * len(cut.ids)
        bits = (-nats / math.log(2) for nats in scores.log_probs.tolist())
        columns = zip(scorer.model.tokenizer.strings(cut.ids), bits, slices, strict=True)
        tokens = [{"token": t, "surprisal": b, "slice": listed(s)} for t, b, s in columns]
        examples.append(Example(graph, tokens=tokens))
    metric = "oracle perplexity" if summary.oracle else "perplexity"
    result = Result(FORMAT_VERSION, data, limit, metric, summary.perplexity, tokens=summary.tokens)
    return result, examples


def place(folder: Path, data: str, limit: int | None) -> Path:
    """Where a result is kept. A data file that has changed gets a new place."""
    command, source = tasks.split(data)
    digest = hashlib.sha256(f"{command}{datasets.identity(source)} {limit}".encode()).hexdigest()
    name = re.sub(r"\W+", "-", Path(data).name, flags=re.ASCII)[:40]
    return folder / FOLDER / f"{name}-{digest[:8]}.json"


def store(path: Path, evaluation: Evaluation) -> None:
    """The examples go first, so a result on disk always has them. Packing them also keeps a
    benchmark's sentences out of plain view."""
    path.parent.mkdir(exist_ok=True)
    write_file(_examples_path(path), gzip.compress(msgspec.json.encode(evaluation[1]), 1, mtime=0))
    if rows := evaluation[0].rows:
        write_records(path.with_suffix(".tsv"), rows)
    write_json(path, replace(evaluation[0], rows=[]))


def is_stored(path: Path) -> bool:
    return path.exists() and not read_result(path).outdated


def stored_in(folder: Path) -> list[Path]:
    return sorted((folder / FOLDER).glob("*.json"))


def read_result(path: Path) -> Result:
    return read_versioned(path, Result, FORMAT_VERSION, _RUN_AGAIN)


def read_examples(path: Path) -> list[Example]:
    try:
        content = gzip.decompress(_examples_path(path).read_bytes())
        return msgspec.json.decode(content, type=list[Example])
    except (OSError, EOFError, zlib.error, msgspec.DecodeError) as error:
        raise InputError(f"is damaged ({error})", _RUN_AGAIN, path=path) from None


def _examples_path(path: Path) -> Path:
    return path.with_suffix(".examples.gz")


class Listed(Struct, frozen=True):
    name: str
    seed: int
    folder: str
    """Relative to the sweep's folder."""


class _Sweep(Struct):
    format_version: int
    runs: list[Listed]
    first_version: int = 1
    """The format version under which it began."""


def write_sweep(folder: Path, runs: list[Listed]) -> bool:
    """Returns whether the sweep began while named splits had their `FORMER_DATA`."""
    first = _read_sweep(folder).first_version if (folder / SWEEP_FILE).exists() else FORMAT_VERSION
    write_json(folder / SWEEP_FILE, _Sweep(FORMAT_VERSION, runs, first))
    return first == 1


def read_sweep(folder: Path) -> list[Listed]:
    return _read_sweep(folder).runs


def _read_sweep(folder: Path) -> _Sweep:
    fix = "If a sweep wrote it, restore it from a copy. If not, name another folder."
    return read_versioned(folder / SWEEP_FILE, _Sweep, FORMAT_VERSION, fix)
