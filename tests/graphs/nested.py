"""Writes ONNX models with subgraphs and functions, and checks their results."""

import itertools
import shutil
from dataclasses import dataclass

import numpy as np
from commands import prints, refuses_source, save_model
from onnx_writer import Onnx, attribute, field

REFERENCE = ("--device", "reference")
numbers = itertools.count(1)


@dataclass
class Reference:
    """An attribute that takes the value of one of the function's."""

    name: str
    kind: int


FLOAT, INT, GRAPH = 1, 2, 5


def any_attribute(name, value):
    if isinstance(value, Reference):
        return field(1, name) + field(21, value.name) + field(20, value.kind)
    if isinstance(value, Model):
        return field(1, name) + field(6, value.graph()) + field(20, GRAPH)
    return attribute(name, value)


class Model(Onnx):
    """A model, a subgraph or a function's body. No two share a name."""

    def __init__(self, opset=23):
        super().__init__(opset)
        self.functions, self.wanted, self.names, self.declared = [], [], [], {}

    def fresh(self):
        return f"t{next(numbers)}"

    def argument(self):
        self.names.append(self.fresh())
        self.inputs.append(field(1, self.names[-1]))
        return self.names[-1]

    def fed(self, value, dtype=None):
        """An input with this value."""
        array = np.asarray(value, dtype)
        name = self.input(array.shape, "int32" if array.dtype == bool else array.dtype.name)
        if array.dtype == bool:
            self.inputs[-1] = field(1, name) + field(2, tensor_type(9, array.shape))
        self.feeds[-1] = array
        return name

    def drawn(self, *shape):
        """An input, and its value."""
        return self.input(shape), self.feeds[-1]

    def op(self, kind, *inputs, results=1, overload="", **attributes):
        outputs = super().op(kind, *inputs, results=results)
        self.nodes[-1] += field(5, [any_attribute(*item) for item in attributes.items()]) + field(8, overload)
        return outputs

    def giving(self, *outputs):
        self.output(*outputs)
        return self

    def expect(self, output, value):
        self.output(output)
        self.wanted.append(np.asarray(value))

    def define(self, name, body, overload="", **defaults):
        head = field(1, name) + field(4, body.names) + field(5, body.outputs) + field(7, body.nodes)
        tail = field(10, "local") + field(11, [any_attribute(*item) for item in defaults.items()])
        self.functions.append(head + field(9, body.opsets()) + tail + field(13, overload))

    def opsets(self):
        others = "com.microsoft", "local", "ai.onnx.preview"
        return [field(2, self.opset), *(field(1, domain) + field(2, 1) for domain in others)]

    def graph(self):
        outputs = [field(1, name) + field(2, self.declared.get(name, [])) for name in self.outputs]
        head = field(1, self.nodes) + field(2, "test") + field(5, self.initializers)
        return head + field(11, self.inputs) + field(12, outputs)

    def encode(self):
        return field(1, 10) + field(7, self.graph()) + field(8, self.opsets()) + field(25, self.functions)


def tensor_type(element, shape):
    return field(1, field(1, element) + field(2, field(1, [field(1, extent) for extent in shape])))


def given(model):
    """The options that give all its inputs."""
    for index, feed in enumerate(model.feeds):
        np.save(f"input_{index}.npy", feed)
    return [word for index in range(len(model.feeds)) for word in ("--input", f"input_{index}.npy")]


def check(model, options=REFERENCE):
    shutil.rmtree("results", ignore_errors=True)
    prints("run", save_model(model), *given(model), "--output-dir", "results", *options)
    assert len(model.wanted) == len(model.outputs)
    for index, wanted in enumerate(model.wanted):
        got = np.load(f"results/output_{index}.npy")
        assert got.shape == wanted.shape and got.dtype.kind == wanted.dtype.kind, (index, got, wanted)
        largest = abs(wanted[np.isfinite(wanted)]).max(initial=0) if got.dtype.kind == "f" else 0
        allowed = largest * (1e-3 if got.dtype == "float16" else 1e-5)
        assert np.allclose(got, wanted, rtol=0, atol=allowed, equal_nan=True), (index, got, wanted)


def ir(model, *words):
    return prints(
        "compile", save_model(model), "--target", "cpu-sse", "--emit", "ir", "-o", "/dev/stdout", *words
    )


def refused(status, message, model, *words):
    refuses_source(status, message, save_model(model), "--target", "cpu-sse", *words)
