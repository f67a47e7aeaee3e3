"""The functions that kernels compute for themselves on a CPU, within OpenCL's bounds for its own."""

import math

import numpy as np
from programs import CPU, run

ALLOWED_UNITS = {"exp": 3, "tanh": 5, "erf": 16}
SPECIAL = [0, np.inf, np.nan, 1e-45, 1e-38, 1e-20, 88.72, 88.73, 87.4, 103.9, 104.1, 3.92, 3.93, 10, 3e38]


def test_exp_tanh_and_erf_hold_to_their_last_places():
    positive = np.concatenate([SPECIAL, np.geomspace(1e-8, 110, 20000), np.linspace(0, 12, 20000)])
    x = np.concatenate([positive, -positive]).astype("float32")
    lets = "".join(f"let y_{name} = map(i < {x.size}) {{ {name}(x[i]) }};" for name in ALLOWED_UNITS)
    outputs, _ = run(f"fn f(x: f32[{x.size}]) -> (y_exp, y_tanh, y_erf) {{ {lets} }}", [x], *CPU)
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
