"""ResNets and MobileNetV2 as ONNX, with seeded weights and their batch norms unfolded."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx

INPUT_SHAPE = (1, 3, 224, 224)
CLASSES = 1000


class Builder:
    """Adds nodes to a graph. A tensor is known by its name."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(1)
        self.nodes: list[Any] = []
        self.weights: list[Any] = []
        self.channels = {"input": INPUT_SHAPE[1]}

    def constant(self, values: Any) -> str:
        name = f"weight{len(self.weights)}"
        self.weights.append(onnx.numpy_helper.from_array(np.asarray(values, np.float32), name))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(operator, inputs, [name], name, **attributes))
        self.channels[name] = self.channels[inputs[0]]
        return name

    def conv(self, x: str, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> str:
        """With its batch norm. The weights keep the activations near 1 at any depth."""
        shape = (outputs, self.channels[x] // groups, kernel, kernel)
        weights = self.constant(self.random.normal(0, np.prod(shape[1:]) ** -0.5, shape))
        y = self.node("Conv", x, weights, strides=[stride] * 2, pads=[kernel // 2] * 4, group=groups)
        self.channels[y] = outputs
        bounds = [(0.8, 1.4), (-0.2, 0.2), (-0.2, 0.2), (0.8, 1.2)]
        statistics = [self.constant(self.random.uniform(low, high, outputs)) for low, high in bounds]
        return self.node("BatchNormalization", y, *statistics)

    def relu(self, x: str) -> str:
        return self.node("Relu", x)

    def relu6(self, x: str) -> str:
        return self.node("Clip", x, self.constant(0), self.constant(6))

    def classify(self, x: str) -> Any:
        """Ends the network, and returns it as a model."""
        features = self.channels[x]
        x = self.node("Flatten", self.node("GlobalAveragePool", x))
        weights = self.constant(self.random.normal(0, features**-0.5, (CLASSES, features)))
        y = self.node("Gemm", x, weights, self.constant(self.random.normal(0, 0.1, CLASSES)), transB=1)
        ends = [
            [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
            for name, shape in (("input", INPUT_SHAPE), (y, (1, CLASSES)))
        ]
        graph = onnx.helper.make_graph(self.nodes, "network", ends[0], ends[1], self.weights)
        return onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 13)], ir_version=8)


def basic_branch(b: Builder, x: str, width: int, stride: int) -> str:
    return b.conv(b.relu(b.conv(x, width, 3, stride)), width, 3)


def bottleneck_branch(b: Builder, x: str, width: int, stride: int) -> str:
    return b.conv(b.relu(b.conv(b.relu(b.conv(x, width, 1)), width, 3, stride)), 4 * width, 1)


def resnet(branch: Callable[[Builder, str, int, int], str], depths: list[int]) -> Any:
    b = Builder()
    x = b.node(
        "MaxPool", b.relu(b.conv("input", 64, 7, 2)), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4
    )
    for stage, depth in enumerate(depths):
        for block in range(depth):
            stride = 2 if stage and not block else 1
            y = branch(b, x, 64 << stage, stride)
            if b.channels[y] != b.channels[x]:
                x = b.conv(x, b.channels[y], 1, stride)
            x = b.relu(b.node("Add", y, x))
    return b.classify(x)


def mobilenet_v2() -> Any:
    b = Builder()
    x = b.relu6(b.conv("input", 32, 3, 2))
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for stage, (outputs, depth, stride) in enumerate(stages):
        for block in range(depth):
            y = b.relu6(b.conv(x, 6 * b.channels[x], 1)) if stage else x
            y = b.relu6(b.conv(y, b.channels[y], 3, 1 if block else stride, groups=b.channels[y]))
            y = b.conv(y, outputs, 1)
            x = b.node("Add", x, y) if block else y
    return b.classify(b.relu6(b.conv(x, 1280, 1)))


NETWORKS: dict[str, Callable[[], Any]] = {
    "resnet18": lambda: resnet(basic_branch, [2, 2, 2, 2]),
    "resnet34": lambda: resnet(basic_branch, [3, 4, 6, 3]),
    "resnet50": lambda: resnet(bottleneck_branch, [3, 4, 6, 3]),
    "resnet101": lambda: resnet(bottleneck_branch, [3, 4, 23, 3]),
    "mobilenetv2": mobilenet_v2,
}
