"""One HTML file about stored runs, which works offline."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from semgraft.errors import InputError
from semgraft.io.files import write_file
from semgraft.report import browser, charts
from semgraft.report.collect import collect
from semgraft.scoring.accuracy import Scores

__all__ = ["write_report"]


def write_report(
    folders: Sequence[str | Path],
    out: str | Path,
    data: str | None = None,
    limit: int | None = None,
) -> None:
    """Report on model folders and sweeps, with their stored evaluations or else on `data`.

    Args:
        folders: Models, sweeps, or folders of models.
        out: The HTML file to write.
        data: Evaluate on this. The default is what a sweep stored, or the corpus's gen or dev set.
        limit: Evaluate on a seeded sample of this many sentences.

    Example:
        >>> _ = semgraft.train("grammar", "demo:dev", out="grammar")
        >>> write_report(["grammar"], "report.html", limit=20)
        >>> "Accuracy on demo:gen (sample of 20)" in Path("report.html").read_text("utf-8")
        True
    """
    from jinja2 import Environment

    out = Path(out)
    if not out.parent.is_dir() or out.is_dir():
        raise InputError("cannot be written", "Name a file in a folder that exists.", path=out)
    if out.exists() and out.suffix.lower() not in (".html", ".htm"):
        raise InputError("exists and is not a web page", "Name an .html file.", path=out)
    runs = collect([Path(folder) for folder in folders], data, limit)
    scored = [(run, each) for run in runs for each in run.evaluations]
    by_data: dict[str, dict[str, list[Scores]]] = {}
    for run, each in scored:
        if each.result.scores:
            by_data.setdefault(each.result.title, {}).setdefault(run.group, []).append(
                each.result.scores
            )
    # Seeds of one configuration differ little, and each browser holds a whole data set.
    browsed = {(run.group, each.result.title): (run, each) for run, each in reversed(scored)}
    assets = files(__package__) / "assets"
    template = Environment(autoescape=True).from_string((assets / "page.html").read_text("utf-8"))
    page = template.render(
        runs=runs,
        sections=[charts.section(title, systems) for title, systems in by_data.items()],
        curves=charts.curves(runs),
        browsers=[browser.pack(run, each) for run, each in reversed(browsed.values())],
        style=(assets / "page.css").read_text("utf-8"),
        script=(assets / "page.js").read_text("utf-8"),
    )
    write_file(out, page)
