"""Small ONNX models, written in ONNX's own text form."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from onnx import numpy_helper

RANDOM = np.random.default_rng(8)


def floats(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def integers(low, high, *shape, dtype=np.int64):
    return RANDOM.integers(low, high, shape).astype(dtype)


def parse(graph, opset=20, **weights):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1, "local": 1]>'
    model = onnx.parser.parse_model(header + graph)
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(array), name) for name, array in weights.items()
    )
    return model


def one_node(op, inputs, outputs=1, opset=20, weights=(), **attributes):
    """`inputs` has None for one that is left out. Those numbered in `weights` are constants."""
    domain, _, name = op.rpartition(".")
    names = ["" if array is None else f"x{i}" for i, array in enumerate(inputs)]
    results = [f"y{i}" for i in range(outputs)] if isinstance(outputs, int) else outputs
    model = parse("node () => () {}", opset, **{names[i]: inputs[i] for i in weights})
    model.graph.node.append(
        onnx.helper.make_node(name, names, results, domain=domain, **attributes)
    )
    feeds = {
        n: x for i, (n, x) in enumerate(zip(names, inputs, strict=True)) if n and i not in weights
    }
    for given, array in feeds.items():
        element = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(given, element, array.shape))
    model.graph.output.extend(onnx.ValueInfoProto(name=result) for result in results if result)
    return model, feeds


def run_peer(model, feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
