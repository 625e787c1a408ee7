"""A trained LEAR model: sentences in, graphs out."""

from __future__ import annotations

from semgraft.graph import Graph, Remarks
from semgraft.parsers.lear.algebra import edges_of
from semgraft.parsers.lear.derive import derive
from semgraft.parsers.lear.network import Network, States
from semgraft.parsers.lear.settings import Settings
from semgraft.parsers.lear.tables import Tables
from semgraft.parsers.logical.gold import edge_for
from semgraft.parsers.logical.reinforce import TaggedParser
from semgraft.parsers.logical.tagging import Tagged


class LearParser(TaggedParser):
    """Each graph's `merges` remark lists, in order, where two adjacent items were joined."""

    PARTS = Network, Tables, Settings

    def parse_batch(self, batch: list[Tagged]) -> list[Graph]:
        encoded = [self.tables.encode(tagged) for tagged in batch]
        rollouts = derive(States(self.network, encoded), encoded, 1, None)
        graphs = []
        for tagged, sentence, rollout in zip(batch, encoded, rollouts, strict=True):
            frames = self.tables.algebra.finish(rollout.meaning, sentence.labels)
            edges = sorted(set(edges_of(frames)))
            top = frames[0].verb
            top = int(next(iter(frames[0].arguments.values()))[0]) if top is None else top
            used = {top, *(end for edge in edges for end in edge[:2])}
            nodes = tuple(node for node in tagged.nodes if node.id in used)
            arcs = tuple(edge_for(*edge) for edge in edges)
            remarks = Remarks(merges=tuple(rollout.merges))
            graphs.append(Graph(tagged.text, nodes, arcs, (top,), kind="logical", remarks=remarks))
        return graphs
