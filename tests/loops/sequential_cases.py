"""Models of recurrent layers and of the ends of detectors.

Run as a script, with tests/models on the path, it records what their own runtimes give. recorded.npz came
from ONNX Runtime 1.32.0 and ai-edge-litert 2.4.1.
"""

import struct
from pathlib import Path

import numpy as np
import record
from graph import build
from onnx_writer import Onnx
from tflite_writer import OPERATORS, Tflite

RECORDED = Path(__file__).with_name("recorded.npz")
CLIPS = "activation:b cell_clip:f projection_clip:f"
OPERATORS |= {
    "LSTM": (16, 14, f"{CLIPS} kernel:b"),
    "RNN": (24, 7, "activation:b"),
    "UNIDIRECTIONAL_SEQUENCE_RNN": (35, 31, "time_major:b activation:b"),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": (44, 71, f"{CLIPS} time_major:b"),
    "BIDIRECTIONAL_SEQUENCE_RNN": (46, 70, "time_major:b activation:b merge:b"),
    "TOPK_V2": (48, 0, ""),
    "BIDIRECTIONAL_SEQUENCE_LSTM": (52, 69, f"{CLIPS} merge:b time_major:b"),
    "UNIQUE": (103, 80, "type:b"),
    "WHERE": (109, 0, ""),
    "NON_MAX_SUPPRESSION_V4": (120, 0, ""),
    "NON_MAX_SUPPRESSION_V5": (121, 0, ""),
}
STEPS, BATCH, FEATURES, CELLS = 5, 3, 4, 6
RELU, TANH = 1, 4


def floats(g, *shape):
    return g.values(shape, "float32")


def onnx_layer(g, kind, lengths=None, full=True, **attributes):
    gates, results = {"RNN": (1, 2), "GRU": (3, 2), "LSTM": (4, 3)}[kind]
    ways, rows = 1 + (attributes.get("direction") == "bidirectional"), gates * CELLS
    inputs = [
        g.input([STEPS, BATCH, FEATURES]),
        floats(g, ways, rows, FEATURES),
        floats(g, ways, rows, CELLS),
    ]
    if full:
        inputs += [floats(g, ways, 2 * rows), g.given(np.array(lengths, "int32")) if lengths else ""]
        inputs += [g.input([ways, BATCH, CELLS]) for _ in range(results - 1)]
        inputs += [floats(g, ways, 3 * CELLS)] * (kind == "LSTM")
    g.output(*g.op(kind, *inputs, results=results, hidden_size=CELLS, **attributes))


def lstms(g):
    onnx_layer(g, "LSTM", full=False)
    onnx_layer(g, "LSTM", [5, 0, 3], direction="bidirectional", clip=0.6)
    onnx_layer(g, "LSTM", direction="reverse", input_forget=1)
    functions = ["HardSigmoid", "Softsign", "ScaledTanh", "Sigmoid", "Elu", "Affine"]
    numbers = {"activation_alpha": [0.3, 1.5, 0.7, 0.9], "activation_beta": [0.4, 0.8, 0.1]}
    onnx_layer(g, "LSTM", direction="bidirectional", activations=functions, **numbers)


def grus(g):
    onnx_layer(g, "GRU", full=False)
    onnx_layer(g, "GRU", [2, 5, 0], direction="bidirectional", linear_before_reset=1)
    onnx_layer(g, "GRU", [4, 1, 5], direction="reverse", clip=0.7)
    onnx_layer(g, "GRU", activations=["Sigmoid", "LeakyRelu"], activation_alpha=[0.2])


def rnns(g):
    onnx_layer(g, "RNN", full=False)
    onnx_layer(g, "RNN", [3, 5, 1], direction="bidirectional", activations=["Relu", "Softplus"], clip=2.0)


def corners(g, *shape):
    centres, sizes = g.values([*shape, 2], "float32", 0, 1), g.values([*shape, 2], "float32", 0.05, 0.3)
    return np.concatenate([centres - sizes, centres + sizes], -1)


def suppressions(g):
    boxes = corners(g, 2, 60)
    boxes[:, ::7] = boxes[:, ::7, ::-1][..., [1, 0, 3, 2]]  # the other two corners
    boxes[:, 5] = boxes[:, 6] = 0.5
    scores = g.given(np.round(floats(g, 2, 3, 60), 1))
    g.output(g.op("NonMaxSuppression", g.given(boxes), scores, [12], [0.3], [0.5]))
    g.output(g.op("NonMaxSuppression", g.given(abs(boxes)), scores, [4], [0.1], center_point_box=1))
    g.output(g.op("NonMaxSuppression", g.given(boxes[:1]), g.input([1, 1, 60]), [2**63 - 1], [0.2]))


def choices(g):
    x = g.given(g.random.randint(0, 3, [4, 5, 2]).astype("float32"))
    g.output(g.op("NonZero", x), g.op("Compress", x, g.given([True, False, True, True]), axis=1))
    g.output(g.op("Compress", x, g.given([False, True, True])))
    g.output(*g.op("Unique", x, results=4), *g.op("Unique", x, results=4, sorted=0))
    rows = g.given(g.random.randint(0, 2, [2, 9]).astype("int64"))
    g.output(*g.op("Unique", rows, results=4, axis=1), *g.op("Unique", rows, results=4, axis=-1, sorted=0))


def lstm_weights(g, coupled=False, peepholes=False, outputs=None):
    def gates(*shape, count=4):
        return [None if coupled and not gate else g.const(floats(g, *shape)) for gate in range(count)]

    weights = gates(CELLS, FEATURES) + gates(CELLS, outputs or CELLS)
    weights += (gates(CELLS, count=3) if peepholes else [None] * 3) + gates(CELLS)
    return weights + (
        [g.const(floats(g, outputs, CELLS)), g.const(floats(g, outputs))] if outputs else [None] * 2
    )


def states(g, *sizes):
    return [g.variable("float32", [BATCH, size]) for size in sizes]


def tflite_lstms(g):
    batch_first, time_first = g.input([BATCH, STEPS, FEATURES]), g.input([STEPS, BATCH, FEATURES])
    kind = "UNIDIRECTIONAL_SEQUENCE_LSTM"
    g.output(g.op(kind, [batch_first, *lstm_weights(g), *states(g, CELLS, CELLS)], activation=TANH))
    inputs = [time_first, *lstm_weights(g, True, True, 2), *states(g, 2, CELLS), *[None] * 4]
    g.output(g.op(kind, inputs, activation=RELU, cell_clip=0.8, projection_clip=0.9, time_major=1))
    scales = [g.const(floats(g, CELLS)) for _ in range(4)]
    inputs = [batch_first, *lstm_weights(g, peepholes=True), *states(g, CELLS, CELLS), *scales]
    g.output(g.op(kind, inputs, activation=TANH))
    inputs = [g.input([BATCH, FEATURES]), *lstm_weights(g), *states(g, CELLS, CELLS)]
    g.output(g.op("LSTM", inputs, activation=TANH))
    inputs = [time_first, *lstm_weights(g), *lstm_weights(g), *states(g, *[CELLS] * 4), *[None] * 9]
    g.output(g.op("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, activation=TANH, merge=1))


def integer_lstms(g):
    def gates(columns, scale):
        return [
            g.const(g.values([20, columns], "int8").clip(-127), scale * size) for size in (1, 1.3, 0.8, 2)
        ]

    for exponent, options in (-11, {}), (-15, {"time_major": 1}), (-9, {"cell_clip": 1.5}):
        x = g.input([12, 12, 7], "int8")
        coding = np.float32(1 / 140), -9
        biases = [g.const(g.values([20], "int32") // 4, 1e-4) for _ in range(4)]
        state, cell = g.variable("int8", [12, 20], *coding), g.variable("int16", [12, 20], 2.0**exponent)
        inputs = [x, *gates(7, 0.004), *gates(20, 0.01), *[None] * 3, *biases, None, None, state, cell]
        g.output(g.op("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, g.like(state), activation=TANH, **options))
        g.nodes[-1][8] = np.array([g.like(state).index for _ in range(5)], "int32")


def tflite_rnns(g):
    def cell():
        shapes = [CELLS, FEATURES], [CELLS, CELLS], [CELLS]
        return [*(g.const(floats(g, *shape)) for shape in shapes), *states(g, CELLS)]

    x = g.input([BATCH, STEPS, FEATURES])
    g.output(g.op("RNN", [g.input([BATCH, FEATURES]), *cell()], activation=RELU))
    g.output(g.op("UNIDIRECTIONAL_SEQUENCE_RNN", [x, *cell()], activation=TANH))
    inputs = [x, *cell(), *cell(), None, None, None]
    g.output(*g.op("BIDIRECTIONAL_SEQUENCE_RNN", inputs, [g.like(x), g.like(x)], activation=TANH))


def fed(g, array):
    tensor = g.input(array.shape, array.dtype.name)
    g.feeds[-1] = array
    return tensor


def tflite_choices(g):
    x = g.input([3, 200], "int8")
    g.output(*g.op("TOPK_V2", [x, 9], [g.like(x), g.tensor("int32")]))
    x = fed(g, g.random.randint(0, 5, 12).astype("int32"))
    g.output(*g.op("UNIQUE", [x], [g.like(x), g.tensor("int32")], type=2))
    g.output(g.op("WHERE", [fed(g, floats(g, 3, 4) > 0)], g.tensor("int64")))


def tflite_suppressions(g):
    def numbers(*values):
        return [g.const(np.array(value, "float32")) for value in values]

    boxes, scores = fed(g, corners(g, 50)), fed(g, floats(g, 50))
    results = [g.tensor(dtype) for dtype in ("int32", "int32", "int32", "float32", "int32")]
    g.output(*g.op("NON_MAX_SUPPRESSION_V4", [boxes, scores, 60, *numbers(0.3, -0.2)], results[:2]))
    g.output(*g.op("NON_MAX_SUPPRESSION_V5", [boxes, scores, 20, *numbers(0.5, 0.3, 0.2)], results[2:]))


def flex_map(options):
    """Every number in it takes four bytes."""
    out, keys = bytearray(), []
    for key in sorted(options):
        keys.append(len(out))
        out += key.encode() + b"\0"
    out += bytes(-len(out) % 4) + struct.pack("<I", len(keys))
    row = len(out)
    for key in keys:
        out += struct.pack("<I", len(out) - key)
    out += struct.pack("<3I", len(out) - row, 4, len(keys))
    start, values = len(out), [options[key] for key in sorted(options)]
    out += b"".join(struct.pack("<f" if isinstance(value, float) else "<i", value) for value in values)
    out += bytes({int: 1, float: 3, bool: 26}[type(value)] << 2 | 2 for value in values)
    return bytes(out + bytes([len(out) - start, 9 << 2 | 2, 1]))


POST_PROCESS = {"max_detections": 8, "max_classes_per_detection": 1, "num_classes": 4}
POST_PROCESS |= {"nms_score_threshold": 0.0, "nms_iou_threshold": 0.3}
POST_PROCESS |= {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 6.0}


def post_process(g, dtype="float32", sides=4, data=None, **options):
    anchors = np.concatenate([g.values([70, 2], "float32", 0, 1), g.values([70, 2], "float32", 0.2, 0.5)], 1)
    anchors = g.const(anchors) if dtype == "float32" else g.const((anchors * 255).astype(dtype), 1 / 255)
    inputs = [g.input([1, 70, sides], dtype), g.input([1, 70, 5], dtype), anchors]
    data = flex_map(POST_PROCESS | options) if data is None else data
    results = [g.tensor("float32") for _ in range(4)]
    g.output(*g.op("CUSTOM", inputs, results, custom="TFLite_Detection_PostProcess", custom_options=data))


def post_processes(g):
    post_process(g, sides=6)
    post_process(g, "uint8")
    post_process(g, max_classes_per_detection=2, num_classes=5)
    post_process(g, use_regular_nms=True, detections_per_class=3)
    post_process(g, "uint8", use_regular_nms=True, max_detections=30)
    post_process(g, use_regular_nms=True, nms_score_threshold=3.9)


ONNX_CASES = [lstms, grus, rnns, suppressions, choices]
TFLITE_CASES = [tflite_lstms, integer_lstms, tflite_rnns, tflite_choices, tflite_suppressions, post_processes]

if __name__ == "__main__":
    results = {}
    for writer, cases, run in (Onnx, ONNX_CASES, record.run_onnx), (Tflite, TFLITE_CASES, record.run_tflite):
        for case in cases:
            graph = build(writer(), [case])
            results.update(zip(graph.labels, run(graph), strict=True))
    np.savez_compressed(RECORDED, **results)
