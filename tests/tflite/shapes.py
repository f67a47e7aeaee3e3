"""Open dimensions and empty tensors."""

import numpy as np
from commands import BAD_INPUT, UNSUPPORTED
from operators import folder
from suite import REFERENCE
from tflite_writer import Tflite


def with_inputs(*declarations):
    """Each is a shape and its signature."""
    g = Tflite()
    inputs = [g.input(shape) for shape, _ in declarations]
    for x, (_, signature) in zip(inputs, declarations, strict=True):
        g.tensors[x.index][7] = np.int32(signature)
        g.output(g.op("NEG", [x]))
    return g


def test_one_message_names_every_open_dimension():
    g = with_inputs(([1, 1, 1, 3], [-1, -1, -1, 3]), ([1], [-1]))
    assert "f32[1, 1, 1, 3]" in folder.ir(g, feeds=[])
    listed = "named 't0.3'; it takes -D t0.0=N -D t0.1=N -D t0.2=N -D t1.0=N"
    folder.refuses(g, BAD_INPUT, [listed], "-D", "t0.3=2", feeds=[])
    folder.refuses(g, BAD_INPUT, ["at least 1"], "-D", "t0.1=0", feeds=[])
    text = folder.ir(g, "-D", "t0.1=4", "-D", "t0.2=5", "-D", "t1.0=6", feeds=[])
    assert "f32[1, 4, 5, 3]" in text and "f32[6]" in text
    folder.refuses(g, BAD_INPUT, ["wrong shape"], "-D", "t0.1=4")


def test_a_size_that_the_file_suggests_is_kept():
    assert "f32[2, 96]" in folder.ir(with_inputs(([2, 96], [-1, -1])), feeds=[])


def test_an_empty_input_and_output():
    g = Tflite()
    past, new = g.input([0, 4]), g.input([1, 4])
    g.output(g.op("CONCATENATION", [g.op("SOFTMAX", [past], beta=1.0), new]), g.op("NEG", [past]))
    joined, none = folder.run(g, *REFERENCE)
    assert np.array_equal(joined, g.feeds[1]) and none.shape == (0, 4)


def test_where_an_empty_tensor_is_refused():
    for status, part, name, operands in [
        (UNSUPPORTED, "input 0 is empty", "FULLY_CONNECTED", [[[1]]]),
        (BAD_INPUT, "its axis is empty", "ARG_MAX", [0]),
    ]:
        g = Tflite()
        g.output(g.op(name, [g.input([0, 4]), *operands]))
        folder.refuses(g, status, [part])
