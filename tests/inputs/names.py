"""A name is only ever text, whatever it holds."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
from commands import BAD_INPUT, SOURCES, prints, refuses, save, save_model
from onnx_writer import Onnx
from tflite_writer import Tflite

NAMES = [
    'a"b\\',
    "*/ oops(); /*",
    "x\n#error oops\n",
    "%s%n??/",
    "../../outside",
    "Größe 大きさ\t\x01",
    "kernel",
    "float",
    "0",
    "@$?",
    "long" * 200 + "1",
    "long" * 200 + "2",
]
TARGET = "--target", "generic-gpu"


class NamedOnnx(Onnx):
    def __init__(self, names):
        super().__init__()
        self.names = iter(names)

    def fresh(self):
        return next(self.names)


def model_with(names):
    """Half of the names are inputs, and half are outputs."""
    g = NamedOnnx(names)
    g.output(*(g.op("Neg", g.input([index + 1])) for index in range(len(names) // 2)))
    return g


def without_names(code):
    return re.sub(r"\b(k\d+|i\d+|input\d+|output\d+)_\w*", r"\1", code, flags=re.ASCII)


def both_orders():
    return NAMES, NAMES[::-1]


def test_opencl_differs_only_within_identifiers():
    plain = prints("compile", save_model(model_with("abcdefghijkl")), *TARGET, "--emit", "opencl")
    for names in both_orders():
        code = prints("compile", save_model(model_with(names), '*\\"\n#'), *TARGET, "--emit", "opencl")
        assert without_names(code) == without_names(plain)


def test_printed_ir_is_read_back():
    for names in both_orders():
        text = prints("compile", save_model(model_with(names)), "--emit", "ir")
        assert prints("compile", save("printed.seg", text), "--emit", "ir") == text


def test_c_differs_only_within_identifiers():
    def emitted(names):
        prints("compile", save_model(model_with(names)), *TARGET, "--emit", "c", "-o", "model")
        subprocess.run(
            ["cc", "-std=c99", "-Werror", "-fsyntax-only", f"-I{SOURCES}/runtime", "model.c"], check=True
        )
        return without_names(
            Path("model.h").read_text() + Path("model.c").read_text().partition("_words[]")[0]
        )

    plain = emitted("abcdefghijkl")
    assert all(emitted(names) == plain for names in both_orders())


def test_the_name_of_c_files():
    model = save_model(model_with("ab"))
    for name in "my modèle-2", "2*", "int":
        prints("compile", model, *TARGET, "--emit", "c", "-o", name)
        subprocess.run(["cc", "-Werror", "-fsyntax-only", f"-I{SOURCES}/runtime", f"{name}.c"], check=True)
    for name in 'a"', "a\n#error", "a\\", "a??-":
        refuses(BAD_INPUT, "C cannot include", "compile", model, *TARGET, "--emit", "c", "-o", name)
    for name in "clconvrt", "clconvrt-plan", "CLCONV":
        refuses(BAD_INPUT, "is taken", "compile", model, *TARGET, "--emit", "c", "-o", name)


def test_json_holds_the_names():
    for names in both_orders():
        report = json.loads(prints("explain", save_model(model_with(names)), *TARGET, "--json"))
        assert sorted(kernel["name"] for kernel in report["kernels"]) == sorted(names[1::2])


def test_names_that_are_not_utf_8():
    g = Tflite()
    g.output(g.op("NEG", [g.input([4])]))
    g.tensors[1][3] = np.frombuffer(b'caf\xe9"\xed\xa0\x80', "uint8")
    for words in ("explain",), ("bench", "--kernels"):
        text = prints(*words, save_model(g), "--json")
        assert "\ufffd" not in text and json.loads(text)["kernels"][0]["name"].startswith("caf")


def test_a_run_on_a_device_writes_only_numbered_files():
    g = model_with(NAMES[::-1])
    inputs = [f"input {index}.npy" for index in range(len(g.feeds))]
    for name, feed in zip(inputs, g.feeds, strict=True):
        np.save(name, feed)
    prints("compile", save_model(g), "-o", "net.plan")
    before = set(Path().rglob("*"))
    prints("net.plan", "--no-cache", "--output-dir", "a/b/c", "--input", *inputs, command="clconv-run")
    outputs = [Path(f"a/b/c/output_{index}.npy") for index in range(len(inputs))]
    assert {
        path for path in set(Path().rglob("*")) - before if path.is_file() and "pocl" not in path.parts
    } == set(outputs)
    assert all(np.array_equal(np.load(path), -feed) for path, feed in zip(outputs, g.feeds, strict=True))
