"""Runs the node cases of the onnx package. Start it with scripts/check-node-cases.

A case counts if its inputs and outputs are tensors of the language's types. It is refused if the compiler
says why it cannot run it, and wrong if a result differs or the compiler fails in any other way. Integers
must be equal. A float must be within the case's tolerance, or within our stated accuracy for one operation.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from layers import CLCONVC, TOP

REFUSALS = 2, 3
SHARE_OF_LARGEST = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-4}
# Their results have the largest size that the data could give, and end in a filler.
FILLED = {"Compress", "NonMaxSuppression", "NonZero", "Unique"}
# It counts as padding what `ceil_mode` lets a window overhang. ONNX Runtime does not, and neither do we.
DISPUTED = {"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"}


class Outcome(NamedTuple):
    verdict: str
    detail: str = ""


def numbered(folder: Path, stem: str) -> list[Path]:
    return [folder / f"{stem}_{index}.npy" for index in range(len(list(folder.glob(f"{stem}_*.npy"))))]


def difference(got: Any, wanted: Any, case: Any) -> str:
    """Empty if there is none."""
    if case["operator"] in FILLED and got.ndim == wanted.ndim:
        got = got[tuple(slice(extent) for extent in wanted.shape)]
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        return f"is {got.dtype}{list(got.shape)}, wanted {wanted.dtype}{list(wanted.shape)}"
    same = got == wanted
    if wanted.dtype.kind == "f":
        a, b = got.astype(float), wanted.astype(float)
        stated = SHARE_OF_LARGEST[wanted.dtype.name] * np.abs(b[np.isfinite(b)]).max(initial=0)
        same = np.isclose(a, b, case["rtol"], case["atol"], equal_nan=True) | np.isclose(a, b, 0, stated)
    if same.all():
        return ""
    return f"differs in {np.sum(~same)} of {same.size}: {got[~same][0]}, wanted {wanted[~same][0]}"


def run_case(folder: Path, case: Any, options: list[str]) -> Outcome:
    inputs = [f"--input={path}" for path in numbered(folder, "input")]
    with tempfile.TemporaryDirectory() as out:
        command = [CLCONVC, "run", str(folder / "model.onnx"), *inputs, "--output-dir", out, *options]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        message = done.stderr.strip().replace(f"{folder}/", "")
        if done.returncode in REFUSALS and "internal error" not in message:
            return Outcome("refused", message)
        if done.returncode:
            return Outcome("wrong", f"exit status {done.returncode}: {message}")
        results, wanted = numbered(Path(out), "output"), numbered(folder, "output")
        if len(results) != len(wanted):
            return Outcome("wrong", f"{len(results)} outputs, wanted {len(wanted)}")
        for got, expected in zip(results, wanted, strict=True):
            if fault := difference(np.load(got), np.load(expected), case):
                return Outcome("disputed" if folder.name in DISPUTED else "wrong", f"{got.stem} {fault}")
    return Outcome("passed")


def print_refusals(refused: dict[str, Outcome], cases: Any, each: bool) -> None:
    by_operator = defaultdict(list)
    for name in refused:
        by_operator[cases[name]["operator"]].append(name)
    for operator, names in sorted(by_operator.items(), key=lambda item: (-len(item[1]), item[0])):
        print(f"refused {len(names):4} {operator}")
        for name in names if each else names[:1]:
            print(f"{'':13}{name}: {refused[name].detail}")


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for the cases' names")
    parser.add_argument("--device", default="reference")
    parser.add_argument("--target", default="host")
    parser.add_argument("--each", action="store_true", help="list every refusal, not one for each operator")
    parser.add_argument("--folder", type=Path, default=TOP / "build" / "node-cases", help="keeps the cases")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    return parser.parse_args()


def main() -> None:
    options = read_options()
    if not (options.folder / "cases.json").exists():
        from node_case_files import write_cases

        write_cases(options.folder)
    listing = json.loads((options.folder / "cases.json").read_text())
    cases = {name: case for name, case in listing["cases"].items() if re.search(options.filter, name)}
    names = [name for name, case in cases.items() if case["has_our_types"]]
    words = ["--device", options.device, "--target", options.target]
    outcomes: dict[str, dict[str, Outcome]] = {"passed": {}, "refused": {}, "disputed": {}, "wrong": {}}
    with ThreadPoolExecutor(options.jobs) as pool:
        results = pool.map(lambda name: run_case(options.folder / name, cases[name], words), names)
        for name, outcome in zip(names, results, strict=True):
            outcomes[outcome.verdict][name] = outcome
    print_refusals(outcomes["refused"], cases, options.each)
    for name, outcome in (outcomes["disputed"] | outcomes["wrong"]).items():
        print(f"{outcome.verdict.upper()} {name}: {outcome.detail}")
    counts = ", ".join(f"{len(found)} {verdict}" for verdict, found in outcomes.items())
    print(f"onnx {listing['version']}: {len(cases)} cases, {len(names)} with our types: {counts}")
    print(f"{len(outcomes['passed']) / max(len(names), 1):.1%} pass")
    sys.exit(1 if outcomes["wrong"] else 0)


if __name__ == "__main__":
    main()
