#!/usr/bin/env python3
"""Writes ResNets and MobileNetV2 with seeded weights, and hands them to zoo.py, whose options it takes."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

import zoo
from layers import TOP

NAMES = ["resnet18", "resnet50", "mobilenetv2"]
NAME_PATTERN = r"(resnet(18|34|50|101)|mobilenetv2)(-[1-9]\d*){0,2}"
FOLDER = TOP / "build" / "networks"


def write_network(name: str, python: str) -> Path:
    """Returns a folder with model.onnx and input.npy."""
    if not (FOLDER / name / "model.onnx").exists():
        subprocess.run([python, TOP / "bench" / "network_peer.py", "write", FOLDER / name], check=True)
    return FOLDER / name


def time_networks(names: list[str], python: str, more: list[str]) -> list[float | None]:
    """A network's ratio is None if its results differ."""
    for name in names:
        write_network(name, python)
    rows = zoo.try_models(
        [str(FOLDER), *(f"^{name}$" for name in names), "--target=host", f"--python={python}", *more]
    )
    return [row.timing.ratio.median if row.timing else None for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "networks", nargs="*", default=NAMES, help="NAME[-SIDE[-BATCH]], such as resnet34-160-8"
    )
    parser.add_argument("--python", help="one that has the peers; then nothing is installed or built")
    options, more = parser.parse_known_args()
    if unknown := [name for name in options.networks if not re.fullmatch(NAME_PATTERN, name)]:
        parser.error(f"no network named {', '.join(sorted(unknown))}")
    sys.exit(0 if all(time_networks(options.networks, options.python or zoo.install_peers(), more)) else 1)


if __name__ == "__main__":
    main()
