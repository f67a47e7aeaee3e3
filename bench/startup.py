#!/usr/bin/env python3
"""Times a network from the start of a process to its first result, with warm caches, beside ONNX Runtime.

Our times are of the whole process, which also writes the result and exits. ONNX Runtime is called from
Python, so its time leaves out the start of Python and the imports. A ratio is its time over ours, so above 1
we are faster.
"""

import argparse
import statistics
import subprocess
import time
from pathlib import Path

from layers import CLCONVC, TOP
from networks import NAMES, PEER, install_peer, write_network

PEER_PROGRAM = """
import os, sys, time, numpy, onnxruntime
start = time.perf_counter()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = len(os.sched_getaffinity(0))
session = onnxruntime.InferenceSession(sys.argv[1], options, providers=["CPUExecutionProvider"])
session.run(None, {"input": numpy.load(sys.argv[2])})
print(time.perf_counter() - start)
"""


def timed(command: list[str | Path]) -> tuple[float, bytes]:
    """The seconds that a process took, and what it printed."""
    start = time.perf_counter()
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE)
    return time.perf_counter() - start, done.stdout


def measure(folder: Path, rounds: int) -> dict[str, float]:
    """Medians, after one round that warms the caches."""
    run: list[str | Path] = [folder / "model.plan", "--input", folder / "input.npy", "--output-dir", folder]
    rows = []
    for _ in range(rounds + 1):
        whole, printed = timed([PEER[0], "-c", PEER_PROGRAM, folder / "model.onnx", folder / "input.npy"])
        rows.append(
            {
                "clconv-run": timed([TOP / "build" / "clconv-run", *run])[0],
                "clconvc run": timed([CLCONVC, "run", *run])[0],
                "ONNX Runtime": float(printed),
                "ONNX Runtime with Python": whole,
            }
        )
    return {name: statistics.median(row[name] for row in rows[1:]) for name in rows[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", nargs="?", default="mobilenetv2", choices=NAMES)
    parser.add_argument("--rounds", type=int, default=7, help="the median of this many counts")
    options = parser.parse_args()
    subprocess.run([TOP / "scripts" / "build"], check=True)
    install_peer()
    folder = write_network(options.network)
    subprocess.run([CLCONVC, "compile", folder / "model.onnx", "-o", folder / "model.plan"], check=True)
    subprocess.run([CLCONVC, "devices"], check=True)
    seconds = measure(folder, options.rounds)
    print(f"\n{options.network:26} seconds  ratio")
    for name, taken in seconds.items():
        print(f"{name:26} {taken:7.3f} {seconds['ONNX Runtime'] / taken:6.2f}")


if __name__ == "__main__":
    main()
