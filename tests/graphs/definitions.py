"""Operators that are defined in terms of others, beside the same mathematics in NumPy."""

import math
import os

import numpy as np
from commands import BAD_INPUT
from nested import Model, check, refused

RUNTIME = "com.microsoft."


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu(x):
    return x / 2 * (1 + np.vectorize(math.erf)(x / 2**0.5))


def tanh_gelu(x):
    return x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))


def softmax(x, axis=-1):
    powers = np.exp(x - x.max(axis, keepdims=True, initial=-1e30))
    return powers / powers.sum(axis, keepdims=True).clip(1e-30, None)


def standardised(x, axes, epsilon=1e-5):
    x = x.astype(float)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def activations(g):
    x = np.float32([-30, -4, -1, -0.1, 0, 0.5, 2, 6])
    name, (other, y) = g.fed(x), g.drawn(8)
    g.expect(g.op("Gelu", name), gelu(x))
    g.expect(g.op("Gelu", name, approximate="tanh"), tanh_gelu(x))
    g.expect(g.op("Mish", name), x * np.tanh(np.log1p(np.exp(x))))
    g.expect(g.op(RUNTIME + "Gelu", name), gelu(x))
    g.expect(g.op(RUNTIME + "BiasGelu", name, other), gelu(x + y))
    g.expect(g.op(RUNTIME + "FastGelu", name), tanh_gelu(x))
    g.expect(g.op(RUNTIME + "FastGelu", name, other), tanh_gelu(x + y))
    g.expect(g.op(RUNTIME + "QuickGelu", name), x * sigmoid(1.702 * x))


def norms(g):
    (name, x), (scale, w), (bias, b) = g.drawn(2, 4, 6), g.drawn(6), g.drawn(6)
    y, mean, gain = g.op("LayerNormalization", name, scale, bias, axis=1, epsilon=0.1, results=3)
    g.expect(y, standardised(x, (1, 2), 0.1) * w + b)
    g.expect(mean, x.mean((1, 2), keepdims=True))
    g.expect(gain, (x.var((1, 2), keepdims=True) + 0.1) ** -0.5)
    halves = (x * 300).astype("float16")
    g.expect(g.op("LayerNormalization", g.fed(halves), np.ones(6, "float16")), standardised(halves, 2))
    for kind in "RMSNormalization", "SimplifiedLayerNormalization":
        g.expect(g.op(kind, name, scale), x / np.sqrt((x * x).mean(2, keepdims=True) + 1e-5) * w)
    g.expect(g.op("MeanVarianceNormalization", name, axes=[0, 2]), standardised(x, (0, 2), 0))
    grouped = standardised(x.reshape(2, 2, 12), 2).reshape(x.shape)
    g.expect(
        g.op("GroupNormalization", name, w[:4], b[:4], num_groups=2), grouped * w[:4, None] + b[:4, None]
    )
    skip, s = g.drawn(2, 4, 6)
    g.expect(
        g.op(RUNTIME + "SkipLayerNormalization", name, skip, scale, bias, scale),
        standardised(x + s + w, 2, 0) * w + b,
    )
    y, _, _, total = g.op(RUNTIME + "SkipSimplifiedLayerNormalization", name, skip, scale, results=4)
    g.expect(y, (x + s) / np.sqrt(((x + s) ** 2).mean(2, keepdims=True)) * w)
    g.expect(total, x + s)


def attended(q, k, v, bias=0.0, scale=None):
    k, v = (np.repeat(array, q.shape[1] // k.shape[1], 1) for array in (k, v))
    return softmax(q @ k.swapaxes(2, 3) * (scale or q.shape[3] ** -0.5) + bias) @ v


def only(allowed):
    return np.where(allowed, 0, -np.inf)


def split(x, heads):
    return x.reshape(*x.shape[:2], heads, -1).swapaxes(1, 2)


def joined(x):
    return x.swapaxes(1, 2).reshape(x.shape[0], x.shape[2], -1)


def attention_with_a_past(g):
    names, (q, k, v) = zip(g.drawn(2, 3, 16), g.drawn(2, 3, 8), g.drawn(2, 3, 6), strict=True)
    pasts, (old_k, old_v) = zip(g.drawn(2, 2, 2, 4), g.drawn(2, 2, 2, 3), strict=True)
    mask, bias = g.drawn(3, 5)
    results = g.op("Attention", *names, mask, *pasts, q_num_heads=4, kv_num_heads=2, is_causal=1, results=3)
    k, v = np.concatenate([old_k, split(k, 2)], 2), np.concatenate([old_v, split(v, 2)], 2)
    y = joined(attended(split(q, 4), k, v, bias + only(np.tri(3, 5, 2))))
    for result, wanted in zip(results, (y, k, v), strict=True):
        g.expect(result, wanted)


def test_activations_norms_and_attention():
    g = Model()
    for case in activations, norms, attention_with_a_past:
        case(g)
    check(g)
    if os.environ.get("FULL_TESTS"):
        check(g, ("--target", "host"))
        check(g, ("--target", "mali-g52"))


def test_attention_masks():
    g = Model(25)
    names, (q, k, v) = zip(g.drawn(2, 2, 3, 4), g.drawn(2, 1, 5, 4), g.drawn(2, 1, 5, 2), strict=True)
    query, key = np.ogrid[:3, :5]
    short = np.array([[1, 0, 1, 1], [0, 0, 0, 0], [0, 1, 0, 0]], bool)
    padded = np.pad(short, [(0, 0), (0, 1)])
    for mask in g.fed(short), g.fed(only(short), "float32"):
        g.expect(g.op("Attention", *names, mask, scale=2.0), attended(q, k, v, only(padded), 2))
    window = only((key >= query - 1) & (key <= query + 2))
    g.expect(g.op("Attention", *names, left_window_size=1, right_window_size=2), attended(q, k, v, window))
    lengths = np.reshape([2, 4], [2, 1, 1, 1])
    cached = g.op("Attention", *names, "", "", "", g.fed([2, 4]), is_causal=1)
    g.expect(cached, attended(q, k, v, only(key <= query + lengths - 3)))
    capped = 0.3 * np.tanh(q @ k.swapaxes(2, 3) / 2 / 0.3)
    y, _, _, shown = g.op("Attention", *names, softcap=0.3, qk_matmul_output_mode=1, results=4)
    g.expect(y, softmax(capped) @ v)
    g.expect(shown, capped)
    first_step = [g.fed(np.zeros([2, 1, 0, width], "float32")) for width in (4, 2)]
    g.expect(g.op("Attention", *names, "", *first_step, results=3)[0], attended(q, k, v))
    check(g)


def test_attention_as_onnx_runtime_fuses_it():
    g = Model()
    (name, x), (weights, w), (bias, b), (extra, e) = (
        g.drawn(2, 4, 6),
        g.drawn(6, 12),
        g.drawn(12),
        g.drawn(1, 2, 4, 4),
    )
    parts = np.split(x @ w, 3, 2)
    q, k, v = (split(part, 2) for part in np.split(x @ w + b, 3, 2))
    kept = np.int32([[1, 1, 1, 0], [1, 1, 0, 0]])
    padding = only(kept[:, None, None])
    for mask in g.fed(kept), g.fed([3, 2], "int32"), g.fed([3, 2, 0, 0], "int32"):
        y = g.op(RUNTIME + "Attention", name, weights, bias, mask, "", extra, num_heads=2)
        g.expect(y, joined(attended(q, k, v, padding + e)))
    past, old = g.drawn(2, 2, 2, 1, 2)
    y, present = g.op(
        RUNTIME + "Attention", name, weights, bias, "", past, num_heads=2, unidirectional=1, results=2
    )
    whole = np.concatenate([old, [k, v]], 3)
    g.expect(y, joined(attended(q, *whole, only(np.tri(4, 5, 1)))))
    g.expect(present, whole)
    y = g.op(RUNTIME + "MultiHeadAttention", *map(g.fed, parts), bias, g.fed(kept), num_heads=2, scale=0.3)
    g.expect(y, joined(attended(q, k, v, padding, 0.3)))
    check(g)


def test_layers_as_onnx_runtime_fuses_them():
    g = Model()
    (name, x), (weights, w), (bias, b) = g.drawn(1, 3, 4, 4), g.drawn(2, 3, 1, 1), g.drawn(2)
    convolved = np.einsum("nchw,kc->nkhw", x[:, :, ::2], w[:, :, 0, 0]) + b[:, None, None]
    residual, z = g.drawn(1, 2, 2, 4)
    clip = dict(activation="Clip", activation_params=[-0.2, 0.5], strides=[2, 1])
    g.expect(
        g.op(RUNTIME + "FusedConv", name, weights, bias, residual, **clip), (convolved + z).clip(-0.2, 0.5)
    )
    (left, a), (right, c) = g.drawn(4, 3), g.drawn(2, 3)
    y = g.op(RUNTIME + "FusedGemm", left, right, bias, transB=1, activation="LeakyRelu", activation_alpha=0.3)
    g.expect(y, np.maximum(a @ c.T + b, 0.3 * (a @ c.T + b)))
    (left, a), (right, c) = g.drawn(3, 2, 5, 4), g.drawn(2, 5, 3, 6)
    y = g.op(RUNTIME + "FusedMatMul", left, right, transBatchA=1, transA=1, alpha=2.0)
    g.expect(y, 2 * a.transpose(1, 2, 3, 0) @ c)
    words, segments = np.int32([[3, 0, 1]]), np.int32([[0, 1, 1]])
    tables, (by_word, by_place, by_segment) = zip(g.drawn(4, 2), g.drawn(5, 2), g.drawn(2, 2), strict=True)
    inputs = g.fed(words), g.fed(segments), *tables, bias, bias, g.fed([[1, 1, 0]], "int32")
    y, length = g.op(RUNTIME + "EmbedLayerNormalization", *inputs, epsilon=0.1, results=2)
    g.expect(y, standardised(by_word[words] + by_place[:3] + by_segment[segments], 2, 0.1) * b + b)
    g.expect(length, [2])
    check(g)


def test_rotary_embeddings():
    g = Model()
    (name, x), (cos, c), (sin, s) = g.drawn(2, 3, 12), g.drawn(7, 2), g.drawn(7, 2)
    positions = np.array([[6, 0, 2], [1, 1, 5]])
    for interleaved, first, second in (0, [0, 1], [2, 3]), (1, [0, 2], [1, 3]):
        y = split(x, 2).copy()
        turned = (y[..., first] + 1j * y[..., second]) * (c + 1j * s)[positions][:, None]
        y[..., first], y[..., second] = turned.real, turned.imag
        options = dict(num_heads=2, rotary_embedding_dim=4, interleaved=interleaved)
        g.expect(g.op("RotaryEmbedding", name, cos, sin, g.fed(positions), **options), joined(y))
    check(g)


def test_gates_and_states():
    g = Model(29)
    (name, x), (other, y) = g.drawn(1, 3, 4), g.drawn(1, 3, 4)
    g.expect(g.op("Swish", name, alpha=2.0), x * sigmoid(2 * x))
    g.expect(g.op("SwiGLU", name, other), x * sigmoid(x) * y)
    g.expect(g.op("GeGLU", name, other), gelu(x) * y)
    (weights, w), (past, old) = g.drawn(3, 1, 2), g.drawn(1, 3, 2)
    convolved, present = g.op("CausalConvWithState", name, weights, "", past, dilation=2, results=2)
    g.expect(convolved, np.concatenate([old, x[..., :2]], 2) * w[:, :, 0] + x * w[:, :, 1])
    g.expect(present, x[..., 2:])
    (decay, d), (beta, b) = g.drawn(1, 3, 1), g.drawn(1, 3, 1)
    state, rows = np.zeros([4, 4]), []
    for t in range(3):
        state = state * np.exp(d[0, t])
        state = state + np.outer(y[0, t], b[0, t] * (x[0, t] - y[0, t] @ state))
        rows.append(x[0, t] @ state / 2)
    results = g.op(
        "LinearAttention", name, other, name, "", decay, beta, q_num_heads=1, kv_num_heads=1, results=2
    )
    g.expect(results[0], [rows])
    g.expect(results[1], [[state]])
    (tokens, a), (experts, e), chosen = g.drawn(2, 3), g.drawn(4, 3, 5), np.array([[3, 0], [1, 3]])
    g.expect(g.op("GroupedMatMul", tokens, experts, g.fed(chosen)), np.einsum("mk,mskn->msn", a, e[chosen]))
    names, (q, k, v) = zip(g.drawn(1, 2, 3, 4), g.drawn(1, 1, 5, 4), g.drawn(1, 1, 5, 2), strict=True)
    modifier = Model()
    modifier.output(modifier.op("Mul", modifier.argument(), 6.0))
    g.expect(g.op("ai.onnx.preview.FlexAttention", *names, score_mod=modifier), attended(q, k, v, scale=3))
    check(g)


def test_losses_windows_and_grids():
    g = Model()
    (name, x), (weights, w), target = g.drawn(4, 3), g.drawn(3), np.array([2, -100, 0, 2])
    picked, kept = ([0, 2, 3], [2, 0, 2]), w[[2, 0, 2]]
    loss = g.op("NegativeLogLikelihoodLoss", name, g.fed(target), weights, ignore_index=-100)
    g.expect(loss, -(x[picked] * kept).sum() / kept.sum())
    loss = g.op("SoftmaxCrossEntropyLoss", name, g.fed(target), ignore_index=-100, reduction="sum")
    g.expect(loss, -np.log(softmax(x))[picked].sum())
    g.expect(g.op("HannWindow", 7), np.hanning(8)[:7])
    g.expect(g.op("BlackmanWindow", 7, periodic=0), np.blackman(7))
    g.expect(g.op("CenterCropPad", name, [1, 6]), np.pad(x[1:2], [(0, 0), (1, 2)]))
    theta, t = g.drawn(1, 2, 3)
    points = np.stack(np.broadcast_arrays(*np.meshgrid([-2 / 3, 0, 2 / 3], [-0.5, 0.5]), 1), 2)
    g.expect(g.op("AffineGrid", theta, [1, 1, 2, 3]), [points @ t[0].T])
    for values, wanted in ([-1, 0, 0.5, 4.1], ([0, 50, 75, 255], 0.02, 50)), ([0, 0], ([0, 0], 1.0, 0)):
        results = g.op("DynamicQuantizeLinear", g.fed(values, "float32"), results=3)
        for result, value, dtype in zip(results, wanted, ("uint8", "float32", "uint8"), strict=True):
            g.expect(result, np.array(value, dtype))
    check(g)


def test_a_fault_names_the_models_own_node():
    for message, kind, operands, attributes in (
        ("its scale, f32[2, 1, 1, 1], does not fit", "LayerNormalization", [np.ones([2, 1, 1, 1])], {}),
        ("2 groups do not divide", "GroupNormalization", [np.ones(3)] * 2, dict(num_groups=2)),
        ("'approximate' is 'fast'", "Gelu", [], dict(approximate="fast")),
        ("'q_num_heads' is 0", "Attention", [np.ones([1, 3, 4])] * 2, {}),
        (
            "is f32[1, 1, 3, 5], expected the shape [1, 1, 3, 4]",
            "Attention",
            [np.ones([1, 1, 3, 5])] * 2,
            dict(q_num_heads=1),
        ),
    ):
        g = Model()
        g.output(g.op(kind, g.input([1, 3, 4]), *operands, **attributes))
        for part in f"{kind} node '{g.outputs[0]}': ", message:
            refused(BAD_INPUT, part, g)
