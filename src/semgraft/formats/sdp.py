"""The tables of the SemEval 2014 and 2015 tasks on semantic dependency parsing.

As in MRP's form of them, a node is labelled with its lemma and has the properties `pos` and
`frame`, and a word with no edge is no node unless it is a top. The text is the spaced words.
"""

from __future__ import annotations

import re
from itertools import accumulate, groupby

from semgraft.errors import InputError
from semgraft.formats.traits import CERTAIN, Notation, Records, misfit, name_of, on_words, usual
from semgraft.graph import Edge, Graph, Node, Origin
from semgraft.io.text import Line, Source

_WORD_LINE = re.compile(r"[0-9]+(\t[^\t]*){3}(\t *[-+] *){2}(\t|$)")
_FIX = (
    "A word's line has id, form, lemma, pos, top (+ or -), predicate (+ or -), frame (since "
    "2015) and a column for each predicate, with tabs between them."
)


def _evidence(lines: list[str]) -> float:
    named = bool(lines) and lines[0].startswith("#SDP")
    return CERTAIN * (named or usual(_WORD_LINE.pattern, lines))


def scan(source: Source) -> Records:
    name, framed = "", None
    for blank, group in groupby(source.lenient(), lambda line: not line[1].strip()):
        lines = []
        for number, text in () if blank else group:
            if text.startswith("#SDP"):
                framed = "2014" not in text
            elif re.fullmatch(r"#\S+\s*", text):
                name = text[1:].strip()
            elif not text.startswith("#"):
                lines.append((number, text))
        if lines:
            yield source.record(lines[0][0] - bool(name), lines[-1][0], _graph, name, lines, framed)
            name = ""


def _table(lines: list[Line], framed: bool | None) -> list[list[str]]:
    """The cells as 2015 has them. Without a header, the first line's width tells the year."""
    rows = [[cell.strip() for cell in text.rstrip().split("\t")] for _, text in lines]
    predicates = sum(row[5:6] == ["+"] for row in rows)
    if framed is None:
        framed = len(rows[0]) != 6 + predicates
    width = 6 + framed + predicates
    for place, ((number, text), row) in enumerate(zip(lines, rows, strict=True), 1):
        if not _WORD_LINE.match(text) or "" in row:
            raise InputError("this is no word's line", _FIX, line=number, excerpt=text)
        if row[0] != str(place):
            fix = "Number words from 1, and leave an empty line between sentences."
            raise InputError(f"word {place} should come here, not {row[0]}", fix, line=number)
        if len(row) != width:
            cause = f"with {predicates} predicates a line has {width} columns, not {len(row)}"
            raise InputError(cause, _FIX, line=number, excerpt=text)
    return rows if framed else [[*row[:6], "_", *row[6:]] for row in rows]


def _graph(name: str, lines: list[Line], framed: bool | None) -> Graph:
    rows = _table(lines, framed)
    predicates = [at for at, row in enumerate(rows) if row[5] == "+"]
    edges = tuple(
        Edge(source, target, label)
        for target, row in enumerate(rows)
        for source, label in zip(predicates, row[7:], strict=True)
        if label != "_"
    )
    tops = tuple(at for at, row in enumerate(rows) if row[4] == "+")
    linked = {*tops, *(edge.source for edge in edges), *(edge.target for edge in edges)}
    starts = [0, *accumulate(len(row[1]) + 1 for row in rows)]
    nodes, loose = [], []
    for at, (_, form, lemma, pos, _, _, frame, *_) in enumerate(rows):
        if at in linked:
            said = tuple(pair for pair in (("pos", pos), ("frame", frame)) if pair[1] != "_")
            anchor = (starts[at], starts[at] + len(form))
            nodes.append(Node(at, form if lemma == "_" else lemma, (anchor,), said))
        else:
            loose.append((at, "\t".join((form, lemma, pos, frame))))
    text = " ".join(row[1] for row in rows)
    origin = Origin("sdp", flavor=0, extra_rows=tuple(loose))
    return Graph(text, tuple(nodes), edges, tops, name, kind="graph", origin=origin)


def write(graph: Graph) -> str:
    labels = {(edge.source, edge.target): edge.label or "?" for edge in graph.edges}
    if len(labels) < len(graph.edges):
        raise misfit(graph, "SDP", "two edges join the same words")
    words = _words(graph)
    sources = {source for source, _ in labels}
    predicates = [node for node, _ in words if node is not None and node in sources]
    lines = ["#" + "_".join(name_of(graph).split())]
    for number, (node, (*said, frame)) in enumerate(words, 1):
        flags = "-+"[node in graph.tops], "-+"[node in sources]
        roles = ["_" if node is None else labels.get((head, node), "_") for head in predicates]
        cells = (str(number), *said, *flags, frame, *roles)
        lines.append("\t".join(" ".join(cell.split()) or "_" for cell in cells))
    return "\n".join(lines) + "\n\n"


def _words(graph: Graph) -> list[tuple[int | None, list[str]]]:
    """Each word's node, if it has one, and its form, lemma, part of speech and frame."""
    loose = graph.origin.extra_rows if graph.origin.flavor == 0 and graph.kind == "graph" else None
    words: list[tuple[int | None, list[str]]] = []
    for (start, end), node in on_words(graph, "SDP"):
        form = graph.text[start:end]
        if node:
            lemma, pos = node.get("lemma", node.label), node.get("pos", node.get("xpos"))
            words.append(
                (node.id, [form, *(str(v or "_") for v in (lemma, pos, node.get("frame")))])
            )
        elif loose is None:
            words.append((None, [form, "_", "_", "_"]))
    for place, cells in loose or ():
        words.insert(min(place, len(words)), (None, cells.split("\t")))
    return words


NOTATION = Notation("graph", _evidence, scan, write, write, header="#SDP 2015\n", needs_id=True)
