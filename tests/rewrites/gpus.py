"""Rewrites for GPUs: requantisation, dot products without a sum over channels, warps and shared sums."""

import json
import re

import numpy as np
from commands import prints
from programs import MALI, convolve, gives, numbers, run, small_integers, source

G610 = "--target", "mali-g610"

# As the TFLite importer writes it: `away` rounds its halves from 0, and `up` stands before a ReLU.
RESCALES = """fn f(x: i32[%d, %d]) -> (away, up) {
  let multiplier = %s;
  let first = %s;
  let rounds = %s;
  let upper = %s;
  let away = map(i < %d, c < %d) {
    let high = i32((i64(x[i, c]) * i64(multiplier[c]) + 1073741824) >> 31);
    let doubled = (high + ((high >> 31) & -rounds[c])) >> first[c];
    i8(min(max(((doubled + rounds[c]) >> rounds[c]) + 5, -128), 127))
  };
  let up = map(i < %d, c < %d) {
    let high = i32((i64(x[i, c]) * i64(multiplier[c]) + 1073741824) >> 32);
    i8(min(max(((high >> upper[c]) + -255) >> 1, -128), 100))
  };
}"""


def emitted(text, inputs, *options, kind="opencl"):
    return prints("compile", *source(text, inputs), "--emit", kind, *options)


def rescale_case(shifts=32):
    """Sums on both sides of every step, for every shift. The first two multipliers make exact halves."""
    shift = np.arange(shifts).repeat(2)
    multiplier = np.random.RandomState(1).randint(2**30, 2**31 - 2**20, shift.size).astype(np.int64)
    multiplier[::6], multiplier[1::10], multiplier[7] = 2**30, 3 * 2**29, 0
    edges = (np.arange(-260, 260)[:, None] + 0.5) * 2.0 ** (31 + shift) / np.maximum(multiplier, 1)
    x = np.concatenate([*(edges + near for near in range(-2, 3)), edges * 0.999, edges * 1e9])
    x = x.clip(-(2**31), 2**31 - 1).astype(np.int64)
    high, upper = (x * multiplier + 2**30) >> 31, np.maximum(shift, 2)
    away = np.sign(high) * ((np.abs(high) + (1 << shift >> 1)) >> shift)
    up = (high + (1 << upper >> 1)) >> upper
    terms = multiplier, np.maximum(shift - 1, 0), np.minimum(shift, 1), upper - 2
    text = RESCALES % (*x.shape, *(term.tolist() for term in terms), *x.shape, *x.shape)
    return text, [x.astype(np.int32)], [(away + 5).clip(-128, 127), (up - 128).clip(-128, 100)]


def test_a_gpu_requantises_exactly_without_64_bits():
    text, inputs, wanted = rescale_case(22)
    assert "long" not in emitted(text, inputs, *G610)
    gives(text, inputs, wanted, *G610)


def slow_test_steps_too_wide_for_32_bits_are_still_exact():
    gives(*rescale_case(), *G610)


def test_a_gpu_scales_a_byte_in_two_products():
    text = """fn f(x: i8[256]) -> (y) {
      let y = map(i < 256) { i32((i64((i32(x[i]) - 127) * 1048576) * 2147483647 + 1073741824) >> 31) };
    }"""
    x = np.arange(-128, 128)
    assert "long" not in emitted(text, [x.astype("int8")], *G610)
    gives(text, [x.astype("int8")], [((x - 127) * 2**20 * (2**31 - 1) + 2**30) >> 31], *G610)


def test_requantising_in_floats_is_within_one():
    text, inputs, wanted = rescale_case()
    options = "--requantise", "float"
    assert "i64" not in emitted(text, inputs, *options, kind="ir")
    on_reference = run(text, inputs, *options, "--device", "reference")[0]
    assert max(np.abs(got - right).max() for got, right in zip(on_reference, wanted, strict=True)) == 1
    gives(text, inputs, on_reference, *options, *G610)


def test_a_byte_is_rounded_to_even_before_an_odd_zero_point():
    text = """fn f(x: f32[1200]) -> (odd, even) {
      let odd = map(i < 1200) { i8(min(max(round(x[i]) + -3.0, -100.0), 127.0)) };
      let even = map(i < 1200) { u8(min(max(round(x[i]) + 128.0, 0.0), 255.0)) };
    }"""
    x = np.arange(-600, 600, dtype="float32") / 4
    x[:4] = np.inf, -np.inf, 1e30, np.nan
    whole = np.nan_to_num(x.round(), nan=-1000, posinf=1000, neginf=-1000)
    gives(text, [x], [(whole - 3).clip(-100, 127), (whole + 128).clip(0, 255)], *MALI)


def test_depthwise_bytes_go_through_dot_products():
    text = """fn f(x: u8[9, 11, 12], const w: i8[3, 3, 12]) -> (y) {
      let y = reduce(h < 5, v < 6, c < 12; r < 3, s < 3) with add {
        (i32(x[2 * h + r - 1, 2 * v + s - 1, c] ?? 9) - 9) * i32(w[r, s, 11 - c])
      };
    }"""
    x, w = small_integers(9, 11, 12).view("uint8"), small_integers(3, 3, 12)
    padded = np.pad(x.astype(int) - 9, ((1, 1), (1, 1), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (0, 1))[::2, ::2]
    code = emitted(text, [x, w], *G610)
    assert "= dot_i8" in code and "? load" not in code
    gives(text, [x, w], [np.einsum("hvcrs,rsc->hvc", windows, w[..., ::-1])], *G610)


FEW_TILES = """fn f(x: f32[9, 9, 96], const w: f32[40, 3, 3, 96], const b: f32[40]) -> (y) {
  let y = map(h < 7, v < 7, k < 40) {
    max(b[k] + reduce(; r < 3, s < 3, c < 96) with add { x[h + r, v + s, c] * w[k, r, s, c] }, 0.0)
  };
}"""


def test_items_share_the_sums_of_a_launch_with_few_tiles():
    x, w, b = inputs = [numbers(9, 9, 96), numbers(40, 3, 3, 96), numbers(40)]
    options = *G610, "--algorithm", "direct"
    assert "share the sum" in prints("explain", *source(FEW_TILES, inputs), *options)
    gives(FEW_TILES, inputs, [np.maximum(convolve(x, w) + b, 0)], *options, tolerance=1e-5)


def slow_test_fast_halves_keep_no_sum_in_floats():
    text = FEW_TILES.replace("-> (y)", "-> (z)").replace(
        "\n}", "\n  let z = reduce(h < 7, v < 7, j < 40; k < 40) with add { y[h, v, k] * w[j, 0, 0, k] };\n}"
    )
    x, w, b = inputs = [numbers(9, 9, 96), numbers(40, 3, 3, 96), numbers(40)]
    options = *G610, "--algorithm", "direct", "--precision", "f16-fast", "--group-size", "32"
    code = emitted(text, inputs, *options)
    assert "f16x8 sum" in code or "f16x4 sum" in code
    assert "float8 sum" not in code and "float4 sum" not in code
    gives(text, inputs, [np.maximum(convolve(x, w) + b, 0) @ w[:, 0, 0, :40].T], *options, tolerance=1e-2)
    assert "overflowed in layer 'y'" in run(text, [abs(x) * 400, abs(w), b], *options)[1]


def test_a_warp_lies_across_pixels_and_channels():
    text = """fn f(x: f32[99, 64], const w: f32[512, 64]) -> (y) {
      let y = reduce(p < 99, k < 512; c < 64) with add { x[p, c] * w[k, c] };
    }"""
    x, w = numbers(99, 64), numbers(512, 64)
    assert re.search(r"split k \d+ item", prints("explain", *source(text, [x, w]), *G610))
    gives(text, [x, w], [x @ w.T], *G610, tolerance=1e-5)


def test_a_strided_transposed_convolution_runs_only_its_own_taps():
    text = """fn f(x: f32[5, 6, 8], const w: f32[3, 3, 8, 4]) -> (y) {
      let y = reduce(h < 10, v < 12, k < 4; r < 3, s < 3, c < 8) with add {
        (if (h - r) % 2 == 0 && (v - s) % 2 == 0 then x[(h - r) / 2, (v - s) / 2, c] ?? 0 else 0.0)
          * w[r, s, c, k]
      };
    }"""
    x, w = numbers(5, 6, 8), numbers(3, 3, 8, 4)
    wanted = np.zeros((11, 13, 4))
    for r, s in np.ndindex(3, 3):
        wanted[r : r + 9 : 2, s : s + 11 : 2] += x @ w[r, s]
    report = json.loads(prints("explain", *source(text, [x, w]), *G610, "--json"))
    assert report["executed_macs"] < 10 * x.size * 4
    gives(text, [x, w], [wanted[:10, :12]], *G610, tolerance=1e-5)


def test_a_phase_without_a_tap_gives_zeros():
    text = """fn f(x: f32[5, 4], const w: f32[2, 4, 4]) -> (y) {
      let y = reduce(p < 15, k < 4; r < 2, c < 4) with add {
        (if (p - r) % 3 == 0 then x[(p - r) / 3, c] ?? 0 else 0.0) * w[r, c, k]
      };
    }"""
    x, w = numbers(5, 4), numbers(2, 4, 4)
    wanted = np.stack([x @ w[0], x @ w[1], 0 * x], axis=1).reshape(15, 4)
    gives(text, [x, w], [wanted], *G610, tolerance=1e-5)


def test_a_pool_of_halves_picks_in_halves_and_keeps_a_nan():
    text = """fn f(x: f16[7, 7, 16]) -> (y) {
      let y = reduce(h < 4, v < 4, c < 16; r < 3, s < 3) with maximum {
        f32(x[2 * h + r - 1, 2 * v + s - 1, c] ?? -9)
      };
    }"""
    x = numbers(7, 7, 16, dtype="float16")
    x[3, 3, 5], x[0, 0, 0] = np.nan, np.inf
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(x, ((1, 1), (1, 1), (0, 0)), constant_values=-9), (3, 3), (0, 1)
    )
    options = *G610, "--precision", "f16"
    assert re.search(r"f16x\d+ \w+ = .*INFINITY", emitted(text, [x], *options))
    gives(text, [x], [windows[::2, ::2].max((3, 4))], *options)
