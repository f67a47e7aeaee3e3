"""Small TFLite graphs. Each takes the graph and an element type."""

from functools import partial

import numpy as np

SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6 = 1, 2, 3
TYPES = ("float32", "int8", "uint8")
CASES = []


def typed_case(cases, *types):
    def register(function):
        for dtype in types or TYPES:

            def typed(g, dtype=dtype):
                function(g, dtype)

            typed.__name__ = f"{function.__name__}_{dtype}"
            cases.append(typed)
        return function

    return register


case = partial(typed_case, CASES)


def weights(g, x, shape, axis=0, by_channel=True):
    """Weights and a bias that keep the results near the input's size."""
    count = shape[axis]
    reach = 1.5 / np.sqrt(np.prod(shape) / count)
    if x.dtype == "float32":
        return g.const(g.values(shape, "float32", -reach, reach)), g.const(g.values([count], "float32"))
    scales = np.float32(
        reach / 128 * g.random.uniform(0.5, 1.5, count if by_channel and x.dtype == "int8" else 1)
    )
    values = np.maximum(g.values(shape, x.dtype), -127 if x.dtype == "int8" else 0)
    bias = g.random.randint(-2000, 2000, count).astype("int32")
    return g.const(values, scales, 121 * (x.dtype == "uint8"), axis), g.const(bias, scales * x.scale)


@case()
def convolutions(g, dtype):
    x = g.input([2, 8, 7, 4], dtype)
    for name, shape, options in [
        ("CONV_2D", [5, 3, 2, 4], dict(padding=SAME, stride_w=1, stride_h=2, activation=RELU6)),
        ("CONV_2D", [3, 2, 3, 4], dict(padding=VALID, stride_w=1, stride_h=1, dilation_w=2, dilation_h=3)),
        (
            "DEPTHWISE_CONV_2D",
            [1, 3, 3, 8],
            dict(stride_w=2, stride_h=2, multiplier=2, activation=RELU_N1_TO_1),
        ),
    ]:
        operands = weights(g, x, shape, 3 * (name != "CONV_2D"))
        g.output(g.op(name, [x, *operands], g.coded(dtype), **options))


@case("float32", "int8")
def grouped_convolution(g, dtype):
    x = g.input([1, 5, 5, 6], dtype)
    g.output(g.op("CONV_2D", [x, *weights(g, x, [4, 3, 3, 3])], g.coded(dtype), stride_w=1, stride_h=1))


@case()
def transposed_convolutions(g, dtype):
    x = g.input([1, 4, 3, 3], dtype)
    for padding, kernel, size in [(SAME, [3, 4], [8, 5]), (VALID, [3, 1], [10, 6])]:
        w, b = weights(g, x, [2, *kernel, 3])
        result = g.coded(dtype, 2.0, [1, *size, 2])
        options = dict(padding=padding, stride_w=2, stride_h=2, activation=RELU * padding)
        g.output(g.op("TRANSPOSE_CONV", [[1, *size, 2], w, x, b], result, **options))


@case()
def fully_connected(g, dtype):
    x = g.input([3, 4, 10], dtype)
    w, b = weights(g, x, [7, 20], by_channel=False)
    g.output(g.op("FULLY_CONNECTED", [x, w, b], g.coded(dtype), activation=RELU))
    g.output(g.op("FULLY_CONNECTED", [x, weights(g, x, [9, 10])[0], None], g.coded(dtype), keep_dims=1))


@case("float32", "int8")
def batch_matmul(g, dtype):
    a, b = g.input([2, 1, 6, 5], dtype), g.input([3, 4, 6], dtype)
    g.output(g.op("BATCH_MATMUL", [a, b], g.coded(dtype, 30.0), adjoint_a=1, adjoint_b=1))


@case("float32")
def half_weights(g, dtype):
    w = g.op("DEQUANTIZE", [g.const(g.values([4, 6], "float16"))], g.tensor(dtype, shape=[4, 6]))
    g.output(g.op("FULLY_CONNECTED", [g.input([2, 6]), w, None]))


@case()
def pools(g, dtype):
    x = g.input([1, 7, 8, 3], dtype)
    for name in "AVERAGE_POOL_2D", "MAX_POOL_2D":
        g.output(g.op(name, [x], padding=SAME, stride_w=2, stride_h=1, width=3, height=4))
        g.output(
            g.op(name, [x], padding=VALID, stride_w=2, stride_h=3, width=2, height=2, activation=RELU_N1_TO_1)
        )


@case()
def arithmetic(g, dtype):
    a, b = g.input([1, 9, 7, 8], dtype), g.input([9, 1, 8], dtype)
    for name, activation in ("ADD", RELU), ("SUB", 0), ("MUL", RELU6):
        g.output(g.op(name, [a, b], g.coded(dtype, 8.0), activation=activation))
    g.output(g.op("PRELU", [a, b], g.coded(dtype, 8.0)))
    other = g.const(g.values([8], dtype), a.scale, a.zero)
    g.output(g.op("MAXIMUM", [a, other]), g.op("MINIMUM", [a, other]))
    if dtype != "uint8":
        g.output(g.op("SQUARED_DIFFERENCE", [a, b], g.coded(dtype, 40.0)))


def every_value(g, dtype):
    x = g.input([1, 256], dtype)
    if dtype != "float32":
        g.feeds[-1] = np.arange(256).astype(dtype).reshape(1, 256)
    return x


@case()
def activations(g, dtype):
    x = every_value(g, dtype)
    for name in "RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH":
        g.output(g.op(name, [x], g.coded(dtype, 3.0)))
    g.output(g.op("LEAKY_RELU", [x], g.coded(dtype), alpha=0.2))
    g.output(g.op("TANH", [x], g.tensor(dtype, 1 / 128, 128 * (dtype == "uint8"))))
    if dtype != "uint8":
        g.output(g.op("ABS", [x], g.coded(dtype)), g.op("EXP", [x], g.coded(dtype, 20.0)))


@case("int8", "uint8")
def hard_swish_scales(g, dtype):
    for scale in 0.002, 0.011, 0.02, 0.09, 0.7:
        x = every_value(g, dtype)
        g.tensors[x.index][4][2][0] = scale
        g.output(g.op("HARD_SWISH", [x], g.coded(dtype, 70 * scale)))


@case()
def probabilities(g, dtype):
    """The only integer results that may be off by one."""
    x = g.input([6, 11], dtype)
    coding = (1 / 256, -128 * (dtype == "int8"))
    g.output(
        g.op("SOFTMAX", [x], g.tensor(dtype, *coding), beta=0.8),
        g.op("LOGISTIC", [x], g.tensor(dtype, *coding)),
    )


@case("float32")
def float_functions(g, dtype):
    x, y = g.input([3, 5], low=0.1), g.input([3, 5])
    g.output(*(g.op(name, [x]) for name in ("SQRT", "RSQRT", "LOG")))
    g.output(*(g.op(name, [y]) for name in ("NEG", "SQUARE", "FLOOR")))
    g.output(g.op("DIV", [y, x], activation=RELU6), g.op("POW", [x, y]), g.op("ADD_N", [x, y, x]))
    g.output(g.op("CAST", [y], g.tensor("int32")), g.op("REDUCE_PROD", [y, [0]]))


@case("int8", "uint8")
def quantisation(g, dtype):
    x = every_value(g, dtype)
    g.output(g.op("DEQUANTIZE", [x], g.tensor("float32")))
    g.output(*(g.op("QUANTIZE", [x], g.coded(to, reach)) for to, reach in (("int8", 2.0), ("uint8", 9.0))))
    real = g.input([300])
    g.feeds[-1][:42] = [*np.arange(-20, 20) / 64, np.nextafter(np.float32(1 / 64), np.float32(0)), 1000]
    g.output(g.op("QUANTIZE", [real], g.tensor(dtype, 1 / 32, 100)), g.op("QUANTIZE", [real], g.coded(dtype)))


@case()
def reductions(g, dtype):
    x = g.input([2, 7, 5, 12], dtype)
    g.output(g.op("MEAN", [x, [1, 2]], g.coded(dtype, 2.0), keep_dims=1), g.op("MEAN", [x, [1, 2]]))
    g.output(g.op("MEAN", [x, [-1, 3]], g.coded(dtype, 3.0)), g.op("SUM", [x, [0, 2]], g.coded(dtype, 20.0)))
    g.output(g.op("REDUCE_MAX", [x, [1]]), g.op("REDUCE_MIN", [x, [0, 3]], keep_dims=1))
    g.output(
        g.op("ARG_MAX", [x, 3], g.tensor("int64"), type=4), g.op("ARG_MIN", [x, 1], g.tensor("int32"), type=2)
    )


@case()
def resizes(g, dtype):
    x = g.input([1, 5, 3, 2], dtype)
    for size, align, half_pixel in ([10, 12], 0, 1), ([9, 3], 1, 0), ([7, 8], 0, 0), ([3, 7], 0, 1):
        g.output(g.op("RESIZE_NEAREST_NEIGHBOR", [x, size], align=align, half_pixel=half_pixel))
        g.output(g.op("RESIZE_BILINEAR", [x, size], align=align, half_pixel=half_pixel))


@case()
def joins_and_splits(g, dtype):
    x = g.input([2, 3, 6], dtype)
    other = g.input([2, 1, 6], dtype) if dtype == "uint8" else g.op("SLICE", [x, [0, 1, 0], [-1, 1, 6]])
    g.output(g.op("CONCATENATION", [x, other, x], axis=-2), g.op("PACK", [x, x], count=2, axis=1))
    g.output(*g.op("SPLIT", [2, x], [g.like(x), g.like(x)], count=2))
    g.output(*g.op("SPLIT_V", [x, [-1, 2], -1], [g.like(x), g.like(x)], count=2))
    g.output(*g.op("UNPACK", [x], [g.like(x), g.like(x)], count=2, axis=0))


@case()
def pads(g, dtype):
    x = g.input([1, 3, 4, 2], dtype)
    amounts = [[0, 0], [1, 2], [3, 0], [0, 1]]
    g.output(
        g.op("PAD", [x, amounts]), g.op("PADV2", [x, amounts, g.const(g.values([], dtype), x.scale, x.zero)])
    )
    g.output(*(g.op("MIRROR_PAD", [x, amounts], symmetric=mode) for mode in (0, 1)))


@case("int8")
def views(g, dtype):
    x = g.input([2, 4, 6, 8], dtype)
    g.output(g.op("TRANSPOSE", [x, [3, 0, 2, 1]]), g.op("GATHER", [x, [[2, 0], [5, 5]]], axis=2))
    g.output(g.op("DEPTH_TO_SPACE", [x], size=2), g.op("SPACE_TO_DEPTH", [x], size=2))
    batches = g.op("SPACE_TO_BATCH_ND", [x, [3, 2], [[1, 1], [0, 2]]])
    g.output(batches, g.op("BATCH_TO_SPACE_ND", [batches, [3, 2], [[0, 1], [2, 1]]]))
    corner = g.op(
        "STRIDED_SLICE", [x, [-1, 3, 1, 0], [0, 0, 5, 0], [1, -2, 3, 1]], end_mask=10, shrink_mask=1
    )
    g.output(
        corner, g.op("STRIDED_SLICE", [x, [0, 0, 2], [0, 0, 5], [1, 1, 1]], ellipsis_mask=1, new_axis_mask=2)
    )
    wide = g.op("EXPAND_DIMS", [corner, -2])
    g.output(g.op("SQUEEZE", [wide]), g.op("BROADCAST_TO", [wide, [2, 2, 3, 8]], version=2))


@case("float32")
def shape_arithmetic(g, dtype):
    x = g.input([3, 2, 4], dtype)
    shape = g.op("SHAPE", [x], g.tensor("int32"), type=2)
    batch = g.op("STRIDED_SLICE", [shape, [0], [1], [1]], shrink_mask=1)
    g.output(g.op("RESHAPE", [x, g.op("PACK", [batch, -1], count=2)]))
    g.output(g.op("FILL", [shape, g.const(np.array(2.5, dtype))], g.tensor(dtype)))


@case("int8")
def edges_of_the_specification(g, dtype):
    x = g.input([2, 9, 3], dtype)
    batches = g.op("SPACE_TO_BATCH_ND", [x, [4], [[2, 1]]])
    g.output(batches, g.op("BATCH_TO_SPACE_ND", [batches, [4], [[1, 0]]]))
    g.output(g.op("STRIDED_SLICE", [x, [0, -4, -1], [2, 4, -2], [1, 1, -1]], offset=1))
    g.output(g.op("BATCH_MATMUL", [x, g.input([2, 3, 5], dtype)], g.tensor("int32")))
    positive = g.op("RELU", [g.input([250], dtype)], g.tensor(dtype, 0.021, -128))
    g.output(g.op("RSQRT", [positive], g.tensor(dtype, 0.03, -120)), g.op("LOG", [positive], g.coded(dtype)))
