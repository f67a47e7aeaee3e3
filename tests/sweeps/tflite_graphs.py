"""Random TFLite graphs in floats and in 8 bits. LiteRT's reference kernels judge them."""

import numpy as np
from networks import Network, Node, UnsuitedError, Value, require
from record import run_tflite
from tflite_writer import Tflite

OPERATORS = []


def operator(weight=1):
    def register(function):
        OPERATORS.extend([function] * weight)
        return function

    return register


def const(array, scale=None, zero=0, axis=0):
    return Value(array, scale=scale, zero=zero, axis=axis, is_const=True)


def is_coded(x):
    return x.scale is not None


def reach_of(x):
    return 128 * x.scale if is_coded(x) else max(float(np.abs(x.array).max()), 0.1)


class TfliteGraph(Network):
    writer = Tflite
    operators = OPERATORS

    def first_input(self):
        c = self.c
        shape = [c.pick(1, 1, 1, 2), c.between(1, self.largest), c.between(1, self.largest), self.channels()]
        return self.fresh(shape, c.pick("float32", "int8", "int8", "uint8"), is_const=False)

    def coding(self, dtype, reach):
        if dtype == "float32":
            return {}
        scale = np.float32(reach / 128 * self.random.uniform(0.7, 1.4))
        return dict(scale=scale, zero=self.random.randint(-40, 40) + 128 * (dtype == "uint8"))

    def fresh(self, shape, dtype, is_const):
        make = const if is_const else self.input
        return make(self.numbers(shape, dtype, -2.0, 2.0), **self.coding(dtype, 2.0))

    def result(self, dtype, reach):
        return Value(np.zeros([], dtype), **self.coding(dtype, reach))

    def write_input(self, graph, x):
        tensor = graph.tensor(x.dtype, x.scale, x.zero, x.shape)
        graph.inputs.append(tensor.index)
        graph.feeds.append(x.array)
        return tensor

    def write_node(self, graph, node, operands):
        operands = [
            graph.const(x.array, x.scale, x.zero, x.axis) if isinstance(x, Value) else x for x in operands
        ]
        results = [graph.tensor(y.dtype, y.scale, y.zero, y.shape) for y in node.results]
        return graph.op(node.kind, operands, results, **node.attributes)

    def evaluate(self, node):
        try:
            return run_tflite(self.alone(node))
        except (RuntimeError, ValueError) as error:
            raise UnsuitedError from error

    def op(self, kind, inputs, result=None, exact=True, slack=0, count=1, **options):
        """The default result is like the first tensor among the inputs."""
        x = next(x for x in inputs if isinstance(x, Value))
        results = [result or Value(np.zeros([], x.dtype), scale=x.scale, zero=x.zero) for _ in range(count)]
        options |= dict(count=count) if count > 1 else {}
        return self.record(Node(kind, inputs, options, results), exact, slack * is_coded(results[0]))

    def window(self, x, kernel):
        require(len(x.shape) == 4)
        strides = dict(stride_w=self.c.pick(1, 1, 2, 3), stride_h=self.c.pick(1, 1, 2))
        fits = all(n >= k for n, k in zip(x.shape[1:3], kernel, strict=True))
        return strides | dict(padding=int(fits and self.c.chance(0.3)), activation=self.c.pick(0, 1, 3, 2))

    def filter(self, x, shape, axis):
        count = shape[axis]
        reach = 1.5 / np.sqrt(np.prod(shape) / count)
        if not is_coded(x):
            return const(self.numbers(shape, low=-reach, high=reach)), const(self.numbers([count]))
        by_channel = x.dtype == "int8" and self.c.chance(0.7)
        scales = np.float32(reach / 128 * self.random.uniform(0.5, 1.5, count if by_channel else 1))
        values = np.maximum(self.numbers(shape, x.dtype), -127 if x.dtype == "int8" else 0)
        bias = self.random.randint(-2000, 2000, count).astype("int32")
        return const(values, scales, 121 * (x.dtype == "uint8"), axis), const(bias, scales * x.scale)

    def alike(self, x):
        """The tensors of the graph whose integers mean what those of `x` do."""
        return [y for y in self.pool[::-1] if (y.dtype, y.scale, y.zero) == (x.dtype, x.scale, x.zero)]


@operator(7)
def convolution(g, x):
    c = g.c
    kernel = [c.pick(1, 3, 3, 2, 5)] * 2 if c.chance(0.7) else [c.between(1, 4), c.between(1, 4)]
    dilation = c.pick(1, 1, 1, 2)
    options = g.window(x, [(k - 1) * dilation + 1 for k in kernel]) | dict(
        dilation_w=dilation, dilation_h=dilation
    )
    result = g.result(x.dtype, reach_of(x))
    if c.chance(0.35):
        multiplier = c.pick(1, 1, 2)
        operands = g.filter(x, [1, *kernel, x.shape[3] * multiplier], 3)
        return g.op(
            "DEPTHWISE_CONV_2D", [x, *operands], result, exact=False, multiplier=multiplier, **options
        )
    groups = 2 if x.dtype != "uint8" and x.shape[3] % 2 == 0 and c.chance(0.15) else 1
    operands = g.filter(x, [groups * g.channels(), *kernel, x.shape[3] // groups], 0)
    return g.op("CONV_2D", [x, *operands], result, exact=False, **options)


@operator(1)
def transposed_convolution(g, x):
    kernel = [g.c.between(1, 4), g.c.between(1, 4)]
    options, channels = g.window(x, [1, 1]), g.channels()
    sides = zip(x.shape[1:3], kernel, (options["stride_h"], options["stride_w"]), strict=True)
    size = [(n - 1) * s + k + g.c.between(0, s - 1) if options["padding"] else n * s for n, k, s in sides]
    weights, bias = g.filter(x, [channels, *kernel, x.shape[3]], 0)
    result = g.result(x.dtype, reach_of(x))
    result.array = np.zeros([x.shape[0], *size, channels], x.dtype)
    return g.op("TRANSPOSE_CONV", [result.shape, weights, x, bias], result, exact=False, **options)


@operator(2)
def product(g, x):
    c, result = g.c, g.result(x.dtype, reach_of(x))
    require(len(x.shape) >= 2)
    if c.chance(0.35):
        require(x.dtype != "uint8")
        other = g.partner(x)
        result = g.result(x.dtype, reach_of(x) * reach_of(other) * 2)
        side = c.between(0, 1)
        return g.op("BATCH_MATMUL", [x, other], result, exact=False, adjoint_a=side, adjoint_b=1 - side)
    weights, bias = g.filter(x, [g.channels(), x.shape[-1]], 0)
    options = dict(activation=c.pick(0, 1, 3), keep_dims=c.between(0, 1))
    return g.op("FULLY_CONNECTED", [x, weights, c.pick(bias, None)], result, exact=False, **options)


@operator(3)
def pool(g, x):
    height, width = g.c.between(1, 3), g.c.between(1, 3)
    kind = g.c.pick("MAX_POOL_2D", "AVERAGE_POOL_2D")
    return g.op(kind, [x], exact="MAX" in kind, width=width, height=height, **g.window(x, [height, width]))


@operator(4)
def activation(g, x):
    kind = g.c.pick(
        *"RELU RELU6 RELU_N1_TO_1 LEAKY_RELU HARD_SWISH ABS EXP TANH LOGISTIC SOFTMAX PRELU".split()
    )
    require(
        x.shape and (x.dtype != "uint8" or kind not in ("ABS", "EXP")) and (kind != "EXP" or reach_of(x) < 4)
    )
    result = g.result(x.dtype, reach_of(x) * g.c.pick(1, 0.6, 2))
    if is_coded(x) and kind in ("TANH", "LOGISTIC", "SOFTMAX"):
        result.scale = 1 / 128 if kind == "TANH" else 1 / 256
        result.zero = (0 if kind == "TANH" else -128) + 128 * (x.dtype == "uint8")
    inputs = [x, g.fresh(x.shape[-1:], x.dtype, True)] if kind == "PRELU" else [x]
    require(kind != "PRELU" or len(x.shape) <= 4)
    options = {"LEAKY_RELU": dict(alpha=g.c.pick(0.1, 1.5)), "SOFTMAX": dict(beta=1.0)}.get(kind, {})
    slack = int(kind in ("LOGISTIC", "SOFTMAX"))
    return g.op(kind, inputs, result, exact="RELU" in kind or kind == "ABS", slack=slack, **options)


@operator(2)
def smooth_function(g, x):
    kind = g.c.pick("GELU", "ELU", *["SIN", "COS"] * (not is_coded(x) and reach_of(x) < 10))
    options = dict(approximate=g.c.between(0, 1)) if kind == "GELU" else {}
    return g.op(kind, [x], g.result(x.dtype, reach_of(x)), exact=False, **options)


@operator(2)
def along_rows(g, x):
    c = g.c
    require(x.shape)
    kind = c.pick("L2_NORMALIZATION", "LOG_SOFTMAX", *["CUMSUM"] * (not is_coded(x)))
    if kind == "CUMSUM":
        return g.op(kind, [x, g.axis(x)], exact=False, exclusive=c.between(0, 1), reverse=c.between(0, 1))
    # A short row would magnify what a cancellation left.
    require(x.exact or kind == "LOG_SOFTMAX")
    result = g.result(x.dtype, 1.0)
    if is_coded(x):
        result.scale, result.zero = (1 / 16, 127) if kind == "LOG_SOFTMAX" else (1 / 128, 0)
        result.zero += 128 * (x.dtype == "uint8")
    return g.op(kind, [x], result, exact=False, slack=int(kind == "LOG_SOFTMAX"))


@operator(2)
def selection(g, x):
    c = g.c
    require(x.exact and len(x.shape) <= 4)
    kind = c.pick("LESS", "GREATER_EQUAL", "EQUAL", "NOT_EQUAL", "GREATER", "LESS_EQUAL")
    limit = g.fresh(g.broadcast_shape(x), x.dtype, c.chance(0.7))
    chosen = g.op(kind, [x, limit], Value(np.zeros([], bool)))
    other = c.pick(*[y for y in g.alike(x) if y.shape == x.shape])
    return g.op("SELECT_V2", [chosen, x, other], Value(x.array, scale=x.scale, zero=x.zero))


@operator(2)
def indexing(g, x):
    c, axis = g.c, g.axis(x)
    kind = c.pick("TILE", "REVERSE_V2", "GATHER_ND", "DYNAMIC_UPDATE_SLICE", "SCATTER_ND")
    if kind in ("TILE", "REVERSE_V2"):
        return g.op(kind, [x, [c.pick(1, 1, 2, 3) for _ in x.shape] if kind == "TILE" else [axis]])
    given = c.pick(const, g.input)
    if kind == "DYNAMIC_UPDATE_SLICE":
        patch = const(g.numbers([c.between(1, n) for n in x.shape], x.dtype), x.scale, x.zero)
        return g.op(kind, [x, patch, given(np.int32([c.between(-1, n) for n in x.shape]))])
    if kind == "GATHER_ND":
        extents = x.shape[: c.between(1, len(x.shape))]
        return g.op(kind, [x, given(g.random.randint(0, extents, [3, len(extents)], "int32"))])
    require(not is_coded(x))
    places = given(g.random.randint(0, 4, [x.shape[0], 1], "int32"))
    return g.op(kind, [places, x, [4, *x.shape[1:]]], g.result(x.dtype, 0), exact=False)


@operator(2)
def function_of_positives(g, x):
    require(x.dtype != "uint8")
    kind = g.c.pick("RSQRT", "LOG")
    if not is_coded(x):
        return g.op(kind, [g.op("ADD", [g.op("ABS", [x]), const(np.float32([0.5]))])], exact=False)
    x = g.op("RELU", [x], Value(np.zeros([], "int8"), scale=x.scale * np.float32(0.53), zero=-128))
    return g.op(kind, [x], g.result("int8", 0.5 / np.sqrt(x.scale)))


@operator(4)
def arithmetic(g, x):
    c = g.c
    require(len(x.shape) <= 4)
    kind = c.pick("ADD", "ADD", "MUL", "SUB", "SQUARED_DIFFERENCE", "MAXIMUM", "MINIMUM")
    require(x.dtype != "uint8" or kind != "SQUARED_DIFFERENCE")
    other = g.partner(x) if c.chance(0.6) else g.fresh(g.broadcast_shape(x), x.dtype, c.chance(0.8))
    if kind in ("MAXIMUM", "MINIMUM"):
        return g.op(kind, [x, other])
    reach = reach_of(x) + reach_of(other)
    result = g.result(x.dtype, reach if kind in ("ADD", "SUB") else reach**2 / 4)
    options = {} if kind == "SQUARED_DIFFERENCE" else dict(activation=c.pick(0, 1, 3))
    return g.op(kind, c.shuffled([x, other]), result, **options)


@operator(4)
def concatenation(g, x):
    axis = g.axis(x)
    if g.c.chance(0.2):
        parts = [x, g.c.pick(*[y for y in g.alike(x) if y.shape == x.shape])]
        return g.record(
            Node("PACK", parts, dict(count=2, axis=axis), [Value(x.array, scale=x.scale, zero=x.zero)]), True
        )
    # Only unsigned parts may differ in their codings.
    others = [y for y in (g.pool[::-1] if x.dtype == "uint8" else g.alike(x)) if y.dtype == x.dtype]
    others = [y for y in others if len(y.shape) == len(x.shape)]
    others = [y for y in others if list(np.delete(y.shape, axis)) == list(np.delete(x.shape, axis))]
    return g.op("CONCATENATION", [x, *(g.c.pick(*others) for _ in range(g.c.between(1, 3)))], axis=axis)


@operator(3)
def cut(g, x):
    c, axis = g.c, g.axis(x)
    extent, kind = x.shape[axis], c.pick("STRIDED_SLICE", "STRIDED_SLICE", "SLICE", "SPLIT_V", "GATHER")
    if kind == "GATHER":
        return g.op(kind, [x, g.random.randint(0, extent, c.pick([3], [], [2, 2]))], axis=axis)
    if kind == "SPLIT_V":
        require(extent > 1)
        parts = g.op(kind, [x, [c.between(1, extent - 1), -1], axis], count=2)
        g.pool.append(parts[0])
        return parts[1]
    if kind == "SLICE":
        starts = [c.between(0, n // 2) for n in x.shape]
        return g.op(kind, [x, starts, [c.pick(-1, max(1, n // 2)) for n in x.shape]])
    rank, bit = len(x.shape), 1 << axis % len(x.shape)
    starts, ends, steps = [0] * rank, list(x.shape), [1] * rank
    starts[axis], ends[axis] = c.between(-extent - 2, extent + 1), c.between(-extent - 2, extent + 1)
    steps[axis] = c.pick(1, 2, -1, -2)
    options = dict(begin_mask=bit * c.chance(0.3), end_mask=bit * c.chance(0.3), offset=int(c.chance(0.3)))
    # The judge crashes on some slices that hold nothing.
    start = None if options["begin_mask"] else starts[axis]
    end = None if options["end_mask"] else ends[axis] + options["offset"] * (start or 0)
    require(range(extent)[start : end : steps[axis]])
    # With an offset for an end, it runs on past the axis.
    require(
        not options["offset"] or (None not in (start, end) and 0 <= start < extent and 0 <= end <= extent)
    )
    if steps[axis] == 1 and -extent <= starts[axis] < extent and c.chance(0.3):
        options["shrink_mask"] = bit
    return g.op(kind, [x, starts, ends, steps], **options)


@operator(2)
def pad(g, x):
    require(1 <= len(x.shape) <= 4)
    amounts = [[g.c.between(0, min(2, n - 1)) * g.c.chance(0.5) for _ in "ab"] for n in x.shape]
    if g.c.chance(0.4):
        return g.op("MIRROR_PAD", [x, amounts], symmetric=g.c.between(0, 1))
    if g.c.chance(0.3):
        return g.op("PADV2", [x, amounts, const(g.numbers([], x.dtype), x.scale, x.zero)])
    return g.op("PAD", [x, amounts])


@operator(3)
def view(g, x):
    c = g.c
    kind = c.pick(
        "TRANSPOSE", "RESHAPE", "EXPAND_DIMS", "DEPTH_TO_SPACE", "SPACE_TO_DEPTH", "SPACE_TO_BATCH_ND"
    )
    require(x.shape)
    if "DEPTH" in kind:
        return g.op(kind, [x], size=2)
    if kind != "SPACE_TO_BATCH_ND":
        return g.op(
            kind,
            [
                x,
                {"TRANSPOSE": c.shuffled(range(len(x.shape))), "RESHAPE": g.reshaped(x)}.get(kind, g.axis(x)),
            ],
        )
    require(len(x.shape) in (3, 4))
    block = [c.between(1, 3) for _ in x.shape[2:]]
    amounts = [[1, -(n + 1) % b] for n, b in zip(x.shape[1:], block, strict=False)]
    y = g.op(kind, [x, block, amounts])
    y = c.pick(activation, convolution)(g, y)
    require(not y.slack)
    return g.op("BATCH_TO_SPACE_ND", [y, block, [[c.between(0, 1), 0] for _ in block]])


@operator(2)
def resize(g, x):
    require(len(x.shape) == 4)
    kind, (align, centre) = (
        g.c.pick("RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR"),
        g.c.pick((0, 0), (0, 1), (1, 0)),
    )
    size = [g.c.pick(2 * n, g.c.between(1, 24)) for n in x.shape[1:3]]
    slack = int(kind == "RESIZE_BILINEAR" and x.dtype == "uint8")
    return g.op(kind, [x, size], exact="NEAREST" in kind, slack=slack, align=align, half_pixel=centre)


@operator(2)
def reduction(g, x):
    kind, keep = g.c.pick("MEAN", "MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"), g.c.between(0, 1)
    # The judge reads the bytes of an int8 SUM as unsigned.
    require(kind != "SUM" or x.dtype != "int8")
    if "REDUCE" in kind:
        return g.op(kind, [x, g.some_axes(x)], keep_dims=keep)
    result = g.result(x.dtype, reach_of(x) * (4 if kind == "SUM" else 0.7))
    return g.op(kind, [x, g.some_axes(x)], result, exact=False, keep_dims=keep)


@operator(3)
def quantisation(g, x):
    require(x.exact)
    if is_coded(x) and g.c.chance(0.5):
        return g.op("DEQUANTIZE", [x], g.result("float32", 0))
    return g.op("QUANTIZE", [x], g.result(g.c.pick("int8", "uint8"), reach_of(x)))
