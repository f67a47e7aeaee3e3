"""Rewrites that pack, pad or forward an operand, given operands that are more than a plain read."""

import json

import numpy as np
from commands import prints
from programs import CPU, MALI, convolve, gives, numbers, plan_bytes, run, small_integers, source


def test_constants_inside_the_operands_of_a_dot_product():
    text = """fn f(x: f32[24, 16], n: i32[24, 16], const s: f32[16], const big: i32[16], const w: i8[8, 16])
        -> (a, b) {
      let a = reduce(p < 24, k < 8; c < 16) with add { i32(w[k, c]) * i32(i8(s[c] * x[p, c])) };
      let b = reduce(p < 24, k < 8; c < 16) with add { i32(w[k, c]) * i32(i8((n[p, c] + big[c]) >> 20)) };
    }"""
    x, s, w = numbers(24, 16, low=-60, high=60), numbers(16, low=0.3, high=1.9), small_integers(8, 16)
    n, big = (numbers(*shape, low=-6e7, high=6e7, dtype="int32") for shape in ([24, 16], [16]))
    wanted = [operand.astype(int) @ w.T.astype(int) for operand in (s * x, (n + big) >> 20)]
    for target in CPU, MALI:
        gives(text, [x, n, s, big, w], wanted, *target)


def test_winograd_computes_nothing_at_spare_points():
    text = """fn f(x: f32[9, 11, 8], const w: f32[8, 3, 3, 8]) -> (a, b) {
      let a = reduce(h < 7, v < 9, k < 8; r < 3, s < 3, c < 8) with add {
        w[k, r, s, c] / x[h + r, v + s, c]
      };
      let b = reduce(h < 7, v < 9, k < 8; r < 3, s < 3, c < 8) with add {
        (1.0 / x[h + r, v + s, c] + log(x[h + r, v + s, c])) * w[k, r, s, c]
      };
    }"""
    x, w = numbers(9, 11, 8, low=0.5, high=3), numbers(8, 3, 3, 8)
    wanted = [convolve(1 / x, w), convolve(1 / x + np.log(x), w)]
    for options in (*CPU, "--algorithm", "winograd-4"), (*MALI, "--algorithm", "winograd-2"):
        gives(text, [x, w], wanted, *options, tolerance=1e-4)


CROPPED = """fn f(x: f32[20, 20, 32], const w: f32[32, 3, 3, 32]) -> (y) {
  let y = reduce(h < 15, v < 15, k < 32; r < 3, s < 3, c < 32) with add {
    x[h + r, v + s, c] * w[k, r, s, c]
  };
}"""


def test_winograd_reads_nothing_beyond_the_windows():
    x, w = numbers(20, 20, 32), numbers(32, 3, 3, 32)
    x[17:], x[:, 17:] = np.nan, np.inf
    gives(CROPPED, [x, w], [convolve(x[:17, :17], w)], *CPU, "--algorithm", "winograd", tolerance=1e-4)


def slow_test_without_winograd_an_infinity_stays_in_its_windows():
    x, w = numbers(20, 20, 32), numbers(32, 3, 3, 32)
    x[5, 6, 0] = np.inf
    spoilt = {
        algorithm: np.sum(~np.isfinite(run(CROPPED, [x, w], *CPU, "--algorithm", algorithm)[0][0]))
        for algorithm in ("auto", "no-winograd")
    }
    assert spoilt["auto"] > spoilt["no-winograd"] == 3 * 3 * 32, spoilt


def test_one_producer_in_several_places():
    text = """fn f(x: i32[6, 10], const w: i32[4, 10]) -> (y, z) {
      let a = reduce(p < 6, k < 4; c < 10) with add { x[p, c] * w[k, c] };
      let y = map(p < 6, k < 12) { if k < 4 then a[p, k % 4] else if k < 8 then 7 else a[p, k % 4] };
      let b = reduce(p < 6, k < 4; c < 10) with add { x[p, c] + w[k, c] };
      let z = map(p < 12, k < 4) { if p < 6 then b[p % 6, k] else 1 - b[p % 6, k] };
    }"""
    x, w = small_integers(6, 10).astype("int32"), small_integers(4, 10).astype("int32")
    a, b = x @ w.T, x.sum(1)[:, None] + w.sum(1)
    for target in CPU, MALI:
        gives(text, [x, w], [np.hstack([a, 0 * a + 7, a]), np.vstack([b, 1 - b])], *target)


def test_a_product_is_rounded_before_it_is_added():
    text = """fn f(a: f32[300], b: f32[300], c: f32[300]) -> (y, z) {
      let y = map(i < 300) { a[i] * b[i] + c[i] };
      let z = reduce(i < 300; j < 2) with add { if j == 0 then c[i] - -a[i] * b[i] else 0.0 };
    }"""
    a, b = numbers(300), numbers(300)[::-1]
    for target in CPU, MALI:
        gives(text, [a, b, -a * b], [np.zeros(300)] * 2, *target)


def test_subnormal_weights_count_as_zero_only_in_a_sum_of_products():
    text = """fn f(x: f32[4, 16], const w: f32[16, 16]) -> (summed, largest) {
      let summed = reduce(p < 4, k < 16; c < 16) with add { x[p, c] * w[k, c] };
      let largest = reduce(p < 4, k < 16; c < 16) with max { x[p, c] * w[k, c] };
    }"""
    x, w = np.full((4, 16), 2.0**40, "float32"), np.full((16, 16), 2.0**-130, "float32")
    w[0] = 2.0**-126
    gives(text, [x, w], [x @ (w * (w == w[0])).T, x[:, :1] * w[:, 0]], *CPU)


def test_weights_that_were_bytes_or_halves_stay_so_where_memory_is_the_limit():
    """Each product is of small integers and powers of two, so every sum is exact."""
    x, q = small_integers(512).astype("float32") // 16, small_integers(1024, 512)
    s = (2.0 ** (np.arange(1024) % 3)).astype("float32")
    halves = q.astype("float32") / 4
    singles = np.where(np.arange(512) == 511, np.float32(4097), halves)
    for kind, w, value, weights, bytes_each in [
        ("i8", q, "f32(i32(w[k, c]) - 3) * s[k]", (q - 3.0) * s[:, None], 1),
        ("f16", halves.astype("float16"), "f32(w[k, c])", halves, 2),
        ("f32", halves, "w[k, c]", halves, 2),
        ("f32", q.astype("float32"), "w[k, c] * s[k]", q * s[:, None], 1),
        ("f32", singles, "w[k, c]", singles, 4),
        ("i8", q, "f32(w[k, c]) * s[c]", q * s[:512], 4),
    ]:
        text = f"""fn f(x: f32[512], const w: {kind}[1024, 512], const s: f32[1024]) -> (y) {{
          let v = map(k < 1024, c < 512) {{ {value} }};
          let y = reduce(k < 1024; c < 512) with add {{ x[c] * v[k, c] }}; }}"""
        gives(text, [x, w, s], [weights.astype(float) @ x], *CPU, "--device", "native")
        assert round(plan_bytes(text, [x, w, s], *CPU) / q.size) == bytes_each, value


def test_a_sum_in_blocks_gives_every_tile_its_own_result():
    """Its tiles overlap, some of its blocks are padding, and its epilogue reads another array."""
    x, w, other = (
        small_integers(*shape).astype("float32") // 32
        for shape in [(7, 9, 256), (512, 3, 3, 256), (7, 9, 512)]
    )
    text = """fn f(x: f32[7, 9, 256], const w: f32[512, 3, 3, 256], other: f32[7, 9, 512]) -> (y) {
      let sum = reduce(h < 7, v < 9, k < 512; r < 3, s < 3, c < 256) with add {
        (x[h + r - 1, v + s - 1, c] ?? 0) * w[k, r, s, c] };
      let y = map(h < 7, v < 9, k < 512) { max(sum[h, v, k] + 1, other[h, v, k]) }; }"""
    wanted = np.maximum(convolve(np.pad(x, [(1, 1), (1, 1), (0, 0)]), w) + 1, other)
    options = *CPU, "--algorithm", "direct"
    assert "parked" in prints("compile", *source(text, []), *options, "--dump-after", "block-sums")
    for device in [], ["--device", "native"]:
        gives(text, [x, w, other], [wanted], *options, *device)


def test_a_sum_over_two_large_operands_runs_in_parts():
    x, dy = (small_integers(3, 60, 50, channels).astype("float32") // 32 for channels in (32, 16))
    text = """fn f(x: f32[3, 60, 50, 32], dy: f32[3, 60, 50, 16]) -> (dw) {
      let dw = reduce(k < 16, r < 3, c < 32; n < 3, h < 60, v < 50) with add {
        dy[n, h, v, k] * (x[n, h + r - 1, v, c] ?? 0) }; }"""
    padded = np.pad(x.astype(float), [(0, 0), (1, 1), (0, 0), (0, 0)])
    wanted = np.stack([np.einsum("nhvk,nhvc->kc", dy, padded[:, r : r + 60]) for r in range(3)], 1)
    assert "map(n < 3, h < 2," in prints(
        "compile", *source(text, []), *CPU, "--dump-after", "choose-strategy"
    )
    gives(text, [x, dy], [wanted], *CPU, "--device", "native")


def test_a_cpu_kernel_keeps_its_vectors_whole():
    code = prints(
        "compile",
        *source(CROPPED, [numbers(20, 20, 32), numbers(32, 3, 3, 32)]),
        *CPU,
        "--emit",
        "opencl",
        "-o",
        "-",
    )
    assert code.count("void group_of_") == code.count("min_vector_width(512)") > 0, code


def test_winograd_with_many_weights_takes_three_launches_on_a_cpu():
    text = """fn f(x: f32[15, 13, 120], const w: f32[250, 3, 3, 120]) -> (y) {
      let y = reduce(h < 13, v < 11, k < 250; r < 3, s < 3, c < 120) with add {
        x[h + r, v + s, c] * w[k, r, s, c]
      };
    }"""
    inputs = [numbers(15, 13, 120), numbers(250, 3, 3, 120)]
    for algorithm in "winograd-2", "winograd-4":
        options = "--device", "native", "--threads", 4, "--algorithm", algorithm
        report = json.loads(prints("explain", *source(text, inputs), *options, "--json"))
        assert [kernel["algorithm"] for kernel in report["kernels"]] == [algorithm] * 3
        gives(text, inputs, [convolve(*inputs).astype("float32")], *options, tolerance=1e-4)


def test_winograd_of_integers_is_exact_up_to_the_longest_sum_that_allows_it():
    for channels, algorithm in (917, "winograd-2"), (918, "direct"):
        text = f"""fn f(x: u8[5, 7, {channels}], const w: u8[9, 3, 3, {channels}]) -> (y) {{
          let y = reduce(h < 3, v < 5, k < 9; r < 3, s < 3, c < {channels}) with add {{
            i32(x[h + r, v + s, c]) * (i32(w[k, r, s, c]) - 255)
          }};
        }}"""
        x, w = np.full((5, 7, channels), 255, "uint8"), np.zeros((9, 3, 3, channels), "uint8")
        x[3:], w[1:] = small_integers(2, 7, channels), small_integers(8, 3, 3, channels)
        options = "--target", "cpu-avx2", "--algorithm", "winograd"
        report = json.loads(prints("explain", *source(text, [x, w]), *options, "--json"))
        assert report["kernels"][-1]["algorithm"] == algorithm
        gives(text, [x, w], [convolve(x, w - 255.0).astype("int32")], *options[2:], "--device", "native")
