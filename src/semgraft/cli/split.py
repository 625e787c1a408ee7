"""The `split` command."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from semgraft.cli.options import DataArgument, FromFormat, JsonFlag, print_json
from semgraft.datasets import splitting


def split(
    data: DataArgument,
    /,
    *,
    by: str,
    out: str,
    test_share: float | None = None,
    hold_out: Annotated[list[str] | None, Parameter(negative="")] = None,
    seed: int = 0,
    format: FromFormat = None,
    json: JsonFlag = False,
) -> None:
    """Make a compositional split, in which every atom of the test set occurs in training.

    Parameters
    ----------
    by
        length, depth, structure or compounds; or random, for a baseline.
    out
        The folder for the training set, the test set and split.json.
    test_share
        About what share of the rows to test on. The default is 0.2.
    hold_out
        For structure: words, as in "around right", or a path of labels, as in "agent > nmod.on".
        May be repeated. Without it, structures are drawn.
    seed
        Seed for everything random.
    """
    made = splitting.split(
        data, by, out, test_share=test_share, hold_out=hold_out or (), seed=seed, format=format
    )
    if json:
        print_json(made)
        return
    counts = {"train": made.train, "test": made.test, "unused": made.unused}
    for side, file in made.files.items():
        print(f"{side}: {counts[side]} rows in {Path(out) / file}")
    if made.held_out:
        print(f"held out: {'; '.join(made.held_out)}")
    if made.kept_back:
        print(f"kept back: {made.kept_back} such rows stay in training, which needs their atoms")
    if made.unused:
        print("the unused rows have what is held out, and also an atom that training lacks")
    print(f"atom divergence: {made.atom_divergence:.3f}")
    print(f"compound divergence: {made.compound_divergence:.3f}")
