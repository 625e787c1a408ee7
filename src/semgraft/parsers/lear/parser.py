"""A trained LEAR model: sentences in, graphs out."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from semgraft.graph import Graph
from semgraft.nn.checkpoints import load_weights
from semgraft.nn.devices import use_device
from semgraft.parsers.lear.algebra import edges_of
from semgraft.parsers.lear.derive import derive
from semgraft.parsers.lear.network import Network, States
from semgraft.parsers.lear.settings import Settings
from semgraft.parsers.lear.tables import Tables
from semgraft.parsers.logical.gold import edge_for
from semgraft.parsers.logical.tagging import Tagged, parse_in_batches
from semgraft.parsers.protocols import TABLES_FILE
from semgraft.runs.folder import StoredModel


class LearParser:
    """Each graph's `merges` remark lists, in order, where two adjacent items were joined."""

    def __init__(self, network: Network) -> None:
        self.network, self.tables = network, network.tables

    @classmethod
    def load(cls, stored: StoredModel, device: str) -> LearParser:
        network = Network(stored.json(TABLES_FILE, Tables), stored.settings(Settings))
        load_weights(network, stored)
        return cls(network.to(use_device(device)))

    def parse(self, sentences: Sequence[str]) -> list[Graph]:
        return parse_in_batches(self.tables.tagger, sentences, self._parse_batch)

    @torch.inference_mode()
    def _parse_batch(self, batch: list[Tagged]) -> list[Graph]:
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
            meta = (("merges", tuple(rollout.merges)),)
            graphs.append(
                Graph(tagged.text, nodes, tuple(edge_for(*e) for e in edges), (top,), meta=meta)
            )
        return graphs
