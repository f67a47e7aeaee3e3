#!/usr/bin/env python3
"""Times tables of convolutions beside oneDNN on the same cores, alternating the two.

A ratio is oneDNN's time over ours, so above 1 we are faster.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from layer_sources import source_of
from layer_tables import TABLES, Layer

TOP = Path(__file__).resolve().parent.parent
CLCONVC = str(TOP / "build" / "clconvc")


def report_of(command: list[str], **environment: str) -> Any:
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=os.environ | environment)
    return json.loads(done.stdout)


def time_peer(layer: Layer) -> Any:
    words = [layer.batch, layer.inputs, layer.outputs, layer.groups]
    for size in layer.sizes:
        words += [size, layer.kernel, layer.stride, layer.dilation, layer.pad]
    return report_of([str(TOP / "build" / "onednn-conv"), layer.kind, *map(str, words)], OMP_PROC_BIND="true")


def time_layer(layer: Layer, options: argparse.Namespace) -> float | None:
    """Prints the layer's row. Returns its ratio, unless oneDNN fell back to its reference code."""
    with tempfile.NamedTemporaryFile("w", suffix=".seg") as source:
        print(source_of(layer), file=source, flush=True)
        arguments = [source.name, "--algorithm", options.algorithm, "--target", options.target]
        if options.check:
            subprocess.run([CLCONVC, "check", *arguments], check=True, stdout=subprocess.DEVNULL)
        rounds = [
            (report_of([CLCONVC, "bench", "--json", *arguments]), time_peer(layer))
            for _ in range(options.rounds)
        ]
    ours, theirs = (statistics.median(pair[side]["pipelined_ms"] for pair in rounds) for side in (0, 1))
    speed = 2e-6 * rounds[0][0]["macs"] / ours
    implementation = rounds[0][1]["implementation"]
    print(
        f"{layer!s:44} {ours:8.4f} {speed:7.0f} {theirs:9.4f} {theirs / ours:6.2f}  {implementation}",
        flush=True,
    )
    return None if implementation.startswith("ref") else float(theirs / ours)


def time_table(name: str, options: argparse.Namespace) -> None:
    print(f"\n{name:44} {'ours, ms':>8} {'GOP/s':>7} {'peer, ms':>9} {'ratio':>6}  oneDNN's implementation")
    layers = [layer for layer in TABLES[name] if re.search(options.only, str(layer))]
    ratios = [ratio for layer in layers if (ratio := time_layer(layer, options))]
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(
            f"{name}: geometric mean {mean:.2f} over {len(ratios)} layers, {min(ratios):.2f} to {max(ratios):.2f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["networks"], help=f"any of: {', '.join(TABLES)}")
    parser.add_argument("--algorithm", default="auto")
    parser.add_argument("--target", default="host")
    parser.add_argument("--rounds", type=int, default=3, help="the median of this many counts")
    parser.add_argument("--only", default="", help="a regular expression that picks layers by name")
    parser.add_argument("--check", action="store_true", help="also hold each result against the reference")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"no table named {', '.join(sorted(unknown))}")
    subprocess.run([TOP / "scripts" / "install-packages", "libdnnl-dev"], check=True)
    subprocess.run([TOP / "scripts" / "build", "onednn-conv"], check=True)
    subprocess.run([CLCONVC, "devices"], check=True)
    for name in options.tables:
        time_table(name, options)


if __name__ == "__main__":
    main()
