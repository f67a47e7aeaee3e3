"""Sources at and past the limits of docs/limits.md, under caps of 2 GiB and 10 CPU seconds."""

import os
import struct

import numpy as np
from commands import BAD_INPUT, UNSUPPORTED, identity, prints, refuses_input, refuses_source, save, save_model
from onnx_writer import Onnx, field
from tflite_writer import Tflite

BILLION = 10**9


def refuses_text(message, text):
    refuses_source(UNSUPPORTED, message, save("big.seg", text))


def is_read(source):
    prints("compile", source, "--emit", "ir", "-o", "out.seg", capped=True)


def chains(length):
    onnx, tflite = Onnx(), Tflite()
    x, y = onnx.input([4]), tflite.input([4])
    for _ in range(length):
        x, y = onnx.op("Neg", x), tflite.op("NEG", [y])
    onnx.output(x)
    tflite.output(y)
    return onnx, tflite


def test_empty_and_truncated_models():
    for graph in chains(20):
        name, data = "net" + graph.suffix, graph.encode()
        refuses_source(BAD_INPUT, f"{name} is empty", save(name, b""))
        refuses_source(BAD_INPUT, f"{name} is truncated", save(name, data[: len(data) // 2]))


def test_a_million_levels():
    for opening, closing in ("(", ")"), ("[", "]"), ("~", ""), ("map() {", "}"):
        refuses_text(
            "limit of 256 levels", f"fn f() -> (y) {{ let y = {opening * 10**6}1{closing * 10**6}; }}"
        )
    refuses_text("limit of 2500 levels", f"fn f(x: f32) -> (y) {{ let y = x{' + x' * 10**5}; }}")


def test_defs_that_double():
    for first, message in (
        ("x", "2000000 expressions"),
        ("reduce(; i < 2) with add { x }", "50000 operations"),
    ):
        levels = "".join(f"def d{i + 1}(x: f32) {{ d{i}(x) + d{i}(x) }}\n" for i in range(60))
        refuses_text(
            message, f"def d0(x: f32) {{ {first} }}\n{levels}fn f(x: f32) -> (y) {{ let y = d60(x); }}"
        )


def test_shared_operands_are_visited_once():
    squares = "".join(f"let a{i + 1} = a{i} * a{i}; " for i in range(60))
    tests = "".join(f"let b{i + 1} = (b{i} && i != {i}) && (b{i} && j != {i}); " for i in range(60))
    body = f"let a0 = x[i, j]; let b0 = i > j; {squares} {tests} if b60 then a60 else 0"
    text = f"fn f(x: f32[99, 99]) -> (y) {{ let y = reduce(i < 99; j < 99) with add {{ {body} }}; }}"
    for target in "cpu-avx2", "mali-g52":
        prints("compile", save("shared.seg", text), "--target", target, "-o", "out.plan", capped=True)


def slow_test_long_files_and_tokens():
    refuses_text("5000000 tokens", f"fn f() -> (y) {{ let y = [{'1,' * 3_000_000}1]; }}")
    refuses_text("255 characters", f"fn f({'x' * 256}: f32) -> (y) {{}}")
    for name, size, message in ("a.seg", (64 << 20) + 1, "64 MiB"), ("a.onnx", 1 << 36, "4 GiB"):
        os.truncate(save(name, ""), size)
        refuses_source(UNSUPPORTED, message, name)


def test_cycles():
    onnx, tflite = Onnx(), Tflite()
    onnx.output(onnx.op("Neg", onnx.op("Add", onnx.input([4]), "t3")))
    last = tflite.tensor("float32")
    tflite.output(tflite.op("NEG", [tflite.op("ADD", [tflite.input([4]), last])], last))
    for graph in onnx, tflite:
        refuses_source(BAD_INPUT, "cycle", save_model(graph))


def test_arrays_of_ten_to_the_27():
    message = "over the limit of 2147483647 elements"
    refuses_source(UNSUPPORTED, message, identity(f"f32[{BILLION}, {BILLION}, {BILLION}]"))
    refuses_text(
        message, f"size N = {BILLION}; fn f() -> (y) {{ let y = map(i < N, j < N, k < N) {{ 1 }}; }}"
    )
    onnx, tflite = Onnx(), Tflite()
    onnx.output(onnx.op("Neg", onnx.input([1], declared=[BILLION] * 3)))
    tflite.output(tflite.op("NEG", [tflite.input([1])]))
    tflite.tensors[0][0] = np.int32([BILLION] * 3)
    for graph in onnx, tflite:
        refuses_source(UNSUPPORTED, message, save_model(graph))
    with open("vast.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(
            file, dict(descr="<f4", fortran_order=False, shape=(BILLION,) * 3)
        )
    refuses_input(UNSUPPORTED, message, identity("f32"), "vast.npy")


def test_the_largest_array():
    is_read(identity("u8[2147483647]"))
    refuses_source(UNSUPPORTED, "2147483647 elements", identity("u8[32768, 65536]"))


def test_nodes():
    onnx, tflite = chains(1)
    onnx.nodes *= 50001
    tflite.nodes = [{}] * 50001
    for graph in onnx, tflite:
        refuses_source(UNSUPPORTED, "50000 nodes", save_model(graph))


def test_shape_arithmetic():
    g = Onnx()
    x = g.input([1])
    for _ in range(1000):
        x = g.op("Reshape", x, g.op("ReduceMax", g.op("Expand", [1], [60_000])))
    g.output(x)
    refuses_source(UNSUPPORTED, "too much to compute at import", save_model(g))
    g = Onnx()
    g.output(g.op("Reshape", g.input([1]), np.ones(50001, "int64")))
    refuses_source(UNSUPPORTED, "50000 numbers", save_model(g))


def test_protobuf_messages():
    graph = b""
    for _ in range(100):
        graph = field(1, field(5, field(6, graph)))
    refuses_source(UNSUPPORTED, "64 levels", save("deep.onnx", field(7, graph)))
    node = field(5, b"") * 20_000_000
    refuses_source(
        UNSUPPORTED, "2000000 Protocol Buffers messages", save("wide.onnx", field(7, field(1, node)))
    )


def test_tensors_that_share_one_buffer():
    g = Tflite()
    x, weights = g.input([1]), g.const(np.zeros(1 << 18, "float32"))
    for _ in range(4000):
        same = g.like(weights)
        g.tensors[same.index] = g.tensors[weights.index]
        x = g.op("ADD", [x, same])
    g.output(x)
    refuses_source(UNSUPPORTED, "16 times its size", save_model(g))


def test_a_picture_of_four_gigapixels():
    frame = struct.pack(">BHHB3B", 8, 65000, 65000, 1, 1, 0x11, 0)
    data = b"\xff\xd8\xff\xc0\x00\x0b" + frame + b"\xff\xda\x00\x08\x01\x01\x00\x00\x3f\x00\xff\xd9"
    refuses_input(UNSUPPORTED, "256 megapixels", identity("u8[4, 4]"), save("vast.jpg", data))


def slow_test_large_sources_are_read_within_the_caps():
    """Work in proportion to the square of either's length would take minutes."""
    lets = "".join(f"let a{i} = x[1];\n" for i in range(200_000))
    is_read(save("lets.seg", f"fn f(x: f32[2]) -> (a0) {{ {lets} }}"))
    for graph in chains(10_000):
        is_read(save_model(graph))
