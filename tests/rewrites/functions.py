"""The functions that kernels compute for themselves on a CPU, within OpenCL's bounds for its own."""

import math

import numpy as np
from programs import CPU, gives, run

NATIVE = "--device", "native"
NATIVE_SSE = *NATIVE, "--target", "cpu-sse"
ALLOWED_UNITS = {"exp": 3, "tanh": 5, "erf": 16}
SPECIAL = [0, np.inf, np.nan, 1e-45, 1e-38, 1e-20, 88.72, 88.73, 87.4, 103.9, 104.1, 3.92, 3.93, 10, 3e38]


def test_exp_tanh_and_erf_hold_to_their_last_places():
    for options in CPU, NATIVE, NATIVE_SSE:
        assert_last_places(*options)


def test_native_log_holds_to_its_last_places():
    x = np.concatenate([SPECIAL, np.geomspace(1e-45, 3e38, 20000), np.linspace(0.5, 2, 20000), [-0.0, -1, 1]])
    x = x.astype("float32")
    with np.errstate(divide="ignore", invalid="ignore"):
        wanted = np.log(x.astype(float)).astype("float32")
    for options in NATIVE, NATIVE_SSE:
        (got,), _ = run(
            f"fn f(x: f32[{x.size}]) -> (y) {{ let y = map(i < {x.size}) {{ log(x[i]) }}; }}", [x], *options
        )
        plain = np.isfinite(wanted) & (wanted != 0)
        np.testing.assert_array_max_ulp(got[plain], wanted[plain], 3)
        np.testing.assert_array_equal(got[~plain], wanted[~plain])


def test_native_code_converts_every_half_and_rounds_once():
    """The f64 lie just beside the middle between two halves, where an f32 would land on it."""
    halves = np.arange(1 << 16, dtype="uint16").view("float16")
    with np.errstate(invalid="ignore", over="ignore"):
        middles = (halves.astype(float) + np.roll(halves, -1).astype(float)) / 2
        singles = np.concatenate([middles, halves * np.float32(1.0003), [65519.9, 65520, 1e9]]).astype(
            "float32"
        )
        doubles = np.concatenate([middles * (1 + 1e-12), middles * (1 - 1e-12), [1e300, 1e-300]])
        wanted = halves.astype("float32"), singles.astype("float16"), doubles.astype("float16")
    text = f"""fn f(h: f16[{halves.size}], s: f32[{singles.size}], d: f64[{doubles.size}]) -> (a, b, c) {{
        let a = map(i < {halves.size}) {{ f32(h[i]) }};
        let b = map(i < {singles.size}) {{ f16(s[i]) }};
        let c = map(i < {doubles.size}) {{ f16(d[i]) }}; }}"""
    for options in NATIVE, NATIVE_SSE:
        gives(text, [halves, singles, doubles], wanted, *options)


def assert_last_places(*options):
    positive = np.concatenate([SPECIAL, np.geomspace(1e-8, 110, 20000), np.linspace(0, 12, 20000)])
    x = np.concatenate([positive, -positive]).astype("float32")
    lets = "".join(f"let y_{name} = map(i < {x.size}) {{ {name}(x[i]) }};" for name in ALLOWED_UNITS)
    outputs, _ = run(f"fn f(x: f32[{x.size}]) -> (y_exp, y_tanh, y_erf) {{ {lets} }}", [x], *options)
    wide = x.astype(float)
    with np.errstate(over="ignore", invalid="ignore"):
        exact = np.exp(wide), np.tanh(wide), np.vectorize(math.erf)(wide)
        for (name, allowed), got, wanted in zip(ALLOWED_UNITS.items(), outputs, exact, strict=True):
            rounded = wanted.astype("float32")
            plain = np.isfinite(rounded) & (wanted != 0)
            units = np.abs(got - wanted)[plain] / np.spacing(np.abs(rounded[plain]))
            assert units.max() <= allowed, (name, x[plain][units.argmax()], units.max())
            np.testing.assert_array_equal(got[~plain], rounded[~plain])
            assert (np.signbit(got) == np.signbit(wanted))[wanted == 0].all(), name
    assert np.abs(outputs[1][~np.isnan(x)]).max() == np.abs(outputs[2][~np.isnan(x)]).max() == 1
