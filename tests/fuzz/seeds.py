"""usage: seeds.py CLCONVC FOLDER. Writes FOLDER/READER/seeds from the project's own files."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx_cases
import onnx_operator_cases
import tflite_cases
import tflite_operator_cases
from graph import build
from onnx_writer import TYPES, Onnx, tensor
from tflite_writer import Tflite

TOP = Path(__file__).parents[2]
ONNX_NODE_CASES = Path("/usr/share/libonnx-testdata/data/node")
LARGEST_CASE = 1024


def seg():
    for path in sorted([*TOP.glob("examples/**/*.seg"), *TOP.glob("tests/**/*.seg")]):
        yield from path.read_bytes().split(b"\n##")


def tensors():
    values = np.arange(6).reshape(2, 3)
    for dtype in "?", "u1", "<i2", ">u2", "<i4", ">i4", "<u8", "<f2", ">f4", "<f8":
        for version, array in ((1, 0), values), ((2, 0), np.asfortranarray(values)), ((3, 0), values[1, 2]):
            file = io.BytesIO()
            np.lib.format.write_array(file, np.asarray(array).astype(dtype), version)
            yield file.getvalue()
    for dtype in TYPES:
        yield tensor("x", values.astype(dtype))


def onnx():
    for case in onnx_cases.CASES + onnx_operator_cases.CASES:
        yield build(Onnx(), [case]).encode()
    graph = Onnx()
    graph.output(
        graph.op("Add", graph.input([3]), graph.const(np.ones(3), dict(location="0", offset=4, length=12)))
    )
    yield graph.encode()
    for path in sorted(ONNX_NODE_CASES.glob("*/model.onnx")):
        if path.stat().st_size <= LARGEST_CASE:
            yield path.read_bytes()


def tflite():
    for case in tflite_cases.CASES + tflite_operator_cases.CASES:
        yield build(Tflite(), [case]).encode()


def plans(command):
    for source in "examples/gradients.seg", "tests/strategies/histograms.seg", "tests/strategies/scans.seg":
        words = [command, "compile", TOP / source, "--target", "generic-gpu", "-o", "-"]
        yield subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout


def tune(command, path):
    """It is slow, so an earlier file is kept."""

    def has_records():
        return path.exists() and json.loads(path.read_text())["records"]

    path.parent.mkdir(parents=True, exist_ok=True)
    if not has_records():
        options = "--target", "cpu-avx2", "--budget", "60", "--tuning", path
        subprocess.run([command, "tune", TOP / "tests/fuzz/tuned.seg", *options], check=True)
    assert has_records(), "tune recorded nothing within its budget"


def main(command, folder):
    readers = {"seg": seg(), "tensor": tensors(), "onnx": onnx(), "tflite": tflite(), "plan": plans(command)}
    for reader, files in readers.items():
        seeds = Path(folder, reader, "seeds")
        seeds.mkdir(parents=True, exist_ok=True)
        for index, data in enumerate(files):
            (seeds / str(index)).write_bytes(data)
    tune(command, Path(folder, "tuning", "seeds", "0"))


if __name__ == "__main__":
    main(*sys.argv[1:])
