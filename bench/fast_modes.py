#!/usr/bin/python3
"""Holds a classifier's faster modes against its exact one, over seeded crops of photographs.

Plans are made for the Mali-G610, and run on the default device. For a float model that must compute in
halves, as those of scripts/check-drivers do. An error is the largest gap between logits, over that crop's
largest logit.
"""

import argparse
import os
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parent.parent
subprocess.run([TOP / "scripts/install-packages", "python3-numpy", "python3-pil"], check=True)

import numpy as np  # noqa: E402
from PIL import Image  # noqa: E402

CLCONVC = Path(os.environ.get("BUILD", TOP / "build"), "clconvc")
SIDE = 224

Array = Any


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def save_crops(photographs: list[Path], count: int, folder: Path) -> list[Path]:
    """Squares of 40% to all of a photograph's shorter side."""
    draw = random.Random(1)
    paths = [folder / f"{number}.png" for number in range(count)]
    for number, path in enumerate(paths):
        whole = Image.open(photographs[number % len(photographs)]).convert("RGB")
        side = round(min(whole.size) * draw.uniform(0.4, 1))
        left, top = (draw.randint(0, extent - side) for extent in whole.size)
        whole.resize((SIDE, SIDE), box=(left, top, left + side, top + side)).save(path)
    return paths


def logits_of(arguments: argparse.Namespace, mode: str, crops: list[Path]) -> Array:
    plan, results = crops[0].with_name("model.plan"), crops[0].with_name("results")
    logits = ["--output", arguments.logits] if arguments.logits else []
    output_of(
        CLCONVC,
        "compile",
        arguments.model,
        "--target=mali-g610",
        *logits,
        *mode.split(),
        "-o",
        plan,
    )
    rows = []
    for crop in crops:
        output_of(
            CLCONVC,
            "run",
            plan,
            "--input",
            crop,
            "--output-dir",
            results,
            *arguments.picture.split(),
        )
        rows.append(np.load(next(results.iterdir())).ravel().astype(float))
    return np.array(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("photographs", type=Path, nargs="+")
    parser.add_argument("--crops", type=int, default=100)
    parser.add_argument("--logits", metavar="NAME", help="the tensor before a softmax")
    parser.add_argument("--picture", metavar="OPTIONS", default="", help="how clconvc is to scale a picture")
    arguments = parser.parse_args()
    modes = (
        ["--requantise float"]
        if arguments.model.suffix == ".tflite"
        else ["--precision f16", "--precision f16-fast"]
    )
    with tempfile.TemporaryDirectory() as folder:
        crops = save_crops(arguments.photographs, arguments.crops, Path(folder))
        exact = logits_of(arguments, "", crops)
        for mode in modes:
            fast = logits_of(arguments, mode, crops)
            gaps = np.abs(fast - exact).max(1)
            errors = gaps / np.abs(exact).max(1)
            kept = int((fast.argmax(1) == exact.argmax(1)).sum())
            print(
                f"{mode}: error {np.median(errors):.1e} as a median and {errors.max():.1e} at most, "
                f"which is a gap of {gaps.max():.3g}; the top class stays in {kept} of {len(crops)}"
            )


if __name__ == "__main__":
    main()
