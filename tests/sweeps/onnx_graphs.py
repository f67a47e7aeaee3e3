"""Random ONNX graphs. ONNX Runtime judges them."""

import numpy as np
import onnxruntime
from networks import Network, Node, UnsuitedError, Value, require
from onnx_writer import Onnx
from record import run_onnx

onnxruntime.set_default_logger_severity(4)
OPERATORS = []


def operator(weight=1):
    def register(function):
        OPERATORS.extend([function] * weight)
        return function

    return register


class ShuffledOnnx(Onnx):
    def encode(self):
        self.nodes.sort(key=lambda node: sum(node) % 3)
        return super().encode()


class OnnxGraph(Network):
    writer = ShuffledOnnx
    operators = OPERATORS

    def first_input(self):
        c = self.c
        sides = [c.between(1, self.largest) for _ in range(c.pick(2, 2, 2, 2, 2, 1))]
        return self.input(self.numbers([c.pick(1, 1, 1, 2), self.channels(), *sides], low=-2.0, high=2.0))

    def write_input(self, graph, x):
        name = graph.input(x.shape, x.dtype)
        graph.feeds[-1] = x.array
        return name

    def write_node(self, graph, node, operands):
        names = graph.op(node.kind, *operands, results=len(node.results), **node.attributes)
        return names if isinstance(names, list) else [names]

    def evaluate(self, node):
        try:
            return run_onnx(self.alone(node))
        except Exception as error:
            raise UnsuitedError from error

    def op(self, kind, *inputs, exact=True, results=1, **attributes):
        return self.record(Node(kind, list(inputs), attributes, [Value(None) for _ in range(results)]), exact)

    def operand(self, x):
        if self.c.chance(0.6):
            return self.partner(x)
        values = self.numbers(self.broadcast_shape(x), low=-2.0, high=2.0)
        return self.input(values) if self.c.chance(0.2) else values

    def window(self, x, pools=False):
        c, sides = self.c, x.shape[2:]
        require(1 <= len(sides) <= 3)
        kernel = [c.pick(1, 3, 3, 2, 5)] * len(sides) if c.chance(0.7) else [c.between(1, 4) for _ in sides]
        attributes = dict(kernel_shape=kernel, strides=[c.pick(1, 1, 1, 2, 3) for _ in sides])
        if c.chance(0.2):
            # ONNX Runtime shifts a window shorter than its stride, where the specification pads nothing.
            require(all(k >= s for k, s in zip(kernel, attributes["strides"], strict=True)))
            require(not pools or all(n >= k for n, k in zip(sides, kernel, strict=True)))
            return attributes | dict(auto_pad=c.pick("VALID", "SAME_UPPER", "SAME_LOWER"))
        if c.chance(0.2):
            attributes["dilations"] = [c.pick(1, 2) for _ in sides]
        if pools:
            require(all(n >= 2 * k for n, k in zip(sides, kernel, strict=True)))
            attributes["ceil_mode"] = c.between(0, 1)
        same = c.chance(0.6)
        return attributes | dict(pads=[k // 2 if same else c.between(0, k - 1) for k in 2 * kernel])

    def filter_shape(self, x, attributes, transposed):
        channels = x.shape[1]
        groups = self.c.pick(1, 1, channels, *[n for n in (2, 3, 4) if channels % n == 0])
        outputs = groups * (self.channels() if groups == 1 else self.c.pick(1, 1, 2))
        attributes["group"] = groups
        shape = [channels, outputs // groups] if transposed else [outputs, channels // groups]
        return [*shape, *attributes["kernel_shape"]], outputs

    def weights(self, shape, depth):
        return self.numbers(shape, low=-1.5, high=1.5) / np.float32(np.sqrt(depth))

    def coding(self, x, dyadic):
        """A power of two as the scale keeps float sums exact, so any right way gives the same integers."""
        scale = max(float(np.abs(x.array).max()), 0.1) / 127 * self.random.uniform(0.7, 1.5)
        dtype = self.c.pick("uint8", "int8")
        zero = self.random.randint(-30, 30) + 128 * (dtype == "uint8")
        return np.float32(2.0 ** round(np.log2(scale)) if dyadic else scale), np.array(zero, dtype)

    def quantised(self, x, dyadic):
        require(x.exact and x.dtype == "float32")
        coding = self.coding(x, dyadic)
        return self.op("QuantizeLinear", x, *coding), *coding

    def real_weights(self, shape, axis, depth):
        """Per channel, with zero points that differ, or are all 0 as ONNX Runtime's quantiser has them."""
        count = shape[axis] if self.c.chance(0.6) else ()
        scales = np.float32(2.0 ** (self.random.randint(-7, -5, count) - round(np.log2(depth) / 2)))
        zeros = self.numbers(count, "int8") // 16 if self.c.chance(0.25) else np.zeros(count, "int8")
        return self.op(
            "DequantizeLinear", self.numbers(shape, "int8"), scales, np.int8(zeros), axis=axis
        ), scales


def is_real(x):
    require(x.dtype == "float32")


@operator(6)
def convolution(g, x):
    is_real(x)
    attributes, transposed = g.window(x), g.c.chance(0.2)
    shape, outputs = g.filter_shape(x, attributes, transposed)
    if transposed and "pads" in attributes:
        attributes["output_padding"] = [g.c.between(0, stride - 1) for stride in attributes["strides"]]
    operands = [g.weights(shape, np.prod(shape[1:])), g.numbers([outputs])][: g.c.between(1, 2)]
    y = g.op("ConvTranspose" if transposed else "Conv", x, *operands, exact=False, **attributes)
    if y.shape[1] == x.shape[1] and g.c.chance(0.3):
        y = g.op("Relu", y)
        return g.op("ConvTranspose" if transposed else "Conv", y, *operands, exact=False, **attributes)
    return y


@operator(2)
def product(g, x):
    is_real(x)
    require(x.shape)
    if g.c.chance(0.25):
        require(len(x.shape) > 1)
        order = [*range(len(x.shape) - 2), len(x.shape) - 1, len(x.shape) - 2]
        return g.op("MatMul", x, g.op("Transpose", g.partner(x), perm=order), exact=False)
    if g.c.chance(0.5):
        return g.op("MatMul", x, g.weights([x.shape[-1], g.channels()], x.shape[-1]), exact=False)
    x = g.op("Flatten", x, axis=g.axis(x))
    left, right, units = g.c.between(0, 1), g.c.between(0, 1), g.channels()
    depth = x.shape[1 - left]
    weights = g.weights([units, depth] if right else [depth, units], depth)
    factors = dict(alpha=g.c.pick(1.0, 0.5), beta=g.c.pick(1.0, 0.0, -2.0))
    return g.op("Gemm", x, weights, g.numbers([units]), transA=left, transB=right, exact=False, **factors)


@operator(3)
def pool(g, x):
    require(x.dtype in ("float32", "uint8", "int8"))
    kind = g.c.pick("MaxPool", "MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool")
    attributes = {} if "Global" in kind else g.window(x, True)
    if kind == "AveragePool":
        attributes["count_include_pad"] = g.c.between(0, 1)
    return g.op(kind, x, exact="Max" in kind, **attributes)


@operator(2)
def normalisation(g, x):
    is_real(x)
    require(x.shape)
    count = [x.shape[1] if len(x.shape) > 1 else 1]
    scale, bias, mean, variance = (g.numbers(count, low=low) for low in (-1.0, -1.0, -1.0, 0.3))
    if g.c.chance(0.3):
        return g.op("InstanceNormalization", x, scale, bias, epsilon=0.01, exact=False)
    return g.op("BatchNormalization", x, scale, bias, mean, variance, exact=False)


@operator(4)
def activation(g, x):
    kind = g.c.pick(
        *"Relu Relu Clip LeakyRelu PRelu Neg Abs Sigmoid HardSigmoid HardSwish Tanh Erf Softmax".split()
    )
    require(x.dtype == "float32" or kind in ("Neg", "Abs"))
    if kind == "Clip":
        return g.op(kind, x, g.c.pick(0.0, -0.5, ""), g.c.pick(6.0, 0.5, -1.0))
    if kind == "PRelu":
        return g.op(kind, x, g.numbers(g.broadcast_shape(x)))
    attributes = dict(axis=g.axis(x)) if kind == "Softmax" else {}
    return g.op(kind, x, exact=kind in ("Relu", "LeakyRelu", "Neg", "Abs"), **attributes)


@operator(4)
def arithmetic(g, x):
    is_real(x)
    kind = g.c.pick(
        "Add", "Add", "Mul", "Sub", "Max", "Min", "Sum", "Div", "Sqrt", "Log", "Pow", "Reciprocal"
    )
    if kind in ("Add", "Mul", "Sub", "Max", "Min", "Sum"):
        return g.op(kind, *g.c.shuffled([x, g.operand(x)]))
    positive = g.op("Add", g.op("Abs", g.partner(x)), 0.5)
    operands = {"Div": [x, positive], "Pow": [positive, g.c.pick(2.0, 0.5, -1.0)]}.get(kind, [positive])
    return g.op(kind, *operands, exact=kind == "Div")


@operator(2)
def repetition(g, x):
    """Exporters leave views between a layer and its copies, which often lie along an axis of one element."""
    x = g.c.pick(convolution, pool)(g, x) if g.c.chance(0.5) else x
    axis = g.c.pick(*[axis for axis, extent in enumerate(x.shape) if extent == 1], g.axis(x))
    forwards, backwards = np.array([[0], [1 << 30], [axis], [1]]), np.array([[-1], [-1 << 30], [axis], [-1]])
    views = [("Slice", *forwards), ("Slice", *backwards)] if g.c.chance(0.7) else [("Unsqueeze", forwards[2])]
    chosen = [g.c.pick(*views) for _ in range(g.c.between(2, 3))]
    return g.op("Concat", *(g.op(kind, x, *operands) for kind, *operands in chosen), axis=axis)


@operator(4)
def concatenation(g, x):
    axis = g.axis(x)

    def fits(y):
        return len(y.shape) == len(x.shape) and list(np.delete(y.shape, axis)) == list(
            np.delete(x.shape, axis)
        )

    others = [y for y in g.pool if y.dtype == x.dtype and fits(y)]
    if g.c.chance(0.3):
        others.append(g.c.pick(convolution, pool, activation)(g, x))
        require(fits(others[-1]))
    return g.op("Concat", x, *(g.c.pick(*others[::-1]) for _ in range(g.c.between(1, 3))), axis=axis)


@operator(2)
def cut(g, x):
    c, axis = g.c, g.axis(x)
    extent = x.shape[axis]
    if c.chance(0.3):
        require(extent > 1)
        first = c.between(1, extent - 1)
        parts = g.op("Split", x, [first, extent - first], axis=axis, results=2)
        g.pool.append(parts[0])
        return parts[1]
    if c.chance(0.25):
        return g.op("Gather", x, g.random.randint(-extent, extent, c.pick([3], [], [2, 2])), axis=axis)
    start, end = (c.pick(*bounds, c.between(-extent, extent)) for bounds in ((0, -99, 99), (99, -99)))
    return g.op("Slice", x, [start], [end], [axis], [c.pick(1, 1, 2, -1, -3)])


@operator(1)
def pad(g, x):
    axes, mode = g.some_axes(x), g.c.pick("constant", "edge", "reflect", "wrap")
    amounts = [g.c.pick(0, 1, 2, -1, -2) for _ in 2 * axes]
    for at, axis in enumerate(axes):
        pair = amounts[at], amounts[len(axes) + at]
        require(max(*pair, 0) < x.shape[axis] + sum(min(amount, 0) for amount in pair))
    return g.op("Pad", x, amounts, np.array(g.c.pick(0, 3), x.dtype), axes, mode=mode)


@operator(3)
def view(g, x):
    c = g.c
    kind = c.pick("Transpose", "Reshape", "Unsqueeze", "Squeeze", "Expand", "DepthToSpace", "SpaceToDepth")
    if kind == "Transpose":
        require(x.shape)
        return g.op(kind, x, perm=c.shuffled(range(len(x.shape))))
    if "To" in kind:
        return g.op(kind, x, blocksize=2, **dict(mode=c.pick("DCR", "CRD")) if kind == "DepthToSpace" else {})
    if kind == "Expand":
        return g.op(kind, x, [c.pick(1, 3) if n == 1 else 1 for n in x.shape] or [2])
    return g.op(kind, x, *{"Reshape": [g.reshaped(x)], "Unsqueeze": [[g.axis(x)]], "Squeeze": []}[kind])


@operator(2)
def resize(g, x):
    c = g.c
    is_real(x)
    require(len(x.shape) == 4)
    mode = c.pick("nearest", "linear")
    transformations = (
        "half_pixel",
        "asymmetric",
        "align_corners",
        "pytorch_half_pixel",
        "half_pixel_symmetric",
    )
    attributes = dict(mode=mode, coordinate_transformation_mode=c.pick(*transformations))
    if mode == "nearest":
        # Only these scales put no point so near a tie that the judge's f32 decides it.
        require(
            attributes["coordinate_transformation_mode"] in ("half_pixel", "asymmetric", "pytorch_half_pixel")
        )
        attributes["nearest_mode"] = c.pick("round_prefer_floor", "floor", "ceil", "round_prefer_ceil")
        return g.op(
            "Resize", x, "", [1.0, 1.0, *(c.pick(2.0, 1.0, 0.5, 4.0, 0.25) for _ in "hw")], **attributes
        )
    if c.chance(0.5):
        return g.op(
            "Resize", x, "", "", [*x.shape[:2], c.between(1, 24), c.between(1, 24)], exact=False, **attributes
        )
    scales = [c.pick(2.0, 1.0, 0.5, 1.5, 0.75) for _ in "hw"]
    # ONNX Runtime copies a tensor whose shape stays, whatever the scales.
    require(all(scale == 1 or int(n * scale) != n for n, scale in zip(x.shape[2:], scales, strict=True)))
    return g.op("Resize", x, "", [1.0, 1.0, *scales], exact=False, **attributes)


@operator(2)
def reduction(g, x):
    kind = g.c.pick("ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin", "ArgMax", "ArgMin")
    keep = g.c.between(0, 1)
    if "Arg" in kind:
        require(x.exact)
        at = g.op(kind, x, axis=g.axis(x), keepdims=keep, select_last_index=g.c.between(0, 1))
        return g.op("Cast", at, to=1)
    return g.op(kind, x, g.some_axes(x), keepdims=keep, exact=kind in ("ReduceMax", "ReduceMin"))


@operator(2)
def rounding(g, x):
    is_real(x)
    require(x.exact)
    kind = g.c.pick("Floor", "Ceil", "Round", "Where", "Cast")
    if kind == "Where":
        return g.op(kind, g.op(g.c.pick("Less", "Greater", "Equal"), x, 0.25), x, g.operand(x))
    scaled = g.op("Add", g.op("Mul", x, 7.3), 0.4)
    if kind != "Cast":
        return g.op(kind, scaled)
    whole = g.op(kind, scaled, to=g.c.pick(6, 7))
    if g.c.chance(0.5):
        return g.op(kind, g.op("ReduceMean", whole, g.some_axes(x)), to=1)
    return g.op(kind, g.op(g.c.pick("Div", "Mul"), whole, np.array(g.c.pick(3, -2), whole.dtype)), to=1)


@operator(5)
def quantise_and_back(g, x):
    return g.op("DequantizeLinear", *g.quantised(x, False))


@operator(6)
def quantised_layer(g, x):
    coded, scale, zero = g.quantised(x, True)
    x = g.op("DequantizeLinear", coded, scale, zero)
    if g.c.chance(0.3):
        require(x.shape and x.shape[-1] <= 256)
        y = g.op("MatMul", x, g.real_weights([x.shape[-1], g.channels()], 1, x.shape[-1])[0])
    else:
        attributes = g.window(x)
        shape, outputs = g.filter_shape(x, attributes, False)
        require(np.prod(shape[1:]) <= 256)
        weights, scales = g.real_weights(shape, 0, np.prod(shape[1:]))
        bias = g.op(
            "DequantizeLinear", g.numbers([outputs], "int16").astype("int32") // 8, scales * scale, axis=0
        )
        y = g.op("Conv", x, weights, bias, **attributes)
    y = g.op("Relu", y) if g.c.chance(0.3) else y
    return g.op("DequantizeLinear", *g.quantised(y, True))


@operator(3)
def integer_layer(g, x):
    """The weights are small, since ONNX Runtime's pairs of products saturate on some CPUs."""
    a, result = g.quantised(x, False), g.coding(x, False)
    result = result[0], np.array(a[2])
    kind = g.c.pick("QLinearConv", "QLinearMatMul", "ConvInteger", "MatMulInteger")
    attributes = g.window(x) if "Conv" in kind else {}
    require(x.shape)
    shape = g.filter_shape(x, attributes, False)[0] if attributes else [x.shape[-1], g.channels()]
    weights, zero = g.numbers(shape, "int8") // 4, np.array(g.c.pick(0, 0, 3), "int8")
    if "Integer" in kind:
        return g.op("Mul", g.op("Cast", g.op(kind, a[0], weights, a[2], zero, **attributes), to=1), 1e-4)
    return g.op(
        "DequantizeLinear", g.op(kind, *a, weights, np.float32(0.011), zero, *result, **attributes), *result
    )
