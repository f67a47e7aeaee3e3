"""Writes a network and its input into a folder, or times it there with ONNX Runtime.

It runs in the environment that `networks.py` installs, and in a process of its own, so that its spinning
threads are gone when our turn comes.
"""

import argparse
import json
import os
from pathlib import Path

import numpy as np
import onnxruntime
from network_models import INPUT_SHAPE, NETWORKS
from peer_timing import latency_ms


def write(folder: Path) -> None:
    """The folder is named NAME[-SIDE[-BATCH]]."""
    name, *sizes = folder.name.split("-")
    side = int(sizes[0]) if sizes else INPUT_SHAPE[2]
    shape = (int(sizes[1]) if sizes[1:] else 1, INPUT_SHAPE[1], side, side)
    model = NETWORKS[name]()
    for dimension, size in zip(model.graph.input[0].type.tensor_type.shape.dim, shape, strict=True):
        dimension.dim_value = size
    model.graph.output[0].type.tensor_type.shape.dim[0].dim_value = shape[0]
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "input.npy", np.random.default_rng(2).normal(size=shape).astype(np.float32))
    (folder / "model.onnx").write_bytes(model.SerializeToString())


def pinned_session(model: Path) -> onnxruntime.InferenceSession:
    """One thread on each of our cores. The caller's thread is the first of them."""
    cores = sorted(os.sched_getaffinity(0))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(cores)
    if cores[1:]:
        others = ";".join(str(core + 1) for core in cores[1:])
        options.add_session_config_entry("session.intra_op_thread_affinities", others)
    session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
    os.sched_setaffinity(0, cores[:1])
    return session


def measure(folder: Path) -> None:
    """Also holds our result, which is in the folder by now, against the peer's."""
    session = pinned_session(folder / "model.onnx")
    inputs = {"input": np.load(folder / "input.npy")}
    (wanted,) = session.run(None, inputs)
    error = np.abs(np.load(folder / "output_0.npy") - wanted).max() / np.abs(wanted).max()
    print(json.dumps({"latency_ms": latency_ms(lambda: session.run(None, inputs)), "error": float(error)}))


def main() -> None:
    actions = {"write": write, "measure": measure}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=actions)
    parser.add_argument("folder", type=Path, help="named after the network")
    options = parser.parse_args()
    actions[options.action](options.folder)


if __name__ == "__main__":
    main()
