"""Sessions, on each form of source and of array."""

import gc
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import clconv
import numpy as np
from onnx_writer import Onnx
from tflite_writer import Tflite

SCALE = """size N = 4, M = N + 1;
fn scale(x: f32[N, 3], const s: f32[3]) -> (y, count) {
  let y = map(i < N, j < 3) { x[i, j] * s[j] };
  let count = M;
}"""
X, S = np.arange(12, dtype="float32").reshape(4, 3), np.float32([1, -2, 3])


def raises(kind, message, call):
    try:
        call()
    except kind as error:
        assert message in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__}: {message}")


def relu_model():
    g = Onnx()
    g.output(g.op("Relu", g.input((4, 3), declared=("batch", "width"))))
    return g


def test_each_form_of_source():
    onnx, tflite = relu_model(), Tflite()
    tflite.output(tflite.op("RELU", [tflite.input((4, 3))]))
    Path("naïve {model}.onnx").write_bytes(onnx.encode())
    model = clconv.compile(tflite.encode())
    model.save("model.plan")
    for source in onnx.encode(), "naïve {model}.onnx", bytearray(tflite.encode()), model, Path("model.plan"):
        session = clconv.Session(source)
        (input,) = session.get_inputs()
        assert input.type == "tensor(float)" and len(session.get_outputs()) == 1
        assert np.array_equal(session.run(None, {input.name: X - 5})[0], np.maximum(X - 5, 0))


def test_open_dimensions_follow_the_arrays():
    session = clconv.Session(relu_model().encode())
    (input,) = session.get_inputs()
    assert input.shape == ["batch", "width"]
    for x in X, X[:2], X.T, X:
        assert np.array_equal(session.run(None, {input.name: x})[0], x)
    assert len(session._instances) == 3


def test_sizes_and_constants_follow_the_arrays():
    for device in "native", 0:
        session = clconv.Session(SCALE, device=device)
        assert [tensor.shape for tensor in session.get_inputs()] == [["N", 3], [3]]
        for x, s in (X, S), (X, -S), (X[:2], S):
            count, y = session.run(["count", "y"], {"s": s, "x": x})
            assert np.array_equal(y, x * s) and count == len(x) + 1


def test_a_plan_of_several_sizes():
    session = clconv.Session(clconv.compile(SCALE, inputs={"s": S}, sizes={"N": [2, 4]}).plan)
    for x in X, X[:2]:
        assert np.array_equal(session.run(["y"], {"x": x})[0], x * S)
    raises(clconv.InputError, "N=4", lambda: session.run(None, {"x": X[:3]}))


class Packed:
    """Offers only DLPack."""

    def __dlpack__(self, **how):
        return X.__dlpack__(**how)

    def __dlpack_device__(self):
        return X.__dlpack_device__()


def test_each_form_of_array():
    session = clconv.Session(SCALE, inputs={"s": S})
    odd = np.frombuffer(b"." + X.tobytes(), "float32", offset=1).reshape(X.shape)
    strided = np.repeat(X, 2, 1)[:, ::2]
    for x in X.tolist(), np.asfortranarray(X), X.astype(">f4"), strided, odd, memoryview(X), Packed():
        assert np.array_equal(session.run(None, {"x": x})[0], X * S)


def test_what_is_wrong_raises():
    session = clconv.Session(SCALE, inputs={"s": S})
    for _ in "before", "after it has run":
        for message, names, feed in [
            ("no input named 'z'", None, {"x": X, "z": X}),
            ("'x' has no value", None, {}),
            ("wrong shape", None, {"x": X.T}),
            ("wrong shape", None, {"x": X[0]}),
            ("wrong type", None, {"x": X.astype(float)}),
            ("wrong type", None, {"x": X.astype(object)}),
            ("wrong type", None, {"x": None}),
            ("no output named 'z'", ["z"], {"x": X}),
        ]:
            raises(clconv.InputError, message, lambda: session.run(names, feed))  # noqa: B023
    raises(clconv.InputError, "source.seg:1:", lambda: clconv.Session("fn f() -> (y) { let }"))
    raises(clconv.InputError, "not an ONNX model", lambda: clconv.Session(b"nonsense"))
    raises(clconv.InputError, "unknown option 'colour'", lambda: clconv.Session(SCALE, colour=1))
    raises(FileNotFoundError, "gone.onnx", lambda: clconv.Session("gone.onnx"))


SLOW = """fn f(x: f32[512]) -> (y) {
  let y = reduce(i < 512; j < 512, k < 512) with add { tanh(x[i] * x[j] + x[k]) };
}"""


def test_threads_share_a_session_that_is_closed_under_them():
    session = clconv.Session(SLOW)
    feed = {"x": np.linspace(0, 1, 512, dtype="float32")}
    (wanted,) = session.run(None, feed)
    with ThreadPoolExecutor(3) as pool:
        runs = [pool.submit(session.run, None, feed) for _ in range(6)]
        while not any(run.done() for run in runs):
            session.close()
            gc.collect()
        del session
        assert all(np.array_equal(run.result()[0], wanted) for run in runs)


def test_ctrl_c_ends_the_wait_for_a_compilation():
    os.mkfifo("never.json")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    raises(KeyboardInterrupt, "", lambda: clconv.compile(SLOW, tuning="never.json"))


def test_a_result_whose_length_depends_on_the_data_has_no_filler():
    g = Onnx()
    x = g.input([6])
    values, _, inverse, counts = g.op("Unique", x, results=4)
    places = g.op("NonZero", x)
    for output in values, inverse, counts, places, g.op("Concat", places, places, axis=1):
        g.output(output)
    session = clconv.Session(g.encode(), device="native")
    assert len(session.get_outputs()) == 5
    for given in np.float32([3, 0, 3, 1, 0, 3]), np.zeros(6, "float32"):
        *found, joined = session.run(None, {session.get_inputs()[0].name: given})
        wanted = *np.unique(given, return_inverse=True, return_counts=True), np.array(given.nonzero())
        assert all(np.array_equal(*pair) for pair in zip(found, wanted, strict=True)), found
        assert joined.shape == (1, 12)
