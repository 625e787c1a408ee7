import numpy as np
from onnx import TensorProto, helper, numpy_helper

from semgraft.parsers.onnx.parser import Sessions
from semgraft.parsers.onnx.quantising import measure_ranges, quantise


def test_one_large_column_does_not_take_the_precision_of_the_others():
    rng = np.random.default_rng(0)
    inputs, weights = (rng.standard_normal((rows, 128), np.float32) for rows in (200, 128))
    inputs[:, 0] *= 50
    weights[0] /= 50
    given, result = (helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in "xy")
    product, stored = helper.make_node("MatMul", ["x", "w"], ["y"]), numpy_helper.from_array
    graph = helper.make_graph([product], "product", [given], [result], [stored(weights, "w")])
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 20)])
    rounded = quantise(model, measure_ranges(model, [[inputs]])).SerializeToString()
    (found,) = Sessions({"product": rounded})("product", inputs)
    assert (found - inputs @ weights).std() < 0.1 * found.std()
