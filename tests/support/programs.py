"""Runs .seg programs on the device, for tests that work out the right values in NumPy."""

from pathlib import Path

import numpy as np
from commands import call, prints, save

CPU, MALI = ("--target", "cpu-avx2"), ("--target", "mali-g52")


def numbers(*shape, low=-1.0, high=1.0, dtype="float32"):
    return np.random.RandomState(sum(shape)).uniform(low, high, shape).astype(dtype)


def small_integers(*shape):
    return numbers(*shape, low=-128, high=128, dtype="int8")


def source(text, inputs):
    """The words that name a program and its inputs."""
    words = [save("program.seg", text) if isinstance(text, str) else save("net.onnx", text.encode())]
    for index, values in enumerate(inputs):
        np.save(f"input_{index}.npy", values)
        words += ["--input", f"input_{index}.npy"]
    return words


def run(text, inputs, *options):
    """The outputs, and the warnings."""
    done = call("run", *source(text, inputs), "--output-dir", "out", *options)
    assert done.returncode == 0, done
    return [np.load(path) for path in sorted(Path("out").iterdir())], done.stderr


def gives(text, inputs, wanted, *options, tolerance=0.0):
    outputs, warnings = run(text, inputs, *options)
    assert not warnings, warnings
    for got, right in zip(outputs, wanted, strict=True):
        np.testing.assert_allclose(got, right, rtol=0, atol=tolerance and tolerance * np.abs(right).max())


def plan_bytes(text, inputs, *options):
    prints("compile", *source(text, inputs), "-o", "out.plan", *options)
    return Path("out.plan").stat().st_size


def convolve(x, w):
    """Without padding, for x[h, v, c] and w[k, r, s, c]."""
    windows = np.lib.stride_tricks.sliding_window_view(x.astype(float), w.shape[1:3], (0, 1))
    return np.einsum("hvcrs,krsc->hvk", windows, w)
