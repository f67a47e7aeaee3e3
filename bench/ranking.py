#!/usr/bin/env python3
"""Reports how well the machine model ranks: for each menu of each layer, its choice's time over the best's.

While one menu's choice varies, the model makes the others.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from layer_sources import source_of
from layer_tables import TABLES, Layer
from layers import TOP


def menus_of(layer: Layer, candidates: int, seconds: float) -> list[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "layer.seg")
        source.write_text(source_of(layer))
        command = [str(TOP / "build" / "rank-menus"), str(source), str(candidates), str(seconds)]
        pinned = {"POCL_AFFINITY": "1" if seconds else "0"} | os.environ
        done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=pinned)
    return [line.split("\t") for line in done.stdout.splitlines()]


def rank_table(name: str, options: argparse.Namespace) -> None:
    layers = [layer for layer in TABLES[name] if re.search(options.only, str(layer))]
    # The driver builds them first, several at once.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(partial(menus_of, candidates=options.candidates, seconds=0), layers))
    print(f"\n{name:32} {'menu':10} {'timed':>5} {'ratio':>6}  the choice; the best")
    ratios: dict[str, list[float]] = defaultdict(list)
    for layer in layers:
        menus = menus_of(layer, options.candidates, options.seconds)
        for kind, ratio, count, choice, best in menus:
            print(f"{layer!s:32} {kind:10} {count:>5} {float(ratio):6.2f}  {choice}; {best}", flush=True)
            ratios[kind].append(float(ratio))
        ratios["every menu"] += [float(menu[1]) for menu in menus]
        ratios["a layer's worst menu"].append(max((float(menu[1]) for menu in menus), default=1))
    for kind, values in ratios.items():
        mean = statistics.geometric_mean(values)
        print(f"{name}, {kind}: geometric mean {mean:.3f} over {len(values)}, at most {max(values):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["networks"], help=f"any of: {', '.join(TABLES)}")
    parser.add_argument("--candidates", type=int, default=15, help="of each menu, in the model's order")
    parser.add_argument("--seconds", type=float, default=0.4, help="of timing, for each seven candidates")
    parser.add_argument("--only", default="", help="a regular expression that picks layers by name")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"no table named {', '.join(sorted(unknown))}")
    subprocess.run([TOP / "scripts" / "build", "rank-menus"], check=True)
    for name in options.tables:
        rank_table(name, options)


if __name__ == "__main__":
    main()
