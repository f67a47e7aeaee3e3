"""Files as people save them, beyond those that test_command.sh writes byte by byte."""

import gzip
from pathlib import Path

import numpy as np
from commands import (
    BAD_INPUT,
    identity,
    prints,
    refuses,
    refuses_input,
    refuses_source,
    result,
    save,
    save_model,
)
from onnx_writer import Onnx, tensor
from tflite_writer import Tflite

LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 4070174\n"
STAND_INS = [
    (LFS_POINTER, "a Git LFS pointer"),
    ("\n\n\n<!DOCTYPE html>\n<html lang=en>", "an HTML page"),
    ("\ufeff<HTML><HEAD>", "an HTML page"),
    ('<?xml version="1.0"?><Error>', "an XML page"),
    (gzip.compress(b"model"), "a gzip archive"),
]


def test_stand_ins_are_called_what_they_are():
    for contents, message in STAND_INS:
        for name in "net.onnx", "net.tflite":
            refuses_source(BAD_INPUT, f"{name} is {message}", save(name, contents))
    for name in "x.npy", "x.pb", "x.png":
        refuses_input(BAD_INPUT, f"{name} is a Git LFS pointer", identity("f32"), save(name, LFS_POINTER))
    refuses(BAD_INPUT, "net.plan is a Git LFS pointer", save("net.plan", LFS_POINTER), command="clconv-run")


def test_external_weights_that_are_a_pointer():
    g = Onnx()
    g.output(g.op("Add", g.input([3]), g.const(np.ones(3), dict(location=save("weights", LFS_POINTER)))))
    refuses_source(BAD_INPUT, "is a Git LFS pointer", save_model(g))


def test_spaces_accents_and_capitals():
    folder = Path("Mes modèles = 2")
    folder.mkdir()
    onnx, tflite = Onnx(), Tflite()
    onnx.output(onnx.op("Neg", onnx.input([3])))
    tflite.output(tflite.op("NEG", [tflite.input([3])]))
    values = np.float32([1, 2, 3])
    with open(folder / "entrée 1.NPY", "wb") as file:
        np.save(file, values)
    save(folder / "entrée 1.PB", tensor("", values))
    for graph, name, given in (
        (onnx, "Réseau v1.2.ONNX", "entrée 1.PB"),
        (tflite, "Réseau.TFLite", "entrée 1.NPY"),
    ):
        assert np.array_equal(result(save(folder / name, graph.encode()), "--input", folder / given), -values)


def test_doubles_for_a_float_input():
    values = np.array([[0.1, -1e-50, np.inf], [np.nan, 3, 1e30]])
    np.save("x.npy", np.asfortranarray(values.astype(">f8")))
    source = identity("f32[2, 3]")
    assert np.array_equal(result(source, "--input", "x.npy"), values.astype("float32"), equal_nan=True)
    prints("compile", source, "--target", "generic-gpu", "-o", "net.plan")
    refuses(
        BAD_INPUT, "type '>f8', but input 'x' is f32", "net.plan", "--input", "x.npy", command="clconv-run"
    )


def test_a_conversion_that_changes_a_value():
    for kind, value in [
        ("f32", np.int32(2**24 + 1)),
        ("f64", np.int64(2**63 - 1)),
        ("f16", np.float32(1e6)),
        ("u8", np.int8(-1)),
        ("i8", np.uint8(200)),
        ("i32", np.int64(2**32)),
        ("i32", np.float32(2**31)),
        ("i64", np.float64(2**63)),
        ("i32", np.float32("nan")),
        ("bool", np.int32(2)),
    ]:
        np.save("x.npy", np.array([0, value], value.dtype))
        refuses_input(BAD_INPUT, f"input 'x' is {kind}, but x.npy is", identity(f"{kind}[2]"), "x.npy")
