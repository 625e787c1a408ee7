"""One HTML file about stored runs, which works offline."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from semgraft.errors import InputError
from semgraft.io.files import check_output, write_file
from semgraft.report import browser, tables
from semgraft.report.collect import collect
from semgraft.scoring.pairing import grouped
from semgraft.store.settings import several

__all__ = ["report", "write_report"]


def write_report(
    folders: str | Path | Iterable[str | Path],
    out: str | Path,
    data: str | Path | None = None,
    limit: int | None = None,
    predictions: Mapping[str, str | Path] | None = None,
) -> None:
    """Report on model folders and sweeps, with their stored evaluations or else on `data`.

    Args:
        folders: Models, sweeps, or folders of models.
        out: The HTML file to write.
        data: Evaluate on this. The default is what a sweep stored, or the corpus's gen or dev set.
        limit: Evaluate on a seeded sample of this many sentences.
        predictions: Outside systems by name, each with its output file for all of `data`.

    Example:
        >>> _ = semgraft.train("grammar", "demo:dev", out="grammar")
        >>> write_report("grammar", "report.html", limit=20)
        >>> "Accuracy on demo:gen (sample of 20)" in Path("report.html").read_text("utf-8")
        True
    """
    from jinja2 import Environment, PackageLoader

    out = Path(out)
    check_output(out, data, *(predictions or {}).values())
    if out.is_file() and out.suffix.lower() not in (".html", ".htm"):
        raise InputError("exists and is not a web page", "Name an .html file.", path=out)
    runs = collect(
        [Path(folder) for folder in several(folders)],
        None if data is None else str(data),
        None if limit is None else int(limit),
        predictions or {},
    )
    groups = grouped(runs, lambda run: run.group)
    templates = Environment(loader=PackageLoader(__name__, "assets"), autoescape=True)
    page = templates.get_template("page.html").render(
        styles=tables.styles(groups),
        rows=tables.overview(groups),
        sections=tables.sections(groups),
        curves=tables.curves(groups),
        browser=browser.pack(runs),
    )
    write_file(out, page)


report = write_report
"""The same call, under the command's name."""
