"""Smatch against smatchpp's exact solver, on real AMRs: python -m benchmarks.smatch_speed"""

import os
import random
import time
from pathlib import Path

from msgspec.structs import replace

import semgraft
from semgraft import Edge, Graph, Node


def real_amrs(data):
    """The MRP shared task's sample of The Little Prince."""
    graphs = semgraft.datasets.load(next(Path(data, "mrp").glob("lpps.mrp*")))
    return [graph for graph in graphs if graph.origin.framework == "amr"]


def damaged(graph, rng):
    """A parser's errors: other concepts and roles, and a new reentrancy."""
    labels = [node.label for node in graph.nodes]
    nodes = [
        replace(node, label=rng.choice(labels)) if rng.random() < 0.3 else node
        for node in graph.nodes
    ]
    edges = [
        Edge(edge.source, edge.target, rng.choice(["ARG0", "ARG1", "mod"]))
        if rng.random() < 0.3
        else edge
        for edge in graph.edges
    ]
    if len(nodes) > 1:
        edges.append(Edge(*(node.id for node in rng.sample(nodes, 2)), "ARG3"))
    return replace(graph, nodes=tuple(rng.sample(nodes, len(nodes))), edges=tuple(edges))


def joined(graphs):
    """Several sentences as one long one."""
    nodes, edges = [Node(0, "multi-sentence")], []
    for number, graph in enumerate(graphs, 1):
        start = 1000 * number
        nodes += [replace(node, id=start + node.id) for node in graph.nodes]
        edges += [replace(e, source=start + e.source, target=start + e.target) for e in graph.edges]
        edges.append(Edge(0, start + graph.tops[0], f"snt{number}"))
    return Graph("", tuple(nodes), tuple(edges), (0,))


def peer_f1(gold, found):
    from smatchpp import Smatchpp, solvers
    from smatchpp.formalism.generic.tools import GenericStandardizer

    peer = Smatchpp(alignmentsolver=solvers.ILP(), graph_standardizer=GenericStandardizer())
    result, _ = peer.score_corpus(*([g.to("penman") for g in side] for side in (gold, found)))
    return result["main"]["F1"]["result"]


def our_f1(gold, found):
    """From the same Penman text as the peer reads."""
    return semgraft.score(*([g.to("penman") for g in side] for side in (gold, found))).f1


if __name__ == "__main__":
    amrs, rng = real_amrs(os.environ["SEMGRAFT_DATA"]), random.Random(0)
    long = [joined(amrs[at : at + 5]) for at in range(0, len(amrs), 5)]
    tasks = {
        "damaged copies": (amrs, [damaged(graph, rng) for graph in amrs]),
        "other sentences": (amrs, amrs[1:] + amrs[:1]),
        "five sentences in one, damaged": (long, [damaged(graph, rng) for graph in long]),
    }
    for scorer in (our_f1, peer_f1):
        scorer(amrs[:2], amrs[2:4])  # Imports are not timed.
    for name, task in tasks.items():
        figures = []
        for scorer in (our_f1, peer_f1):
            started = time.process_time()
            figures.append((scorer(*task), time.process_time() - started))
        (ours, seconds), (theirs, peer_seconds) = figures
        print(
            f"{name}: F1 {ours:.2f} against {theirs:.2f}; {seconds:.2f} s against "
            f"{peer_seconds:.2f} s, {peer_seconds / seconds:.1f} times as fast"
        )
