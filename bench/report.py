#!/usr/bin/python3
"""Times networks and layers beside their peers, and writes the table and the chart of docs/performance.md.

Each finished step is kept in build/report.json, and a later call goes on from there. Delete it to start anew.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import chart
import layers
import networks
import zoo
from layers import CLCONVC, TOP

RESULTS = TOP / "build" / "report.json"
PAGE = TOP / "docs" / "performance.md"
TABLE_HEAD = "| Work | Through PoCL | Native |\n|---|---|---|\n"
DEVICES = {"PoCL": "Portable", "native": "native"}

Options = argparse.Namespace
Results = dict[str, list[float]]


@dataclass(frozen=True)
class Work:
    name: str
    measure: Callable[[Options, str], Sequence[float | None]]


def table(name: str, key: str, algorithm: str = "auto") -> Work:
    def measure(options: Options, device: str) -> list[float]:
        fixed = Options(algorithm=algorithm, target="host", device=device, tuning=None, only="", check=False)
        return layers.time_table(key, Options(**vars(options), **vars(fixed)))

    return Work(name, measure)


def network(name: str, key: str) -> Work:
    def measure(options: Options, device: str) -> list[float | None]:
        return networks.time_networks(
            [key], options.python, [f"--device={device}", f"--rounds={2 * options.rounds}"]
        )

    return Work(name, measure)


WORKS = [
    network("ResNet-18", "resnet18"),
    network("ResNet-50", "resnet50"),
    network("MobileNetV2", "mobilenetv2"),
    network("ResNet-50, batch 8", "resnet50-224-8"),
    network("ResNet-34", "resnet34"),
    network("ResNet-101", "resnet101"),
    network("ResNet-18 at 160x160", "resnet18-160"),
    network("ResNet-50 at 288x288", "resnet50-288"),
    network("MobileNetV2 at 160x160", "mobilenetv2-160"),
    network("MobileNetV2 at 320x320", "mobilenetv2-320"),
    table("The layer table", "networks"),
    table("Held-out layers", "held-out"),
    table("Deep 1x1 and strided layers", "deep"),
    table("Channels first, direct", "channels-first", "direct"),
    table("The layer table in int8", "int8"),
    table("Data gradients, batch 8", "data-gradients"),
    table("Weight gradients, batch 8", "weight-gradients"),
    table("Other forms", "forms"),
]


def measure_missing(work: Work, results: Results, options: Options) -> None:
    for way, device in DEVICES.items():
        name = f"{work.name} / {way}"
        if name in results or not re.search(options.works, name):
            continue
        print(f"\n== {name}", flush=True)
        ratios = work.measure(options, device)
        if not all(ratios):
            sys.exit(f"{name}: our result differs from the peer's")
        results[name] = [ratio for ratio in ratios if ratio]
        RESULTS.write_text(json.dumps(results))


def cell(ratios: list[float] | None) -> str:
    if not ratios:
        return ""
    span = f" ({min(ratios):.2f} to {max(ratios):.2f})" if len(ratios) > 1 else ""
    return f"{statistics.geometric_mean(ratios):.2f}{span}"


def write_table(results: Results) -> None:
    rows = ""
    for work in WORKS:
        rows += (
            f"| {work.name} | {' | '.join(cell(results.get(f'{work.name} / {way}')) for way in DEVICES)} |\n"
        )
    PAGE.write_text(re.sub(re.escape(TABLE_HEAD) + r"(\|.*\n)*", TABLE_HEAD + rows, PAGE.read_text()))


def write_chart(results: Results) -> None:
    names = [f"{work.name} / {way}" for work in WORKS for way in DEVICES]
    bars = [
        chart.Bar(name, statistics.geometric_mean(ratios), min(ratios), max(ratios))
        for name in names
        if (ratios := results.get(name))
    ]
    PAGE.with_suffix(".svg").write_text(chart.draw(bars))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="for a layer; a network gets twice as many")
    parser.add_argument(
        "--works", default="", help="a regular expression that picks cells, as 'ResNet.*native'"
    )
    parser.add_argument("--python", help="one that has the peers of networks")
    options = parser.parse_args()
    layers.install_peer()
    options.python = options.python or zoo.install_peers()
    subprocess.run([CLCONVC, "devices"], check=True)
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    for work in WORKS:
        measure_missing(work, results, options)
    write_table(results)
    write_chart(results)


if __name__ == "__main__":
    main()
