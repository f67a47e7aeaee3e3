"""Outputs under their own names, and a model behind the links of a cache."""

from pathlib import Path

import numpy as np
from commands import BAD_INPUT, call, prints, refuses, refuses_input, result, save, save_model
from onnx_writer import Onnx
from tflite_writer import Tflite

FILES = {
    "head/out:0": "head_out_0_0",
    "head_out_0": "head_out_0",
    "../../up": "_._.._up",
    "/etc/x": "_etc_x",
    "..": "_.",
    "-rf": "_rf",
    "Score": "Score",
    "score": "score_7",
    "sortie.été": "sortie.été",
    "x" * 300: "x" * 200,
    "x" * 301: "x" * 200 + "_10",
}


def test_outputs_under_their_names():
    g = Tflite()
    x = g.input([2])
    for index, name in enumerate(FILES):
        y = g.op("ADD", [x, g.const(np.float32([index]))])
        g.tensors[y.index][3] = name
        g.output(y)
    np.save("x.npy", np.float32([0, 0.5]))
    words = "run", save_model(g), "--input", "x.npy", "--device", "reference"
    done = call(*words, "--output-dir", "a/b/out", "--named-outputs")
    assert done.returncode == 0 and "output 7 is written as score_7.npy" in done.stderr, done
    written = {str(path): list(np.load(path)) for path in Path("a").rglob("*.npy")}
    assert written == {f"a/b/out/{file}.npy": [at, at + 0.5] for at, file in enumerate(FILES.values())}
    refuses(BAD_INPUT, "--named-outputs needs --output-dir", *words, "--named-outputs", "--top", "1")


def test_the_runner_names_its_outputs_too():
    np.save("x.npy", np.int32(20))
    prints("compile", save("f.seg", "fn f(x: i32) -> (twice) { let twice = x + x; }"), "-o", "f.plan")
    prints("f.plan", "--input", "x.npy", "--output-dir", "out", "--named-outputs", command="clconv-run")
    assert np.load("out/twice.npy") == 40


def test_links_are_followed_only_on_request():
    weights = np.float32([1, 2, 3])
    g = Onnx()
    g.output(g.op("Add", g.input([3]), g.const(weights, external={"location": "model.onnx_data"})))
    snapshot = Path("snapshots/main")
    snapshot.mkdir(parents=True)
    Path("blobs").mkdir()
    for name, contents in ("model.onnx", g.encode()), ("model.onnx_data", weights.tobytes()):
        (snapshot / name).symlink_to("../../" + save(f"blobs/{len(contents)}", contents))
    np.save("x.npy", weights)
    refuses_input(BAD_INPUT, "--follow-links", snapshot / "model.onnx", "x.npy")
    assert np.array_equal(result(snapshot / "model.onnx", "--input", "x.npy", "--follow-links"), 2 * weights)
