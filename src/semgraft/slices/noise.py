"""The paper's two ways of spoiling gold slices (section 6.2)."""

from __future__ import annotations

import numpy as np
from msgspec.structs import replace

from semgraft.graph import Graph
from semgraft.slices.bits import Codes, pack
from semgraft.slices.relatives import SLOTS


def shuffle_anchors(graph: Graph, p_gold: float, rng: np.random.Generator) -> Graph:
    """Each anchored node keeps its anchors with chance `p_gold`; the rest swap theirs at random."""
    draws = rng.random(len(graph.nodes)).tolist()
    loose = [at for at, node in enumerate(graph.nodes) if node.anchors and draws[at] >= p_gold]
    nodes = list(graph.nodes)
    for at, other in zip(loose, rng.permutation(len(loose)).tolist(), strict=True):
        nodes[at] = replace(nodes[at], anchors=graph.nodes[loose[other]].anchors)
    return replace(graph, nodes=tuple(nodes))


def switch_bits(codes: Codes, p_gold: float, rng: np.random.Generator) -> Codes:
    """Each bit stays with chance `p_gold`, and is flipped otherwise."""
    return codes ^ pack(rng.random((len(codes), SLOTS)) >= p_gold)
