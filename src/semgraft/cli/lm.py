"""`semgraft lm`: language models that read or predict graph slices."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

from semgraft import lm as library
from semgraft.cli.options import DataArgument, JsonFlag, Training, print_json
from semgraft.cli.tables import print_table
from semgraft.errors import InputError, log
from semgraft.lm.settings import Control, Mode
from semgraft.lm.tables import write_table
from semgraft.runs.folder import StoredModel

app = App(name="lm", help="Train, score and analyse language models with graph slices.")

_ORACLE = "it read the gold graph of each word that it predicted"
_QUALITY = ("macro-accuracy", "micro-accuracy", "precision", "recall", "F")

Pretrained = Annotated[str, Parameter(help="A causal model on the Hugging Face hub, or a folder.")]
Model = Annotated[str, Parameter(help="A trained model's folder, or a plain pretrained model.")]
Out = Annotated[str, Parameter(help="The folder to write. The same command resumes in it.")]
TextFormat = Annotated[
    str | None, Parameter(name="--from", help="The data's format, or `text`, if not as recognised.")
]
Tagged = Annotated[
    tuple[str, ...],
    Parameter(negative="", show_default=False, help="A file of your tagger's slices. May repeat."),
]
_MANY = Parameter(negative="", consume_multiple=True, show_default=False)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Hardware:
    threads: int | None = None
    """CPU threads."""
    device: str = "cpu"
    """A torch device, such as cpu or cuda."""


@app.command
def train(
    *,
    train: DataArgument,
    dev: DataArgument,
    out: Out,
    lm: Pretrained = "gpt2",
    slices: Mode = "none",
    finetune: Annotated[bool, Parameter(negative="")] = False,
    control: Control | None = None,
    tagged: Tagged = (),
    format: TextFormat = None,
    training: Training | None = None,
) -> None:
    """Train a language model, with or without slices.

    Parameters
    ----------
    slices
        `full` and `binary` read gold graphs and give oracle scores. `predicted` and `marginal`
        need graphs only to train.
    finetune
        Tune the whole model, as the paper does, instead of an adapter on a frozen one.
    control
        Train a control for the marginal model. `wide` goes with `--slices none`.
    """
    training = training or Training()
    if control:
        training = replace(training, set=[*training.set, f"control={control}"])
    library.train(
        lm=lm,
        slices=slices,
        train=train,
        dev=dev,
        out=out,
        finetune=finetune,
        tagged=tagged,
        format=format,
        **training.arguments(),
    )
    summary = StoredModel(out).manifest.summary
    for name, score in summary["dev"].items():
        print(f"dev {name.replace('_', ' ')} {score:.2f} at epoch {summary['kept_epoch']}")
    log.info("the model is in %s", out)


@app.command
def evaluate(
    data: DataArgument,
    /,
    *,
    model: Model,
    tagged: Tagged = (),
    format: TextFormat = None,
    json: JsonFlag = False,
    hardware: Hardware | None = None,
) -> None:
    """Perplexity over the full vocabulary, on graphs or on text with a sentence on each line."""
    result = library.evaluate(model, data, tagged=tagged, format=format, **_keywords(hardware))
    if json:
        return print_json(result)
    name = "oracle perplexity" if result.oracle else "perplexity"
    print(f"{name} {result.perplexity:.2f} on {result.tokens:,} tokens", end="")
    print(f" in {result.sentences:,} sentences" + (f" ({_ORACLE})" if result.oracle else ""))
    if result.tagging:
        print()
        print_table([["slices", *_QUALITY], *([n, *_cells(q)] for n, q in result.tagging.items())])


@app.command
def surprisal(
    *sentences: str,
    model: Model,
    file: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    by: Literal["word", "token"] = "word",
    tagged: Tagged = (),
    format: TextFormat = None,
    json: JsonFlag = False,
    hardware: Hardware | None = None,
) -> None:
    """Surprisal in bits, as a tab-separated table.

    Parameters
    ----------
    sentences
        Each is scored alone, after the model's start token.
    file
        Text with a sentence on each line, graphs, or a named split. `-` is standard input.
    by
        What each row of the table is. JSON has both.
    """
    if bool(sentences) == (file is not None):
        raise InputError("give either sentences or --file", 'For example: "The cat slept."')
    from semgraft.lm.surprisals import table_rows

    data = sentences if file is None else file
    records = library.surprisal(model, data, tagged=tagged, format=format, **_keywords(hardware))
    if json:
        for record in records:
            print_json(record)
    else:
        write_table(table_rows(records, by), sys.stdout)


@app.command
def generate(
    prompt: str = "",
    /,
    *,
    model: Model,
    tokens: int = 20,
    slice: Annotated[tuple[str, ...], Parameter(negative="", show_default=False)] = (),
    temperature: float = 1.0,
    seed: int = 0,
    json: JsonFlag = False,
    hardware: Hardware | None = None,
) -> None:
    """Sample text. A marginal model shows each token's slice and attachment.

    Parameters
    ----------
    prompt
        The beginning of a sentence.
    tokens
        How many tokens to sample at most.
    slice
        Fix the next token's slice: `parent+sibling`, `none`, or 17 zeros and ones. Repeat it for
        the tokens after that.
    temperature
        0 always takes the likeliest.
    """
    options: dict[str, Any] = _keywords(hardware) | {"temperature": temperature, "seed": seed}
    result = library.generate(model, prompt, tokens=tokens, slices=slice, **options)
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
    model: Annotated[tuple[str, ...], _MANY],
    baseline: Annotated[tuple[str, ...], _MANY],
    format: TextFormat = None,
    json: JsonFlag = False,
    hardware: Hardware | None = None,
) -> None:
    """A model's perplexity as a share of a baseline's, with a paired 95% interval.

    Parameters
    ----------
    model
        A model, or one for each seed.
    baseline
        One baseline, or one for each seed in the same order.
    """
    result = library.compare(model, baseline, data, format=format, **_keywords(hardware))
    if json:
        return print_json(result)
    name = "oracle perplexity" if result.oracle else "perplexity"
    print(
        f"{name} {result.perplexity:.2f} against {result.baseline_perplexity:.2f}: {result.ratio}"
    )


@app.command
def probe(
    *,
    train: DataArgument,
    dev: DataArgument,
    out: Out,
    lm: Pretrained = "gpt2",
    layers: Annotated[tuple[int, ...], _MANY] = (),
    format: TextFormat = None,
    json: JsonFlag = False,
    training: Training | None = None,
) -> None:
    """Predict the next token's slice from each layer, and score that on dev.

    Parameters
    ----------
    layers
        0 is the input embedding. By default, every layer.
    """
    options = (training or Training()).arguments()
    result = library.probe(
        lm=lm, train=train, dev=dev, out=out, layers=layers, format=format, **options
    )
    if json:
        return print_json({"best_layer": result.best_layer, "layers": result.rows()})
    print_table([["layer", *_QUALITY], *([str(n), *_cells(q)] for n, q in result.layers.items())])
    log.info("layer %d is the best; the table and its figure are in %s", result.best_layer, out)


@app.command
def noise(
    *,
    train: DataArgument,
    dev: DataArgument,
    out: Out,
    lm: Pretrained = "gpt2",
    p_gold: Annotated[tuple[float, ...], _MANY] = (),
    tagged: Tagged = (),
    format: TextFormat = None,
    json: JsonFlag = False,
    training: Training | None = None,
) -> None:
    """Train on spoiled slices, and say which are still good enough to beat the baseline.

    Parameters
    ----------
    p_gold
        The chances of keeping an anchor or a bit. By default, 0.9 down to 0 in tenths.
    """
    options = (training or Training()).arguments()
    options.update(p_gold=p_gold, tagged=tagged)
    result = library.noise(lm=lm, train=train, dev=dev, out=out, format=format, **options)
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


def _keywords(hardware: Hardware | None) -> dict[str, Any]:
    return vars(hardware or Hardware())


def _cells(quality: Any) -> Sequence[str]:
    return [f"{getattr(quality, name):.1f}" for name in quality.__struct_fields__]
