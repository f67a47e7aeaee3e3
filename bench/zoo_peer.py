"""Prepares a model's inputs and its own runtime's results, holds ours against them, or times a peer.

It runs in the environment that `zoo.py` installs, and in a process of its own, so that its spinning threads
are gone when our turn comes.
"""

import argparse
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from litert_peer import largest_gap, pin_threads, threads
from network_peer import pinned_session
from peer_timing import latency_ms
from zoo_inputs import Declared, values_for

Inputs = dict[str, Any]
Run = Callable[[], list[Any]]

ALLOWED_ERROR = 1e-3  # of an output's largest value
NARROW_TYPES = {onnx.TensorProto.INT8, onnx.TensorProto.UINT8, onnx.TensorProto.FLOAT16}
NUDGES = [1 - 1e-6, 1 + 1e-6]


def is_tflite(model: Path) -> bool:
    return model.suffix == ".tflite"


def declared_inputs(model: Path) -> list[Declared]:
    if is_tflite(model):
        details = Interpreter(str(model)).get_input_details()
        return [Declared(given["name"], tuple(given["shape"]), given["dtype"]) for given in details]
    graph = onnx.load(model).graph
    weights = {tensor.name for tensor in graph.initializer}
    types = {given.name: given.type.tensor_type for given in graph.input if given.name not in weights}
    return [
        Declared(
            name,
            tuple(max(0, dimension.dim_value) for dimension in kind.shape.dim),
            onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type),
        )
        for name, kind in types.items()
    ]


def computes_narrowly(model: Path) -> bool:
    """In 8 bits or in halves. LiteRT widens weights that are halves."""
    if is_tflite(model):
        return any(t["dtype"] in (np.int8, np.uint8) for t in Interpreter(str(model)).get_tensor_details())
    return any(tensor.data_type in NARROW_TYPES for tensor in onnx.load(model).graph.initializer)


def litert_run(interpreter: Any, inputs: Inputs) -> Run:
    interpreter.allocate_tensors()
    for given, values in zip(interpreter.get_input_details(), inputs.values(), strict=True):
        interpreter.set_tensor(given["index"], values)
    outputs = [output["index"] for output in interpreter.get_output_details()]

    def run() -> list[Any]:
        interpreter.invoke()
        return [interpreter.tensor(index)() for index in outputs]

    return run


def own_results(model: Path, inputs: Inputs, plain: bool) -> list[Any]:
    """`plain` asks for LiteRT's reference kernels, or ONNX Runtime without its rewrites of the graph."""
    if is_tflite(model):
        kernels = OpResolverType.BUILTIN_REF if plain else OpResolverType.AUTO
        interpreter = Interpreter(str(model), experimental_op_resolver_type=kernels)
        return [result.copy() for result in litert_run(interpreter, inputs)()]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Otherwise its sums of bytes saturate on a CPU without VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    if plain:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return list(onnxruntime.InferenceSession(str(model), options).run(None, inputs))


def error_of(results: list[Any], wanted: list[Any]) -> float | None:
    """The largest gap as a share of its output's largest value. None for another shape or type, or a NaN."""
    if [(array.shape, array.dtype) for array in results] != [(array.shape, array.dtype) for array in wanted]:
        return None
    pairs = zip(results, wanted, strict=True)
    shares = [largest_gap(got, want) / (largest_gap(want, 0) or 1) for got, want in pairs if want.size]
    return max(shares) if np.isfinite(shares).all() else None


def own_spread(model: Path, inputs: Inputs, wanted: list[Any]) -> float:
    """How far the runtime differs from itself, with its fast kernels or a change in the input's last bits.

    In 8 bits, one value that rounds the other way changes many in the next layer.
    """
    others = [own_results(model, inputs, plain=False)]
    for factor in NUDGES:
        nudged = {name: x * factor if x.dtype.kind == "f" else x for name, x in inputs.items()}
        others.append(own_results(model, nudged, plain=True))
    return max(error_of(results, wanted) or 0 for results in others)


def load_arrays(folder: Path, prefix: str) -> list[Any]:
    count = len(list(folder.glob(f"{prefix}_*.npy")))
    return [np.load(folder / f"{prefix}_{position}.npy") for position in range(count)]


def prepare(model: Path, folder: Path) -> Any:
    inputs = {declared.name: values_for(model.stem, declared) for declared in declared_inputs(model)}
    is_narrow = computes_narrowly(model)
    try:
        wanted = own_results(model, inputs, plain=is_narrow)
    except RuntimeError as error:
        return {"fault": str(error).splitlines()[0]}
    for prefix, arrays in ("input", list(inputs.values())), ("wanted", wanted):
        for position, array in enumerate(arrays):
            np.save(folder / f"{prefix}_{position}.npy", array)
    spread = own_spread(model, inputs, wanted) if is_narrow else 0
    shapes = {name: values.shape for name, values in inputs.items()}
    return {"inputs": shapes, "allowed": max(ALLOWED_ERROR, 2 * spread)}


def start_onnxruntime(model: Path, inputs: Inputs) -> Run:
    session = pinned_session(model)
    return lambda: session.run(None, inputs)


def start_litert(model: Path, inputs: Inputs) -> Run:
    earlier = threads()
    run = litert_run(Interpreter(str(model), num_threads=len(os.sched_getaffinity(0))), inputs)
    run()
    pin_threads(earlier)
    return run


def start_openvino(model: Path, inputs: Inputs) -> Run:
    """With its shapes fixed, as ours are, and in f32, where it would choose bf16 on some CPUs."""
    # Its converter, which is not needed, would report the import to its makers.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    import openvino

    core = openvino.Core()
    network = core.read_model(model)
    network.reshape({name: openvino.PartialShape(list(values.shape)) for name, values in inputs.items()})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": len(os.sched_getaffinity(0)),
        "ENABLE_HYPER_THREADING": True,
        "ENABLE_CPU_PINNING": True,
    }
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    request.infer(inputs)
    return lambda: list(request.infer(share_outputs=True).values())


PEERS = {"onnxruntime": start_onnxruntime, "litert": start_litert, "openvino": start_openvino}


def measure(model: Path, folder: Path, peer: str) -> Any:
    names = json.loads((folder / "case.json").read_text())["inputs"]
    run = PEERS[peer](model, dict(zip(names, load_arrays(folder, "input"), strict=True)))
    error = error_of(run(), load_arrays(folder, "wanted"))
    return {"latency_ms": latency_ms(run), "error": error}


def compare(model: Path, folder: Path, target: str) -> Any:
    """Our results are in the target's folder by now."""
    return {"error": error_of(load_arrays(folder / target, "output"), load_arrays(folder, "wanted"))}


def main() -> None:
    actions: dict[str, Callable[..., Any]] = {"prepare": prepare, "compare": compare, "measure": measure}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=actions)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("which", nargs="*", help="the target to compare, or the peer to measure")
    options = parser.parse_args()
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(3)
    print(json.dumps(actions[options.action](options.model, options.folder, *options.which)))


if __name__ == "__main__":
    main()
