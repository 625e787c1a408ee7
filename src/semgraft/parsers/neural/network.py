"""An encoder under one or more scorers, and running it on arrays."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import torch
from safetensors.torch import save
from torch import Tensor, nn

from semgraft.nn.checkpoints import WEIGHTS_FILE
from semgraft.nn.tensors import on
from semgraft.parsers.english.frames import GraphTables
from semgraft.parsers.english.parser import Tables
from semgraft.parsers.english.stages import Array
from semgraft.parsers.english.trees import TreeTables
from semgraft.parsers.neural.encoder import Encoder
from semgraft.parsers.neural.graphs import GraphScorer
from semgraft.parsers.neural.settings import Settings
from semgraft.parsers.neural.trees import TreeScorer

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

    def stage(self, task: str, name: str) -> Callable[..., Any]:
        method: Callable[..., Any] = getattr(
            self.encoder if name == "encode" else self.scorers[task], name
        )
        return method

    @torch.no_grad()
    def run(self, task: str, name: str, *inputs: Array) -> list[Array]:
        """With a task, this is the `Stages` of its parser."""
        found = self.stage(task, name)(*(on(each, self.encoder.shapes.weight) for each in inputs))
        return [each.cpu().numpy() for each in ([found] if isinstance(found, Tensor) else found)]
