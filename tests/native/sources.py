"""Small programs, with their right values from NumPy."""

import numpy as np
from commands import prints, save

RANDOM = np.random.RandomState(5)
X = RANDOM.randint(-128, 128, (24, 24, 16)).astype("int8")
W = RANDOM.randint(-128, 128, (16, 3, 3, 16)).astype("int8")

# Two layers, so that there is an arena, and more than one group.
NETWORK = """fn f(x: i8[24, 24, 16], const w: i8[16, 3, 3, 16]) -> (y) {
  let sum = reduce(h < 22, v < 22, k < 16; r < 3, s < 3, c < 16) with add {
    i32(x[h + r, v + s, c]) * i32(w[k, r, s, c])
  };
  let mid = map(h < 22, v < 22, k < 16) { i8(sum[h, v, k] >> 11) };
  let y = reduce(h < 20, v < 20, k < 16; r < 3, s < 3, c < 16) with add {
    i32(mid[h + r, v + s, c]) * i32(w[k, r, s, c])
  };
}"""

# These are calls to libm.
WAVES = (
    "fn f(x: f32[5]) -> (a, b) { let a = map(i < 5) { sin(x[i]) }; let b = map(i < 5) { exp(f64(x[i])) }; }"
)
ANGLES = np.array([0, 1, -2, 3.5, 100], "float32")


def convolve(x):
    windows = np.lib.stride_tricks.sliding_window_view(x.astype(int), (3, 3), (0, 1))
    return np.einsum("hvcrs,krsc->hvk", windows, W.astype(int))


Y = convolve((convolve(X) >> 11).astype("int8")).astype("int32")


def network():
    """The words that name it and its inputs."""
    np.save("x.npy", X)
    np.save("w.npy", W)
    return save("network.seg", NETWORK), "--input", "x.npy", "w.npy"


def compile_network(*options):
    prints("compile", *network(), *options)


def assert_waves(outputs):
    np.testing.assert_allclose(outputs[0], np.sin(ANGLES), atol=1e-6)
    np.testing.assert_allclose(outputs[1], np.exp(ANGLES.astype(float)), rtol=1e-14)
