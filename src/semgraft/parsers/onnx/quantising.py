"""An ONNX model's weights into 8 bits.

ONNX Runtime's own quantiser either takes a product's range from the batch, so that a parse depends
on its neighbours, or rounds its result as well. Here only a product's input is rounded, to a range
that was measured beforehand.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from semgraft.parsers.english.stages import Array
from semgraft.parsers.onnx.parser import Sessions

Range = tuple[Array, Array]
"""`[batches, columns]`: the least values and the greatest."""

_RUNTIME_OPS = "com.microsoft"
_LARGEST_WEIGHT = 63
"""A processor without VNNI adds pairs of products in 16 bits, which larger weights overflow."""
_SMALLEST_TABLE = 1024
"""Fewer weights than this are not worth rounding."""
_OUTLIER = 4
"""A column this many times as large as most would take the others' precision."""


def measure_ranges(model: ModelProto, batches: Iterable[Sequence[Array]]) -> dict[str, Range]:
    """For the input of each product with weights: its extremes in each batch."""
    names = list(dict.fromkeys(node.input[0] for node in _products(model)))
    if not names:
        return {}
    probe = ModelProto()
    probe.CopyFrom(model)
    del probe.graph.output[:]
    probe.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    run = Sessions({"probe": probe.SerializeToString()})
    inputs = ([a.reshape(-1, a.shape[-1]) for a in run("probe", *batch)] for batch in batches)
    extremes = zip(*([(a.min(0), a.max(0)) for a in each] for each in inputs), strict=True)
    return dict(zip(names, (tuple(np.stack(own, 1)) for own in extremes), strict=True))


def quantise(model: ModelProto, ranges: Mapping[str, Range] | None = None) -> ModelProto:
    """Rewrite the model in place. Without `ranges`, each batch gives its own."""
    _take_in_biases(model)
    rewriter = _Rewriter(model, ranges)
    products = {node.output[0] for node in _products(model)}
    nodes: list[NodeProto] = []
    for node in model.graph.node:
        if node.output[0] in products:
            nodes += rewriter.product(node)
        elif node.op_type == "Gather" and _is_table(rewriter.stored.get(node.input[0])):
            nodes += rewriter.lookup(node)
        else:
            nodes.append(node)
    used, graph = {name for node in nodes for name in node.input}, model.graph
    kept = [tensor for name, tensor in rewriter.stored.items() if name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
    model.opset_import.append(helper.make_opsetid(_RUNTIME_OPS, 1))
    return model


def _take_in_biases(model: ModelProto) -> None:
    """A product adds its bias as it goes, which saves a pass over its result."""
    vectors = {tensor.name for tensor in model.graph.initializer if len(tensor.dims) == 1}
    uses = Counter(name for node in model.graph.node for name in node.input)
    products = {node.output[0]: node for node in _products(model) if len(node.input) == 2}
    for node in [node for node in model.graph.node if node.op_type == "Add"]:
        result, bias = node.input
        if result in products and uses[result] == 1 and bias in vectors:
            products[result].input.append(bias)
            products[result].output[0] = node.output[0]
            model.graph.node.remove(node)


class _Rewriter:
    def __init__(self, model: ModelProto, ranges: Mapping[str, Range] | None) -> None:
        self.stored = {tensor.name: tensor for tensor in model.graph.initializer}
        self.ranges = ranges

    def product(self, node: NodeProto) -> Iterator[NodeProto]:
        source, name, *bias = node.input
        weights = numpy_helper.to_array(self.stored[name])
        if any(each.name == "transB" and each.i for each in node.attribute):
            weights = weights.T
        shrink = _shrinking(*self.ranges[source]) if self.ranges else np.ones(1, np.float32)
        weights = weights / shrink[:, None]
        steps = np.abs(weights).max(0).clip(1e-12) / _LARGEST_WEIGHT
        whole = self._store(f"{name}.8", (weights / steps).round().astype(np.int8))
        scales = self._store(f"{name}.steps", steps)
        if self.ranges is None:
            operation, inputs = "DynamicQuantizeMatMul", [source, whole, scales, "", *bias]
        else:
            rounded, step, zero = (f"{source}.{part}" for part in ("8", "step", "zero"))
            if step not in self.stored:
                lows, highs = (each * shrink for each in self.ranges[source])
                low, high = min(lows.min(1).mean(), 0), max(highs.max(1).mean(), 1e-6)
                self._store(step, np.array((high - low) / 255, np.float32))
                self._store(zero, np.array(round(-255 * low / (high - low)), np.uint8))
                if (shrink < 1).any():
                    factors = [source, self._store(f"{rounded}.shrink", shrink)]
                    yield helper.make_node("Mul", factors, [source := f"{source}.even"])
                yield helper.make_node("QuantizeLinear", [source, step, zero], [rounded])
            operation = "MatMulIntegerToFloat"
            inputs = [rounded, whole, step, scales, zero, "", *bias]
        yield helper.make_node(operation, inputs, node.output, domain=_RUNTIME_OPS)

    def lookup(self, node: NodeProto) -> Iterator[NodeProto]:
        (name, numbers), (result,) = node.input, node.output
        table = numpy_helper.to_array(self.stored[name])
        steps = np.abs(table).max(1, keepdims=True).clip(1e-12) / 127
        whole = self._store(f"{name}.8", (table / steps).round().astype(np.int8))
        rows, floats, scales = (f"{result}.{part}" for part in ("8", "floats", "steps"))
        yield helper.make_node("Gather", [whole, numbers], [rows])
        yield helper.make_node("Cast", [rows], [floats], to=TensorProto.FLOAT)
        yield helper.make_node("Gather", [self._store(f"{name}.steps", steps), numbers], [scales])
        yield helper.make_node("Mul", [floats, scales], [result])

    def _store(self, name: str, values: Array) -> str:
        self.stored[name] = numpy_helper.from_array(np.asarray(values, order="C"), name)
        return name


def _shrinking(lows: Array, highs: Array) -> Array:
    """Factors for an input's columns, which the weights undo (SmoothQuant, Xiao et al. 2023)."""
    reach = np.maximum(-lows, highs).mean(0).clip(1e-6)
    shares = (np.percentile(reach, 98) / reach).clip(max=1).astype(np.float32)
    return np.asarray(shares ** (0.6 if shares.min() < 1 / _OUTLIER else 0))


def _products(model: ModelProto) -> list[NodeProto]:
    tables = {tensor.name for tensor in model.graph.initializer if _is_table(tensor)}
    return [n for n in model.graph.node if n.op_type in ("MatMul", "Gemm") and n.input[1] in tables]


def _is_table(tensor: TensorProto | None) -> bool:
    if tensor is None or tensor.data_type != TensorProto.FLOAT or len(tensor.dims) != 2:
        return False
    return bool(tensor.dims[0] * tensor.dims[1] >= _SMALLEST_TABLE)
