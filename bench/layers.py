#!/usr/bin/env python3
"""Times tables of convolutions beside oneDNN on the same cores, in short turns.

A ratio is oneDNN's time over ours, so above 1 we are faster. The middle half of its rounds follows it.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from layer_sources import source_of
from layer_tables import TABLES, Layer
from turns import TOP as TOP
from turns import Side, our_side, race, ratio_of

CLCONVC = str(TOP / "build" / "clconvc")
QUEUED_RUNS = 10
ROUNDS = 9


def report_of(command: list[str], **environment: str) -> Any:
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=os.environ | environment)
    return json.loads(done.stdout)


def install_environment(folder: Path, packages: list[str]) -> None:
    subprocess.run([TOP / "scripts" / "install-packages", "python3-venv"], check=True)
    if not (folder / "bin" / "pip").exists():
        subprocess.run(["/usr/bin/python3", "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin" / "pip", "install", "--quiet", *packages], check=True)


def peer_side(layer: Layer, exits: ExitStack) -> Side:
    words = [layer.batch, layer.inputs, layer.outputs, layer.groups]
    for size in layer.sizes:
        words += [size, layer.kernel, layer.stride, layer.dilation, layer.pad]
    return Side(
        [str(TOP / "build" / "onednn-conv"), layer.kind, *map(str, words)], exits, OMP_PROC_BIND="true"
    )


def paired_ratio(rounds: list[tuple[Any, Any]], key: str) -> float:
    """The peer's time over ours. Each round gives its own, since its two sides share their noise."""
    return float(statistics.median(peer[key] / ours[key] for ours, peer in rounds))


def compiler_options(options: argparse.Namespace, *names: str) -> list[str]:
    """As NAME=VALUE, for those that are given."""
    return [f"{name}={vars(options)[name]}" for name in names if vars(options)[name]]


def prepare(layer: Layer, path: Path, chosen: list[str]) -> None:
    """Writes the layer, and has its code built and cached."""
    path.write_text(source_of(layer))
    with ExitStack() as exits:
        our_side(path, 1, chosen, exits).is_ready()


def time_layer(layer: Layer, path: Path, chosen: list[str], options: argparse.Namespace) -> float | None:
    """Prints the layer's row. Returns its ratio, unless oneDNN fell back to its reference code."""
    if options.check:
        subprocess.run(
            [CLCONVC, "check", path, *(f"--{each}" for each in chosen)], check=True, stdout=subprocess.DEVNULL
        )
    with ExitStack() as exits:
        ours, peer = our_side(path, QUEUED_RUNS, chosen, exits), peer_side(layer, exits)
        if not peer.is_ready() or peer.facts["implementation"].startswith("ref"):
            return None
        race([ours, peer], options.rounds)
    ratio, speed = ratio_of(ours, peer), 2e-6 * ours.facts["macs"] / ours.ms
    print(
        f"{layer!s:44} {ours.ms:8.4f} {speed:7.0f} {peer.ms:9.4f} {ratio}  {peer.facts['implementation']}",
        flush=True,
    )
    return ratio.median


def time_table(name: str, options: argparse.Namespace) -> list[float]:
    print(f"\n{name:44} {'ours, ms':>8} {'GOP/s':>7} {'peer, ms':>9} {'ratio':20}  oneDNN's implementation")
    layers = [layer for layer in TABLES[name] if re.search(options.only, str(layer))]
    chosen = compiler_options(options, "algorithm", "target", "device", "tuning")
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        paths = [Path(folder, f"layer{i}.seg") for i in range(len(layers))]
        list(pool.map(partial(prepare, chosen=chosen), layers, paths))
        timed = [time_layer(*pair, chosen, options) for pair in zip(layers, paths, strict=True)]
    if ratios := [ratio for ratio in timed if ratio]:
        mean = statistics.geometric_mean(ratios)
        span = f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"{name}: geometric mean {mean:.2f} over {len(ratios)} layers, {span}")
    return ratios


def install_peer() -> None:
    subprocess.run([TOP / "scripts" / "install-packages", "libdnnl-dev"], check=True)
    subprocess.run([TOP / "scripts" / "build", "onednn-conv", "time-source"], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["networks"], help=f"any of: {', '.join(TABLES)}")
    parser.add_argument("--algorithm", default="auto")
    parser.add_argument("--target", default="host")
    parser.add_argument("--device", help="such as native")
    parser.add_argument("--tuning", help="a tuning file for our side")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="the median of this many counts")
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
