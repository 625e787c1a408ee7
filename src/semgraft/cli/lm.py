"""`semgraft lm`: training, scoring and testing language models."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter
from msgspec import Struct
from msgspec.structs import astuple, replace

from semgraft import lm
from semgraft.cli.flags import MANY, Data, File, Json, flags_of, print_json, require_one
from semgraft.errors import InputError, log
from semgraft.io.sheets import Record
from semgraft.io.tables import Cell, Table, print_table, rows_of, write_delimited
from semgraft.lm.heads import HEADS
from semgraft.lm.settings import Control, TreeControl

if TYPE_CHECKING:
    from semgraft.lm.bench.judging import Accuracy, Judgement
    from semgraft.lm.bench.reading_times import Gain

_ORACLE = "it read the gold graph of each word that it predicted"
_QUALITY = ("macro-accuracy", "micro-accuracy", "precision", "recall", "F")


@flags_of("lm.train")
def lm_train(
    *,
    out: str,
    slices: Annotated[str, Parameter(choices=tuple(HEADS))] = "none",
    control: Literal[Control, TreeControl] | None = None,
    **options: Any,
) -> None:
    """Train a language model, with or without slices, or from nothing with `--lm lstm|stack`."""
    summary = lm.train(out=out, slices=slices, control=control, **options).summary
    for name, score in summary["dev"].items():
        print(f"dev {name.replace('_', ' ')} {score:.2f} at epoch {summary['kept_epoch']}")
    log.info("the model is in %s", out)


@flags_of("lm.evaluate", "lm.load")
def lm_evaluate(data: Data, /, *, json: Json = False, **options: Any) -> None:
    """Perplexity over the full vocabulary, on graphs or on lines of text."""
    result = lm.evaluate(data=data, **_with_beam(**options))
    if json:
        return print_json(result)
    name = "oracle perplexity" if result.oracle else "perplexity"
    print(f"{name} {result.perplexity:.2f} on {result.tokens:,} tokens", end="")
    print(f" in {result.sentences:,} sentences" + (f" ({_ORACLE})" if result.oracle else ""))
    if result.tagging:
        print()
        print_table([["slices", *_QUALITY], *([n, *_cells(q)] for n, q in result.tagging.items())])


@flags_of("lm.generate", "lm.load", slices="--slice")
def lm_generate(prompt: str = "", /, *, json: Json = False, **options: Any) -> None:
    """Sample text. A marginal model shows each token's slice and attachment.

    Args:
        prompt: The beginning of a sentence.
        tokens: How many tokens to sample at most.
        slices: Fix the next token's slice: `parent+sibling`, `none`, or 17 zeros and ones.
        temperature: 0 always takes the likeliest.
    """
    result = lm.generate(prompt=prompt, **_with_beam(**options))
    if json:
        return print_json(result)
    print(result.text)
    for number, step in enumerate(step for step in result.tokens if step.slice):
        link = f"  ({step.relation} {step.attached_to!r})" if step.relation else ""
        fixed = " (fixed)" if step.fixed else ""
        print("" if number else "\n", f"{step.token!r:18}{step.slice}{fixed}{link}", sep="")


@flags_of("lm.compare", models=None, baselines=None)
def lm_compare(
    data: Data,
    /,
    *,
    model: Annotated[tuple[str, ...], MANY],
    baseline: Annotated[tuple[str, ...], MANY],
    json: Json = False,
    **options: Any,
) -> None:
    """A model's perplexity as a share of a baseline's, with a paired 95% interval.

    Args:
        model: A model, or one for each seed.
        baseline: One baseline, or one for each seed in the same order.
    """
    result = lm.compare(model, baseline, data, **options)
    if json:
        return print_json(result)
    name = "oracle perplexity" if result.oracle else "perplexity"
    ours, theirs = result.perplexity, result.baseline_perplexity
    print(f"{name} {ours:.2f} against {theirs:.2f}: {result.ratio}")


@flags_of("lm.probe")
def lm_probe(*, out: str, json: Json = False, **options: Any) -> None:
    """Predict the next token's slice from each layer, and score that on dev."""
    result = lm.probe(out=out, **options)
    if json:
        return print_json({"best_layer": result.best_layer, "layers": result.rows()})
    print_table([["layer", *_QUALITY], *([str(n), *_cells(q)] for n, q in result.layers.items())])
    log.info("layer %d is the best; the table and its figure are in %s", result.best_layer, out)


@flags_of("lm.noise")
def lm_noise(*, out: str, json: Json = False, **options: Any) -> None:
    """Train on spoiled slices, and say which are still good enough to beat the baseline."""
    result = lm.noise(out=out, **options)
    if json:
        return print_json(
            {"baseline_perplexity": result.baseline_perplexity, "conditions": result.rows()}
        )
    rows = [
        [o.condition.label, *_cells(o.quality), f"{o.perplexity:.2f}", str(o.ratio), o.verdict]
        for o in result.outcomes
    ]
    baseline = ["baseline", *[""] * len(_QUALITY), f"{result.baseline_perplexity:.2f}", "", ""]
    print_table([["slices", *_QUALITY, "perplexity", "× baseline", "verdict"], baseline, *rows])
    log.info("the tables, the figures and the most affected words are in %s", out)


@flags_of("lm.surprisal", "lm.load", data=None)
def lm_surprisal(
    *sentences: str,
    file: File = None,
    by: Literal["word", "token"] = "word",
    json: Json = False,
    **options: Any,
) -> None:
    """Surprisal in bits, as a tab-separated table. A table comes back with new columns.

    Args:
        sentences: Each is scored alone, after the model's start token.
        file: A table, text with a sentence on each line, graphs, or a named split. `-` is standard
            input.
        by: For sentences: what each row of the result is. JSON has both.
    """
    require_one(sentences, file, 'lm surprisal --model gpt2 "The cat slept."')
    records = lm.surprisal(data=sentences if file is None else file, **_with_beam(**options))
    if json:
        for record in records:
            print_json(record)
    else:
        write_delimited(rows_of(_table_rows(records, by)), sys.stdout)


@flags_of("lm.judge", "lm.load")
def lm_judge(*data: str, json: Json = False, **options: Any) -> None:
    """Accuracy on minimal pairs and SyntaxGym's suites, by suite and by phenomenon.

    Args:
        data: `blimp`, `syntaxgym`, one suite as in `syntaxgym:npz_ambig`, files in either format,
            or tables of pairs.
    """
    result = lm.judge(data=data, **_with_beam(**options))
    if json:
        return print_json(replace(result, items=[]))
    print_table(_judgement_table(result))
    for name, method in {"model": result.method, "baseline": result.baseline_method}.items():
        if method:
            print(f"The {name} is masked, and is scored by {method}.")


@flags_of("lm.contrast", "lm.load", regions="--region")
def lm_contrast(
    data: Data, /, *, between: Annotated[tuple[str, ...], MANY], json: Json = False, **options: Any
) -> None:
    """One condition's surprisal less another's, in bits, paired by item, in each region."""
    result = lm.contrast(data=data, between=between, **_with_beam(**options))
    if json:
        return print_json(replace(result, rows=[]))
    effects = [*result.effects.items(), (result.contrast, result.regions)]
    for number, (name, regions) in enumerate(effects):
        print("\n" * bool(number) + f"{name}, in bits")
        table: Table = [["region", "items", "difference", "95% interval", "p"]]
        for region, own in regions.items():
            interval = "{:.2f} to {:.2f}".format(*own.interval) if own.interval else ""
            p = "" if own.p is None else f"{own.p:.2g}"
            table.append([region, own.items, f"{own.difference:.2f}", interval, p])
        print_table(table)


@flags_of("lm.reading", "lm.load", predictors="--predictor")
def lm_reading(data: Data, /, *, json: Json = False, **options: Any) -> None:
    """How much surprisal, entropy and structure add to a baseline model of reading times."""
    from semgraft.lm.bench.reading_times import label

    result = lm.reading(data=data, **_with_beam(**options))
    if json:
        return print_json(replace(result, rows=[]))
    header = ["predictor", "gain", "95% interval", "beyond surprisal", "95% interval", "slope"]
    rows = (
        [label(name, own), *_gain(own), *_gain(own.beyond_surprisal), f"{own.slope:.3g}"]
        for name, own in result.predictors.items()
    )
    print_table([header, *rows])
    print(
        f"\nHeld-out log-likelihood gain in nats a word: {result.words:,} words, by {result.unit}."
    )
    print(f"Frequencies are from {result.frequencies}. Times trimmed: {result.trimmed:,}.")
    if any(predictor.oracle for predictor in result.predictors.values()):
        print("An oracle predictor reads the graph of the whole sentence, later words included.")


def _with_beam(model: str, beam: int | None = None, **options: Any) -> dict[str, Any]:
    """Without a beam, the model stays a name, so that bad data fails before it is loaded."""
    opened = model if beam is None else lm.load(model, options.get("device", "cpu"), beam)
    return {"model": opened, **options}


def _table_rows(records: Iterable[Record], by: str) -> Iterator[Record]:
    """A row for each `word` or `token`. Positions count from 1, and 0 is no attachment."""
    from semgraft.lm.bench.surprisal import SentenceRecord

    for sentence, record in enumerate(records, 1):
        if not isinstance(record, SentenceRecord):
            if by == "token":
                fix = "Leave out --by token, or give sentences."
                raise InputError("a table comes back with its own rows", fix)
            yield record
            continue
        for position, entry in enumerate(record[f"{by}s"], 1):
            row = {"sentence": sentence, "position": position, **entry, "oracle": record["oracle"]}
            if "method" in record:
                row["method"] = record["method"]
            if "attached_to" in row:
                row["attached_to"] = 0 if row["attached_to"] is None else row["attached_to"] + 1
            yield row


def _judgement_table(result: Judgement) -> Table:
    """Suites, then phenomena, then the mean over all suites."""
    header: list[Cell] = ["suite", "total", "correct", "accuracy", "95% interval"]
    if result.baseline:
        header += ["baseline", "difference", "95% interval", "p"]
    gap: list[Cell] = [""] * len(header)
    table = [header, *(_row(name, part) for name, part in result.suites.items()), gap]
    if result.phenomena and result.phenomena != result.suites:
        table.append(["phenomenon", *header[1:]])
        table += [*(_row(name, part) for name, part in result.phenomena.items()), gap]
    return [*table, _row("overall", result)]


def _row(name: str, part: Accuracy) -> list[Cell]:
    row: list[Cell] = [name, part.total, part.correct, f"{part.accuracy:.1f}"]
    row.append("{:.1f}-{:.1f}".format(*part.interval))
    if other := part.baseline:
        row += [f"{other.accuracy:.1f}", f"{other.difference:+.1f}"]
        row += ["{:+.1f} to {:+.1f}".format(*other.interval), f"{other.p:.4f}"]
    return row


def _gain(found: Gain | None) -> list[str]:
    return [f"{found.gain:.4f}", "{:.4f} to {:.4f}".format(*found.interval)] if found else ["", ""]


def _cells(quality: Struct) -> list[str]:
    return [f"{percent:.1f}" for percent in astuple(quality)]
