"""The interface through which ONNX's tools run a model."""

import clconv.backend
import numpy as np
import onnx


def test_an_input_may_decide_a_shape():
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 18]>
      g (float[6] x, int64[2] shape) => (float[?, ?] y) { y = Reshape(x, shape) }""")
    prepared, x = clconv.backend.prepare(model), np.arange(6, dtype="float32")
    for shape in (2, 3), (3, 2):
        assert np.array_equal(prepared.run([x, np.int64(shape)])["y"], x.reshape(shape))
