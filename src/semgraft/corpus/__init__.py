"""Asking a parsed corpus: search by pattern, an index for large corpora, and tables."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from semgraft import formats
from semgraft.corpus import events
from semgraft.corpus.database import NODE_COLUMNS, features_of, write_index
from semgraft.corpus.patterns import Request
from semgraft.corpus.query import Query
from semgraft.corpus.results import Rows, page
from semgraft.corpus.sources import Corpus, Reader
from semgraft.datasets.conversion import convert
from semgraft.errors import InputError, log, unknown_name
from semgraft.graph import Graph
from semgraft.io.files import check_output
from semgraft.io.tables import write_delimited
from semgraft.parsers.loading import Model
from semgraft.parsers.workers import Workers
from semgraft.store.settings import several

__all__ = ["Rows", "index", "search", "table"]

MAX_ROWS = 1_000_000
"""The most matches, or different values, that are gathered in memory unless a limit is given."""

_MATCHES_ON_A_PAGE = 200
_BETWEEN_CONJUNCTS = " | "

Row = Sequence[Any]


def search(
    pattern: str,
    *data: Corpus,
    count: bool = False,
    by: str | Sequence[str] = (),
    show: str | Sequence[str] = (),
    limit: int | None = None,
    to: str | None = None,
    model: Model | Workers = None,
    format: str | None = None,
    out: TextIO | None = None,
) -> Rows | int | str | None:
    """A row for each match: the graph's `id` and `text`, and the word or label of each name.

    Args:
        pattern: A request in Grew's language.
        data: Graphs, files of graphs, named splits or indexes; with a model, text.
        count: Give the number of matches alone.
        by: Count the matches for each value of a key, such as V.lemma, the commonest first.
        show: Add a column for a key, such as V.Tense.
        limit: Stop after this many rows, or graphs.
        to: Give the matching graphs in this format; or `html`, a page with the matches drawn.
        model: Parse the data's text with this, such as en-ud or en-mrs.
        format: The data's format, if not as recognised.
        out: Stream the result to this open file, rows as TSV, and return nothing.

    Example:
        >>> trees = semgraft.parse_all(["Owls hunt mice.", "Kim slept."], "en-ud")
        >>> search("pattern { V -[nsubj]-> S } without { V -[obj]-> * }", trees)
        [{'id': '2', 'text': 'Kim slept.', 'V': 'slept', 'S': 'Kim'}]
    """
    request = Request(pattern)
    by, show = several(by), several(show)
    if sum(map(bool, (count or by, show, to))) > 1:
        raise InputError("--count or --by, --show and --to exclude each other", "Give one.")
    if limit is not None and limit < 0:
        raise InputError(f"cannot give {limit} matches", "Give --limit 0 or more.")
    if to not in (None, "html", *formats.FORMATS):
        raise unknown_name("format", str(to), ["html", *formats.FORMATS])
    limit = None if limit is None else min(limit, sys.maxsize - 1)
    corpus = Reader(data, format, model, out is not None).tables
    if by:
        counts = _ranked(Query(request, corpus, map(request.key, by)).counts())
        return _rows([*by, "count"], counts[:limit], out)
    if count:
        total = _total(Query(request, corpus).counts(), limit)
        return total if out is None else print(total, file=out)
    if to:
        if to == "html":
            pieces = page(request, corpus, _MATCHES_ON_A_PAGE if limit is None else limit)
        else:
            pieces = convert(islice(Query(request, corpus).graphs(), limit), to)
        return "".join(pieces) if out is None else out.writelines(pieces)
    keys = [*dict.fromkeys([*request.names, *show])]
    gathers_all = out is None and limit is None
    if gathers_all:
        limit = MAX_ROWS + 1
    found = Query(request, corpus, map(request.key, keys)).rows(limit)
    rows = _rows(["id", "text", *keys], islice(found, limit), out)
    if gathers_all and len(rows or ()) > MAX_ROWS:
        fix = "Narrow the pattern; or give count=, by= or limit=; or stream the rows with out=."
        raise InputError(f"there are more than {MAX_ROWS:,} matches", fix)
    return rows


def index(
    *data: Corpus, out: str | Path, model: Model | Workers = None, format: str | None = None
) -> Path:
    """Store a corpus as DuckDB's tables in one file, which `search` and `table` take as data.

    Args:
        data: Graphs, files of graphs, named splits or indexes; with a model, text.
        out: The file to write. An older index there is replaced once the new one is whole.
        model: Parse the data's text with this, such as en-ud or en-mrs.
        format: The data's format, if not as recognised.

    Example:
        >>> search("pattern { V -[recipient]-> R }", index("demo:dev", out="demo.db"), count=True)
        77
    """
    check_output(out, *data)
    if Path(out).suffix == ".parquet":
        log.warning("%s will be a DuckDB file, whose EXPORT DATABASE writes Parquet", out)
    size = write_index(Reader(data, format, model, True).graphs(), Path(out))
    log.info("wrote %s graphs to %s", f"{size:,}", out)
    return Path(out)


def table(
    *data: Corpus,
    of: str,
    model: Model | Workers = None,
    format: str | None = None,
    out: TextIO | None = None,
) -> Rows | None:
    """A row for each node, each edge or each event of a corpus.

    Args:
        data: Graphs, files of graphs, named splits or indexes; with a model, text.
        of: nodes, edges, or events: who did what to whom, with tense, voice and negation.
        model: Parse the data's text with this, such as en-ud or en-mrs.
        format: The data's format, if not as recognised.
        out: Stream the rows to this open file as TSV, and return nothing.

    Example:
        >>> [event] = table(["Kim and Lee sang."], of="events", model="en-ud")
        >>> event["lemma"], event["agent"], event["tense"]
        ('sing', 'Kim | Lee', 'past')
    """
    if of not in _TABLES:
        raise unknown_name("table", of, [*_TABLES])
    columns, rows_of = _TABLES[of]
    graphs = Reader(data, format, model, out is not None).graphs()
    return _rows(["id", *columns], ([g.id, *row] for g in graphs for row in rows_of(g)), out)


def _rows(columns: Sequence[str], rows: Iterable[Row], out: TextIO | None) -> Rows | None:
    if out is None:
        return Rows(columns, rows)
    # The header waits for the first row, so that a refusal prints nothing.
    rest = iter(rows)
    write_delimited(chain([columns, *islice(rest, 1)], rest), out)
    return None


def _total(counts: Iterable[Row], limit: int | None) -> int:
    total = 0
    for (count,) in counts:
        total += count
        if limit is not None and total >= limit:
            return limit
    return total


def _ranked(counts: Iterable[Row]) -> list[Row]:
    sums = Counter[Row]()
    for row in counts:
        sums[row[:-1]] += row[-1]
        if len(sums) > MAX_ROWS:
            fix = "Narrow the pattern, or count by fewer keys."
            raise InputError(f"the keys have more than {MAX_ROWS:,} values", fix)
    ranked = sorted(sums, key=lambda row: (-sums[row], [(value is None, value) for value in row]))
    return [(*row, sums[row]) for row in ranked]


def _nodes(graph: Graph) -> Iterator[Row]:
    for node in graph.nodes:
        features = features_of(graph, node)
        own = [features.get(name) for name in _NODE_COLUMNS]
        start, end = (node.anchors[0][0], node.anchors[-1][1]) if node.anchors else (None, None)
        rest = _listed(
            (name, value) for name, value in features.items() if name not in NODE_COLUMNS
        )
        yield [node.id, *own, start, end, node.id in graph.tops, rest]


def _edges(graph: Graph) -> Iterator[Row]:
    for edge in graph.edges:
        ends = [features_of(graph, graph.node(id)) for id in (edge.source, edge.target)]
        said = [end.get(name) for end in ends for name in ("label", "form")]
        yield [edge.source, edge.target, edge.label, *said, _listed(edge.attributes)]


def _events(graph: Graph) -> Iterator[Row]:
    for node, lemma, roles, *marks in events.events(graph):
        arguments = [
            _BETWEEN_CONJUNCTS.join(phrase[part] for phrase in roles.get(role, ())) or None
            for role in events.ROLES
            for part in (0, 1)
        ]
        yield [graph.text, node, lemma, *arguments, *marks]


def _listed(pairs: Iterable[tuple[str, Any]]) -> str | None:
    return "|".join(f"{name}={value}" for name, value in pairs) or None


_NODE_COLUMNS = ("label", "form", "lemma", "upos", "xpos", "head", "deprel")
_ARGUMENTS = [f"{role}{part}" for role in events.ROLES for part in ("", "_words")]
_ENDS = ("source_label", "source_form", "target_label", "target_form")
_TABLES = {
    "nodes": (["node", *_NODE_COLUMNS, "start", "end", "top", "features"], _nodes),
    "edges": (["source", "target", "label", *_ENDS, "attributes"], _edges),
    "events": (["text", "node", "lemma", *_ARGUMENTS, *events.Event._fields[3:]], _events),
}
