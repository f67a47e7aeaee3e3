#!/usr/bin/env python3
"""Times whole networks beside ONNX Runtime on the same cores, alternating the two, and compares results.

A ratio is ONNX Runtime's time over ours, so above 1 we are faster.
"""

import argparse
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from layers import CLCONVC, TOP, install_environment, paired_ratio, report_of

NAMES = ["resnet18", "resnet50", "mobilenetv2"]
NAME_PATTERN = r"(resnet(18|34|50|101)|mobilenetv2)(-[1-9]\d*){0,2}"
PACKAGES = ["onnx==1.17.0", "onnxruntime==1.24.2"]
ALLOWED_ERROR = 1e-3  # of the largest output
ENVIRONMENT = TOP / "build" / "onnxruntime"
PEER = [str(ENVIRONMENT / "bin" / "python"), str(TOP / "bench" / "network_peer.py")]


def install_peer() -> None:
    install_environment(ENVIRONMENT, PACKAGES)


def write_network(name: str) -> Path:
    """Returns a folder with model.onnx and input.npy."""
    folder = TOP / "build" / "networks" / name
    subprocess.run([*PEER, "write", folder], check=True)
    return folder


def time_network(name: str, options: argparse.Namespace) -> float | None:
    """Prints the network's row. Returns its ratio, unless the two results differ."""
    folder = write_network(name)
    plan = str(folder / "model.plan")
    given = ["--input", str(folder / "input.npy")]
    start = time.perf_counter()
    source = [str(folder / "model.onnx"), "--target", options.target]
    source += ["--tuning", options.tuning] if options.tuning else []
    subprocess.run([CLCONVC, "compile", *source, "-o", plan], check=True)
    compiling = time.perf_counter() - start
    subprocess.run([CLCONVC, "run", plan, *given, "--output-dir", folder], check=True)
    rounds = [
        (report_of([CLCONVC, "bench", "--json", plan, *given]), report_of([*PEER, "measure", str(folder)]))
        for _ in range(options.rounds)
    ]
    ours, theirs = (statistics.median(pair[side]["latency_ms"] for pair in rounds) for side in (0, 1))
    launches, error = rounds[0][0]["launches"], rounds[0][1]["error"]
    ratio = paired_ratio(rounds, "latency_ms")
    agrees = bool(error <= ALLOWED_ERROR)
    print(
        f"{name:18} {compiling:10.1f} {launches:8} {ours:8.3f} {theirs:9.3f} {ratio:6.2f} {error:8.1e}"
        + ("" if agrees else "  DIFFERS"),
        flush=True,
    )
    return ratio if agrees else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "networks", nargs="*", default=NAMES, help="NAME[-SIDE[-BATCH]], such as resnet34-160-8"
    )
    parser.add_argument("--target", default="host")
    parser.add_argument("--tuning", help="a tuning file for our side")
    parser.add_argument("--rounds", type=int, default=3, help="the median of this many counts")
    options = parser.parse_args()
    if unknown := [name for name in options.networks if not re.fullmatch(NAME_PATTERN, name)]:
        parser.error(f"no network named {', '.join(sorted(unknown))}")
    subprocess.run([TOP / "scripts" / "build"], check=True)
    install_peer()
    subprocess.run([CLCONVC, "devices"], check=True)
    print(f"\n{'network':18} compile, s launches ours, ms  peer, ms  ratio    error")
    ratios = [time_network(name, options) for name in options.networks]
    sys.exit(0 if all(ratios) else 1)


if __name__ == "__main__":
    main()
