"""Forms of ONNX's operators that its test data lacks, and ONNX Runtime's own operators."""

import numpy as np

CASES = []


def case(function):
    CASES.append(function)
    return function


@case
def bits_and_remainders(g):
    a, b = g.input([3, 7], "int32"), g.given(np.int32([-9, -2, -1, 1, 2, 7, 300]))
    g.output(*(g.op(name, a, b) for name in ("BitwiseAnd", "BitwiseOr", "BitwiseXor")), g.op("BitwiseNot", a))
    g.output(g.op("Mod", a, b), g.op("Mod", a, b, fmod=1))
    g.output(g.op("Mod", g.given(np.float32([1e12, -3e20, 0.9])), np.float32([0.7, 0.9, 0.3]), fmod=1))


@case
def indices_at_run_time(g):
    x = g.input([3, 4, 5])
    along = g.given(g.random.randint(-4, 4, [2, 6, 5]))
    tuples = g.given(g.random.randint(-3, 3, [6, 2]))
    g.output(g.op("GatherElements", x, along, axis=1), g.op("GatherND", x, tuples))
    g.output(g.op("GatherND", x, g.given(g.random.randint(-4, 4, [3, 2, 2])), batch_dims=1))
    for reduction in "add", "mul", "min", "max":
        g.output(g.op("ScatterElements", x, along, g.input([2, 6, 5]), axis=1, reduction=reduction))
    g.output(g.op("ScatterND", x, tuples, g.input([6, 5]), reduction="max"))
    g.output(g.op("ScatterND", x, g.given([[-1], [0]]), g.input([2, 4, 5])))
    g.output(g.op("Trilu", x, g.given(-1), upper=0), g.op("OneHot", tuples, 4, [0.5, 2.0], axis=1))
    g.output(g.op("CumSum", x, 1, exclusive=1, reverse=1), g.op("Tile", x, [2, 1, 3]))


@case
def einsums(g):
    a, b, c = g.input([2, 1, 3, 4]), g.input([5, 4, 6]), g.input([6, 6, 2])
    g.output(g.op("Einsum", a, g.input([2, 5, 4, 6]), equation="...ij, ...jk -> ...ik"))
    g.output(g.op("Einsum", a, b, c, equation="abij,cjk,kka->ia"), g.op("Einsum", c, equation="iij"))


@case
def cubic_resizes(g):
    x = g.input([1, 2, 7, 10])
    g.output(g.op("Resize", x, "", "", [1, 2, 4, 3], mode="cubic", antialias=1, exclude_outside=1))
    g.output(g.op("Resize", x, "", [1, 1, 2, 1.5], mode="cubic", cubic_coeff_a=-0.5))


@case
def grids(g):
    image, grid = g.input([2, 3, 5, 6]), g.given(g.values([2, 4, 7, 2], "float32", -3.5, 3.5))
    for aligns, border in enumerate(["zeros", "border", "reflection", "reflection"]):
        for mode in "nearest", "linear", "cubic":
            g.output(
                g.op("GridSample", image, grid, mode=mode, padding_mode=border, align_corners=aligns % 2)
            )
    g.output(g.op("GridSample", g.input([1, 2, 3, 4, 5]), g.input([1, 2, 3, 4, 3])))


@case
def regions(g):
    """Boxes that are tiny, or far larger than the image."""
    image = g.input([2, 3, 9, 11])
    boxes = g.given(
        np.float32([[1, 2, 15, 13], [4, 4, 4.5, 4.2], [-70, -9, 95, 41], [9, 3, 30, 26], [0, 0, 22, 18]])
    )
    batches = g.given([1, 0, 1, 0, 0])
    for origin in "half_pixel", "output_half_pixel":
        for mode, samples in ("avg", 0), ("avg", 2), ("max", 3):
            bins = dict(
                output_height=2, output_width=3, spatial_scale=0.5, coordinate_transformation_mode=origin
            )
            g.output(g.op("RoiAlign", image, boxes, batches, mode=mode, sampling_ratio=samples, **bins))


@case
def windows(g):
    x = g.input([2, 4, 6, 7])
    window = dict(strides=[2, 1], dilations=[1, 2], pads=[1, 0, 2, 1])
    moves = g.given(g.values([2, 24, 4, 6], "float32", -3, 3)), g.input([6]), g.input([2, 12, 4, 6])
    g.output(g.op("DeformConv", x, g.input([6, 2, 3, 2]), *moves, group=2, offset_group=2, **window))
    g.output(g.op("Col2Im", g.input([2, 12, 24]), [6, 7], [3, 2], **window))
    g.output(g.op("LpPool", x, kernel_shape=[3, 2], p=3, **window), g.op("GlobalLpPool", x))
    pool = dict(kernel_shape=[2, 2], strides=[2, 2])
    g.output(g.op("MaxUnpool", *g.op("MaxPool", x, results=2, **pool), [2, 4, 6, 7], **pool))
    g.output(g.op("LpNormalization", x, axis=1, p=1), g.op("LpNormalization", x))


@case
def spectra(g):
    real, pairs = g.input([2, 30, 1]), g.input([3, 6, 2, 2])
    g.output(
        g.op("DFT", real, 21, onesided=1), g.op("DFT", pairs, 8, 1), g.op("DFT", pairs, "", 0, inverse=1)
    )
    g.output(g.op("STFT", real, 4, g.input([10])), g.op("MelWeightMatrix", 6, 64, 8000, 50.0, 3800.0))


def coded(g, shape, scale=2**-5, zero=117):
    return g.input(shape, "uint8"), scale, np.uint8(zero)


@case
def runtime_activations(g):
    x, result = coded(g, [1, 4, 8, 8]), (0.0123, np.uint8(20))
    g.output(g.op("com.microsoft.QLinearSigmoid", *x, 2**-8, np.uint8(0)))
    g.output(g.op("com.microsoft.QLinearLeakyRelu", *x, *result, alpha=0.1))
    for last in 0, 1:
        g.output(
            g.op("com.microsoft.QLinearAveragePool", *x, *result, kernel_shape=[3, 2], channels_last=last)
        )
    condition = g.input([8], "bool")
    g.output(g.op("com.microsoft.QLinearWhere", condition, *x, *coded(g, [8, 1], 2**-7), *result))


@case
def probabilities_of_the_runtime(g):
    for opset in 12, 13:
        g.output(
            g.op(
                "com.microsoft.QLinearSoftmax", *coded(g, [2, 3, 4]), 2**-8, np.uint8(0), axis=1, opset=opset
            )
        )


@case
def runtime_products(g):
    """The weights are unsigned too, since ONNX Runtime's sums of mixed bytes may saturate."""
    a, real, bias = coded(g, [3, 20]), g.input([2, 3, 20]), g.values([5], "float32")
    weights, scales, zeros = (
        g.values([20, 5], "uint8"),
        2.0 ** g.random.randint(-9, -6, 5),
        g.values([5], "uint8"),
    )
    gemm = *a, weights.T.copy(), scales, zeros, g.values([5], "int32")
    g.output(g.op("com.microsoft.QGemm", *gemm, 2**-3, np.uint8(128), transB=1))
    g.output(g.op("com.microsoft.QGemm", *gemm, transB=1, alpha=0.5))
    g.output(g.op("com.microsoft.MatMulIntegerToFloat", a[0], weights, a[1], scales, a[2], zeros, bias))
    g.output(g.op("com.microsoft.DynamicQuantizeMatMul", real, weights, scales, zeros, bias))
    zero = g.input([], "uint8")
    g.output(g.op("MatMulInteger", a[0], weights, zero, zeros))
    g.output(
        g.op(
            "ConvInteger", g.input([1, 2, 5, 5], "uint8"), g.values([3, 2, 3, 3], "uint8"), zero, pads=[1] * 4
        )
    )


@case
def blocked_weights(g):
    x, scales = g.input([2, 40]), g.values([5 * 3], "float32", 0.01, 0.1)
    packed, sizes = g.values([5, 3, 8], "uint8"), dict(K=40, N=5, bits=4, block_size=16)
    g.output(g.op("com.microsoft.MatMulNBits", x, packed, scales, **sizes))
    zeros, bias = g.values([5 * 2], "uint8"), g.values([5], "float32")
    g.output(g.op("com.microsoft.MatMulNBits", x, packed, scales, zeros, "", bias, **sizes))


@case
def weights_of_4_bits(g):
    scales = g.values([2, 5], "float32", 0.01, 0.1)
    for data_type in 21, 22:
        weights, zeros = g.nibbles([7, 5], data_type), g.nibbles([2, 5], data_type)
        g.output(g.op("DequantizeLinear", weights, scales, zeros, axis=0, block_size=4))


@case
def runtime_layers(g):
    x, x_scale, x_zero = coded(g, [2, 3, 8])
    weights, scales, bias = (
        g.values([8, 24], "uint8"),
        g.values([24], "float32", 0.001, 0.002),
        g.values([24], "float32"),
    )
    operands = x, weights, bias, x_scale, scales, g.given(np.int32([3, 2])), x_zero, g.values([24], "uint8")
    g.output(g.op("com.microsoft.QAttention", *operands, num_heads=2))
    ids = (g.given(g.random.randint(0, count, [2, 3]).astype("int32")) for count in (6, 2))
    tables = (g.values(shape, "uint8") for shape in ([6, 8], [4, 8], [2, 8], [8], [8]))
    codes = 0.01, 0.02, 0.03, 0.04, 0.05, *np.uint8([120, 125, 130, 100, 140])
    g.output(g.op("com.microsoft.QEmbedLayerNormalization", *ids, *tables, "", *codes, results=2)[0])
