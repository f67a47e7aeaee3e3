"""Runs a TFLite model on LiteRT's reference kernels, or times it with XNNPACK.

It runs in the environment that `litert.py` installs, and in a process of its own, so that its spinning
threads are gone when our turn comes.
"""

import argparse
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from peer_timing import latency_ms


def prepare(model: Path, folder: Path) -> Any:
    """Writes a seeded input, and the reference kernels' values of the tensors that must be bit exact.

    Those are the outputs; but a softmax may differ by 1, so if there is one, its input stands in for them.
    """
    interpreter = Interpreter(
        str(model),
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    (given,) = interpreter.get_input_details()
    values = np.random.default_rng(2).integers(0, 256, given["shape"])
    is_float = np.issubdtype(given["dtype"], np.floating)
    np.save(folder / "input.npy", (values / 127.5 - 1 if is_float else values).astype(given["dtype"]))
    interpreter.set_tensor(given["index"], np.load(folder / "input.npy"))
    interpreter.invoke()
    logits = [op["inputs"][0] for op in interpreter._get_ops_details() if op["op_name"] == "SOFTMAX"]
    tensors = logits or [output["index"] for output in interpreter.get_output_details()]
    for position, tensor in enumerate(tensors):
        np.save(folder / f"exact_{position}.npy", interpreter.get_tensor(tensor))
    for position, output in enumerate(interpreter.get_output_details()):
        np.save(folder / f"wanted_{position}.npy", interpreter.get_tensor(output["index"]))
    return {"tensors": [int(tensor) for tensor in tensors]}


def largest_gap(ours: Any, wanted: Any) -> float:
    return float(np.abs(ours.astype(np.float64) - wanted).max())


def compare(model: Path, folder: Path) -> Any:
    """Our values are in the folders `exact` and `wanted` by now."""
    return {
        kind: max(
            largest_gap(np.load(folder / kind / path.name.replace(kind, "output")), np.load(path))
            for path in folder.glob(f"{kind}_*.npy")
        )
        for kind in ("exact", "wanted")
    }


def threads() -> set[int]:
    return {int(name) for name in os.listdir("/proc/self/task")}


def pin_threads(earlier: set[int]) -> None:
    """Gives a core to each thread that is not among `earlier`, and the first core to the caller's."""
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[:1])
    for number, thread in enumerate(sorted(threads() - earlier)):
        os.sched_setaffinity(thread, [cores[1 + number % (len(cores) - 1)] if cores[1:] else cores[0]])


def measure(model: Path, folder: Path) -> Any:
    earlier = threads()
    interpreter = Interpreter(str(model), num_threads=len(os.sched_getaffinity(0)))
    interpreter.allocate_tensors()
    if not any(op["op_name"] == "DELEGATE" for op in interpreter._get_ops_details()):
        raise SystemExit("XNNPACK took no part of the model")
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], np.load(folder / "input.npy"))
    interpreter.invoke()
    gap = largest_gap(
        interpreter.get_tensor(interpreter.get_output_details()[0]["index"]), np.load(folder / "wanted_0.npy")
    )
    pin_threads(earlier)
    return {"latency_ms": latency_ms(interpreter.invoke), "gap": gap}


def main() -> None:
    actions = {"prepare": prepare, "compare": compare, "measure": measure}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=actions)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    print(json.dumps(actions[options.action](options.model, options.folder)))


if __name__ == "__main__":
    main()
