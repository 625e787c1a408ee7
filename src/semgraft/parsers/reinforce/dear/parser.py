"""A trained DEAR model: sentences in, graphs out."""

from __future__ import annotations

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
        labels = {node.id: node.label for node in graph.nodes}
        steps = enumerate(graph.remarks.derivation or (), 1)
        return "\n".join(f"{n}. {labels[head]} takes {labels[taken]}" for n, (head, taken) in steps)

    def parse_batch(self, batch: list[Tagged]) -> list[Graph]:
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
        return [
            Graph(
                tagged.text,
                tuple(tagged.nodes),
                tuple(edge_for(s, t, self.tables.roles[role]) for s, t, role in sorted(edges[at])),
                (position[roots[at]],),
                kind="logical",
                remarks=Remarks(derivation=tuple(steps[at])),
            )
            for at, tagged in enumerate(batch)
        ]
