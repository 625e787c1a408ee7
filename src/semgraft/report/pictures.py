"""What `assets/pictures.js` draws: a graph, where it differs from another, and its derivation."""

from __future__ import annotations

import re
from collections.abc import Hashable
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any

from msgspec.structs import replace

from semgraft.draw.layout import Layout, column_for, lay_out, role
from semgraft.errors import InputError
from semgraft.formats import mrs
from semgraft.graph import Edge, Graph, Node
from semgraft.scoring.items import has_variables, shared
from semgraft.text.tokens import token_spans

Marks = dict[str, list[int]]
"""The numbers of the `arcs`, `columns`, `details` or `symbols` that the other side lacks."""

_WRITTEN_OUT = ("term", "string")
_SYMBOL = re.compile(r"\w+\s*|\W\s*")


def picture(graph: Graph) -> dict[str, Any]:
    """Arcs between columns. Terms and strings have no anchors, and are written out."""
    if graph.kind in _WRITTEN_OUT:
        return {"symbols": _symbols(graph)}
    layout = lay_out(graph)
    arcs = [
        [*arc[:4], int(arc.crossing), int(arc.scope), _confidence(edge)]
        for arc, edge in zip(layout.arcs, graph.edges, strict=True)
    ]
    drawn = {"kind": graph.kind, "columns": layout.columns, "arcs": arcs}
    if graph.kind == "logical":
        return drawn | _derivation(graph, layout)
    return drawn | {"tops": [layout.column_of[top] for top in graph.tops]}


def alike(gold: Graph, predicted: Graph) -> tuple[Graph, Graph]:
    """A DMRS beside an EDS: both with their scope if both have it, and else both as EDS."""
    if predicted.nodes and mrs.is_dmrs(gold) != mrs.is_dmrs(predicted):
        with suppress(InputError):
            if mrs.is_dmrs(predicted) and mrs.has_scope(gold):
                scoped = mrs.from_delphin(mrs.to_dmrs(gold), gold.text)
                return replace(scoped, category=gold.category), predicted
            return mrs.as_eds(gold), mrs.as_eds(predicted)
    return gold, predicted


def _confidence(edge: Edge) -> float | None:
    """A user's own attribute of that name may hold anything."""
    return value if isinstance(value := edge.get("confidence"), float) else None


def differences(gold: Graph, predicted: Graph) -> tuple[Marks, Marks]:
    if gold.kind not in _WRITTEN_OUT:
        # Tense and number are not wrong where gold has none.
        with_details = has_variables(gold) or not has_variables(predicted)
        ours, theirs = (_parts(graph, with_details) for graph in (gold, predicted))
        return _lacking(gold, ours, theirs), _lacking(predicted, theirs, ours)
    wanted, found = ([s.strip() for s in _symbols(graph)] for graph in (gold, predicted))
    edits = SequenceMatcher(None, wanted, found, autojunk=False).get_opcodes()
    missed = [at for edit, a, b, _, _ in edits if edit != "equal" for at in range(a, b)]
    extra = [at for edit, _, _, a, b in edits if edit != "equal" for at in range(a, b)]
    return {"symbols": missed}, {"symbols": extra}


def _symbols(graph: Graph) -> list[str]:
    return _SYMBOL.findall(graph.to(graph.kind))


def _parts(graph: Graph, with_details: bool) -> dict[str, list[Hashable]]:
    tops, is_graph = () if graph.kind == "logical" else graph.tops, graph.kind == "graph"
    # Several nodes of a semantic graph may share an anchor; their labels tell them apart.
    ends = {n.id: (_place(n), is_graph and n.label) for n in graph.nodes}
    roles = [role(e).partition(":")[0] if graph.kind == "tree" else role(e) for e in graph.edges]
    nodes = [(_place(n), n.label, bool(n.get("definite")), n.id in tops) for n in graph.nodes]
    said = (column_for(graph, n, "").detail if with_details else n.get("carg") for n in graph.nodes)
    arcs = ((ends[e.source], ends[e.target], r) for e, r in zip(graph.edges, roles, strict=True))
    details = zip(ends.values(), said, strict=True) if is_graph else ()
    return {"arcs": [*arcs], "columns": [*nodes], "details": [*details]}


def _lacking(
    graph: Graph, own: dict[str, list[Hashable]], other: dict[str, list[Hashable]]
) -> Marks:
    marks = {k: [at for at, hit in enumerate(shared(own[k], other[k])) if not hit] for k in own}
    column_of = lay_out(graph).column_of if marks["columns"] or marks["details"] else {}
    for part in ("columns", "details"):
        marks[part] = [column_of[graph.nodes[at].id] for at in marks[part]]
    return marks


def _place(node: Node) -> Hashable:
    """A constant is the same wherever it is anchored."""
    return node.label if node.get("constant") or not node.anchors else node.anchors


def _derivation(graph: Graph, layout: Layout) -> dict[str, Any]:
    """`steps` has each step's two columns and how they join; `madeAt`, each arc's step."""
    remarks = graph.remarks
    steps: list[tuple[int, int, str]] = []
    if remarks.merges is not None:
        ranges = [(at, at) for at in range(len(token_spans(graph.text)))]
        for at in remarks.merges:
            ranges[at : at + 2] = [(ranges[at][0], ranges[at + 1][1])]
            steps.append((*ranges[at], "span"))
        made = [
            next(
                (n for n, (a, b, _) in enumerate(steps, 1) if a <= left and right <= b), len(steps)
            )
            for left, right in (sorted(arc[:2]) for arc in layout.arcs)
        ]
        return {"steps": steps, "madeAt": made}
    # A grammar's parse, which has a probability, is built from its innermost phrase outwards.
    arcs = remarks.derivation or (_inside_out(graph) if remarks.probability else [])
    steps = [(layout.column_of[head], layout.column_of[taken], "arc") for head, taken in arcs]
    numbers = {step[:2]: number for number, step in enumerate(steps, 1)}
    made = [numbers.get(arc[:2], len(steps) + 1) for arc in layout.arcs]
    if steps and len(steps) + 1 in made:
        steps.append((0, 0, "shared"))
    return {"steps": steps, "madeAt": made}


def _inside_out(graph: Graph) -> list[tuple[int, int]]:
    queue, arcs = list(graph.tops), []
    for node in queue:
        for edge in graph.outgoing(node):
            if edge.target not in queue:
                queue.append(edge.target)
                arcs.append((node, edge.target))
    return arcs[::-1]
