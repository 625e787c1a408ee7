"""Progress on standard error: a bar on a terminal, an occasional line elsewhere."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LINES = 20

Advance = Callable[[int, str], None]
"""Takes how much is done so far, and a short remark."""


@contextmanager
def progress(task: str, total: int | None) -> Iterator[Advance]:
    """With no `total`, the bar pulses and the line gives the count."""
    if not sys.stderr.isatty():
        yield _line_printer(task, total)
        return
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[remark]}", markup=False))
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        row = bar.add_task(task, total=total, remark="")
        yield lambda done, remark: bar.update(row, completed=done, remark=remark)


def _line_printer(task: str, total: int | None) -> Advance:
    printed = time.monotonic()

    def advance(done: int, remark: str) -> None:
        nonlocal printed
        if time.monotonic() - printed >= _SECONDS_BETWEEN_LINES:
            printed = time.monotonic()
            share = f"{done:,}" if total is None else f"{done / max(total, 1):.0%}"
            print(f"{task}: {share} {remark}", file=sys.stderr, flush=True)

    return advance
