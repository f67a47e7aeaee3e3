"""usage: suite.py CLCONVC [PART OF A TEST'S NAME]"""

import os
import re
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import numpy as np
import onnx_cases
import onnx_operator_cases
import tflite_cases
from graph import build
from onnx_writer import Onnx
from tflite_writer import Tflite

REFERENCE = ("--device", "reference")
EVERYWHERE = [REFERENCE, (), ("--target", "mali-g610")] if os.getenv("FULL_TESTS") else [REFERENCE]
BAD_INPUT, UNSUPPORTED = 2, 3
# TFLite's reference kernel reads the bytes of an int8 SUM as unsigned, so that one has a test of its own.
WRONGLY_RECORDED = "reductions_int8.3"


class Folder:
    """A scratch folder in which models are saved and run."""

    def __init__(self, command, path):
        self.command, self.path = command, Path(path)

    def call(self, graph, *words, data=None, feeds=None):
        model = self.path / "model" / f"net{graph.suffix}"
        model.parent.mkdir(exist_ok=True)
        model.write_bytes(graph.encode() if data is None else data)
        inputs = []
        for index, feed in enumerate(graph.feeds if feeds is None else feeds):
            np.save(self.path / f"input_{index}.npy", feed)
            inputs += ["--input", self.path / f"input_{index}.npy"]
        command = [self.command, words[0], model, *inputs, *words[1:]]
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=600)

    def run(self, graph, *options):
        out = Path(tempfile.mkdtemp(dir=self.path))
        done = self.call(graph, "run", "--output-dir", out, *options)
        assert done.returncode == 0, f"exit {done.returncode}: {done.stderr}"
        return [np.load(out / f"output_{index}.npy") for index in range(len(list(out.iterdir())))]

    def compile(self, graph, *options, **overrides):
        return self.call(graph, "compile", "--emit", "ir", "-o", self.path / "out.seg", *options, **overrides)

    def ir(self, graph, *options, **overrides):
        done = self.compile(graph, *options, **overrides)
        assert done.returncode == 0, done.stderr
        return (self.path / "out.seg").read_text()

    def refuses(self, graph, status, parts, *options, **overrides):
        done = self.compile(graph, *options, **overrides)
        assert done.returncode == status and all(part in done.stderr for part in parts), (parts, done)


def agrees(label, got, wanted):
    if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
        return False
    if label.startswith("resizes_uint8"):
        # Interpolated in floats, so the rare result that lies at a half may round either way.
        return np.abs(got.astype(int) - wanted).max() <= 1 and np.mean(got != wanted) < 0.01
    allowed = 1e-4 * np.nanmax(abs(wanted)) if got.dtype.kind == "f" else label.startswith("probabilities")
    return np.allclose(got.astype(float), wanted, rtol=0, atol=allowed, equal_nan=True)


def assert_recorded_results(folder, graph, cases, *options):
    recorded = np.load(Path(__file__).with_name(f"{graph.suffix[1:]}_results.npz"))
    results = zip(build(graph, cases).labels, folder.run(graph, *options), strict=True)
    wrong = [
        label
        for label, got in results
        if label != WRONGLY_RECORDED and not agrees(label, got, recorded[label])
    ]
    assert not wrong, wrong


def test_tflite_operators_on_the_reference(folder):
    assert_recorded_results(folder, Tflite(), tflite_cases.CASES, *REFERENCE)


def slow_test_tflite_int8_operators_on_the_host(folder):
    assert_recorded_results(
        folder, Tflite(), [case for case in tflite_cases.CASES if "_int8" in case.__name__]
    )


def slow_test_tflite_uint8_operators_for_mali(folder):
    cases = [case for case in tflite_cases.CASES if "_uint8" in case.__name__]
    assert_recorded_results(folder, Tflite(), cases, "--target", "mali-g52")


def test_an_int8_sum_is_the_rounded_real_sum(folder):
    g = Tflite()
    x, y = g.input([2, 7, 5, 12], "int8"), g.coded("int8", 20.0)
    g.output(g.op("SUM", [x, [0, 2]], y))
    real = (g.feeds[0].astype(int) - x.zero).sum((0, 2)) * float(x.scale) / float(y.scale) + y.zero
    # The fixed-point multiply rounds twice: to a quarter of a step or finer, and then to a step.
    assert np.abs(folder.run(g, *REFERENCE)[0] - real.clip(-128, 127)).max() <= 0.625


def test_onnx_operators_on_the_reference(folder):
    assert_recorded_results(folder, Onnx(), onnx_cases.CASES, *REFERENCE)


def test_onnx_operators_on_the_host(folder):
    assert_recorded_results(folder, Onnx(), onnx_cases.CASES)


def test_further_onnx_operators(folder):
    for options in EVERYWHERE:
        assert_recorded_results(folder, Onnx(), onnx_operator_cases.CASES, *options)


def test_composed_functions_are_accurate_at_any_size(folder):
    functions = dict(Expm1=np.expm1, Log1p=np.log1p, Tan=np.tan, Sinh=np.sinh, Cosh=np.cosh, Sign=np.sign)
    functions |= {f"A{name}": getattr(np, f"arc{name}") for name in "sin cos tan sinh cosh tanh".split()}
    functions["Softplus"] = lambda x: np.logaddexp(0, x)
    sizes = np.concatenate(
        [np.logspace(-30, 30, 241), np.linspace(0, 3, 301), [0.999999, 1.000001, 89, np.inf]]
    )
    for dtype, allowed in ("float32", 1e-6), ("float64", 1e-14):
        g, x = Onnx(29), np.concatenate([sizes, -sizes, [np.nan]]).astype(dtype)
        source = g.given(x)
        g.output(*(g.op(name, source) for name in functions))
        for options in EVERYWHERE:
            for (name, function), got in zip(functions.items(), folder.run(g, *options), strict=True):
                with np.errstate(all="ignore"):
                    close = np.isclose(
                        got, function(x.astype(float)).astype(dtype), allowed, 1e-37, equal_nan=True
                    )
                assert close.all(), (name, options, x[~close])


def test_operators_of_the_newest_opset(folder):
    g = Onnx(29)
    data, updates = np.int32([[1, 2, 3], [-4, 5, 6]]), np.int32([[10, 20, 31], [-7, 0, 0]])
    g.output(
        g.op(
            "ScatterElements",
            g.given(data),
            g.given([[0, 0, -1], [0, 9, 9]]),
            updates,
            axis=1,
            reduction="mean",
        )
    )
    g.output(g.op("TensorScatter", g.given(data), updates[:, :2], g.given([2, 1]), axis=1, mode="circular"))
    g.output(g.op("CumProd", g.given(data), 1, reverse=1, exclusive=1))
    g.output(g.op("BitShift", g.given(data), np.int32([32, 1, -1]), direction="RIGHT"))
    g.output(g.op("Mod", g.given(np.float32([-1, 2**40, -3])), np.float32([3, 7, -2])))
    x = np.float32([[-np.inf, -np.inf, 900, 901, -900], [1, 2, np.inf, np.inf, 3]])
    g.output(g.op("LogCumSumExp", g.given(x), axis=1), g.op("ReduceLogSumExp", g.given(x), [0], keepdims=0))
    wanted = [[[10, 2, 17], [-6, 5, 6]], [[20, 2, 10], [-4, -7, 0]], [[6, 3, 1], [30, 6, 1]]]
    wanted += [[[0, 1, 0], [-1, 2, 0]], [2, 2, -1], np.logaddexp.accumulate(x, 1), np.logaddexp.reduce(x)]
    for options in EVERYWHERE:
        for got, expected in zip(folder.run(g, *options), wanted, strict=True):
            assert np.allclose(got, expected, 1e-6, 0), (got, expected)


def test_a_log_softmax_keeps_a_small_loss(folder):
    g = Onnx()
    g.output(g.op("LogSoftmax", g.given(np.float32([[0, -20, -20], [5, 5, -99]]))))
    for options in EVERYWHERE:
        assert np.allclose(folder.run(g, *options)[0][:, 0], [-2 * np.exp(-20), -np.log(2)], 1e-5, 0)


def test_pools_keep_a_nan(folder):
    g = Onnx()
    x = g.input([1, 9, 4, 6])
    g.feeds[0][0, 2, 1, 3] = g.feeds[0][0, 8, 2, 0] = np.nan
    g.output(g.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]), g.op("GlobalMaxPool", x))
    wanted = g.feeds[0].reshape(1, 9, 2, 2, 3, 2).max((3, 5)), g.feeds[0].max((2, 3), keepdims=True)
    for options in REFERENCE, (), ("--target", "mali-g52"):
        assert all(agrees("", *pair) for pair in zip(folder.run(g, *options), wanted, strict=True))


def test_an_integer_mean_does_not_overflow(folder):
    for dtype in "int32", "int64":
        g, top = Onnx(), np.iinfo(dtype).max
        g.output(g.op("ReduceMean", g.input([2, 3], dtype), [1], keepdims=0))
        g.feeds[0] = np.array([[top, top - 2, top - 4], [-top, -top, 3 - top]], dtype)
        assert folder.run(g, *REFERENCE)[0].tolist() == [top - 2, 1 - top]


def test_a_resize_leaves_the_batch_and_channels_alone(folder):
    g = Onnx(11)
    mode = dict(coordinate_transformation_mode="tf_half_pixel_for_nn", nearest_mode="round_prefer_ceil")
    g.output(g.op("Resize", g.input([3, 2, 4]), np.zeros(0), [1.0, 1.0, 0.5], **mode))
    assert np.array_equal(folder.run(g, *REFERENCE)[0], g.feeds[0][:, :, 1::2])


def test_other_8_bit_operators_go_through_floats(folder):
    g = Tflite()
    x, y = g.input([200], "int8"), g.coded("int8", 20.0)
    g.output(g.op("SQUARE", [x], y))
    real = ((g.feeds[0] - float(x.zero)) * x.scale) ** 2 / y.scale + y.zero
    assert np.abs(folder.run(g, *REFERENCE)[0] - real.clip(-128, 127)).max() <= 0.501


def test_quantised_groups_sum_integers(folder):
    text = folder.ir(build(Onnx(), [onnx_cases.quantised_groups]))
    sums = re.findall(r"with add \{(.*?)\}", text, re.DOTALL)
    assert len(sums) == 5 and all("i32(" in body and "f32" not in body for body in sums), text


def test_a_run_time_zero_point_leaves_the_dot_product(folder):
    for kind, shapes in ("MatMulInteger", ([8, 32], [32, 16])), ("ConvInteger", ([1, 8, 6, 6], [8, 8, 3, 3])):
        g = Onnx()
        g.output(g.op(kind, g.input(shapes[0], "uint8"), g.values(shapes[1], "int8"), g.input([], "uint8")))
        done = folder.compile(g, "--target", "mali-g610", "--dump-after", "choose-algorithm", feeds=[])
        assert "@dot" in done.stdout + done.stderr, done


def test_shape_arithmetic_leaves_no_statement(folder):
    graph = build(Onnx(), [onnx_cases.shape_arithmetic])
    graph.outputs.pop()
    assert "i64" not in folder.ir(graph)


def test_float_layers_take_8_bit_weights(folder):
    g = Tflite()
    weights, scales = g.values([3, 5], "int8"), np.float32([0.01, 0.02, 0.03])
    g.output(g.op("FULLY_CONNECTED", [g.input([2, 5]), g.const(weights, scales), None]))
    assert agrees("", folder.run(g, *REFERENCE)[0], g.feeds[0] @ (weights.T * scales))


def test_open_dimensions(folder):
    g = Onnx()
    g.output(g.op("Flatten", g.input([3, 2, 5], declared=["N", 2, 5])))
    assert "f32[3, 2, 5]" in folder.ir(g)
    assert "f32[7, 2, 5]" in folder.ir(g, "-D", "N=7", feeds=[])
    assert "f32[1, 2, 5]" in folder.ir(g, feeds=[])
    g = Tflite()
    g.output(g.op("NEG", [g.input([1, 4])]))
    folder.refuses(g, BAD_INPUT, ["wrong shape"], feeds=[np.ones([3, 4], "float32")])
    g.tensors[0][7] = np.int32([-1, 4])
    assert "f32[3, 4]" in folder.ir(g, feeds=[np.ones([3, 4], "float32")])


def test_an_input_that_decides_a_shape_becomes_const(folder):
    g = Onnx()
    g.output(g.op("Reshape", g.input([2, 6]), g.op("Neg", g.input([2], "int64"))))
    g.feeds[1] = np.array([-4, 1])
    assert "const t2: i64[2]" in folder.ir(g)
    assert folder.run(g, *REFERENCE)[0].shape == (4, 3)
    folder.refuses(g, BAD_INPUT, ["Reshape", "'t2'", "compile time"], feeds=g.feeds[:1])


def with_unsupported_tails():
    onnx, tflite = Onnx(), Tflite()
    inner = onnx.op("Neg", onnx.input([4]))
    onnx.output(onnx.op("my.domain.Relu", onnx.op("Det", onnx.op("Det", inner))))
    inner = tflite.op("NEG", [tflite.input([4])])
    tflite.output(tflite.op("CUSTOM", [tflite.op("SKIP_GRAM", [tflite.op("SVDF", [inner])])], custom="Boxes"))
    return onnx, tflite


def test_one_message_lists_every_missing_operator(folder):
    onnx, tflite = with_unsupported_tails()
    folder.refuses(onnx, UNSUPPORTED, ["Det (node 't3'), my.domain.Relu (node 't5')"])
    folder.refuses(tflite, UNSUPPORTED, ["SVDF (node 't2'), SKIP_GRAM (node 't3'), custom Boxes (node 't4')"])


def test_chosen_outputs(folder):
    onnx, tflite = with_unsupported_tails()
    for graph, names in (onnx, ["t2", "t1", "t2"]), (tflite, ["1", "t0", "t1"]):
        results = folder.run(graph, *REFERENCE, *(word for name in names for word in ("--output", name)))
        assert np.array_equal(results, [-graph.feeds[0], graph.feeds[0], -graph.feeds[0]])
        folder.refuses(graph, BAD_INPUT, ["'99'"], "--output", "99")


def test_chosen_outputs_of_a_function(folder):
    g = Onnx()
    g.suffix, g.feeds = ".seg", [np.int32([1, 2])]
    g.encode = (
        lambda: b"fn f(x: i32[2]) -> (z) { let y = map(i < 2) { -x[i] }; let z = map(i < 2) { y[i] * 3 }; }"
    )
    assert np.array_equal(folder.run(g, *REFERENCE, "--output", "z", "--output", "y"), [[-3, -6], [-1, -2]])
    folder.refuses(g, BAD_INPUT, ["no array named 'w'"], "--output", "w")


def test_external_data(folder):
    weights = np.float32([1, 2, 3])

    def stored(**entries):
        g = Onnx()
        g.output(g.op("Add", g.input([3]), g.const(weights, entries)))
        return g

    (folder.path / "model" / "data").mkdir(parents=True)
    for path in "model/data/w.bin", "model.bin":
        (folder.path / path).write_bytes(b"skip" + weights.tobytes())
    (folder.path / "model" / "link.bin").symlink_to("../model.bin")
    g = stored(location="data/w.bin", offset=4, length=12)
    assert np.array_equal(folder.run(g, *REFERENCE)[0], g.feeds[0] + weights)
    for location in "../model.bin", "data/../../model.bin", folder.path / "model.bin", "link.bin":
        folder.refuses(stored(location=location), BAD_INPUT, ["outside the model's folder"])
    folder.refuses(stored(location="gone.bin"), BAD_INPUT, ["cannot open 'gone.bin'"])
    folder.refuses(stored(location="data"), BAD_INPUT, ["not a regular file"])
    folder.refuses(stored(location="data/w.bin", offset=5), BAD_INPUT, ["truncated"])
    folder.refuses(stored(location="data/w.bin", offset=-4), BAD_INPUT, ["offset '-4'"])
    folder.refuses(stored(location="data/w.bin", length=16), BAD_INPUT, ["12 bytes"])


def test_inconsistent_onnx_nodes(folder):
    for status, part, kind, operands, attributes in [
        (BAD_INPUT, "do not broadcast", "Add", [[1.0, 2.0]], {}),
        (BAD_INPUT, "expected one type", "Mul", [2], {}),
        (BAD_INPUT, "cannot reshape", "Reshape", [[5, -1]], {}),
        (BAD_INPUT, "cannot multiply", "MatMul", [np.ones([2, 2])], {}),
        (BAD_INPUT, "cannot join", "Concat", [[1.0]], dict(axis=0)),
        (BAD_INPUT, "given twice", "Transpose", [], dict(perm=[0, 1, 1])),
        (BAD_INPUT, "axis 3 is out of range", "Softmax", [], dict(axis=3)),
        (BAD_INPUT, "not of the type INT", "Softmax", [], dict(axis=1.0)),
        (BAD_INPUT, "index 4 is out of range", "Gather", [[4]], dict(axis=2)),
        (BAD_INPUT, "does not fit", "MaxPool", [], dict(kernel_shape=[5])),
        (BAD_INPUT, "a step of 0", "Slice", [[0], [1], [0], [0]], {}),
        (BAD_INPUT, "in steps of 0", "STFT", [0], {}),
        (BAD_INPUT, "index 3 is out of range", "GatherND", [[[0, 3]]], {}),
        (BAD_INPUT, "does not fit data", "GatherElements", [np.zeros([1, 4, 1], int)], {}),
        (BAD_INPUT, "expected the shape [1, 4]", "ScatterND", [[[0, 1]], [1.0]], {}),
        (BAD_INPUT, "does not name the dimensions", "Einsum", [], dict(equation="ij->i")),
        (BAD_INPUT, "pairs a dimension of 3 with one of 4", "Einsum", [], dict(equation="ijj")),
        (BAD_INPUT, "no operand has", "Einsum", [], dict(equation="ijk->l")),
        (BAD_INPUT, "the grid f32[1, 2, 2]", "GridSample", [np.ones([1, 2, 2])], {}),
        (BAD_INPUT, "1 or 2 parts", "DFT", [], {}),
        (BAD_INPUT, "expected the shape [1, 2, 5]", "Col2Im", [[6], [2]], {}),
        (BAD_INPUT, "shape [1, -3, 4]", "Tile", [[1, -1, 1]], {}),
        (BAD_INPUT, "nothing before it", "Add", ["t2"], {}),
        (UNSUPPORTED, "over the limit", "Expand", [[1 << 31, 3, 4]], {}),
    ]:
        g = Onnx()
        g.output(g.op(kind, g.input([1, 3, 4]), *operands, **attributes))
        folder.refuses(g, status, [f"{kind} node", part])
    g.opset = 99
    folder.refuses(g, UNSUPPORTED, ["opset 99"])


def test_inconsistent_tflite_nodes(folder):
    for status, part, name, operands, dtype in [
        (BAD_INPUT, "declared as f32", "TRANSPOSE", [[0, 1, 2, 3]], "float32"),
        (BAD_INPUT, "leaves axis 1", "SLICE", [[0, 2, 0, 0], [1, 2, 1, 1]], "int8"),
        (BAD_INPUT, "stride", "MAX_POOL_2D", [], "int8"),
        (BAD_INPUT, "input 1 is missing", "CONV_2D", [], "int8"),
        (UNSUPPORTED, "16-bit", "QUANTIZE", [], "int16"),
    ]:
        g = Tflite()
        g.output(g.op(name, [g.input([1, 3, 3, 2], "int8"), *operands], g.tensor(dtype, 0.5)))
        folder.refuses(g, status, [f"{name} node", part])


def test_damaged_files(folder):
    """A cut file is refused. One with changed bytes may still be a model, but never ends in a crash."""
    onnx = build(Onnx(), [onnx_cases.shape_arithmetic, onnx_cases.pools])
    tflite = build(Tflite(), [case for case in tflite_cases.CASES if case.__name__[:5] in ("views", "convo")])
    random = np.random.RandomState(1)
    for graph in onnx, tflite:
        data = graph.encode()
        for size in 1, 7, len(data) // 3, len(data) - 30:
            folder.refuses(graph, BAD_INPUT, [f"net{graph.suffix}"], data=data[:size])
        for _ in range(100):
            changed = np.frombuffer(data, "uint8").copy()
            changed[random.randint(len(data), size=2)] = random.choice([0, 1, 2, 5, 127, 128, 255], 2)
            done = folder.compile(graph, data=changed.tobytes())
            assert done.returncode in (0, BAD_INPUT, UNSUPPORTED) and "internal" not in done.stderr, done


def main(command, wanted=""):
    prefixes = ("test_", "slow_test_") if wanted or os.getenv("FULL_TESTS") else ("test_",)
    tests = [test for name, test in globals().items() if name.startswith(prefixes) and wanted in name]
    failed = 0
    for test in tests:
        with tempfile.TemporaryDirectory() as path:
            try:
                test(Folder(command, path))
            except Exception:
                failed += 1
                print(f"FAIL {test.__name__}\n{traceback.format_exc()}", flush=True)
    print(f"{len(tests) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
