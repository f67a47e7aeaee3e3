"""Convolutions, folds and corners, each by name."""

import json

import numpy as np
from commands import BAD_INPUT, SOURCES, UNSUPPORTED, prints, refuses, save
from differences import NATIVE, agrees, outputs_of

WINDOWS = {
    "padded": "h + r - 1, c",
    "strided and dilated": "3 * h + 2 * r - 2, c",
    "grouped": "h + r, k / 2 * 2 + c",
    "flipped": "h - r + 2, c",
    "over an upsampled input": "(h + r) / 2, c",
}


def convolution(window, kind="f64", term="{} * w[k, r, c]"):
    return f"""fn f(x: {kind}[11, 4], w: {kind}[4, 3, 2]) -> (y) {{
      let y = reduce(h < 9, k < 4; r < 3, c < 2) with add {{ {term.format(f"(x[{window}] ?? 0)")} }};
    }}"""


def test_the_gradient_of_a_window_is_a_window():
    for window in WINDOWS.values():
        agrees(convolution(window))
        derived = prints("compile", "program.seg", "--gradient", "x,w", "--emit", "ir", "-o", "-")
        assert "hist" not in derived and derived.count("reduce") == 2, derived


def test_invented_convolutions():
    agrees(convolution("(h + r - 1) % 11, c"))
    agrees(convolution(WINDOWS["padded"], term="abs({} - w[k, r, c])"))
    agrees(convolution(WINDOWS["padded"], term="{} + w[k, r, c]").replace("with add", "with max"))


def test_a_deformable_convolution():
    agrees("""fn f(x: f64[2, 7, 3], shift: f64[2, 7, 3], w: f64[4, 3, 3]) -> (y) {
      let y = reduce(n < 2, h < 7, k < 4; r < 3, c < 3) with add {
        let at = f64(h + r - 1) + 2 * shift[n, h, r];
        let part = at - floor(at);
        let i = i32(floor(at));
        ((x[n, i, c] ?? 0) * (1 - part) + (x[n, i + 1, c] ?? 0) * part) * w[k, r, c]
      };
    }""")


def test_histograms_scatters_and_nested_arrays():
    agrees("""fn f(x: f64[3, 6], base: f64[8], keys: i32[6]) -> (peaks, moved, soft, count) {
      let highest = hist(n < 3; i < 6) into [4] with max { [keys[i]] => x[n, i] };
      let peaks = map(n < 3, b < 4) { max(highest[n, b], -2) };
      let moved = scatter(i < 6) into base { [2 * i - 1] => x[1, i] * x[2, i] };
      let soft = group map(n < 3) {
        let top = reduce(; i < 6) with max { x[n, i] };
        let powers = map(i < 6) { exp(x[n, i] - top) };
        let total = reduce(; i < 6) with add { powers[i] };
        map(i < 6) { powers[i] / total + fmod(5 * x[n, i], 2 + x[0, 0]) }
      };
      let count = reduce(; i < 6) with add { i32(x[0, i] > 0) };
    }""")


def slopes(formula, x):
    text = f"fn f(x: f32[{len(x)}]) -> (y) {{ let y = map(i < {len(x)}) {{ let a = x[i]; {formula} }}; }}"
    return outputs_of(text, [np.float32(x), np.ones(len(x), "f4")], "--gradient", "x", *NATIVE)[0].tolist()


def test_corners_give_no_nan():
    assert slopes("if a > 0 then sqrt(a) else a", [-1, 0, 4]) == [1, 1, 0.25]
    assert slopes("1 / (1 + exp(-a))", [-200, 0, 200]) == [0, 0.25, 0]
    assert slopes("max(a, 0) + max(0, a) + abs(a)", [-1, 0, 1]) == [-1, 0, 3]
    assert slopes("max(a, a * 1.0 + 0 * floor(a))", [-1, 2]) == [1, 1]
    assert slopes("pow(a, 2.0)", [-3, 0]) == [-6, 0]


def test_a_tie_goes_to_the_first():
    text = "fn f(x: f32[5]) -> (y) { let y = reduce(; i < 5) with max { x[i] }; }"
    got = outputs_of(text, [np.float32([np.nan, 1, 3, 3, 0]), np.float32(2)], "--gradient", "x", *NATIVE)[0]
    assert got.tolist() == [0, 0, 2, 0, 0]


def test_an_unused_parameter_has_zeros_and_halves_stay_halves():
    text = "fn f(x: f16[3000], unused: f32[2], s: f16) -> (y) { let y = map(i < 3000) { s * x[i] }; }"
    ones = np.ones(3000, "f2")
    got = outputs_of(text, [ones, np.ones(2, "f4"), np.float16(2), ones], "--gradient", "s,unused", *NATIVE)
    assert got[0] == 3000 and got[0].dtype == "f2" and got[1].tolist() == [0, 0]


def test_a_standard_convolution_needs_no_atomics():
    words = (
        "explain",
        SOURCES / "examples" / "strided.seg",
        "--gradient",
        "x,w",
        "--target",
        "mali-g610",
        "--json",
    )
    assert {kernel["atomics"] for kernel in json.loads(prints(*words))["kernels"]} == {"none"}


def test_a_strided_convolution_gets_phases():
    """Otherwise half the products would be of zeros."""
    source = save("f.seg", convolution("2 * h + r - 1, c", "f32"))
    derived = prints(
        "compile",
        source,
        "--gradient",
        "x",
        "--target",
        "cpu-avx2",
        "--dump-after",
        "choose-algorithm",
        "--emit",
        "ir",
        "-o",
        "/dev/null",
    )
    assert "% 2 == 0" not in derived and "i0 * 2 + " in derived, derived


def test_what_has_no_gradient_is_named():
    for status, message, names, statement in [
        (UNSUPPORTED, "'y': a reduce with 'mul'", "x", "reduce(; i < 4) with mul { x[i] }"),
        (UNSUPPORTED, "'y': a scan with 'max'", "x", "scan(; i < 4) with max { x[i] }"),
        (UNSUPPORTED, "'y': a loop", "x", "loop(t < 4) carry a from { 0.0 } { a * x[t] + 1 }"),
        (UNSUPPORTED, "it is rounded by 'round' in 'y'", "x", "map(i < 4) { round(x[i]) }"),
        (BAD_INPUT, "no output of 'f' is a float", "x", "map(i < 4) { i32(x[i]) }"),
        (BAD_INPUT, "'n' is i32[4], and only floats", "x,n", "map(i < 4) { x[i] }"),
        (BAD_INPUT, "no parameter 'z' to differentiate by; those of floats: x", "z", "map(i < 4) { x[i] }"),
        (BAD_INPUT, "asked for twice", "x,x", "map(i < 4) { x[i] }"),
    ]:
        source = save("f.seg", f"fn f(x: f32[4], n: i32[4]) -> (y) {{ let y = {statement}; }}")
        refuses(status, message, "compile", source, "--gradient", names, "--emit", "ir", "-o", "-")
