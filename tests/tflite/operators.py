"""Operators beyond a convolutional network's, against LiteRT's recorded results."""

import os
import struct

import numpy as np
import tflite_operator_cases as cases
from commands import BAD_INPUT, BUILD, UNSUPPORTED
from graph import build
from suite import REFERENCE, Folder, assert_recorded_results
from tflite_writer import Tflite

folder = Folder(BUILD / "clconvc", ".")


def test_on_the_reference():
    assert_recorded_results(folder, Tflite(), cases.CASES, *REFERENCE)


def test_on_a_device():
    some = "mediapipe_unpooling_float32", "branches_int8"
    chosen = [case for case in cases.CASES if os.getenv("FULL_TESTS") or case.__name__ in some]
    for target in ("host", "mali-g610") if os.getenv("FULL_TESTS") else ("host",):
        assert_recorded_results(folder, Tflite(), chosen, "--target", target)


def test_mediapipe_numbers_the_taps_of_a_window_row_by_row():
    g = Tflite()
    x = cases.numbers(g, np.reshape([[1, 5, 2], [5, 0, 7], [-3, -2, -1]], [1, 3, 3, 1]), "float32")
    g.output(*cases.mediapipe(g, "MaxPoolingWithArgmax2D", [x], [[], []], 1, 2, 2, 2, 2, 1))
    maxima, taps = folder.run(g, *REFERENCE)
    assert maxima.ravel().tolist() == [5, 7, 0, 0] and np.allclose(taps.ravel(), [1.1, 2.1, 1.1, 0.1])


def test_a_transposed_convolution_follows_a_resized_input():
    g = build(Tflite(), [case for case in cases.CASES if "mediapipe_transposed" in case.__name__])
    g.tensors[0][7], g.feeds[0] = np.int32([1, -1, -1, 3]), np.ones([1, 6, 8, 3], "float32")
    assert [y.shape[1:3] for y in folder.run(g, *REFERENCE)] == [(12, 16), (12, 16), (13, 16)]


def test_a_variable_starts_at_zero():
    g = Tflite()
    g.output(g.op("DEQUANTIZE", [g.variable("int8", [3], 0.5, 7)], g.tensor("float32")))
    assert folder.run(g, *REFERENCE)[0].tolist() == [0, 0, 0]


def test_inconsistent_nodes():
    pool = dict(custom="MaxUnpooling2D", custom_options=struct.pack("<5i", 1, 1, 1, 2, 2))
    for status, part, name, operands, options in [
        (BAD_INPUT, "do not share 1 dimensions", "GATHER", [[0, 1]], dict(axis=1, batch_dims=1)),
        (BAD_INPUT, "does not fit", "DYNAMIC_UPDATE_SLICE", [np.ones([2, 1, 1, 1]), [0] * 4], {}),
        (BAD_INPUT, "expected the shape [1, 3, 2]", "MATRIX_SET_DIAG", [np.ones([1, 3, 3])], {}),
        (BAD_INPUT, "given twice", "REVERSE_V2", [[1, -3]], {}),
        (BAD_INPUT, "expected bool", "LOGICAL_NOT", [], {}),
        (BAD_INPUT, "expected one value", "RANGE", [], {}),
        (BAD_INPUT, "radius is negative", "LOCAL_RESPONSE_NORMALIZATION", [], dict(radius=-1)),
        (BAD_INPUT, "too short, at 0 bytes", "CUSTOM", [], dict(custom="MaxPoolingWithArgmax2D")),
        (UNSUPPORTED, "a stride other than", "CUSTOM", [np.ones([1, 3, 3, 2])], pool),
    ]:
        g = Tflite()
        operands = [g.const(np.float32(x)) if isinstance(x, np.ndarray) else x for x in operands]
        g.output(g.op(name, [g.input([1, 3, 3, 2]), *operands], **options))
        folder.refuses(g, status, [" node 't", part])
