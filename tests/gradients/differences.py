"""Holds a derived gradient against central differences of the reference, in f64."""

import re
import shutil
from pathlib import Path

import numpy as np
from programs import run

STEP = 1e-6
NATIVE = ("--device", "native")
REFERENCE = ("--device", "reference")


def parameters(text):
    """Their names, types and shapes."""
    heading = re.search(r"fn \w+\((.*?)\)\s*->", text, re.S)[1]
    found = re.findall(r"(\w+): (\w+)(?:\[(.*?)\])?", heading)
    return [(name, kind, [int(n) for n in sizes.split(",") if n]) for name, kind, sizes in found]


def outputs_of(text, inputs, *options):
    shutil.rmtree(Path("out"), ignore_errors=True)
    return run(text, inputs, *options)[0]


def agrees(text, *options, seed=0):
    """Along a random direction for each f64 parameter. Integers lie in -1..5."""
    random = np.random.RandomState(seed)
    params = parameters(text)
    inputs = [
        np.asarray(random.uniform(-1, 1, shape) if kind == "f64" else random.randint(-1, 6, shape, "i4"))
        for _, kind, shape in params
    ]
    chosen = [at for at, (_, kind, _) in enumerate(params) if kind == "f64"]

    def floats_at(values):
        return [y for y in outputs_of(text, values, *REFERENCE) if y.dtype == float]

    weights = [np.asarray(random.uniform(-1, 1, y.shape)) for y in floats_at(inputs)]
    names = ",".join(params[at][0] for at in chosen)
    gradients = outputs_of(text, inputs + weights, "--gradient", names, *(options or NATIVE))
    for at, gradient in zip(chosen, gradients, strict=True):
        direction = random.uniform(-1, 1, gradient.shape)
        above, below = (
            floats_at([*inputs[:at], inputs[at] + step * direction, *inputs[at + 1 :]])
            for step in (STEP, -STEP)
        )
        slope = sum(np.sum(w * (a - b)) for w, a, b in zip(weights, above, below, strict=True)) / (2 * STEP)
        terms = gradient * direction
        assert abs(terms.sum() - slope) < 1e-6 * (1 + np.abs(terms).sum()), (
            params[at],
            terms.sum(),
            slope,
            text,
        )
