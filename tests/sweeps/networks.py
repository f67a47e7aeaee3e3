"""What the generators of ONNX and TFLite graphs share. The format's own runtime computes each node as it
is made, which gives the next node its shapes and the graph its expected results."""

from dataclasses import dataclass, field

import numpy as np

MOST_ELEMENTS = 30000


class UnsuitedError(Exception):
    """The operator does not apply to the tensor that was drawn."""


@dataclass(eq=False)
class Value:
    array: np.ndarray
    exact: bool = True  # every right way to compute it gives these bits, so it may be rounded or compared
    slack: int = 0  # by which an integer may differ; nothing reads such a value
    scale: object = None
    zero: int = 0
    axis: int = 0
    is_const: bool = False

    @property
    def shape(self):
        return list(self.array.shape)

    @property
    def dtype(self):
        return self.array.dtype.name


@dataclass
class Node:
    kind: str
    inputs: list
    attributes: dict
    results: list = field(default_factory=list)


def require(condition):
    if not condition:
        raise UnsuitedError


class Network:
    """A subclass gives `operators`, `first_input`, `evaluate`, and the three `write_` methods."""

    def __init__(self, c, settings):
        self.c, self.name = c, f"g{c.seed}"
        self.random = np.random.RandomState(c.seed)
        self.largest = 6 if settings.small else 20
        self.inputs, self.nodes = [], []
        self.pool = [self.first_input()]
        wanted = c.between(1, 7)
        for _ in range(10 * wanted):
            if wanted and self.grow():
                wanted -= 1
        read = [x for node in self.nodes for x in node.inputs if isinstance(x, Value)]
        made = [x for node in self.nodes for x in node.results]
        self.outputs = [x for x in made if x not in read or c.chance(0.08)] or self.pool[:1]

    def grow(self):
        """Most operators continue the chain, and the others read a tensor a second time."""
        x = self.c.pick(*self.pool[::-1]) if self.c.chance(0.3) else self.pool[-1]
        before = len(self.nodes), len(self.inputs)
        try:
            y = self.c.pick(*self.operators)(self, x)
        except UnsuitedError:
            del self.nodes[before[0] :], self.inputs[before[1] :]
            return False
        if not y.slack:
            self.pool.append(y)
        return True

    def numbers(self, shape, dtype="float32", low=-1.0, high=1.0):
        if np.dtype(dtype).kind == "f":
            return np.asarray(self.random.uniform(low, high, shape), dtype)
        limits = np.iinfo(dtype)
        return np.asarray(self.random.randint(limits.min, limits.max + 1, shape, "int64"), dtype)

    def input(self, array, **coding):
        self.inputs.append(Value(array, **coding))
        return self.inputs[-1]

    def channels(self):
        return self.c.pick(*(1, 4, 3, 8, 2, 5, 16, 12, 24)[: self.largest])

    def partner(self, x):
        """A tensor of the graph with the type and shape of `x`, which may be `x`."""
        return self.c.pick(*[y for y in self.pool[::-1] if (y.shape, y.dtype) == (x.shape, x.dtype)] or [x])

    def broadcast_shape(self, x):
        return [n if self.c.chance(0.5) else 1 for n in x.shape[self.c.between(0, len(x.shape)) :]]

    def axis(self, x):
        require(x.shape)
        return self.c.between(0, len(x.shape) - 1) - len(x.shape) * self.c.chance(0.3)

    def some_axes(self, x):
        return sorted({self.axis(x) % len(x.shape) for _ in range(self.c.between(1, 2))})

    def reshaped(self, x):
        size, shape = x.array.size, []
        for _ in range(self.c.pick(3, 3, 1, 2, 0)):
            shape.append(self.c.pick(*[n for n in range(1, min(size, 24) + 1) if size % n == 0]))
            size //= shape[-1]
        return [*shape, self.c.pick(size, -1)]

    def record(self, node, exact, slack=0):
        """Runs the node, whose results hold only their types and codings so far."""
        exact = exact and all(x.exact for x in node.inputs if isinstance(x, Value))
        for result, array in zip(node.results, self.evaluate(node), strict=True):
            require(0 < array.size <= MOST_ELEMENTS and array.ndim <= 5)
            require(array.dtype.kind != "f" or np.abs(array).max() < 1e3)
            result.array, result.exact, result.slack = array, exact or array.dtype.kind != "f", slack
        self.nodes.append(node)
        return node.results[0] if len(node.results) == 1 else node.results

    def write(self, graph, inputs, nodes, outputs):
        names = {x: self.write_input(graph, x) for x in inputs}
        for node in nodes:
            operands = [names.get(x, x) if isinstance(x, Value) else x for x in node.inputs]
            names.update(zip(node.results, self.write_node(graph, node, operands), strict=True))
        graph.output(*(names[x] for x in outputs))
        return graph

    def alone(self, node):
        """The node as a graph of its own."""
        inputs = dict.fromkeys(x for x in node.inputs if isinstance(x, Value) and not x.is_const)
        return self.write(self.writer(), inputs, [node], node.results)

    def add_to(self, graph):
        self.write(graph, self.inputs, self.nodes, self.outputs)

    def expectations(self, referee):
        """What a cancellation leaves may have the error of the numbers near 1 that cancelled."""
        return [
            (x.array, x.slack if x.exact else max(1e-3 * float(np.abs(x.array).max()), 1e-5))
            for x in self.outputs
        ]
