"""`semgraft lm`: training and scoring language models."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter
from msgspec import Struct
from msgspec.structs import astuple

from semgraft import lm
from semgraft.cli import print_json
from semgraft.cli.flags import MANY, Data, Json, flags_of
from semgraft.errors import log
from semgraft.io.tables import print_table
from semgraft.lm.heads import HEADS
from semgraft.lm.settings import Control, TreeControl

if TYPE_CHECKING:
    from semgraft.lm import TextModel

Beam = Annotated[
    int | None, Parameter(help="How many partial trees a stack model keeps, if not as trained.")
]

_ORACLE = "it read the gold graph of each word that it predicted"
_QUALITY = ("macro-accuracy", "micro-accuracy", "precision", "recall", "F")


def with_beam(model: str, beam: int | None, options: dict[str, Any]) -> TextModel | str:
    """The model with that beam. With none it stays a name, so that bad data fails first."""
    return model if beam is None else lm.load(model, options.get("device", "cpu"), beam)


@flags_of("semgraft.lm.training.fitting:train")
def train(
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


@flags_of("semgraft.lm.perplexity:evaluate")
def evaluate(
    data: Data, /, *, model: str, beam: Beam = None, json: Json = False, **options: Any
) -> None:
    """Perplexity over the full vocabulary, on graphs or on text with a sentence on each line."""
    result = lm.evaluate(with_beam(model, beam, options), data, **options)
    if json:
        return print_json(result)
    name = "oracle perplexity" if result.oracle else "perplexity"
    print(f"{name} {result.perplexity:.2f} on {result.tokens:,} tokens", end="")
    print(f" in {result.sentences:,} sentences" + (f" ({_ORACLE})" if result.oracle else ""))
    if result.tagging:
        print()
        print_table([["slices", *_QUALITY], *([n, *_cells(q)] for n, q in result.tagging.items())])


@flags_of("semgraft.lm.generation:generate", slices="--slice")
def generate(
    prompt: str = "", /, *, model: str, beam: Beam = None, json: Json = False, **options: Any
) -> None:
    """Sample text. A marginal model shows each token's slice and attachment.

    Args:
        prompt: The beginning of a sentence.
        tokens: How many tokens to sample at most.
        slices: Fix the next token's slice: `parent+sibling`, `none`, or 17 zeros and ones.
        temperature: 0 always takes the likeliest.
    """
    result = lm.generate(with_beam(model, beam, options), prompt, **options)
    if json:
        return print_json(result)
    print(result.text)
    for number, step in enumerate(step for step in result.tokens if step.slice):
        link = f"  ({step.relation} {step.attached_to!r})" if step.relation else ""
        fixed = " (fixed)" if step.fixed else ""
        print("" if number else "\n", f"{step.token!r:18}{step.slice}{fixed}{link}", sep="")


@flags_of("semgraft.lm.perplexity:compare", models=None, baselines=None)
def compare(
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


@flags_of("semgraft.lm.studies.probe:probe")
def probe(*, out: str, json: Json = False, **options: Any) -> None:
    """Predict the next token's slice from each layer, and score that on dev."""
    result = lm.probe(out=out, **options)
    if json:
        return print_json({"best_layer": result.best_layer, "layers": result.rows()})
    print_table([["layer", *_QUALITY], *([str(n), *_cells(q)] for n, q in result.layers.items())])
    log.info("layer %d is the best; the table and its figure are in %s", result.best_layer, out)


@flags_of("semgraft.lm.studies.noise:noise")
def noise(*, out: str, json: Json = False, **options: Any) -> None:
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


def _cells(quality: Struct) -> list[str]:
    return [f"{percent:.1f}" for percent in astuple(quality)]
