"""A trained DEAR model: sentences in, graphs out."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from semgraft.graph import Graph
from semgraft.nn.checkpoints import load_weights
from semgraft.nn.devices import use_device
from semgraft.parsers.dear.composer import Composer
from semgraft.parsers.dear.derive import derive
from semgraft.parsers.dear.network import Network
from semgraft.parsers.dear.outcome import all_edges
from semgraft.parsers.dear.settings import Settings
from semgraft.parsers.dear.tables import Tables
from semgraft.parsers.logical.gold import edge_for
from semgraft.parsers.logical.tagging import Tagged, parse_in_batches
from semgraft.parsers.protocols import TABLES_FILE
from semgraft.runs.folder import StoredModel


class DearParser:
    """Each graph's `derivation` remark lists its attachments in order, as `[head, dependent]`."""

    def __init__(self, network: Network) -> None:
        self.network, self.tables = network, network.tables

    @classmethod
    def load(cls, stored: StoredModel, device: str) -> DearParser:
        network = Network(stored.json(TABLES_FILE, Tables), stored.settings(Settings))
        load_weights(network, stored)
        return cls(network.to(use_device(device)))

    def parse(self, sentences: Sequence[str]) -> list[Graph]:
        return parse_in_batches(self.tables.tagger, sentences, self._parse_batch)

    @torch.inference_mode()
    def _parse_batch(self, batch: list[Tagged]) -> list[Graph]:
        composer = Composer(self.network, [self.tables.encode(tagged) for tagged in batch])
        found = derive(composer, 1, None)
        position = [node.id for tagged in batch for node in tagged.nodes]
        owner = found.rollout.tolist()
        edges: list[list[tuple[int, int, int]]] = [[] for _ in batch]
        for source, target, role in np.stack(all_edges(found, self.tables), 1).tolist():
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
                meta=(("derivation", tuple(steps[at])),),
            )
            for at, tagged in enumerate(batch)
        ]
