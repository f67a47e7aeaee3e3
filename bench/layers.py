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
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from layer_sources import source_of
from layer_tables import TABLES, Layer

TOP = Path(__file__).resolve().parent.parent
CLCONVC = str(TOP / "build" / "clconvc")


def report_of(command: list[str], **environment: str) -> Any:
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=os.environ | environment)
    return json.loads(done.stdout)


def install_environment(folder: Path, packages: list[str]) -> None:
    subprocess.run([TOP / "scripts" / "install-packages", "python3-venv"], check=True)
    if not (folder / "bin" / "pip").exists():
        subprocess.run(["/usr/bin/python3", "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin" / "pip", "install", "--quiet", *packages], check=True)


def time_peer(layer: Layer) -> Any:
    words = [layer.batch, layer.inputs, layer.outputs, layer.groups]
    for size in layer.sizes:
        words += [size, layer.kernel, layer.stride, layer.dilation, layer.pad]
    return report_of([str(TOP / "build" / "onednn-conv"), layer.kind, *map(str, words)], OMP_PROC_BIND="true")


def paired_ratio(rounds: list[tuple[Any, Any]], key: str) -> float:
    """The peer's time over ours. Each round gives its own, since its two sides share their noise."""
    return float(statistics.median(peer[key] / ours[key] for ours, peer in rounds))


def prepare(layer: Layer, path: Path, options: argparse.Namespace) -> list[str]:
    """Has the driver build the layer. Returns the arguments that name it."""
    path.write_text(source_of(layer))
    arguments = [str(path), "--algorithm", options.algorithm, "--target", options.target]
    arguments += ["--tuning", options.tuning] if options.tuning else []
    command = ["check"] if options.check else ["bench", "--json"]
    subprocess.run([CLCONVC, *command, *arguments], check=True, stdout=subprocess.DEVNULL)
    return arguments


def time_layer(layer: Layer, arguments: list[str], count: int) -> float | None:
    """Prints the layer's row. Returns its ratio, unless oneDNN fell back to its reference code."""
    rounds = [(report_of([CLCONVC, "bench", "--json", *arguments]), time_peer(layer)) for _ in range(count)]
    ours, theirs = (statistics.median(pair[side]["pipelined_ms"] for pair in rounds) for side in (0, 1))
    speed = 2e-6 * rounds[0][0]["macs"] / ours
    ratio = paired_ratio(rounds, "pipelined_ms")
    implementation = rounds[0][1]["implementation"]
    print(f"{layer!s:44} {ours:8.4f} {speed:7.0f} {theirs:9.4f} {ratio:6.2f}  {implementation}", flush=True)
    return None if implementation.startswith("ref") else ratio


def time_table(name: str, options: argparse.Namespace) -> list[float]:
    print(f"\n{name:44} {'ours, ms':>8} {'GOP/s':>7} {'peer, ms':>9} {'ratio':>6}  oneDNN's implementation")
    layers = [layer for layer in TABLES[name] if re.search(options.only, str(layer))]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        paths = [Path(folder, f"layer{i}.seg") for i in range(len(layers))]
        built = list(pool.map(partial(prepare, options=options), layers, paths))
        timed = [time_layer(*pair, options.rounds) for pair in zip(layers, built, strict=True)]
    if ratios := [ratio for ratio in timed if ratio]:
        mean = statistics.geometric_mean(ratios)
        span = f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"{name}: geometric mean {mean:.2f} over {len(ratios)} layers, {span}")
    return ratios


def install_peer() -> None:
    subprocess.run([TOP / "scripts" / "install-packages", "libdnnl-dev"], check=True)
    subprocess.run([TOP / "scripts" / "build", "onednn-conv"], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["networks"], help=f"any of: {', '.join(TABLES)}")
    parser.add_argument("--algorithm", default="auto")
    parser.add_argument("--target", default="host")
    parser.add_argument("--tuning", help="a tuning file for our side")
    parser.add_argument("--rounds", type=int, default=3, help="the median of this many counts")
    parser.add_argument("--only", default="", help="a regular expression that picks layers by name")
    parser.add_argument("--check", action="store_true", help="also hold each result against the reference")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"no table named {', '.join(sorted(unknown))}")
    install_peer()
    subprocess.run([CLCONVC, "devices"], check=True)
    for name in options.tables:
        time_table(name, options)


if __name__ == "__main__":
    main()
