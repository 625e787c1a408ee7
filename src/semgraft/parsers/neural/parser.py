"""An encoder under its scorers, and a parser that runs them in torch.

Its folder holds all of it, so it opens offline.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, cast

import torch
from safetensors.torch import save
from torch import Tensor, nn

from semgraft.errors import InputError
from semgraft.nn.checkpoints import WEIGHTS_FILE, load_weights
from semgraft.nn.devices import use_device
from semgraft.nn.tensors import on
from semgraft.parsers.english.frames import GraphTables
from semgraft.parsers.english.parser import RealTextParser, Tables
from semgraft.parsers.english.stages import Array, Encoded
from semgraft.parsers.english.trees import TreeDecoder, TreeTables
from semgraft.parsers.jobs import TABLES_FILE
from semgraft.parsers.neural.composer import Composer
from semgraft.parsers.neural.encoder import Encoder, WordStates
from semgraft.parsers.neural.graphs import GraphScorer
from semgraft.parsers.neural.settings import Settings
from semgraft.parsers.neural.trees import TreeScorer
from semgraft.store.folder import StoredModel

Scorer = TreeScorer | GraphScorer

_SCORERS: dict[type, Callable[..., Scorer]] = {TreeTables: TreeScorer, GraphTables: GraphScorer}


class Network(nn.Module):
    def __init__(self, encoder: Encoder, tables: Mapping[str, Tables], settings: Settings) -> None:
        """`tables` names each task. Its scorer's weights are stored under that name."""
        super().__init__()
        self.encoder = encoder
        self.scorers = {
            task: _SCORERS[type(own)](own, encoder.width, settings) for task, own in tables.items()
        }
        for task, scorer in self.scorers.items():
            self.add_module(task, scorer)
        self.eval()

    def files(self) -> dict[str, bytes]:
        weights = {name: value.cpu() for name, value in self.state_dict().items()}
        return {**self.encoder.files(), WEIGHTS_FILE: save(weights)}

    def owner(self, task: str, stage: str) -> nn.Module:
        """The part that has this stage as a method."""
        return self.encoder if stage == "encode" else self.scorers[task]

    @torch.no_grad()
    def run(self, task: str, name: str, *inputs: Array) -> list[Array]:
        """With a task, this is the `Stages` of its parser."""
        stage = getattr(self.owner(task, name), name)
        found = stage(*(on(each, self.encoder.shapes.weight) for each in inputs))
        return [each.cpu().numpy() for each in ([found] if isinstance(found, Tensor) else found)]


ONLY_TASK = "scorer"
"""The name of the task in a network that has one."""


class NeuralParser(RealTextParser):
    def __init__(
        self, network: Network, task: str = ONLY_TASK, search: str = "unrestricted"
    ) -> None:
        scorer = network.scorers[task]
        super().__init__(network.encoder.reader, partial(network.run, task), scorer.tables)
        self.network, self.task = network, task
        if scorer.composer is not None:
            cast(TreeDecoder, self.decoder).compose = partial(_compose, scorer.composer)
        if search != Settings().decoder:
            self.use_decoder(search)

    @classmethod
    def load(cls, stored: StoredModel, device: str) -> NeuralParser:
        tables: Tables = stored.json(TABLES_FILE, cast(Any, Tables))
        settings = stored.settings(Settings)
        encoder = Encoder.untrained(stored, settings, isinstance(tables, TreeTables))
        network = Network(encoder, {ONLY_TASK: tables}, settings)
        load_weights(network.state_dict(), stored)
        parser = cls(network.to(use_device(device)), search=settings.decoder)
        parser.load_extras(stored)
        return parser

    def use_int8(self) -> None:
        """Run the encoder in 8 bits, on ONNX Runtime."""
        from semgraft.parsers.neural.tracing import trace
        from semgraft.parsers.onnx.parser import Sessions
        from semgraft.parsers.onnx.quantising import quantise

        if not self.network.encoder.shapes.weight.is_cpu:
            raise InputError("8-bit inference runs on a CPU only", "Leave out --device or --int8.")
        encoder = quantise(trace(self.network.encoder, "encode", self))
        sessions, others = Sessions({"encode": encoder.SerializeToString()}), self.stages
        self.stages = lambda name, *inputs: (sessions if name == "encode" else others)(
            name, *inputs
        )


@torch.no_grad()
def _compose(composer: Composer, encoded: Encoded, arcs: Array) -> list[Array]:
    states, present, scores = (on(each, composer.query) for each in (*encoded, arcs))
    return composer.decode(WordStates(states, present), scores)
