"""Records what the formats' own runtimes give for the cases. It needs onnxruntime or ai-edge-litert.

usage: record.py onnx|tflite

The files here came from ONNX Runtime 1.32.0 without graph optimisations, and from the reference kernels of
ai-edge-litert 1.2.0.
"""

import sys
from pathlib import Path

import numpy as np
import onnx_cases
import onnx_operator_cases
import tflite_cases
import tflite_operator_cases
from graph import build
from onnx_writer import Onnx
from tflite_writer import OPERATORS, Tflite

# The reference kernels lack these, or, for the last, leave the far end of its window out.
FROM_USUAL_KERNELS = "CEIL", "CUMSUM", "ELU", "SEGMENT_SUM", "LOCAL_RESPONSE_NORMALIZATION"


def run_onnx(graph):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(graph.encode(), options)
    return session.run(
        None, {x.name: feed for x, feed in zip(session.get_inputs(), graph.feeds, strict=True)}
    )


def run_tflite(graph):
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    numbers = {code[3][1] for code in graph.codes}
    kernels = OpResolverType.BUILTIN_REF
    if any(OPERATORS[name][0] in numbers for name in FROM_USUAL_KERNELS):
        kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    if graph.case.startswith("mediapipe"):
        kernels = OpResolverType.AUTO  # only XNNPACK has those operators
    model = Interpreter(model_content=graph.encode(), experimental_op_resolver_type=kernels)
    model.allocate_tensors()
    for index, feed in zip(graph.inputs, graph.feeds, strict=True):
        model.set_tensor(index, feed)
    model.invoke()
    return [model.get_tensor(tensor.index) for tensor in graph.outputs]


def main(kind):
    writer, cases, run = (
        (Onnx, onnx_cases.CASES + onnx_operator_cases.CASES, run_onnx)
        if kind == "onnx"
        else (Tflite, tflite_cases.CASES + tflite_operator_cases.CASES, run_tflite)
    )
    results = {}
    for case in cases:
        print(case.__name__)
        graph = build(writer(), [case])
        results.update(zip(graph.labels, run(graph), strict=True))
    np.savez_compressed(Path(__file__).with_name(f"{kind}_results.npz"), **results)


if __name__ == "__main__":
    main(sys.argv[1])
