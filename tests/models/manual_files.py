"""usage: manual_files.py FOLDER

Writes the small models, inputs and pictures that the manual's commands name.
"""

import sys
from pathlib import Path

import numpy as np
import tflite_cases
from onnx_writer import Onnx
from PIL import Image
from tflite_writer import Tflite

CLASSES = 10


def classifier():
    g = Onnx()
    x = g.op("Conv", g.input([1, 3, 16, 16]), g.values([CLASSES, 3, 3, 3], "float32"))
    g.output(g.op("Flatten", g.op("GlobalAveragePool", g.op("Relu", x))))
    return g


def quantised_layer():
    g = Tflite()
    x = g.input([1, 8, 8, 3], "int8")
    operands = [x, *tflite_cases.weights(g, x, [CLASSES, 1, 1, 3])]
    g.output(g.op("CONV_2D", operands, g.coded("int8"), stride_w=1, stride_h=1))
    return g


def main(folder):
    for graph, feed in (classifier(), "picture.npy"), (quantised_layer(), "image.npy"):
        (folder / f"model{graph.suffix}").write_bytes(graph.encode())
        np.save(folder / feed, graph.feeds[0])
    np.save(folder / "line-of-320.npy", np.ones(320, "float32"))
    for name in "photo.png", "photo.jpg":
        Image.radial_gradient("L").convert("RGB").save(folder / name)
    (folder / "labels.txt").write_text("".join(f"class {index}\n" for index in range(CLASSES)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
