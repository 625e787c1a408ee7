"""A trained DEAR model: sentences in, graphs out."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from semgraft.graph import Graph, Remarks
from semgraft.parsers.logical import edge_for
from semgraft.parsers.logical.tagging import Tagged
from semgraft.parsers.reinforce.base import TaggedParser
from semgraft.parsers.reinforce.dear import Settings
from semgraft.parsers.reinforce.dear.derive import all_edges, derive
from semgraft.parsers.reinforce.dear.network import Composer, Network
from semgraft.parsers.reinforce.dear.tables import Tables


class DearParser(TaggedParser):
    """Each graph's `derivation` remark lists its attachments in order, as `[head, dependent]`."""

    PARTS = Network, Tables, Settings

    def derivation(self, graph: Graph) -> str:
        steps = ([graph.node(at).label for at in step] for step in graph.remarks.derivation or ())
        return "\n".join(f"{n}. {head} takes {taken}" for n, (head, taken) in enumerate(steps, 1))

    def parse_batch(self, batch: list[Tagged]) -> Iterator[Graph]:
        composer = Composer(self.network, [self.tables.encode(tagged) for tagged in batch])
        found = derive(composer, 1, None)
        position = [node.id for tagged in batch for node in tagged.nodes]
        owner = found.rollout.tolist()
        edges: list[list[tuple[int, int, int]]] = [[] for _ in batch]
        complete = all_edges(found, self.tables, self.network.settings.force_controller)
        for source, target, role in np.stack(complete, 1).tolist():
            edges[owner[source]].append((position[source], position[target], role))
        steps: list[list[tuple[int, int]]] = [[] for _ in batch]
        offsets = found.head_offset.tolist()
        for slot in np.argsort(found.attached_at).tolist():
            if offsets[slot]:
                steps[owner[slot]].append((position[slot + offsets[slot]], position[slot]))
        roots = np.flatnonzero(found.head_offset == 0).tolist()
        for at, tagged in enumerate(batch):
            arcs = tuple(edge_for(s, t, self.tables.roles[n]) for s, t, n in sorted(edges[at]))
            nodes, tops = tuple(tagged.nodes), (position[roots[at]],)
            remarks = Remarks(derivation=tuple(steps[at]))
            yield Graph(tagged.text, nodes, arcs, tops, kind="logical", remarks=remarks)
