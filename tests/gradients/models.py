"""An imported model, by its input and by an initializer."""

import numpy as np
from differences import NATIVE, outputs_of
from onnx_writer import Onnx


def test_a_model_with_an_open_batch():
    g = Onnx()
    w = g.values((5, 4), "float32")
    x, weights = g.input((3, 5), declared=("batch", 5)), g.const(w)
    g.output(g.op("Relu", g.op("MatMul", x, weights)))
    dy = g.values((3, 4), "float32")
    dx, dw = outputs_of(g, [g.feeds[0], dy], "--gradient", x, "--gradient", weights, *NATIVE)
    passed = dy * (g.feeds[0] @ w > 0)
    np.testing.assert_allclose(dx, passed @ w.T, atol=1e-5)
    np.testing.assert_allclose(dw, g.feeds[0].T @ passed, atol=1e-5)
