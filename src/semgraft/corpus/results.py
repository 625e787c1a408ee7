"""What a search or a table gives: rows that show in a notebook, and a page of drawn matches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from itertools import islice
from typing import Any

from semgraft.corpus.database import Tables
from semgraft.corpus.patterns import Key, Request
from semgraft.corpus.query import Query
from semgraft.draw.svg import to_svg
from semgraft.graph import Graph

_ROWS_SHOWN = 50

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Matches</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 50rem; margin: auto; padding: 1rem }
pre { background: #edf1f6; padding: .75rem; white-space: pre-wrap; overflow-wrap: anywhere }
figure { margin: 0; padding: 1rem 0; border-top: 1px solid #cbd5e1; break-inside: avoid }
figcaption { margin-bottom: .5rem; overflow-wrap: anywhere }
small { display: block; color: #5b6779 }
mark { background: #fde68a }
svg { max-width: 100%; height: auto }
</style>
<h1>Matches</h1>
"""


class Rows(list[dict[str, Any]]):
    """A list with a dictionary for each row, which `pandas.DataFrame` takes as it is."""

    def __init__(self, columns: Sequence[str] = (), rows: Iterable[Sequence[Any]] = ()) -> None:
        super().__init__(dict(zip(columns, row, strict=True)) for row in rows)
        self.columns = [*columns]
        """Known even if there is no row."""

    def _repr_html_(self) -> str:
        def line(tag: str, cells: Iterable[object]) -> str:
            texts = ("" if cell is None else escape(str(cell)) for cell in cells)
            return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

        body = "\n".join(line("td", row.values()) for row in self[:_ROWS_SHOWN])
        shown = f"{_ROWS_SHOWN} of " * (len(self) > _ROWS_SHOWN)
        return (
            # The class keeps a notebook from reading `$` as mathematics.
            '<table class="tex2jax_ignore mathjax_ignore">'
            f"<thead>{line('th', self.columns)}</thead><tbody>\n{body}\n</tbody>"
            f"</table><p>{shown}{len(self):,} rows</p>"
        )


def page(request: Request, corpus: Callable[[], Iterator[Tables]], limit: int) -> Iterator[str]:
    """One file, with no script, that needs no other."""
    yield f"{_HEAD}<pre>{escape(request.text)}</pre>\n"
    nodes = request.pattern.nodes
    links = [name for name, link in request.pattern.links.items() if link.is_edge]
    matches = Query(request, corpus, [Key(name, "#") for name in nodes + links]).matches(limit + 1)
    count = 0
    for count, (graph, places) in enumerate(islice(matches, limit), 1):
        # A tree's root hangs from a node 0, which is not drawn.
        names = {graph.nodes[at - 1].id: n for n, at in zip(nodes, places, strict=False) if at}
        edges = [at - 1 for at in places[len(nodes) :]]
        yield f"<figure><figcaption><small>{count}. {escape(graph.id)}</small>"
        yield f"{_marked(graph, names)}</figcaption>\n{to_svg(graph, names, edges)}</figure>\n"
    if next(matches, None):
        yield f"<p>These are the first {count:,} matches. A higher --limit shows more.</p></html>\n"
    else:
        yield f"<p>{count:,} match{'es' * (count != 1)} in all.</p></html>\n"


def _marked(graph: Graph, nodes: Iterable[int]) -> str:
    parts, done = [], 0
    for start, end in sorted(anchor for id in nodes for anchor in graph.node(id).anchors):
        if end > done and graph.text:
            before, word = graph.text[done:start], graph.text[max(done, start) : end]
            parts.append(f"{escape(before)}<mark>{escape(word)}</mark>")
            done = end
    return "".join(parts) + escape(graph.text[done:])
