"""`semgraft slices`, and the reproduction of the slice paper."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from cyclopts import Parameter

from semgraft.cli.lm_options import CPU, MANY, Hardware, Repeated
from semgraft.cli.options import DataArgument, FromFormat, JsonFlag, print_json
from semgraft.errors import InputError, log
from semgraft.io.tables import Table, print_table
from semgraft.store.settings import parse_assignments


def slices(
    data: DataArgument,
    /,
    *,
    tokenizer: str = "gpt2",
    full: Annotated[bool, Parameter(negative="")] = False,
    rules: int = 2,
    format: FromFormat = None,
    json: JsonFlag = False,
) -> None:
    """Cut anchored graphs into a slice for each token, and say how dense the slices are.

    Args:
        tokenizer: A fast tokenizer on the Hugging Face hub, or its folder.
        full: Print JSON with each token's relatives too: their labels and their earlier tokens.
        rules: Their version: 2 is the reference program's, and 1 is that of older models and files.
        json: Print each sentence's tokens and binary slices instead of the density table.
    """
    from semgraft import slices as library

    if json or full:
        for record in library.slices(data, tokenizer, full=full, format=format, rules=rules):
            print_json(record)
        return
    found = library.density(data, tokenizer, format=format, rules=rules)
    rows: Table = [[name, each.tokens, *each.shares().values()] for name, each in found.items()]
    print_table([("graphs", "tokens", *library.Density().shares()), *rows])
    print(f"\n{library.Density.LEGEND}")


def reproduce(
    *,
    out: str,
    quick: Annotated[bool, Parameter(negative="")] = False,
    only: Annotated[tuple[Literal["wescience", "ewt", "paper", "marginal"], ...], MANY] = (),
    lm: str = "gpt2",
    train: str | None = None,
    dev: str | None = None,
    test: str | None = None,
    limit: int | None = None,
    seeds: int | None = None,
    hardware: Hardware = CPU,
    set: Repeated = (),
) -> None:
    """Every table and figure of the graph-slice paper, and the marginal model with its controls.

    Args:
        out: The folder for the runs and `report.md`. The same command resumes in it.
        quick: A run of a few minutes on small samples, which shows the method and not the results.
        only: Run only one corpus, or only the paper's part or the marginal model's.
        lm: A causal model on the Hugging Face hub, or a folder.
        train: Your own graphs instead of WeScience and EWT. Give --dev and --test with it.
        limit: Train on a seeded sample of this many sentences.
        seeds: Seeds for the marginal model and its controls. The default is 3, or 1 with --quick.
        set: KEY=VALUE for any setting of `lm train`. May be repeated.
    """
    if len({train is None, dev is None, test is None}) > 1:
        raise InputError("your own corpus needs three splits", "Give --train, --dev and --test.")
    from semgraft.experiments.slices import reproduce as run

    corpus = (train, dev, test) if train and dev and test else None
    options: dict[str, Any] = vars(hardware) | {"quick": quick, "limit": limit, "seeds": seeds}
    settings = parse_assignments(list(set))
    report = run(out, only=only, lm=lm, corpus=corpus, settings=settings, **options)
    print(report.read_text("utf-8"), end="")
    log.info("the report and its figures are in %s", out)
