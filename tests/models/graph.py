"""What the writers of ONNX and TFLite models share."""

import zlib

import numpy as np


class Graph:
    """A model being written. Many cases may add to one; each draws the same numbers wherever it stands."""

    def __init__(self):
        self.feeds = []
        self.outputs = []
        self.labels = []
        self.begin("")

    def begin(self, case):
        self.case = case
        self.random = np.random.RandomState(zlib.crc32(case.encode()))

    def values(self, shape, dtype, low=-1.0, high=1.0):
        if dtype == "bool":
            return self.random.uniform(size=shape) < 0.5
        if np.dtype(dtype).kind == "f":
            return self.random.uniform(low, high, shape).astype(dtype)
        limits = np.iinfo(dtype if np.dtype(dtype).itemsize == 1 else np.int16)
        return np.asarray(self.random.randint(limits.min, limits.max + 1, shape)).astype(dtype)

    def output(self, *tensors):
        for tensor in tensors:
            self.labels.append(f"{self.case}.{sum(name.startswith(self.case + '.') for name in self.labels)}")
            self.outputs.append(tensor)


def build(graph, cases):
    for case in cases:
        graph.begin(case.__name__)
        case(graph)
    return graph
