"""Half precision, given values that halves cannot hold."""

from pathlib import Path

import numpy as np
from commands import BAD_INPUT, call, prints, refuses
from programs import CPU, MALI, convolve, gives, numbers, run, source

HALVES = "--precision", "f16"


def slow_test_factors_beyond_the_range_of_halves():
    text = """fn f(x: f32[6, 64], const tiny: f32[8, 64], const huge: f32[8, 64]) -> (a, b, d, e) {
      let a = reduce(p < 6; c < 64) with add { 3e-9 * x[p, c] };
      let b = reduce(p < 6, k < 8; c < 64) with add { x[p, c] * tiny[k, c] };
      let d = reduce(p < 6, k < 8; c < 64) with add { x[p, c] * huge[k, c] };
      let e = reduce(p < 6, k < 8; c < 64) with add { (x[p, c] * 1e-9) * huge[k, c] };
    }"""
    x, w = numbers(6, 64), numbers(8, 64)
    wanted = [3e-9 * x.sum(1), x @ w.T * 1e-9, x @ w.T * 1e7, x @ w.T * 1e-2]
    for target in CPU, MALI:
        gives(text, [x, w * 1e-9, w * 1e7], wanted, *target, *HALVES, tolerance=1e-2)


def slow_test_an_algorithms_copy_of_a_factor_keeps_its_range():
    text = """fn f(x: f32[8, 8, 4], w: f32[8, 3, 3, 4]) -> (y) {
      let y = reduce(h < 6, v < 6, k < 8; r < 3, s < 3, c < 4) with add {
        (x[h + r, v + s, c] * 1e8) * (w[k, r, s, c] * 1e-8)
      };
    }"""
    x, w = numbers(8, 8, 4), numbers(8, 3, 3, 4)
    for algorithm in "im2col", "spatial-pack", "winograd":
        gives(text, [x, w], [convolve(x, w)], *MALI, *HALVES, "--algorithm", algorithm, tolerance=1e-2)


# The clamp makes a finite number of what overflows.
LAYERS = """fn f(x: f32[8, 32], const u: f32[32, 32], const w: f32[16, 32]) -> (y) {
  let wide = reduce(p < 8, k < 32; c < 32) with add { x[p, c] * u[k, c] };
  let y = reduce(p < 8, k < 16; c < 32) with add { min(wide[p, c], 1e6) * w[k, c] };
}"""


# The two would otherwise be nested, and never store a half.
MALI_APART = *MALI, "--algorithm", "direct"
TARGETS = (*CPU, "--algorithm", "im2col"), MALI_APART


def layers(size):
    return [numbers(8, 32, low=0) * size, numbers(32, 32, low=0) * 100, numbers(16, 32)]


def test_run_names_the_layer_that_overflows():
    for target in TARGETS:
        assert "overflowed in layer 'wide'" in run(LAYERS, layers(200), *target, *HALVES)[1]
        assert run(LAYERS, layers(1), *target, *HALVES)[1] == ""
    assert run(LAYERS, layers(200), *MALI_APART, *HALVES, "--overflow", "ignore")[1] == ""


def slow_test_nested_layers_overflow_under_the_name_of_the_last():
    text = LAYERS.replace("min(wide[p, c], 1e6)", "max(wide[p, c], 0.0)")
    assert "overflowed in layer 'y'" in run(text, layers(200), *MALI, *HALVES)[1]
    x, u, w = layers(200)
    gives(text, [x, u, w], [x @ u.T @ w.T], *MALI, *HALVES, "--keep-f32", "y", tolerance=1e-2)


def test_a_plan_can_watch_for_overflow():
    words = source(LAYERS, layers(200))
    prints("compile", *words, *MALI_APART, *HALVES, "--overflow", "watch", "-o", "net.plan")
    done = call("net.plan", *words[1:3], "--output-dir", "out", command="clconv-run")
    assert done.returncode == 0 and "overflowed in layer 'wide'" in done.stderr, done


def slow_test_a_named_layer_stays_in_f32():
    x, u, w = layers(200)
    for target in TARGETS:
        wanted = [np.minimum(x @ u.T, 1e6) @ w.T]
        gives(LAYERS, [x, u, w], wanted, *target, *HALVES, "--keep-f32", "wide", tolerance=1e-2)
    refuses(BAD_INPUT, "no layer 'narrow'", "explain", "program.seg", *MALI, *HALVES, "--keep-f32", "narrow")


def test_the_reference_says_that_it_ignores_the_precision():
    assert "no half precision" in run(LAYERS, layers(1), "--device", "reference", *HALVES)[1]


def test_a_sum_of_halves_before_an_epilogue_that_must_not_contract():
    text = """fn f(x: f32[6, 16], const w: f32[8, 16], const scale: f32[8], const bias: f32[8]) -> (y) {
      let sum = reduce(p < 6, k < 8; c < 16) with add { x[p, c] * w[k, c] };
      let y = map(p < 6, k < 8) { max(sum[p, k], 0.0) * scale[k] + bias[k] };
    }"""
    x, w, scale, bias = arrays = [numbers(6, 16), numbers(8, 16), numbers(8), numbers(8)]
    gives(text, arrays, [np.maximum(x @ w.T, 0) * scale + bias], *MALI, *HALVES, tolerance=1e-2)
    # A driver without halves takes them for floats, and so accepts a mix of the two.
    prints("compile", *source(text, arrays), *MALI, *HALVES, "--emit", "opencl", "-o", "net.cl")
    kernels = Path("net.cl").read_text()
    assert "multiply_add_f16x" in kernels and "multiply_add_float" not in kernels
