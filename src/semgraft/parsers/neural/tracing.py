"""A torch parser's stages as ONNX models."""

from __future__ import annotations

import logging
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import torch
from onnx import ModelProto
from torch import Tensor, nn
from torch.export import Dim

from semgraft.errors import SemgraftError
from semgraft.parsers.english.parser import RealTextParser
from semgraft.parsers.english.stages import Array
from semgraft.parsers.neural.scorers import ByParts

Calls = dict[str, list[Sequence[Array]]]
"""The inputs of each call of each stage."""

_SAMPLE = ["One two three four five, six.", "Seven eight nine ten eleven twelve thirteen"] * 2
"""Tracing takes a size of 1 for a fixed one, so it needs several sentences of several words."""


def record_calls(parser: RealTextParser, sentences: Sequence[str]) -> Calls:
    calls: Calls = defaultdict(list)
    stages = parser.stages

    def recorded(name: str, *inputs: Array) -> Sequence[Array]:
        calls[name].append(inputs)
        return stages(name, *inputs)

    parser.stages = recorded
    try:
        parser.parse(sentences)
    finally:
        parser.stages = stages
    return dict(calls)


def trace(owner: nn.Module, name: str, parser: RealTextParser) -> ModelProto:
    """One stage, which is a method of `owner`, for inputs of any size."""
    calls = record_calls(parser, _SAMPLE * 2)[name]
    inputs = tuple(map(torch.tensor, max(calls, key=lambda call: len(call[0]))))
    owner = owner if name == "encode" else _folded(owner)
    sizes = tuple(dict.fromkeys(range(each.ndim), Dim.AUTO) for each in inputs)
    with _quiet():
        try:
            stage = _Stage(owner, name).eval()
            program = torch.onnx.export(stage, inputs, dynamic_shapes=(sizes,), verbose=False)
        except torch.onnx.OnnxExporterError as error:
            cause = f"torch cannot export this model's stage '{name}' ({type(error).__name__})"
            raise SemgraftError(cause, "Use an encoder of BERT's or RoBERTa's family.") from error
    assert program is not None
    model: ModelProto = program.model_proto
    # The exporter notes each operation's source file and line.
    for part in (model.graph, *model.graph.node, *model.graph.initializer):
        del part.metadata_props[:]
    return model


class _Stage(nn.Module):
    def __init__(self, owner: nn.Module, name: str) -> None:
        super().__init__()
        self.owner, self.name = owner, name

    def forward(self, *inputs: Tensor) -> Any:
        method: Callable[..., Any] = getattr(self.owner, self.name)
        return method(*inputs)


def _folded(scorer: nn.Module) -> nn.Module:
    copy = deepcopy(scorer, {id(scorer.tables): scorer.tables})
    for name, part in [*copy.named_children()]:
        if isinstance(part, ByParts):
            setattr(copy, name, part.folded())
    return copy


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter remarks on torchvision's absence and on its own insides."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
