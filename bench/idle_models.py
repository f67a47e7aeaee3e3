"""Models that hand on one number, `x`, to each of their outputs. They time a peer's Python interface."""

from pathlib import Path

import flatbuffers
import onnx
from ai_edge_litert import schema_py_generated as schema


def write_idle_onnx(folder: Path, outputs: int) -> Path:
    names = [f"y{position}" for position in range(outputs)]
    x, *results = (
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1]) for name in ["x", *names]
    )
    nodes = [onnx.helper.make_node("Identity", ["x"], [name]) for name in names]
    graph = onnx.helper.make_graph(nodes, "idle", [x], results)
    path = folder / "idle.onnx"
    onnx.save(
        onnx.helper.make_model_gen_version(graph, opset_imports=[onnx.helper.make_opsetid("", 13)]), path
    )
    return path


def write_idle_tflite(folder: Path, outputs: int) -> Path:
    tensor, graph, model = schema.TensorT(), schema.SubGraphT(), schema.ModelT()
    tensor.name, tensor.shape = "x", [1]
    graph.tensors, graph.inputs, graph.outputs, graph.operators = [tensor], [0], [0] * outputs, []
    model.version, model.subgraphs, model.buffers, model.operatorCodes = 3, [graph], [schema.BufferT()], []
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    path = folder / "idle.tflite"
    path.write_bytes(builder.Output())
    return path
