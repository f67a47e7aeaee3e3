"""More small TFLite graphs: normalisations, logic, indexing, subgraphs and MediaPipe's own operators."""

import struct
from functools import partial

import numpy as np
from tflite_cases import RELU, SAME, VALID, every_value, typed_case, weights

CASES = []
case = partial(typed_case, CASES)


def numbers(g, values, dtype="int32"):
    """An input that holds them, so that they arrive only at run time."""
    tensor = g.input(np.shape(values), dtype)
    g.feeds[-1] = np.array(values, dtype)
    return tensor


def truth(g, name, *inputs, **options):
    return g.op(name, inputs, g.tensor("bool"), **options)


@case()
def smooth_activations(g, dtype):
    x = every_value(g, dtype)
    g.output(*(g.op("GELU", [x], g.coded(dtype, 3.0), approximate=way) for way in (0, 1)))
    if dtype != "uint8":
        g.output(g.op("ELU", [x], g.coded(dtype, 2.0)))


@case("float32")
def functions(g, dtype):
    x, y = g.input([5, 8]), g.input([5, 8])
    g.output(*(g.op(name, [x]) for name in ("SIN", "COS", "SIGN", "CEIL", "ZEROS_LIKE")))
    g.output(*(g.op(name, [x, y]) for name in ("ATAN2", "FLOOR_DIV", "FLOOR_MOD")))
    edges = np.meshgrid(*[[0.0, -0.0, 2, -2, np.inf, -np.inf]] * 2)
    g.output(g.op("ATAN2", [numbers(g, side, dtype) for side in edges]))


@case("int32")
def integer_functions(g, dtype):
    x, y = g.input([6, 4], dtype), numbers(g, [7, -3, 40, 2])
    g.output(*(g.op(name, [x, y]) for name in ("FLOOR_DIV", "FLOOR_MOD", "BITWISE_XOR")))
    g.output(g.op("RIGHT_SHIFT", [x, [0, 3, 9, 31]]), g.op("SIGN", [x]))


@case()
def unit_lengths(g, dtype):
    for shape in [40, 3], [2, 9, 130], [1, 2000]:
        x = g.input(shape, dtype)
        g.feeds[-1].reshape(-1)[:9] = np.array([0, 0, 0, 1, 0, 0, 1, 1, -1]) + x.zero
        g.output(g.op("L2_NORMALIZATION", [x], g.tensor(dtype, 1 / 128, 128 * (dtype == "uint8"))))


@case()
def probabilities_as_logs(g, dtype):
    coding = 16 / 256, 127 + 128 * (dtype == "uint8")
    g.output(g.op("LOG_SOFTMAX", [g.input([6, 11], dtype)], g.tensor(dtype, *coding)))


@case("float32")
def windows(g, dtype):
    x = g.input([1, 5, 4, 7])
    g.output(g.op("LOCAL_RESPONSE_NORMALIZATION", [x], radius=2, bias=1.5, alpha=0.3, beta=0.75))
    g.output(g.op("L2_POOL_2D", [x], padding=SAME, stride_w=2, stride_h=1, width=3, height=2))


@case("float32")
def volumes(g, dtype):
    x = g.input([1, 4, 5, 6, 2])
    w, bias = weights(g, x, [2, 3, 2, 2, 3], 4)
    strides = dict(stride_d=1, stride_h=2, stride_w=3)
    g.output(g.op("CONV_3D", [x, w, bias], padding=SAME, activation=RELU, dilation_d=2, **strides))
    g.output(g.op("CONV_3D", [x, w], padding=VALID, dilation_w=3, **strides))
    w, bias = weights(g, x, [2, 3, 2, 3, 2], 3)
    for padding, size, dilation in (SAME, [4, 10, 17], 1), (VALID, [5, 11, 18], 2):
        options = dict(padding=padding, dilation_w=dilation, **strides)
        g.output(g.op("CONV_3D_TRANSPOSE", [[1, *size, 3], w, x, bias], g.like(x), **options))


@case("int8")
def weights_of_four_bits(g, dtype):
    x = g.input([1, 4, 4, 3], dtype)
    w = g.nibbles(g.random.randint(-7, 8, [5, 3, 3, 3]), g.random.uniform(0.02, 0.04, 5))
    bias = g.const(np.zeros(5, "int32"), w.scale * x.scale)
    g.output(g.op("CONV_2D", [x, w, bias], g.coded(dtype), stride_w=1, stride_h=1))


@case("float32", "int8", "uint8", "int32")
def comparisons(g, dtype):
    a, b = g.input([16, 1], dtype), g.input([30], dtype)
    for name in "EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL":
        g.output(truth(g, name, a, b), truth(g, name, a, g.op("TRANSPOSE", [a, [1, 0]])))


@case("bool")
def logic(g, dtype):
    a, b = g.input([5, 3], dtype), g.input([3], dtype)
    g.output(truth(g, "LOGICAL_AND", a, b), truth(g, "LOGICAL_OR", a, b), truth(g, "LOGICAL_NOT", a))
    g.output(truth(g, "REDUCE_ANY", a, [1]), truth(g, "REDUCE_ALL", a, [-1], keep_dims=1))


@case("float32", "int8")
def selects(g, dtype):
    x, chosen = g.input([4, 4], dtype), numbers(g, [1, 0, 0, 1], "bool")
    other = g.op("TRANSPOSE", [x, [1, 0]])
    g.output(*(g.op(name, [chosen, x, other], g.like(x)) for name in ("SELECT", "SELECT_V2")))
    g.output(g.op("SELECT_V2", [g.input([2, 4, 1], "bool"), x, g.op("GATHER", [x, 1])], g.like(x)))


@case("float32", "int32")
def running_sums(g, dtype):
    x = g.input([3, 7, 2], dtype)
    g.output(*(g.op("CUMSUM", [x, -2], exclusive=way % 2, reverse=way // 2) for way in range(4)))


@case("float32", "int8")
def gathers(g, dtype):
    x, at = g.input([2, 4, 3], dtype), numbers(g, [[1, 2], [0, 1]])
    g.output(g.op("GATHER", [x, at], axis=2, batch_dims=1), g.op("GATHER", [x, at], axis=1, batch_dims=-1))
    g.output(g.op("GATHER_ND", [x, at]), g.op("TILE", [x, [2, 1, 3]]), g.op("REVERSE_V2", [x, [1, -1]]))
    g.output(g.op("EMBEDDING_LOOKUP", [numbers(g, [1, 1, 0]), x], g.like(x)))
    patch = g.op("SLICE", [x, [0, 0, 0], [1, 2, 2]])
    for starts in [1, 1, 0], numbers(g, [-3, 1, 7]):
        g.output(g.op("DYNAMIC_UPDATE_SLICE", [x, patch, starts]))


@case("float32")
def tables_of_bytes(g, dtype):
    rows, table = numbers(g, [4, 0, 4]), g.values([5, 6], "int8")
    for scale in 0.02, g.random.uniform(0.01, 0.03, 5):
        g.output(g.op("EMBEDDING_LOOKUP", [rows, g.const(table, scale)], g.tensor(dtype)))


@case("float32", "int32")
def scatters(g, dtype):
    x, at = g.input([3, 2], dtype), numbers(g, [[1, 2], [0, 1], [1, 2]])
    g.output(g.op("SCATTER_ND", [at, x, [2, 3, 2]], g.like(x)), g.op("SEGMENT_SUM", [x, [0, 0, 1]]))
    for kind in "SUM", "PROD", "MAX", "MIN":
        segments = g.op(f"UNSORTED_SEGMENT_{kind}", [x, numbers(g, [2, -1, 2]), 3])
        g.output(g.op("GATHER", [segments, 2]), g.op("GATHER", [segments, 0]))
    filler = g.const(np.array(9, dtype))
    g.output(
        g.op(
            "SPARSE_TO_DENSE", [numbers(g, [[0, 1], [1, 0]]), [2, 3], g.input([2], dtype), filler], g.like(x)
        )
    )
    g.output(g.op("SPARSE_TO_DENSE", [numbers(g, [1, 3]), [5], g.input([2], dtype), filler], g.like(x)))
    g.output(g.op("REVERSE_SEQUENCE", [x, numbers(g, [2, 3])], seq_dim=0, batch_dim=1))


@case("float32", "int32")
def patterns(g, dtype):
    def scalars(*values):
        return [g.const(np.array(value, dtype)) for value in values]

    g.output(g.op("RANGE", scalars(2, 11, 3)), g.op("RANGE", scalars(4.5, -3, -1.25)))
    for axis in 0, -1:
        hot = [numbers(g, [[0, 3], [-1, 4]]), 4, *scalars(5, -1)]
        g.output(g.op("ONE_HOT", hot, g.tensor(dtype), axis=axis))
    x = g.input([2, 3], dtype)
    g.output(g.op("MATRIX_DIAG", [x]), g.op("MATRIX_SET_DIAG", [g.input([2, 4, 3], dtype), x]))
    g.output(g.op("RANK", [x], g.tensor("int32")), g.op("BROADCAST_ARGS", [[3, 1], [2, 1, 5]]))


@case("float32")
def empty_tensors(g, dtype):
    x = g.input([3, 4])
    none = g.op("MUL", [g.op("SLICE", [x, [1, 0], [0, 4]]), g.const(g.values([4], dtype))])
    g.output(g.op("CONCATENATION", [g.op("RESHAPE", [none, [0, 4]]), x, none]), g.op("SUM", [none, [0]]))
    g.output(g.op("SHAPE", [g.op("TRANSPOSE", [none, [1, 0]])], g.tensor("int32"), type=2))


def counted_loop(g, rounds, step, *carried):
    """`step` takes a graph, the counter and the carried tensors, and gives their next values."""
    counter = g.const(np.array(0, "int32"))
    starts = [counter, *carried]
    condition = g.subgraph(starts, lambda s, i, *_: [truth(s, "LESS", i, rounds)])
    body = g.subgraph(starts, lambda s, i, *rest: [s.op("ADD", [i, 1]), *step(s, i, *rest)])
    return g.op("WHILE", starts, [g.like(x) for x in starts], condition=condition, body=body)


@case("float32")
def recurrence(g, dtype):
    """As the converter writes a Keras RNN: each round joins its result between two slices of the list."""

    def step(s, i, state, results, sequence):
        mixed = s.op("FULLY_CONNECTED", [state, *weights(s, state, [4, 4])])
        state = s.op("TANH", [s.op("ADD", [mixed, s.op("GATHER", [sequence, i])])])
        before = s.op("SLICE", [results, [0, 0], s.op("PACK", [i, -1], count=2)])
        after = s.op("SLICE", [results, s.op("PACK", [s.op("ADD", [i, 1]), 0], count=2), [-1, -1]])
        return state, s.op("CONCATENATION", [before, state, after]), s.op("RESHAPE", [sequence, [5, 4]])

    g.output(
        *counted_loop(g, 5, step, g.input([1, 4]), g.const(np.zeros([5, 4], dtype)), g.input([5, 4]))[:3]
    )


@case("float32")
def nested_loops(g, dtype):
    def grow(s, i, x):
        return [s.op("CONCATENATION", [x, s.op("NEG", [x])])]

    def twice(s, i, x):
        return [s.op("SIN", [counted_loop(s, 2, grow, x)[1]])]

    g.output(counted_loop(g, 2, twice, g.input([3]))[1], counted_loop(g, 0, grow, g.input([3]))[1])


@case("float32", "int8")
def branches(g, dtype):
    x = g.input([2, 3], dtype)
    yes = g.subgraph([x], lambda s, x: [s.op("RELU", [x]), s.op("MUL", [x, x])])
    no = g.subgraph([x], lambda s, x: [s.op("ABS", [x]), s.op("ADD", [x, x])])
    for value in 0, 1:
        for condition in numbers(g, [value], "bool"), truth(g, "LESS", 0, value):
            g.output(*g.op("IF", [condition, x], [g.like(x), g.like(x)], yes=yes, no=no))


@case("float32")
def composites(g, dtype):
    def rms_norm(s, x, gain):
        mean = s.op("MEAN", [s.op("SQUARE", [x]), [-1]], keep_dims=1)
        return [s.op("MUL", [s.op("MUL", [x, s.op("RSQRT", [mean])]), gain])]

    x, gain = g.input([3, 8]), g.const(g.values([8], dtype))
    norm = g.subgraph([x, gain], rms_norm)
    for _ in "ab":
        x = g.op(
            "STABLEHLO_COMPOSITE", [x, gain], g.tensor(dtype, shape=[3, 8]), label="odml.rms_norm", body=norm
        )
    g.output(x)


def mediapipe(g, name, inputs, shapes, *words):
    results = [g.tensor("float32", shape=shape) for shape in shapes]
    return g.op("CUSTOM", inputs, results, custom=name, custom_options=struct.pack(f"<{len(words)}i", *words))


@case("float32")
def mediapipe_transposed_convolutions(g, dtype):
    x = g.input([1, 4, 3, 3])
    for padding, kernel, size in (SAME, [2, 2], [8, 6]), (SAME, [4, 3], [8, 5]), (VALID, [3, 2], [9, 6]):
        operands = [x, *weights(g, x, [2, *kernel, 3])]
        g.output(*mediapipe(g, "Convolution2DTransposeBias", operands, [[1, *size, 2]], padding + 1, 2, 2))


@case("float32")
def mediapipe_unpooling(g, dtype):
    options = SAME + 1, 3, 2, 3, 2, 0, 0, 0, 0, 0
    pooled = mediapipe(g, "MaxPoolingWithArgmax2D", [g.input([1, 4, 6, 5])], [[1, 2, 2, 5]] * 2, *options)
    g.output(pooled[0], *mediapipe(g, "MaxUnpooling2D", pooled, [[1, 4, 6, 5]], *options))
