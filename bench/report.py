#!/usr/bin/python3
"""Tunes, times everything beside its peer, and writes the table and the chart of docs/performance.md.

Each finished step is kept in build/report, and a later call goes on from there. Delete it to start anew.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import chart
import clblast
import layers
import litert
import networks
from layer_sources import source_of
from layer_tables import TABLES
from layers import CLCONVC, TOP

FOLDER = TOP / "build" / "report"
RESULTS = FOLDER / "ratios.json"
PAGE = TOP / "docs" / "performance.md"
TABLE_HEAD = "| Work | Peer | Untuned | Tuned |\n|---|---|---|---|\n"

Options = argparse.Namespace
Results = dict[str, list[float]]


@dataclass(frozen=True)
class Work:
    name: str
    peer: str
    measure: Callable[[Options], Sequence[float | None]]
    tuning: str | None = None  # what `tune` makes its file from


def table(name: str, key: str, algorithm: str = "auto", tuning: str | None = None) -> Work:
    def measure(options: Options) -> list[float]:
        return layers.time_table(key, Options(**vars(options), algorithm=algorithm, only="", check=False))

    return Work(name, "oneDNN", measure, tuning)


def network(name: str, key: str) -> Work:
    tuning = key if key in networks.NAMES else None
    return Work(name, "ONNX Runtime", lambda options: [networks.time_network(key, options)], tuning)


def measure_tflite(options: Options) -> list[float | None]:
    with tempfile.TemporaryDirectory() as folder:
        return [litert.time_model(Path(folder), options)]


def measure_dense(options: Options) -> list[float | None]:
    return clblast.time_layers(clblast.dense_layers("networks"), options)


WORKS = [
    network("ResNet-18", "resnet18"),
    network("ResNet-50", "resnet50"),
    network("MobileNetV2", "mobilenetv2"),
    Work("MobileNetV2 in int8", "LiteRT", measure_tflite, "tflite"),
    network("ResNet-34", "resnet34"),
    network("ResNet-101", "resnet101"),
    network("ResNet-18 at 160x160", "resnet18-160"),
    network("ResNet-50 at 288x288", "resnet50-288"),
    network("MobileNetV2 at 160x160", "mobilenetv2-160"),
    network("MobileNetV2 at 320x320", "mobilenetv2-320"),
    network("ResNet-18, batch 8", "resnet18-224-8"),
    network("ResNet-50, batch 8", "resnet50-224-8"),
    network("MobileNetV2, batch 8", "mobilenetv2-224-8"),
    table("The layer table", "networks", tuning="layers"),
    table("Held-out layers", "held-out"),
    table("The layer table, direct", "networks", "direct"),
    table("Other layers, direct", "others", "direct"),
    table("Channels first, direct", "channels-first", "direct"),
    table("ResNet-18's 3x3 layers", "3x3"),
    table("Other 3x3 layers", "3x3-others"),
    table("Depthwise layers", "depthwise"),
    table("The layer table in int8", "int8"),
    table("Gradients, batch 8", "gradients"),
    table("Other forms", "forms"),
    Work("Dense layers", "CLBlast", measure_dense, "layers"),
]


def search(source: Path | str, file: Path, seconds: int) -> None:
    with tempfile.TemporaryDirectory() as candidates:
        command = [CLCONVC, "tune", str(source), "--tuning", str(file), "--budget", str(seconds)]
        subprocess.run(command, check=True, env=os.environ | {"POCL_CACHE_DIR": candidates})


def tune(what: str, options: Options) -> Path:
    """Returns the tuning file, which gets its name only when the search is over."""
    file, unfinished = FOLDER / f"{what}.json", FOLDER / f"{what}.part"
    if file.exists():
        return file
    if what == "layers":
        for layer in TABLES["networks"]:
            (FOLDER / "layer.seg").write_text(source_of(layer))
            search(FOLDER / "layer.seg", unfinished, options.layer_budget)
    else:
        source = options.model if what == "tflite" else networks.write_network(what) / "model.onnx"
        search(source, unfinished, options.budget)
    return unfinished.rename(file)


def tuned_name(work: Work) -> str:
    return f"{work.name}, tuned"


def measure_missing(work: Work, results: Results, options: Options) -> None:
    files: dict[str, str | None] = {work.name: None}
    if work.tuning and options.budget:
        files[tuned_name(work)] = str(tune(work.tuning, options))
    for name, file in files.items():
        if name in results:
            continue
        print(f"\n== {name}", flush=True)
        ratios = work.measure(Options(**vars(options), target="host", tuning=file))
        if not all(ratios):
            sys.exit(f"{name}: our result differs from that of {work.peer}")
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
        untuned, tuned = (cell(results.get(name)) for name in (work.name, tuned_name(work)))
        rows += f"| {work.name} | {work.peer} | {untuned} | {tuned} |\n"
    PAGE.write_text(re.sub(re.escape(TABLE_HEAD) + r"(\|.*\n)*", TABLE_HEAD + rows, PAGE.read_text()))


def write_chart(results: Results) -> None:
    bars = [
        chart.Bar(f"{name} / {work.peer}", statistics.geometric_mean(ratios), min(ratios), max(ratios))
        for work in WORKS
        for name in (work.name, tuned_name(work))
        if (ratios := results.get(name))
    ]
    PAGE.with_suffix(".svg").write_text(chart.draw(bars))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="MobileNetV2 in int8, as a .tflite file")
    parser.add_argument("--budget", type=int, default=600, help="seconds to tune a network; 0 tunes nothing")
    parser.add_argument("--layer-budget", type=int, default=12, help="seconds to tune a layer")
    parser.add_argument("--rounds", type=int, default=3, help="the median of this many counts")
    parser.add_argument("--works", default="", help="a regular expression that picks rows by name or peer")
    options = parser.parse_args()
    picked = [work for work in WORKS if re.search(options.works, f"{work.name} / {work.peer}")]
    if not picked:
        parser.error("that leaves no row")
    for peer in (layers, networks, litert, clblast):
        peer.install_peer()
    subprocess.run([CLCONVC, "devices"], check=True)
    FOLDER.mkdir(exist_ok=True)
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    for work in picked:
        measure_missing(work, results, options)
    write_table(results)
    write_chart(results)


if __name__ == "__main__":
    main()
