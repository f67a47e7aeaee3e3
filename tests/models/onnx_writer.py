"""Writes ONNX models without the onnx package."""

import struct

import numpy as np
from graph import Graph

TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int16": 5, "int32": 6, "int64": 7, "bool": 9, "float16": 10}
TYPES |= {"float64": 11, "uint32": 12}


def varint(number):
    number &= (1 << 64) - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def tensor(name, array, external=None):
    head = field(1, list(array.shape)) + field(2, TYPES[array.dtype.name]) + field(8, name)
    if external is None:
        return head + field(9, array.tobytes())
    return (
        head
        + field(13, [field(1, key) + field(2, str(value)) for key, value in external.items()])
        + field(14, 1)
    )


def attribute(name, value):
    if isinstance(value, np.ndarray):
        number, kind, value = 5, 4, tensor("", value)
    elif isinstance(value, list) and isinstance(value[0], str):
        number, kind = 9, 8
    elif isinstance(value, list):
        number, kind = (7, 6) if isinstance(value[0], float) else (8, 7)
    else:
        number, kind = {float: (2, 1), int: (3, 2), str: (4, 3)}[type(value)]
    return field(1, name) + field(number, value) + field(20, kind)


class Onnx(Graph):
    suffix = ".onnx"

    def __init__(self, opset=21):
        super().__init__()
        self.opset = opset
        self.nodes, self.initializers, self.inputs = [], [], []
        self.count = 0

    def fresh(self):
        self.count += 1
        return f"t{self.count}"

    def input(self, shape, dtype="float32", declared=None):
        name = self.fresh()
        dims = [field(2 if isinstance(dim, str) else 1, dim) for dim in declared or shape]
        kind = field(1, field(1, TYPES[dtype]) + field(2, field(1, dims)))
        self.inputs.append(field(1, name) + field(2, kind))
        self.feeds.append(self.values(shape, dtype))
        return name

    def given(self, value):
        """An input that is fed `value`."""
        array = np.asarray(value)
        name = self.input(array.shape, array.dtype.name)
        self.feeds[-1] = array
        return name

    def const(self, value, external=None):
        array = np.asarray(value)
        name = self.fresh()
        self.initializers.append(
            tensor(name, array.astype("float32") if array.dtype == float else array, external)
        )
        return name

    def nibbles(self, shape, data_type):
        """An initializer of random 4-bit numbers."""
        name, pairs = self.fresh(), self.values([(int(np.prod(shape)) + 1) // 2], "uint8")
        self.initializers.append(
            field(1, shape) + field(2, data_type) + field(8, name) + field(9, pairs.tobytes())
        )
        return name

    def op(self, kind, *inputs, results=1, **attributes):
        """An input that is not a name becomes an initializer."""
        names = [value if isinstance(value, str) else self.const(value) for value in inputs]
        outputs = [self.fresh() for _ in range(results)]
        domain, _, kind = kind.rpartition(".")
        settings = [attribute(*item) for item in attributes.items()]
        self.nodes.append(
            field(1, names) + field(2, outputs) + field(4, kind) + field(5, settings) + field(7, domain)
        )
        return outputs[0] if results == 1 else outputs

    def encode(self):
        outputs = [field(1, name) for name in self.outputs]
        graph = field(1, self.nodes) + field(2, "test") + field(5, self.initializers)
        graph += field(11, self.inputs) + field(12, outputs)
        opsets = [field(2, self.opset), field(1, "com.microsoft") + field(2, 1)]
        return field(1, 10) + field(7, graph) + field(8, opsets)
