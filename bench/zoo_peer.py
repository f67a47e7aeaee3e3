"""Prepares a model's inputs and its own runtime's results, holds ours against them, or times a peer.

It runs in the environment that `zoo.py` installs, and in a process of its own, which can be stopped when
our turn comes.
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
from idle_models import write_idle_onnx, write_idle_tflite
from litert_peer import largest_gap, pin_threads, threads
from peer_timing import latency_ms
from zoo_inputs import Declared, values_for

Inputs = dict[str, Any]
Run = Callable[[], list[Any]]

ALLOWED_ERROR = 1e-3  # of an output's largest value
ALLOWED_IN_HALVES = 1e-2
BYTES = {"int8", "uint8"}
NUDGE, NUDGED_RUNS = 2e-7, 4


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


def narrow_types(model: Path) -> set[str]:
    """Those among bytes and halves that it computes in. LiteRT widens weights that are halves."""
    if is_tflite(model):
        return {
            np.dtype(tensor["dtype"]).name for tensor in Interpreter(str(model)).get_tensor_details()
        } & BYTES
    types = {tensor.data_type for tensor in onnx.load(model).graph.initializer}
    return {onnx.helper.tensor_dtype_to_np_dtype(number).name for number in types} & (BYTES | {"float16"})


def litert_run(interpreter: Any, inputs: Inputs) -> Run:
    interpreter.allocate_tensors()
    for given, values in zip(interpreter.get_input_details(), inputs.values(), strict=True):
        interpreter.set_tensor(given["index"], values)
    outputs = [output["index"] for output in interpreter.get_output_details()]

    def run() -> list[Any]:
        interpreter.invoke()
        return [interpreter.tensor(index)() for index in outputs]

    return run


def litert_results(model: Path, inputs: Inputs, kernels: Any) -> list[Any]:
    interpreter = Interpreter(str(model), experimental_op_resolver_type=kernels)
    return [result.copy() for result in litert_run(interpreter, inputs)()]


def onnxruntime_results(model: str | bytes, inputs: Inputs) -> list[Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Otherwise its sums of bytes saturate on a CPU without VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return list(onnxruntime.InferenceSession(model, options).run(None, inputs))


def own_results(model: Path, inputs: Inputs, in_bytes: bool) -> list[Any]:
    if is_tflite(model):
        return litert_results(model, inputs, OpResolverType.BUILTIN_REF if in_bytes else OpResolverType.AUTO)
    return onnxruntime_results(str(model), inputs)


def error_of(results: list[Any], wanted: list[Any]) -> float | None:
    """The largest gap as a share of its output's largest value. None for another shape or type, or a NaN."""
    if [(array.shape, array.dtype) for array in results] != [(array.shape, array.dtype) for array in wanted]:
        return None
    pairs = zip(results, wanted, strict=True)
    shares = [largest_gap(got, want) / (largest_gap(want, 0) or 1) for got, want in pairs if want.size]
    return max(shares) if np.isfinite(shares).all() else None


def nudged(model: Path, seed: int) -> bytes:
    """With the last bit or two of its floats changed, as another order of summing would."""
    random, network = np.random.default_rng(seed), onnx.load(model)
    for tensor in network.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            values = onnx.numpy_helper.to_array(tensor)
            moved = np.where(values == values.round(), values, values * (1 + random.choice([-NUDGE, NUDGE])))
            tensor.CopyFrom(onnx.numpy_helper.from_array(moved.astype(np.float32), tensor.name))
    return bytes(network.SerializeToString())


def own_spread(model: Path, inputs: Inputs, wanted: list[Any]) -> float:
    """How far the runtime differs from itself. A byte that rounds the other way changes many after it."""
    if is_tflite(model):
        others = [litert_results(model, inputs, OpResolverType.AUTO)]
    else:
        others = [onnxruntime_results(nudged(model, seed), inputs) for seed in range(NUDGED_RUNS)]
    return max(error_of(results, wanted) or 0 for results in others)


def load_arrays(folder: Path, prefix: str) -> list[Any]:
    count = len(list(folder.glob(f"{prefix}_*.npy")))
    return [np.load(folder / f"{prefix}_{position}.npy") for position in range(count)]


def prepare(model: Path, folder: Path) -> Any:
    inputs = {declared.name: values_for(model.stem, declared) for declared in declared_inputs(model)}
    types = narrow_types(model)
    is_case = (model.parent / "output_0.npy").exists() and (model.parent / "input_0.npy").exists()
    if is_case:
        inputs = dict(zip(inputs, load_arrays(model.parent, "input"), strict=True))
    try:
        wanted = (
            load_arrays(model.parent, "output")
            if is_case
            else own_results(model, inputs, in_bytes=bool(types & BYTES))
        )
    except RuntimeError as error:
        return {"fault": str(error).splitlines()[0]}
    for prefix, arrays in ("input", list(inputs.values())), ("wanted", wanted):
        for position, array in enumerate(arrays):
            np.save(folder / f"{prefix}_{position}.npy", array)
    spread = own_spread(model, inputs, wanted) if types & BYTES else 0
    shapes = {name: values.shape for name, values in inputs.items()}
    return {
        "inputs": shapes,
        "allowed": max(ALLOWED_IN_HALVES if "float16" in types else ALLOWED_ERROR, 2 * spread),
    }


def start_onnxruntime(model: Path, inputs: Inputs) -> Run:
    """One thread on each of our cores. The caller's thread is the first of them."""
    cores = sorted(os.sched_getaffinity(0))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(cores)
    if cores[1:]:
        others = ";".join(str(core + 1) for core in cores[1:])
        options.add_session_config_entry("session.intra_op_thread_affinities", others)
    session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
    os.sched_setaffinity(0, cores[:1])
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


def overhead(_model: Path, folder: Path, peer: str) -> float:
    """The milliseconds that the same call takes on a model that does nothing."""
    outputs = len(load_arrays(folder, "wanted"))
    idle = (write_idle_tflite if peer == "litert" else write_idle_onnx)(folder, outputs)
    return latency_ms(PEERS[peer](idle, {"x": np.zeros(1, np.float32)}), seconds=0.05)


def measure(model: Path, folder: Path, peer: str) -> None:
    """Is a side in a race; see turns.py."""
    names = json.loads((folder / "case.json").read_text())["inputs"]
    run = PEERS[peer](model, dict(zip(names, load_arrays(folder, "input"), strict=True)))
    print(json.dumps({"error": error_of(run(), load_arrays(folder, "wanted"))}), flush=True)
    for line in sys.stdin:
        print(latency_ms(run, float(line) / 1e3), flush=True)


def compare(model: Path, folder: Path, target: str) -> Any:
    """Our results are in the target's folder by now."""
    return {"error": error_of(load_arrays(folder / target, "output"), load_arrays(folder, "wanted"))}


def main() -> None:
    actions: dict[str, Callable[..., Any]] = {
        "prepare": prepare,
        "compare": compare,
        "measure": measure,
        "overhead": overhead,
    }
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
