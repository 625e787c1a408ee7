"""Commands on data files."""

from __future__ import annotations

import sys

from semgraft import api
from semgraft.cli.options import DataArgument, FromFormat


def convert(data: DataArgument, /, *, to: str, format: FromFormat = None) -> None:
    """Print data in another notation.

    Parameters
    ----------
    to
        cogs, varfree, recogs, mrp, conllu or penman.
    """
    sys.stdout.writelines(api.convert(data, to, format))
