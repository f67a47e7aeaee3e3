"""Models as converters write them, which must give what the tidy model gives."""

import numpy as np
from commands import BAD_INPUT, refuses_source, result, save, save_model
from onnx_writer import Onnx, field, tensor
from tflite_writer import Tflite, integers


def run(graph, *words):
    for index, feed in enumerate(graph.feeds):
        np.save(f"input_{index}.npy", feed)
        words += "--input", f"input_{index}.npy"
    return result(save_model(graph), *words)


def test_nodes_in_any_order_and_unused_ones():
    onnx, tflite = Onnx(), Tflite()
    x, y = onnx.input([5]), tflite.input([5])
    onnx.output(onnx.op("Add", onnx.op("Abs", onnx.op("Neg", x)), x))
    onnx.op("Det", x)
    tflite.output(tflite.op("ADD", [tflite.op("ABS", [tflite.op("NEG", [y])]), y]))
    tflite.op("SVDF", [y])
    for graph in onnx, tflite:
        graph.nodes.reverse()
        assert np.array_equal(run(graph), abs(graph.feeds[0]) + graph.feeds[0])


def test_dimensions_that_share_a_name_and_differ():
    g = Onnx()
    first = g.input([2, 5, 1], declared=["None", "None", "None"])
    g.output(g.op("Mul", first, g.input([3], declared=["None"])))
    assert np.array_equal(run(g), g.feeds[0] * g.feeds[1])


def test_current_opsets():
    for opset in range(22, 30):
        g = Onnx(opset)
        g.output(g.op("Flatten", g.op("Transpose", g.input([2, 3, 4]))))
        assert np.array_equal(run(g), g.feeds[0].T.reshape(4, 6))


def with_sparse_initializer(indices):
    g = Onnx()
    g.output(g.op("Add", g.input([2, 3]), "w"))
    sparse = field(1, tensor("w", np.float32([5, 7]))) + field(2, tensor("", np.int64(indices)))
    # A message that is written twice is merged.
    data = g.encode() + field(7, field(15, sparse + field(3, [2, 3])))
    np.save("x.npy", np.zeros([2, 3], "float32"))
    return save("net.onnx", data)


def test_sparse_onnx_weights():
    for indices in [1, 5], [[0, 1], [1, 2]]:
        assert result(with_sparse_initializer(indices), "--input", "x.npy").tolist() == [[0, 5, 0], [0, 0, 7]]
    refuses_source(BAD_INPUT, "index 6, which is out of range", with_sparse_initializer([1, 6]))


def sparse_constant(g, dense, block):
    """A matrix in compressed rows of blocks."""
    rows, columns = (n // size for n, size in zip(dense.shape, block, strict=True))
    blocks = dense.reshape(rows, block[0], columns, block[1]).transpose(0, 2, 1, 3)
    kept = blocks.any((2, 3))
    segments, indices = np.uint16([0, *kept.sum(1).cumsum()]), np.uint8(kept.nonzero()[1])
    compressed = {0: ("B", 1), 2: ("B", 2), 3: {0: segments}, 4: ("B", 3), 5: {0: indices}}
    blocked = [d for d in (0, 1) if block[d] > 1]
    levels = [{1: ("i", rows)}, compressed, *({1: ("i", block[d])} for d in blocked)]
    weights = g.const(blocks[kept])
    sparsity = {0: integers(range(len(levels))), 1: integers(blocked), 2: levels}
    g.tensors[weights.index] |= {0: integers(dense.shape), 6: sparsity}
    return weights


def test_sparse_tflite_weights():
    dense = np.arange(48.0).reshape(6, 8) * np.kron([[1, 0], [0, 0], [1, 1]], np.ones([2, 4]))
    for block in (1, 1), (1, 4), (2, 4):
        g = Tflite()
        x = g.input([3, 8])
        halves = g.op("DENSIFY", [sparse_constant(g, dense.astype("float16"), block)])
        operands = (
            g.op("DEQUANTIZE", [halves], g.tensor("float32")),
            sparse_constant(g, np.float32(dense), block),
        )
        g.output(g.op("ADD", [g.op("FULLY_CONNECTED", [x, weights, None]) for weights in operands]))
        assert np.allclose(run(g), 2 * g.feeds[0] @ dense.T, atol=1e-3)
    g.tensors[operands[1].index][6][2][1][5][0][0] = 9
    refuses_source(BAD_INPUT, "its indices do not fit", save_model(g))


def test_signed_weights_that_are_declared_unsigned():
    g = Tflite()
    weights = g.values([3, 5], "int8")
    g.output(g.op("FULLY_CONNECTED", [g.input([2, 5]), g.const(weights.view("uint8"), 0.5), None]))
    assert np.allclose(run(g), g.feeds[0] @ weights.T * 0.5, atol=1e-3)


def test_int8_parts_with_their_own_scales():
    g = Tflite()
    parts, joined = [g.input([40], "int8") for _ in "ab"], g.coded("int8", 7.0)
    g.output(g.op("CONCATENATION", parts, joined))
    real = np.concatenate([(feed - float(x.zero)) * x.scale for feed, x in zip(g.feeds, parts, strict=True)])
    assert np.abs(run(g) - (real / joined.scale + joined.zero).clip(-128, 127)).max() <= 0.501
