"""Bounds on what a plan stores, and on what one kernel takes."""

import json
import re
from pathlib import Path

import numpy as np
from commands import prints, save
from onnx_writer import Onnx
from programs import CPU, MALI, gives, numbers, plan_bytes, small_integers, source


def test_a_large_ramp_is_computed_at_run_time():
    text = """fn f(x: f32[3000000]) -> (y) {
      let ramp = map(i < 3000000) { f32(i) };
      let y = map(i < 3000000) { x[i] + ramp[2999999 - i] };
    }"""
    assert plan_bytes(text, []) < 20000
    x = numbers(3000000)
    gives(text, [x], [x + np.arange(3000000, dtype="float32")[::-1]])


def slow_test_layers_share_one_copy_of_a_weight():
    text = """fn f(x: f32[40, 128], const w: f32[128, 128]) -> (d) {
      let a = reduce(p < 40, k < 128; c < 128) with add { x[p, c] * w[k, c] };
      let b = reduce(p < 20, k < 128; c < 128) with add { a[2 * p, c] * w[k, c] };
      let d = reduce(p < 1, k < 128; c < 128) with add { (b[3, c] + b[19, c]) * w[k, c] };
    }"""
    x, w = numbers(40, 128), numbers(128, 128)
    b = (x @ w.T)[::2] @ w.T
    for target in CPU, MALI:
        assert plan_bytes(text, [x, w], *target) < 2 * w.nbytes
        gives(text, [x, w], [(b[3:4] + b[19]) @ w.T], *target, tolerance=1e-4)


def test_a_zero_point_of_zeros_changes_nothing():
    def kernels(*zero_point):
        g = Onnx()
        x = g.op("DequantizeLinear", g.input([8, 256], "uint8"), 0.02, np.uint8(120))
        scales = numbers(256, low=0.01, high=0.02)
        g.output(g.op("MatMul", x, g.op("DequantizeLinear", small_integers(256, 256), scales, *zero_point)))
        assert plan_bytes(g, [], *MALI) < 1.5 * 256 * 256
        return prints("compile", *source(g, []), *MALI, "--emit", "opencl", "-o", "-")

    assert kernels(np.zeros(256, "int8")).count("dot") == kernels().count("dot") > 0


def slow_test_a_kernels_arguments_fit_a_mali():
    count = 120
    lets = "".join(f"let a{i} = scan(; j < 3) with add {{ x[j] * {i} }};\n" for i in range(count))
    terms = " + ".join(f"a{i}[2 - j] * w{i}[j]" for i in range(count))
    weights = "".join(f", const w{i}: i32[3]" for i in range(count))
    text = f"fn f(x: i32[3]{weights}) -> (y) {{\n{lets}let y = map(j < 3) {{ {terms} }};\n}}"
    x, w = np.int32([3, -5, 11]), small_integers(count, 3).astype("int32")
    code = prints("compile", *source(text, [x, *w]), *MALI, "--emit", "opencl", "-o", "-")
    buffers = [header.count("*") for header in re.findall(r"kernel [^{]*\{", code)]
    assert 0 < 12 * max(buffers) <= 1024
    gives(text, [x, *w], [(np.arange(count)[:, None] * np.cumsum(x)[::-1] * w).sum(0)], *MALI)


def test_a_shared_weight_is_still_read_in_vectors():
    """The last block of channels is moved inwards, so its start is no plain multiple of the lanes."""
    layer = "reduce(p < 49, k < 4096; c < 512) with add {{ {}[p, c] * w[k, c] }}"
    text = f"""fn f(a: f32[49, 512], b: f32[49, 512], const w: f32[4096, 512]) -> (y, z) {{
      let y = {layer.format("a")}; let z = {layer.format("b")}; }}"""
    words = [save("shared.seg", text), "--target", "cpu-avx512"]
    prints("compile", *words, "--emit", "opencl", "-o", "shared.cl")
    code = Path("shared.cl").read_text()
    assert "vload_global_float16(a1" in code and "(*(a1" not in code
    assert json.loads(prints("explain", *words, "--json"))["weight_bytes"] == 4096 * 512 * 4
