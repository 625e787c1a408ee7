"""`semgraft lm`: language models that read or predict graph slices."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from cyclopts import App, Parameter
from msgspec import Struct
from msgspec.structs import astuple

from semgraft import lm
from semgraft.cli.lm_options import (
    CPU,
    MANY,
    BeamWidth,
    Hardware,
    Model,
    Repeated,
    Run,
    Tagged,
    TextFormat,
    searching,
)
from semgraft.cli.options import DataArgument, JsonFlag, print_json
from semgraft.errors import log
from semgraft.io.tables import print_table
from semgraft.lm.heads import HEADS
from semgraft.lm.scratch.settings import TreeControl
from semgraft.lm.settings import Control

app = App(name="lm", help="Train, score and analyse language models with graph slices.")
app.command(
    "semgraft.cli.surprisal:surprisal", name="surprisal", help="Surprisal in bits, as a table."
)
app.command("semgraft.cli.bench:judge", name="judge", help="Accuracy on minimal pairs and suites.")
app.command("semgraft.cli.bench:reading", name="reading", help="What predicts reading times.")

_ORACLE = "it read the gold graph of each word that it predicted"
_QUALITY = ("macro-accuracy", "micro-accuracy", "precision", "recall", "F")


@app.command
def train(
    *,
    run: Run,
    slices: Annotated[str, Parameter(choices=tuple(HEADS))] = "none",
    finetune: Annotated[bool, Parameter(negative="")] = False,
    control: Literal[Control, TreeControl] | None = None,
    tagged: Tagged = (),
) -> None:
    """Train a language model, with or without slices, or from nothing with `--lm lstm|stack`.

    Args:
        slices: `full` and `binary` read gold graphs and give oracle scores. `predicted` and
            `marginal` need graphs only to train.
        finetune: Tune the whole model, as the paper does, instead of an adapter on a frozen one.
        control: For the marginal model: `unsupervised`, `shuffled`, or `wide` with `--slices none`.
            For the stack model: `words`, `left`, `right` or `shuffled`.
    """
    design: dict[str, Any] = {"slices": slices, "finetune": finetune, "control": control}
    summary = lm.train(tagged=tagged, **design, **run.arguments()).summary
    for name, score in summary["dev"].items():
        print(f"dev {name.replace('_', ' ')} {score:.2f} at epoch {summary['kept_epoch']}")
    log.info("the model is in %s", run.out)


@app.command
def evaluate(
    data: DataArgument,
    /,
    *,
    model: Model,
    tagged: Tagged = (),
    format: TextFormat = None,
    beam: BeamWidth = None,
    json: JsonFlag = False,
    hardware: Hardware = CPU,
) -> None:
    """Perplexity over the full vocabulary, on graphs or on text with a sentence on each line."""
    scorer = searching(model, beam, hardware)
    result = lm.evaluate(scorer, data, tagged=tagged, format=format, **vars(hardware))
    if json:
        return print_json(result)
    name = "oracle perplexity" if result.oracle else "perplexity"
    print(f"{name} {result.perplexity:.2f} on {result.tokens:,} tokens", end="")
    print(f" in {result.sentences:,} sentences" + (f" ({_ORACLE})" if result.oracle else ""))
    if result.tagging:
        print()
        print_table([["slices", *_QUALITY], *([n, *_cells(q)] for n, q in result.tagging.items())])


@app.command
def generate(
    prompt: str = "",
    /,
    *,
    model: Model,
    tokens: int = 20,
    slice: Repeated = (),
    temperature: float = 1.0,
    seed: int = 0,
    beam: BeamWidth = None,
    json: JsonFlag = False,
    hardware: Hardware = CPU,
) -> None:
    """Sample text. A marginal model shows each token's slice and attachment.

    Args:
        prompt: The beginning of a sentence.
        tokens: How many tokens to sample at most.
        slice: Fix the next token's slice: `parent+sibling`, `none`, or 17 zeros and ones. Repeat it
            for the tokens after that.
        temperature: 0 always takes the likeliest.
    """
    options: dict[str, Any] = vars(hardware) | {"temperature": temperature, "seed": seed}
    writer = searching(model, beam, hardware)
    result = lm.generate(writer, prompt, tokens=tokens, slices=slice, **options)
    if json:
        return print_json(result)
    print(result.text)
    for number, step in enumerate(step for step in result.tokens if step.slice):
        link = f"  ({step.relation} {step.attached_to!r})" if step.relation else ""
        fixed = " (fixed)" if step.fixed else ""
        print("" if number else "\n", f"{step.token!r:18}{step.slice}{fixed}{link}", sep="")


@app.command
def compare(
    data: DataArgument,
    /,
    *,
    model: Annotated[tuple[str, ...], MANY],
    baseline: Annotated[tuple[str, ...], MANY],
    format: TextFormat = None,
    json: JsonFlag = False,
    hardware: Hardware = CPU,
) -> None:
    """A model's perplexity as a share of a baseline's, with a paired 95% interval.

    Args:
        model: A model, or one for each seed.
        baseline: One baseline, or one for each seed in the same order.
    """
    result = lm.compare(model, baseline, data, format=format, **vars(hardware))
    if json:
        return print_json(result)
    name = "oracle perplexity" if result.oracle else "perplexity"
    ours, theirs = result.perplexity, result.baseline_perplexity
    print(f"{name} {ours:.2f} against {theirs:.2f}: {result.ratio}")


@app.command
def probe(
    *, run: Run, layers: Annotated[tuple[int, ...], MANY] = (), json: JsonFlag = False
) -> None:
    """Predict the next token's slice from each layer, and score that on dev.

    Args:
        layers: 0 is the input embedding. By default, every layer.
    """
    result = lm.probe(layers=layers, **run.arguments())
    if json:
        return print_json({"best_layer": result.best_layer, "layers": result.rows()})
    print_table([["layer", *_QUALITY], *([str(n), *_cells(q)] for n, q in result.layers.items())])
    log.info("layer %d is the best; the table and its figure are in %s", result.best_layer, run.out)


@app.command
def noise(
    *,
    run: Run,
    p_gold: Annotated[tuple[float, ...], MANY] = (),
    tagged: Tagged = (),
    json: JsonFlag = False,
) -> None:
    """Train on spoiled slices, and say which are still good enough to beat the baseline.

    Args:
        p_gold: The chances of keeping an anchor or a bit. By default, 0.9 down to 0 in tenths.
    """
    result = lm.noise(p_gold=p_gold, tagged=tagged, **run.arguments())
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
    log.info("the tables, the figures and the most affected words are in %s", run.out)


def _cells(quality: Struct) -> list[str]:
    return [f"{percent:.1f}" for percent in astuple(quality)]
