"""Open dimensions, empty tensors, and weights behind links."""

from pathlib import Path

import numpy as np
from commands import BAD_INPUT, UNSUPPORTED, prints, refuses_source, result, save, save_model
from nested import Model, check, given, ir, refused


def with_inputs(*declarations):
    g = Model()
    names = [g.input([3] * len(declared), declared=declared) for declared in declarations]
    return g.giving(*(g.op("Neg", name) for name in names)), names


def test_one_message_names_every_open_dimension():
    g, (_, state, samples) = with_inputs(["N", 3, "H", "W"], [2, "N", "?", "W"], [-1])
    refused(BAD_INPUT, f"for each with -D H=N -D W=N -D {state}.2=N -D {samples}.0=N\n", g)
    refused(BAD_INPUT, "no open dimension named 'h'; it needs -D H=N -D W=N", g, "-D", "h=4")
    text = ir(g, "-D", "H=4", "-D", "W=5", "-D", f"{state}.2=6", "-D", f"{samples}.0=7")
    assert all(shape in text for shape in ("f32[1, 3, 4, 5]", "f32[2, 1, 6, 5]", "f32[7]")), text


def test_a_batch_is_one_unless_something_gives_it():
    g, _ = with_inputs(["N", 3], ["N", 5], [-1, 7])
    assert all(shape in ir(g) for shape in ("f32[1, 3]", "f32[1, 5]", "f32[1, 7]"))
    assert all(shape in ir(g, *given(g)[:2]) for shape in ("f32[3, 3]", "f32[3, 5]", "f32[1, 7]"))


def test_a_name_that_every_dimension_has_is_not_the_batch():
    g, (x,) = with_inputs(["None", "None", "None", 3])
    refused(BAD_INPUT, f"with -D {x}.1=N -D {x}.2=N\n", g)
    assert "f32[1, 4, 5, 3]" in ir(g, "-D", f"{x}.1=4", "-D", f"{x}.2=5")


def test_empty_tensors_keep_their_shapes():
    g = Model()
    x, value = g.drawn(2, 3)
    empty = g.op("Slice", x, [2], [1], [1])
    for kind, operands, attributes, shape in (
        ("Relu", [], {}, [2, 0]),
        ("Add", [np.ones([4, 1, 1])], {}, [4, 2, 0]),
        ("Transpose", [], {}, [0, 2]),
        ("Reshape", [[-1, 5]], {}, [0, 5]),
        ("Reshape", [[0, 7]], dict(allowzero=1), [0, 7]),
        ("Unsqueeze", [[0]], {}, [1, 2, 0]),
        ("Flatten", [], dict(axis=2), [0, 1]),
        ("Concat", [empty], dict(axis=0), [4, 0]),
        ("Cast", [], dict(to=6), [2, 0]),
        ("Softmax", [], {}, [2, 0]),
        ("ReduceSum", [[0]], {}, [1, 0]),
        ("Gather", [[1, 1, 0]], {}, [3, 0]),
    ):
        g.expect(g.op("Shape", g.op(kind, empty, *operands, **attributes)), shape)
    g.expect(g.op("Concat", empty, x, g.fed(np.zeros([2, 0], "float32")), axis=1), value)
    g.expect(g.op("Split", x, [0, 3], axis=1, results=2)[1], value)
    check(g)


def test_results_from_nothing():
    g = Model()
    x, value = g.drawn(2, 3)
    empty = g.op("Slice", x, [2], [1], [1])
    for kind, neutral in ("Sum", 0.0), ("Prod", 1.0), ("Max", -np.inf), ("Min", np.inf), ("L2", 0.0):
        g.expect(g.op(f"Reduce{kind}", empty, [1], keepdims=0), [neutral] * 2)
    g.expect(g.op("MatMul", empty, g.op("Transpose", empty)), np.zeros([2, 2]))
    g.expect(g.op("Pad", empty, [0, 1, 0, 1], 7.0), np.full([2, 2], 7.0))
    for reduction in "none", "add":
        g.expect(g.op("ScatterElements", x, np.zeros([2, 0], int), empty, axis=1, reduction=reduction), value)
    check(g)


def test_empty_outputs():
    g = Model()
    x, value = g.drawn(2, 3)
    empty, rest = g.op("Split", x, [0, 3], axis=1, results=2)
    g.expect(empty, value[:, :0])
    g.expect(rest, value)
    g.expect(g.op("Cast", g.op("Transpose", empty), to=7), np.zeros([0, 2], int))
    check(g)
    prints("compile", save_model(g), "-o", "net.plan")
    prints("net.plan", *given(g), "--output-dir", "ran", command="clconv-run")
    for index, wanted in enumerate(g.wanted):
        assert np.array_equal(np.load(f"ran/output_{index}.npy"), wanted)
    assert prints("check", "net.onnx").count("agrees") == 3


def test_an_operator_that_takes_no_empty_tensor_says_so():
    g = Model()
    empty = g.op("Slice", g.input([1, 2, 3]), [2], [1], [2])
    refused(
        UNSUPPORTED,
        "f32[1, 2, 0], and this operator takes no empty",
        g.giving(g.op("Conv", empty, np.ones([1, 2, 1]))),
    )


def test_weights_behind_the_links_of_a_hugging_face_cache():
    def stored_in(location):
        g = Model()
        return g.giving(g.op("Neg", g.const(np.float32([1, 2]), dict(location=location))))

    for folder in "blobs", "snapshot":
        Path(folder).mkdir()
    save("blobs/weights", np.float32([1, 2]).tobytes())
    Path("snapshot/net.onnx_data").symlink_to("../blobs/weights")
    Path("snapshot/net.onnx").symlink_to("../" + save_model(stored_in("net.onnx_data"), "blobs/graph"))
    refuses_source(BAD_INPUT, "pass --follow-links", "snapshot/net.onnx")
    assert result("snapshot/net.onnx", "--follow-links").tolist() == [-1, -2]
    climbing = save_model(stored_in("../blobs/weights"), "snapshot/other")
    refuses_source(BAD_INPUT, "outside the model's folder", climbing, "--follow-links")
