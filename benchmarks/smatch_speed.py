"""Smatch against its peers, on real AMRs: python -m benchmarks.smatch_speed"""

import io
import os
import random
import re
import time
from pathlib import Path
from unittest import mock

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
        edges.append(Edge(*(node.id for node in rng.sample(nodes, 2)), "ARG6"))
    # The smatch package counts a repeated triple too often.
    edges = {frozenset((edge.source, edge.target)): edge for edge in edges}.values()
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


def package_scores(gold, found, restarts=4):
    """Precision, recall and F1 of Penman texts. The package climbs hills from random starts."""
    import smatch

    smatch.iteration_num, smatch.single_score = restarts + 1, True
    files = (io.StringIO("\n\n".join(side)) for side in (found, gold))
    random.seed(0)
    with mock.patch("random.seed"):  # It seeds from the clock.
        return [100 * share for share in next(smatch.score_amr_pairs(*files))]


def package_f1(gold, found):
    return package_scores(*([g.to("penman") for g in side] for side in (gold, found)))[2]


def smatchpp_f1(gold, found):
    """Its exact solver. Its standardiser does not know that `mod` is the inverse of `domain`."""
    from smatchpp import Smatchpp, solvers
    from smatchpp.formalism.generic.tools import GenericStandardizer

    peer = Smatchpp(alignmentsolver=solvers.ILP(), graph_standardizer=GenericStandardizer())
    sides = ([g.to("penman") for g in side] for side in (gold, found))
    turned = {":mod ": ":domain-of ", ":mod-of ": ":domain "}
    texts = ([re.sub(":mod(-of)? ", lambda m: turned[m[0]], t) for t in side] for side in sides)
    return peer.score_corpus(*texts)[0]["main"]["F1"]["result"]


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
    scorers = {"semgraft": our_f1, "smatch": package_f1, "smatchpp": smatchpp_f1}
    for scorer in scorers.values():
        scorer(amrs[:2], amrs[2:4])  # Imports are not timed.
    for name, task in tasks.items():
        ours = None
        for peer, scorer in scorers.items():
            started = time.process_time()
            f1, seconds = scorer(*task), time.process_time() - started
            ours = ours or seconds
            print(
                f"{name}, {peer}: F1 {f1:.2f} in {seconds:.2f} s, {seconds / ours:.1f} times ours"
            )
