#!/usr/bin/env python3
"""Times a network from the start of a process to its first result, beside ONNX Runtime.

Our times are of the whole process, which also writes the result and exits. ONNX Runtime is called from
Python, so its time leaves out the start of Python and the imports. A ratio is its time over ours, so above 1
we are faster. The rows from the source start with empty caches.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import zoo
from layers import CLCONVC, TOP
from networks import write_network

Command = list[str | Path]

PEER_PROGRAM = """
import os, sys, time, numpy, onnxruntime
start = time.perf_counter()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = len(os.sched_getaffinity(0))
session = onnxruntime.InferenceSession(sys.argv[1], options, providers=["CPUExecutionProvider"])
session.run(None, {session.get_inputs()[0].name: numpy.load(sys.argv[2])})
print(time.perf_counter() - start)
"""

# Room for elements of any type. The input is zeros.
LINKED_PROGRAM = """
#include "model.h"
static char arena[MODEL_ARENA_BYTES];
static double x[MODEL_INPUT0_ELEMENTS], y[MODEL_OUTPUT0_ELEMENTS];
int main(void) { return model_run(arena, (const void *[]){x}, (void *[]){y}, 0); }
"""


def seconds_for(command: Command, **environment: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, env=os.environ | environment)
    return time.perf_counter() - start


def seconds_from_cold(command: Command) -> float:
    with tempfile.TemporaryDirectory() as empty:
        return seconds_for(command, XDG_CACHE_HOME=empty, POCL_CACHE_DIR=empty)


def our_ways(model: Path, feed: Path, work: Path) -> dict[str, Callable[[], float]]:
    run: Command = ["--input", feed, "--output-dir", work]
    ways: dict[str, Callable[[], float]] = {}
    for name, device in ("OpenCL", []), ("native", ["--device", "native"]):
        seconds_for([CLCONVC, "compile", model, *device, "-o", work / name])
        ways[f"source, {name}"] = partial(seconds_from_cold, [CLCONVC, "run", model, *device, *run])
        ways[f"plan, {name}"] = partial(seconds_for, [TOP / "build" / "clconv-run", work / name, *run])
        ways[f"plan, {name}"]()
    seconds_for([CLCONVC, "compile", model, "--emit", "object", "-o", work / "model"])
    (work / "main.c").write_text(LINKED_PROGRAM)
    seconds_for(["cc", work / "main.c", work / "model.o", "-lm", "-o", work / "linked"])
    return ways | {"object, one thread": partial(seconds_for, [work / "linked"])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "case", nargs="?", type=Path, help="a folder with model.EXT and input_0.npy; else MobileNetV2"
    )
    parser.add_argument("--rounds", type=int, default=5, help="the median of this many counts")
    parser.add_argument("--python", help="one that has the peers; then nothing is installed or built")
    options = parser.parse_args()
    python = options.python or zoo.install_peers()
    folder = options.case or write_network("mobilenetv2", python)
    model, feed = (
        next(folder.glob(pattern), None) or sys.exit(f"no {pattern}")
        for pattern in ("model.[ot]*", "input*.npy")
    )
    with tempfile.TemporaryDirectory() as work:
        ways = our_ways(model, feed, Path(work))
        if model.suffix == ".onnx":
            ways["ONNX Runtime"] = lambda: float(
                subprocess.check_output([python, "-c", PEER_PROGRAM, model, feed])
            )
        rows = [{name: way() for name, way in ways.items()} for _ in range(options.rounds)]
    seconds = {name: statistics.median(row[name] for row in rows) for name in ways}
    print(f"{'from':20} seconds  ratio")
    for name, taken in seconds.items():
        print(
            f"{name:20} {taken:7.3f}",
            f"{seconds['ONNX Runtime'] / taken:6.2f}" if "ONNX Runtime" in seconds else "",
        )


if __name__ == "__main__":
    main()
