"""Rows that data picks: read, added up and differentiated in vectors, and computed inside long folds."""

import json
import platform
import re

import numpy as np
from commands import SOURCES, prints, save
from programs import gives, numbers, source

DEFORMABLE = SOURCES / "examples" / "training" / "deformable.seg"
NATIVE = "--device", "native"
# Small caches keep small the arrays that must outgrow them.
SMALL_CACHES = "--target", "cpu-sse" if platform.machine() == "x86_64" else "cpu-neon"

# Some would overflow an offset, and some differ from a row of the table only in their high bits.
ROWS = np.array([3, -1, 0, 5, 4, 8, 11, 2**31 - 1, -(2**31), 2**27 + 1, 3, 1], "int32")
INSIDE = (ROWS >= 0) & (ROWS < 5)


def kernels(text, inputs, *options):
    words = "--emit", "ir", "--dump-after", "share-values", "-o", "/dev/null"
    return prints("compile", *source(text, inputs), *words, "--target", "cpu-avx2", *options)


def test_a_gathered_row_is_read_in_vectors():
    text = """fn f(table: f32[5, 32], rows: i32[12]) -> (y) {
      let y = map(i < 12, c < 32) { table[rows[i], c] ?? 7 }; }"""
    inputs = [numbers(5, 32), ROWS]
    assert re.search(r"table\[.* : 8 if", kernels(text, inputs))
    for device in (), NATIVE:
        gives(text, inputs, [np.where(INSIDE[:, None], inputs[0][ROWS % 5], 7).astype("float32")], *device)


def test_rows_are_added_to_their_bins_in_vectors():
    text = """fn f(x: i32[12, 24], rows: i32[12]) -> (y) {
      let y = hist(; i < 12, c < 24) into [5, 24] with add { [rows[i], c] => x[i, c] }; }"""
    inputs = [numbers(12, 24, low=-99, high=99, dtype="int32"), ROWS]
    assert re.search(r"let bin = .* : 8\]", kernels(text, inputs))
    wanted = np.zeros((5, 24), "int32")
    np.add.at(wanted, ROWS[INSIDE], inputs[0][INSIDE])
    for device in (), NATIVE:
        gives(text, inputs, [wanted], *device)


def test_rows_that_overlap_or_overhang_their_bins():
    x = numbers(12, 16, low=-99, high=99, dtype="int32")
    for place, bins in ("i + c", 27), ("i + c", 20), ("c / 2 + i", 20):
        text = f"""fn f(x: i32[12, 16]) -> (y) {{
          let y = hist(; i < 12, c < 16) into [{bins}] with add {{ [{place}] => x[i, c] }}; }}"""
        i, c = np.indices(x.shape)
        sums = np.bincount((i + (c // 2 if "/" in place else c)).ravel(), x.ravel(), 27)
        gives(text, [x], [sums[:bins].astype("int32")], *NATIVE)


def test_the_corners_of_a_sample_share_one_histogram():
    sizes = "-D", "H=5", "-D", "W=6", "-D", "C=8", "-D", "K=3", "--gradient", "x,offsets,w"
    assert prints("compile", DEFORMABLE, *sizes, "--emit", "ir", "-o", "-").count("hist(") == 1
    for device in ("--target", "mali-g52"), NATIVE:
        assert prints("check", DEFORMABLE, *sizes, *device).count("agrees") == 3


def test_a_fold_computes_an_operand_that_no_cache_holds():
    for count, side in (3, 40), (1, 67):
        sizes = "-D", f"N={count}", "-D", f"H={side}", "-D", f"W={side}", "-D", "C=40", "-D", "K=4"
        words = DEFORMABLE, *sizes, "--gradient", "x,offsets,w", *NATIVE, *SMALL_CACHES, "--threads", 2
        sample_bytes = count * side * side * 9 * 40 * 4
        assert json.loads(prints("explain", *words, "--json"))["arena_bytes"] < sample_bytes / 3
        assert prints("check", *words).count("agrees") == 3


def test_a_long_sum_keeps_its_epilogue_around_a_nested_operand():
    text = """fn f(x: i32[300, 30, 8], d: i32[300, 30, 2], b: i32[2]) -> (y) {
      let wide = map(h < 300, v < 30, c < 200) { x[h, v, c % 8] * x[h, v, c / 25] + c };
      let y = map(c < 200, k < 2) {
        let sum = reduce(; h < 300, v < 30) with add { wide[h, v, c] * d[h, v, k] };
        max(sum, b[k])
      };
    }"""
    inputs = [numbers(*shape, low=-9, high=9, dtype="int32") for shape in [(300, 30, 8), (300, 30, 2), (2,)]]
    x, d, b = inputs
    c = np.arange(200, dtype="int32")
    wanted = np.maximum(np.einsum("hvc,hvk->ck", x[..., c % 8] * x[..., c // 25] + c, d), b)
    assert "hist(" in prints(
        "compile",
        save("f.seg", text),
        *SMALL_CACHES,
        "--emit",
        "ir",
        "--dump-after",
        "nest-in-folds",
        "-o",
        "/dev/null",
    )
    gives(text, inputs, [wanted], *NATIVE, *SMALL_CACHES)
