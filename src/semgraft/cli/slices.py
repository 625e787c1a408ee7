"""`semgraft slices`, and the reproduction of the slice paper."""

from __future__ import annotations

from collections import defaultdict
from typing import Annotated, Literal

from cyclopts import Parameter

from semgraft import datasets
from semgraft.cli.options import DataArgument, FromFormat, JsonFlag, print_json
from semgraft.cli.tables import print_table
from semgraft.errors import InputError, log
from semgraft.runs.settings import parse_assignments

_Flag = Annotated[bool, Parameter(negative="")]
_LEGEND = (
    "A continued anchor, P parent, P+ further parents, O grandparent, S sibling, T aunt, "
    "C child, R co-parent"
)


def slices(
    data: DataArgument,
    /,
    *,
    tokenizer: str = "gpt2",
    full: _Flag = False,
    format: FromFormat = None,
    json: JsonFlag = False,
) -> None:
    """Cut anchored graphs into a slice for each token, and say how dense the slices are.

    Parameters
    ----------
    tokenizer
        A fast tokenizer on the Hugging Face hub, or its folder.
    full
        Print JSON with each token's relatives too: their labels and their earlier tokens.
    json
        Print each sentence's tokens and binary slices instead of the density table.
    """
    from semgraft.slices import Density, Tokenizer, records, sliced

    graphs, cut = datasets.stream(data, format), Tokenizer(tokenizer)
    if json or full:
        for record in records(graphs, cut, full, data):
            print_json(record)
        return
    found: dict[str, Density] = defaultdict(Density)
    for graph, _, own in sliced(graphs, cut, data):
        found[str(graph.get("framework") or graph.get("notation"))].add(own)
    rows = [
        [name, str(density.tokens), *(f"{share:.2f}" for share in density.shares().values())]
        for name, density in found.items()
    ]
    print_table([["graphs", "tokens", *Density().shares()], *rows])
    print(f"\n{_LEGEND}")


def reproduce(
    *,
    out: str,
    quick: _Flag = False,
    only: Annotated[
        tuple[Literal["wescience", "ewt", "paper", "marginal"], ...],
        Parameter(negative="", consume_multiple=True, show_default=False),
    ] = (),
    lm: str = "gpt2",
    train: str | None = None,
    dev: str | None = None,
    test: str | None = None,
    limit: int | None = None,
    seeds: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    set: Annotated[tuple[str, ...], Parameter(negative="", show_default=False)] = (),
) -> None:
    """Every table and figure of the graph-slice paper, and the marginal model with its controls.

    Parameters
    ----------
    out
        The folder for the runs and `report.md`. The same command resumes in it.
    quick
        A run of a few minutes on small samples, which shows the method and not the results.
    only
        Run only one corpus, or only the paper's part or the marginal model's.
    lm
        A causal model on the Hugging Face hub, or a folder.
    train
        Your own graphs instead of WeScience and EWT. Give --dev and --test with it.
    limit
        Train on a seeded sample of this many sentences.
    seeds
        Seeds for the marginal model and its controls. The default is 3, or 1 with --quick.
    threads
        CPU threads.
    device
        A torch device, such as cpu or cuda.
    set
        KEY=VALUE for any setting of `lm train`. May be repeated.
    """
    if len({train is None, dev is None, test is None}) > 1:
        raise InputError("your own corpus needs three splits", "Give --train, --dev and --test.")
    from semgraft.experiments.slices import reproduce as run

    report = run(
        out,
        quick=quick,
        only=only,
        lm=lm,
        corpus=(train, dev, test) if train and dev and test else None,
        limit=limit,
        seeds=seeds,
        threads=threads,
        device=device,
        settings=parse_assignments(list(set)),
    )
    print(report.read_text("utf-8"), end="")
    log.info("the report and its figures are in %s", out)
