"""Recurrent layers, sorting and suppression in models."""

import json
import os
from pathlib import Path

import numpy as np
import sequential_cases as cases
from commands import BAD_INPUT, UNSUPPORTED, call, prints, refuses_source, save_model
from graph import build
from onnx_writer import Onnx
from tflite_writer import Tflite

REFERENCE, HOST, MALI = ("--device", "reference"), (), ("--target", "mali-g610")
EVERYWHERE = [REFERENCE, HOST, MALI] if os.getenv("FULL_TESTS") else [REFERENCE]
NO_INDEX = -(2**31)


def model_words(graph):
    words = [save_model(graph)]
    for index, feed in enumerate(graph.feeds):
        np.save(f"input_{index}.npy", feed)
        words += ["--input", f"input_{index}.npy"]
    return words


def run(graph, *options):
    prints("run", *model_words(graph), "--output-dir", "out", *options)
    return [np.load(Path("out") / f"output_{index}.npy") for index in range(len(graph.outputs))]


def assert_recorded(graph, chosen, *options):
    """Where a result is longer than its own runtime's, the rest must be a filler."""
    recorded = np.load(cases.RECORDED)
    for label, got in zip(build(graph, chosen).labels, run(graph, *options), strict=True):
        wanted = recorded[label]
        assert (got.dtype, got.ndim) == (wanted.dtype, wanted.ndim), label
        is_real = np.zeros(got.shape, bool)
        is_real[tuple(map(slice, wanted.shape))] = True
        allowed = 1e-4 * abs(wanted).max() if got.dtype.kind == "f" else 0
        np.testing.assert_allclose(got[is_real], wanted.ravel(), rtol=0, atol=allowed, err_msg=label)
        assert set(got[~is_real]) in (set(), {0}, {NO_INDEX}), label


def test_onnx_gives_the_recorded_results():
    for options in EVERYWHERE:
        assert_recorded(Onnx(), cases.ONNX_CASES, *options)


def test_tflite_gives_the_recorded_results():
    for options in EVERYWHERE:
        assert_recorded(Tflite(), cases.TFLITE_CASES, *options)


def test_batch_first_layers_give_the_same_numbers():
    g = Onnx()
    x, state = cases.floats(g, 5, 3, 4), cases.floats(g, 2, 3, 6)
    weights = [cases.floats(g, 2, 24, 4), cases.floats(g, 2, 24, 6), "", ""]
    for layout, order in enumerate([(0, 1, 2), (1, 0, 2)]):
        first = g.given(state.transpose(order).copy())
        inputs = [g.given(x.transpose(order).copy()), *weights, first, first]
        g.output(*g.op("LSTM", *inputs, results=3, direction="bidirectional", layout=layout))
    got = run(g, *REFERENCE)
    for usual, other, order in zip(got[:3], got[3:], [(2, 0, 1, 3), (1, 0, 2), (1, 0, 2)], strict=True):
        np.testing.assert_array_equal(usual.transpose(order), other)


def test_an_lstm_with_byte_weights_computes_with_their_real_values():
    g = Onnx()
    x, w, r = g.input([5, 2, 4]), g.values([1, 4, 24], "int8"), g.values([1, 6, 24], "uint8")
    scales = g.values([1, 24], "float32", 0.005, 0.01)
    codings = [scales, np.zeros([1, 24], "int8"), [0.01], np.array([120], "uint8")]
    g.output(g.op("com.microsoft.DynamicQuantizeLSTM", x, w, r, *[""] * 5, *codings, hidden_size=6))
    g.output(g.op("LSTM", x, (w * scales).transpose(0, 2, 1), ((r - 120.0) * 0.01).transpose(0, 2, 1)))
    np.testing.assert_allclose(*run(g, *REFERENCE), atol=1e-5)


def add_top(g, x, count, axis=-1, largest=1):
    """Returns the right results."""
    g.output(*g.op("TopK", g.given(x), [count], results=2, axis=axis, largest=largest))
    keys = np.where(np.isnan(x), np.inf, x.astype(np.longdouble))
    order = np.argsort(-keys if largest else keys, axis, kind="stable").take(range(count), axis)
    return [np.take_along_axis(x, order, axis), order]


def assert_equal_results(got, wanted):
    for index, pair in enumerate(zip(got, wanted, strict=True)):
        np.testing.assert_array_equal(*pair, err_msg=f"output {index}")


def test_top_k_is_a_stable_sort():
    g = Onnx()
    odd = np.round(cases.floats(g, 3, 90, 2) * 4)
    odd[0, ::9], odd[1, 3:], odd[2, 4] = np.nan, -np.inf, -0.0
    extremes = g.random.choice([-(2**63), -1, 2**63 - 2, 2**63 - 1], 70)
    wanted = (
        add_top(g, odd, 5, 1) + add_top(g, odd, 90, 1, largest=0) + add_top(g, odd.astype("float16"), 1, 0)
    )
    wanted += add_top(g, extremes, 4) + add_top(g, extremes, 30, largest=0)
    wanted += add_top(g, g.values([2, 1500], "uint8"), 1500, largest=0)
    wanted += add_top(g, np.round(cases.floats(g, 1, 25200) * 900), 300) + add_top(
        g, cases.floats(g, 8401), 700
    )
    for options in EVERYWHERE:
        assert_equal_results(run(g, *options), wanted)


def exported_detector(candidates, kept):
    """As exporters end one: the best candidates, suppressed, and the first survivors gathered."""
    g = Onnx()
    boxes, scores = g.given(cases.corners(g, 1, 4 * candidates)), g.input([1, 1, 4 * candidates])
    best, order = g.op("TopK", scores, [candidates], results=2)
    boxes = g.op("Gather", boxes, g.op("Reshape", order, [-1]), axis=1)
    rows = g.op("NonMaxSuppression", boxes, best, [2**63 - 1], [0.1], [0.6])
    survivors = g.op("Slice", g.op("Gather", rows, 2, axis=1), [0], [kept])
    g.output(g.op("Gather", boxes, survivors, axis=1), g.op("Gather", best, survivors, axis=2))
    return g


def suppressed(boxes, scores, overlap, least):
    def area(box):
        return np.maximum(box[2:] - box[:2], 0).prod()

    def overlaps(a, b):
        common = area(np.concatenate([np.maximum(a[:2], b[:2]), np.minimum(a[2:], b[2:])]))
        return common / (area(a) + area(b) - common) > overlap

    kept = []
    for box in np.argsort(-scores, kind="stable"):
        if scores[box] > least and not any(overlaps(boxes[box], boxes[other]) for other in kept):
            kept.append(box)
    return kept


def test_gathers_after_a_suppression_give_zeros_for_its_filler():
    g = exported_detector(100, 40)
    boxes, scores = g.feeds[0][0], g.feeds[1][0, 0]
    kept = suppressed(boxes, scores, 0.1, 0.6)
    assert 5 < len(kept) < 40
    rest = (0, 40 - len(kept))
    wanted = [np.pad(boxes[kept], [rest, (0, 0)])[None], np.pad(scores[kept], rest)[None, None]]
    for options in EVERYWHERE:
        assert_equal_results(run(g, *options), wanted)


def test_true_shapes_follow_a_suppression_through_its_gathers():
    g = exported_detector(100, 40)
    kept = len(suppressed(g.feeds[0][0], g.feeds[1][0, 0], 0.1, 0.6))
    for options in EVERYWHERE:
        run(g, "--true-shapes", *options)
        shapes = [np.load(f"out/output_{index}.npy") for index in (2, 3)]
        assert [shape.tolist() for shape in shapes] == [[1, kept, 4], [1, 1, kept]], shapes


def test_a_suppression_takes_only_the_steps_that_are_read():
    words = "--target", "cpu-avx2", "--emit", "ir", "-o", "/dev/null", "--dump-after", "shorten-loops"
    done = call("compile", save_model(exported_detector(100, 40)), "--true-shapes", *words)
    assert "; step < 40) carry" in done.stdout + done.stderr, done


def test_a_recurrent_layer_is_one_product_and_one_loop():
    for steps in 20, 2000:
        g = Onnx()
        weights = cases.floats(g, 2, 128, 16), cases.floats(g, 2, 128, 32), cases.floats(g, 2, 256)
        g.output(g.op("LSTM", g.input([steps, 1, 16]), *weights, results=2, direction="bidirectional")[1])
        report = json.loads(prints("explain", save_model(g), "--json", "--target", "mali-g52"))
        assert len(report["kernels"]) == 2 and report["kernels"][1]["groups"] == 2, report["kernels"]
        assert report["macs"] == steps * 2 * 128 * (16 + 32)


def test_operands_that_do_not_fit_are_refused():
    def refuses(message, kind, *inputs, **attributes):
        g = Onnx()
        g.output(g.op(kind, g.input([5, 2, 4]), *inputs, **attributes))
        refuses_source(BAD_INPUT, message, save_model(g))

    w, r = np.ones([1, 18, 4]), np.ones([1, 18, 6])
    refuses("expected the shape [2, 18, 6]", "GRU", w, r, direction="bidirectional")
    refuses("expected the shape [1, 18, 4]", "GRU", r, r)
    refuses("'hidden_size' is 5", "GRU", w, r, hidden_size=5)
    refuses("'Swish', which is no activation", "GRU", w, r, activations=["Sigmoid", "Swish"])
    refuses("it cannot take 5 of 4 elements", "TopK", [5])
    refuses("expected the shape [5, 3, 4]", "NonMaxSuppression", np.ones([5, 1, 3]), [2])


def test_damaged_options_of_the_post_process_are_refused():
    def model(**options):
        g = Tflite()
        cases.post_process(g, **options)
        return save_model(g)

    refuses_source(BAD_INPUT, "'max_detections' is 0", model(max_detections=0))
    refuses_source(BAD_INPUT, "where it has 2 classes", model(num_classes=2))
    refuses_source(BAD_INPUT, "'y_scale' is missing", model(data=cases.flex_map({"x_scale": 1.0})))
    refuses_source(UNSUPPORTED, "over the limit", model(max_detections=2**30))
    whole = cases.flex_map(cases.POST_PROCESS)
    for data in b"", whole[-1:], whole[-40:], whole[:-1], whole[:-3] + b"\xff" + whole[-2:]:
        refuses_source(BAD_INPUT, "its options are damaged", model(data=data))
