"""Plans of several sizes, from -D with a list."""

import json
import re
import struct
from pathlib import Path

import numpy as np
from commands import (
    BAD_INPUT,
    SOURCES,
    UNSUPPORTED,
    call,
    prints,
    refuses,
    refuses_input,
    refuses_source,
    result,
    save,
    save_model,
)
from onnx_writer import Onnx
from PIL import Image
from tflite_writer import Tflite

PRODUCT = """size N = 1, K = 24;
fn f(x: i32[N, K], const w: i32[K, 32]) -> (y) {
  let y = reduce(n < N, j < 32; k < K) with add { x[n, k] * w[k, j] };
}"""
FRAME = "size H = 1, W = 1; fn f(x: u8[H, W, 3]) -> (x) {}"
WEIGHTS = np.random.RandomState(1).randint(-9, 9, [24, 32]).astype("int32")
GPU = "--target", "mali-g610"


def saved(array, name="x.npy"):
    np.save(name, array)
    return name


def product(sizes="N=2,5"):
    return save("product.seg", PRODUCT), "-D", sizes, "--input", "w=" + saved(WEIGHTS, "w.npy")


def rows(count):
    return np.arange(count * 24, dtype="int32").reshape(count, 24)


def reports(*words, **how):
    first = json.loads(prints(*words, "--json", **how))
    return {report["size"]: report for report in [first, *first.get("other_sizes", [])]}


def format_of(path):
    return struct.unpack_from("<I", Path(path).read_bytes(), 8)[0]


def test_a_plan_picks_by_its_input():
    prints("compile", *product(), "-o", "both.plan")
    for command, words in ("clconvc", ["run"]), ("clconv-run", []):
        for count in 2, 5:
            prints(*words, "both.plan", "--input", saved(rows(count)), "--output-dir", "out", command=command)
            assert np.array_equal(np.load("out/output_0.npy"), rows(count) @ WEIGHTS)
        given = *words, "both.plan", "--input", saved(rows(3)), "--output-dir", "other"
        refuses(BAD_INPUT, "no size takes", *given, command=command)
        listed = call(*given, command=command).stderr.splitlines()[1:]
        assert [(line.split()[0], line[-7:]) for line in listed] == [("N=2", "[2, 24]"), ("N=5", "[5, 24]")]
    timed = reports("both.plan", command="clconv-run")
    assert {size: report["macs"] for size, report in timed.items()} == {"N=2": 1536, "N=5": 3840}
    assert list(reports("bench", "both.plan", "--input", saved(rows(5)))) == ["N=5"]
    checked = prints("check", *product()).split()
    assert checked.count("agrees;") == 2 and {"N=2", "N=5"} < set(checked)


def test_one_size_stays_in_the_first_format():
    for sizes, version in ("N=5", 1), ("N=2,5", 2):
        prints("compile", *product(sizes), *GPU, "-o", "out.plan")
        assert format_of("out.plan") == version


def test_lists_give_every_combination():
    source = save("frame.seg", FRAME)
    sizes = reports("explain", source, *GPU, "-D", "H=1,2", "-D", "W=3,4")
    assert list(sizes) == ["H=1,W=3", "H=1,W=4", "H=2,W=3", "H=2,W=4"]
    assert list(reports("explain", source, *GPU, "-D", "H=1,2", "-D", "W=3,4", "-D", "H=7")) == ["W=3", "W=4"]
    refuses_source(UNSUPPORTED, "limit of 32", source, "-D", "H=1,2,3,4,5,6", "-D", "W=1,2,3,4,5,6")
    refuses_source(BAD_INPUT, "W=3 and W=3 take inputs of the same shapes", source, "-D", "W=3,3")
    refuses_source(BAD_INPUT, "(at the size W=0)", source, "-D", "W=3,0")
    refuses_source(BAD_INPUT, "(at the size K=8)", *product("K=24,8"))
    for text in "W=3,", "W=,3", "W=3,,4", "W=3;4":
        refuses_source(BAD_INPUT, "expected -D", source, "-D", text)


def test_what_is_emitted():
    for kind in "opencl", "ir", "llvm":
        refuses(BAD_INPUT, "shows one size", "compile", *product(), *GPU, "--emit", kind)
    assert "x: i32[5, 24]" in prints("compile", *product(), saved(rows(5)), "--emit", "ir")
    prints("compile", *product(), *GPU, "--emit", "c", "-o", "model")
    header = Path("model.h").read_text()
    assert "MODEL_SIZE_COUNT 2" in header and "MODEL_OUTPUT0_ELEMENTS 160" in header
    assert "i32[2, 24] or i32[5, 24]" in header


def test_an_input_settles_what_the_lists_leave_open():
    onnx = Onnx()
    onnx.output(onnx.op("Neg", onnx.input([1], declared=["H", "W"])))
    tflite = Tflite()
    tflite.output(tflite.op("NEG", [tflite.input([1, 1])]))
    tflite.tensors[0][0], tflite.tensors[0][3], tflite.tensors[0][7] = (
        np.int32([1, 1]),
        "x",
        np.int32([-1, -1]),
    )
    x = np.float32([[1, 2, 3], [4, 5, 6]])
    for graph, sizes in (onnx, "W=5,3"), (tflite, "x.1=5,3"):
        model = save_model(graph)
        assert np.array_equal(result(model, "-D", sizes, "--input", saved(x)), -x)
        prints("compile", model, "-D", sizes, "--input", saved(x), *GPU, "--emit", "c", "-o", "model")
        assert "f32[2, 5] or f32[2, 3]" in Path("model.h").read_text()
        refuses_input(BAD_INPUT, "no size takes x.npy, which is f32[3, 2]", model, saved(x.T), "-D", sizes)


def test_a_picture_gets_the_size_that_suits_it():
    def size_for(width, height, *options):
        Image.new("RGB", (width, height)).save("photo.png")
        lists = "-D", "H=4,8,16", "-D", "W=4,8,16"
        return result(save("frame.seg", FRAME), *lists, "--input", "photo.png", *options).shape[1::-1]

    assert size_for(50, 11) == (16, 4)
    assert size_for(6, 6) == (8, 8)
    assert size_for(40, 42) == (16, 16)
    assert size_for(40, 42, "--size", "4x8") == (4, 8)
    words = "photo.png", "-D", "H=4", "-D", "W=4,8", "--size", "5x4"
    refuses_input(BAD_INPUT, "no size takes photo.png, which is u8[4, 5, 3]", "frame.seg", *words)


def test_weights_are_stored_once():
    """Compiled apart, these sizes would get other tiles and algorithms."""
    g = Onnx()
    x = g.op(
        "Conv", g.input([1], declared=[1, 64, "S", "S"]), g.values([64, 64, 3, 3], "float32"), pads=[1] * 4
    )
    g.output(g.op("Conv", g.op("Relu", x), g.values([192, 64, 1, 1], "float32")))
    for target in "cpu-avx2", "mali-g610":
        words = save_model(g), "-D", "S=2,48", "--target", target
        prints("compile", *words, "-o", "both.plan")
        plan = Path("both.plan").read_bytes()
        (first_block,) = struct.unpack_from("<I", plan, 40)
        (stored,) = struct.unpack_from("<Q", plan, 64 * first_block + 48)
        largest = max(report["weight_bytes"] for report in reports("explain", *words).values())
        # On a GPU, each size has a row of zeros of its own, to stand for padding.
        assert largest <= stored <= largest + (target != "cpu-avx2") * 64 * 4, target


def test_tuning_records_serve_their_size():
    release = SOURCES / "tests/compatibility/0.1.0"
    text = (release / "layer.seg").read_text()
    source = save("layer.seg", "size N = 1;\n" + re.sub(r"\)\s*->", ", unused: i32[N]) ->", text))
    sizes = reports("explain", source, *GPU, "-D", "N=1,2", "--tuning", release / "tuning.json")
    assert [report["kernels"][-1]["tuning"] for report in sizes.values()] == ["tuned", "tuned"]
