"""The example browser's data: laid out here, packed small, and drawn by `page.js`."""

from __future__ import annotations

import base64
import gzip
from collections import Counter
from collections.abc import Hashable
from typing import Any, NamedTuple

import msgspec

from semgraft.draw.layout import Layout, lay_out
from semgraft.formats.logical import outgoing
from semgraft.graph import Graph
from semgraft.report.collect import Run, Scored
from semgraft.results.evaluations import Example
from semgraft.runs.collector import collector_paused
from semgraft.scoring.diagnosis import judge, recursion_depth
from semgraft.scoring.overlap import same_items
from semgraft.text.tokens import token_spans


class Packed(NamedTuple):
    title: str
    payload: str
    """JSON, gzipped and in base 64. So no sentence is markup, and none is in plain view."""


@collector_paused()
def pack(run: Run, scored: Scored) -> Packed:
    items = [
        _parsed(example.gold, example.predicted) if example.predicted else _sliced(example)
        for example in scored.examples()
    ]
    oracle = " (oracle)" if scored.result.metric.startswith("oracle") else ""
    content = msgspec.json.encode({"surprisal": f"surprisal{oracle}", "items": items})
    payload = base64.b64encode(gzip.compress(content, 4, mtime=0)).decode()
    return Packed(f"{run.name} on {scored.result.title}", payload)


def _sliced(example: Example) -> dict[str, Any]:
    graph = example.gold
    picture = _picture(lay_out(graph), [False] * len(graph.edges))
    return {
        "text": graph.text,
        "category": "",
        "error": "",
        "gold": picture,
        "tokens": example.tokens,
    }


def _parsed(gold: Graph, predicted: Graph) -> dict[str, Any]:
    logical = gold.kind == "logical"
    error = judge(gold, predicted).error if logical else _fault(gold, predicted)
    layout = lay_out(predicted)
    steps, made_at = _derivation(predicted, layout)
    return {
        "text": gold.text,
        "category": gold.category,
        "depth": recursion_depth(gold) if logical else None,
        "error": error or "correct",
        "note": " ".join(filter(None, [predicted.remarks.refused, predicted.remarks.written])),
        "gold": _picture(lay_out(gold), _unmatched(gold, predicted, bool(error))),
        "predicted": _picture(layout, _unmatched(predicted, gold, bool(error))),
        "steps": steps,
        "madeAt": made_at,
    }


def _fault(gold: Graph, predicted: Graph) -> str | None:
    return None if same_items(gold, predicted) else "wrong" if predicted.nodes else "missing"


def _picture(layout: Layout, wrong: list[bool]) -> dict[str, Any]:
    arcs = [
        [*arc[:4], int(arc.crossing), int(bad)] for arc, bad in zip(layout.arcs, wrong, strict=True)
    ]
    return {"columns": layout.columns, "arcs": arcs}


def _unmatched(graph: Graph, other: Graph, differ: bool) -> list[bool]:
    """Which of a graph's edges the other one lacks."""
    left = Counter(_edge_keys(other) if differ else ())
    marks = []
    for key in _edge_keys(graph):
        marks.append(differ and left[key] <= 0)
        left[key] -= 1
    return marks


def _edge_keys(graph: Graph) -> list[Hashable]:
    names = {n.id: n.label if n.get("constant") else (n.label, n.anchors) for n in graph.nodes}
    return [(names[edge.source], names[edge.target], edge.label) for edge in graph.edges]


def _derivation(graph: Graph, layout: Layout) -> tuple[list[tuple[int, int, str]], list[int]]:
    """Each step's two columns and how they are joined, and the step that makes each arc."""
    if (merges := graph.remarks.merges) is not None:
        ranges = [(at, at) for at in range(len(token_spans(graph.text)))]
        steps: list[tuple[int, int, str]] = []
        for at in merges:
            ranges[at : at + 2] = [(ranges[at][0], ranges[at + 1][1])]
            steps.append((ranges[at][0], ranges[at][1], "span"))
        made = [
            next(
                n for n, (a, b, _) in enumerate(steps, 1) if a <= min(arc[:2]) <= max(arc[:2]) <= b
            )
            for arc in layout.arcs
        ]
        return steps, made
    # A grammar's parse, which has a probability, is built from its innermost phrase outwards.
    arcs = graph.remarks.derivation or (_inside_out(graph) if graph.remarks.probability else [])
    steps = [(layout.column_of[head], layout.column_of[taken], "arc") for head, taken in arcs]
    numbers = {step[:2]: number for number, step in enumerate(steps, 1)}
    made = [numbers.get(arc[:2], len(steps) + 1) for arc in layout.arcs]
    return steps + [(0, 0, "shared")] * bool(steps and len(steps) + 1 in made), made


def _inside_out(graph: Graph) -> list[tuple[int, int]]:
    below, queue, arcs = outgoing(graph.edges), list(graph.tops), []
    for node in queue:
        for edge in below.get(node, ()):
            if edge.target not in queue:
                queue.append(edge.target)
                arcs.append((node, edge.target))
    return arcs[::-1]
