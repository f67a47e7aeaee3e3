"""What a compiled model tells of itself."""

import subprocess
import sys

import clconv
import numpy as np
from sessions import SCALE, S, X


def test_a_named_target_is_explained():
    explanation = clconv.compile(SCALE, inputs={"s": S}, target="mali-g610", group_size=8).explain()
    assert explanation["target"] == "mali-g610" and "mali-g610" in str(explanation)
    assert explanation["kernels"][0]["group_size"] == 8
    explanation["kernels"][0]["name"] = "<b>"
    assert "<td>&lt;b&gt;</td>" in explanation._repr_html_()


def test_check_bench_and_tune():
    model = clconv.compile(SCALE, inputs={"s": S}, sizes={"N": 64})
    assert [(found.name, found.agrees) for found in model.check()] == [("y", True), ("count", True)]
    assert model.tune("tuning.json", budget=1)["seconds"] > 0
    tuned = clconv.compile(SCALE, inputs={"s": S}, sizes={"N": 64}, tuning="tuning.json")
    profile = tuned.bench()
    assert profile["latency_ms"] > 0 and "&lt;svg" in profile._repr_html_()


def test_a_gradient():
    session = clconv.Session(SCALE, gradient=["x", "s"])
    assert [tensor.name for tensor in session.get_inputs()] == ["x", "s", "d_y"]
    dx, ds = session.run(None, {"x": X, "s": S, "d_y": X})
    assert np.array_equal(dx, X * S) and np.array_equal(ds, (X * X).sum(0))


def test_the_command():
    words = sys.executable, "-Bc", "import clconv._commands as c; c.clconvc()", "--version"
    assert clconv.__version__ in subprocess.check_output(words, text=True)
