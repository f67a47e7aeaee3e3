"""Writes TFLite models without the flatbuffers package."""

import struct

import numpy as np
from graph import Graph

TYPES = {"float32": 0, "float16": 1, "int32": 2, "uint8": 3, "int64": 4, "bool": 6, "int16": 7, "int8": 9}

# An operator's number, the number of its kind of options, and their fields as NAME:FORMAT in order.
WINDOW = "padding:b stride_w:i stride_h:i"
POOL = f"{WINDOW} width:i height:i activation:b"
VOLUME = "padding:b stride_d:i stride_w:i stride_h:i activation:b dilation_d:i dilation_w:i dilation_h:i"
MASKS = "begin_mask:i end_mask:i ellipsis_mask:i new_axis_mask:i shrink_mask:i offset:b"
OPERATORS = {
    "ADD": (0, 11, "activation:b"),
    "AVERAGE_POOL_2D": (1, 5, POOL),
    "CONCATENATION": (2, 10, "axis:i activation:b"),
    "CONV_2D": (3, 1, f"{WINDOW} activation:b dilation_w:i dilation_h:i"),
    "DEPTHWISE_CONV_2D": (4, 2, f"{WINDOW} multiplier:i activation:b dilation_w:i dilation_h:i"),
    "DEPTH_TO_SPACE": (5, 94, "size:i"),
    "FULLY_CONNECTED": (9, 8, "activation:b format:b keep_dims:b"),
    "L2_NORMALIZATION": (11, 12, "activation:b"),
    "L2_POOL_2D": (12, 5, POOL),
    "LOCAL_RESPONSE_NORMALIZATION": (13, 13, "radius:i bias:f alpha:f beta:f"),
    "MAX_POOL_2D": (17, 5, POOL),
    "MUL": (18, 21, "activation:b"),
    "RESIZE_BILINEAR": (23, 15, "_:i _:i align:b half_pixel:b"),
    "SOFTMAX": (25, 9, "beta:f"),
    "SPACE_TO_DEPTH": (26, 19, "size:i"),
    "CALL": (31, 16, "body:i"),
    "GATHER": (36, 23, "axis:i batch_dims:i"),
    "MEAN": (40, 27, "keep_dims:b"),
    "SUB": (41, 28, "activation:b"),
    "DIV": (42, 29, "activation:b"),
    "SQUEEZE": (43, 30, ""),
    "STRIDED_SLICE": (45, 32, MASKS),
    "SPLIT": (49, 35, "count:i"),
    "ARG_MAX": (56, 40, "type:b"),
    "TRANSPOSE_CONV": (67, 49, f"{WINDOW} activation:b"),
    "SUM": (74, 27, "keep_dims:b"),
    "SHAPE": (77, 55, "type:b"),
    "ARG_MIN": (79, 57, "type:b"),
    "REDUCE_PROD": (81, 27, "keep_dims:b"),
    "REDUCE_MAX": (82, 27, "keep_dims:b"),
    "PACK": (83, 59, "count:i axis:i"),
    "ONE_HOT": (85, 61, "axis:i"),
    "UNPACK": (88, 64, "count:i axis:i"),
    "REDUCE_MIN": (89, 27, "keep_dims:b"),
    "REDUCE_ANY": (91, 27, "keep_dims:b"),
    "RESIZE_NEAREST_NEIGHBOR": (97, 74, "align:b half_pixel:b"),
    "LEAKY_RELU": (98, 75, "alpha:f"),
    "MIRROR_PAD": (100, 77, "symmetric:b"),
    "SPLIT_V": (102, 79, "count:i"),
    "REVERSE_SEQUENCE": (112, 87, "seq_dim:i batch_dim:i"),
    "IF": (118, 92, "yes:i no:i"),
    "WHILE": (119, 93, "condition:i body:i"),
    "BATCH_MATMUL": (126, 101, "adjoint_a:b adjoint_b:b"),
    "CUMSUM": (128, 102, "exclusive:b reverse:b"),
    "CONV_3D": (132, 106, VOLUME),
    "REDUCE_ALL": (140, 27, "keep_dims:b"),
    "CONV_3D_TRANSPOSE": (141, 106, VOLUME),
    "GELU": (150, 116, "approximate:b"),
    "STABLEHLO_COMPOSITE": (206, 21, "label:s body:i"),
}
WITHOUT_OPTIONS = """DEQUANTIZE:6 FLOOR:8 LOGISTIC:14 LSTM:16 RELU:19 RELU_N1_TO_1:20 RELU6:21 RESHAPE:22
TANH:28 CUSTOM:32 PAD:34 BATCH_TO_SPACE_ND:37 SPACE_TO_BATCH_ND:38 TRANSPOSE:39 EXP:47 CAST:53 PRELU:54
MAXIMUM:55 MINIMUM:57 NEG:59 PADV2:60 SLICE:65 EXPAND_DIMS:70 LOG:73 SQRT:75 RSQRT:76 POW:78 SQUARE:92
FILL:94 SQUARED_DIFFERENCE:99 ABS:101 ADD_N:106 QUANTIZE:114 HARD_SWISH:117 DENSIFY:124
BROADCAST_TO:130 RELU_0_TO_1:152 EMBEDDING_LOOKUP:7 SVDF:27 SKIP_GRAM:30 LOG_SOFTMAX:50 LESS:58 GREATER:61
GREATER_EQUAL:62 LESS_EQUAL:63 SELECT:64 SIN:66 SPARSE_TO_DENSE:68 TILE:69 EQUAL:71 NOT_EQUAL:72 LOGICAL_OR:84
LOGICAL_AND:86 LOGICAL_NOT:87 FLOOR_DIV:90 ZEROS_LIKE:93 FLOOR_MOD:95 RANGE:96 CEIL:104 REVERSE_V2:105
GATHER_ND:107 COS:108 RANK:110 ELU:111 MATRIX_DIAG:113 MATRIX_SET_DIAG:115 SCATTER_ND:122 SELECT_V2:123
SEGMENT_SUM:125 HASHTABLE:136 BROADCAST_ARGS:145 DYNAMIC_UPDATE_SLICE:151 UNSORTED_SEGMENT_PROD:153
UNSORTED_SEGMENT_MAX:154 UNSORTED_SEGMENT_SUM:155 ATAN2:156 UNSORTED_SEGMENT_MIN:157 SIGN:158 BITWISE_XOR:160
RIGHT_SHIFT:161"""
OPERATORS |= {word.split(":")[0]: (int(word.split(":")[1]), 0, "") for word in WITHOUT_OPTIONS.split()}
FIRST_STABLEHLO = 162  # from here on, options have fields of their own in a node
INT4 = 17


def place(out, value):
    """Appends a table (a dict), a list of tables, a string or an array, and returns its position."""
    out += bytes(-(len(out) + 4) % 16)
    start = len(out)
    if isinstance(value, str | np.ndarray):
        data = np.frombuffer(value.encode(), "uint8") if isinstance(value, str) else value
        out += struct.pack("<I", data.size) + data.tobytes() + b"\0"
        return start
    if isinstance(value, list):
        out += struct.pack("<I", len(value)) + bytes(4 * len(value))
        slots = value
    else:
        numbers = range(max(value, default=-1) + 1)
        offsets = [4 + 4 * number if number in value else 0 for number in numbers]
        out += struct.pack(f"<{len(offsets) + 2}H", 4 + 2 * len(offsets), 4 + 4 * len(offsets), *offsets)
        out += bytes(-len(out) % 4)
        index, start = start, len(out)
        out += struct.pack("<i", start - index) + bytes(4 * len(offsets))
        slots = [value.get(number) for number in numbers]
    for number, item in enumerate(slots):
        at = start + 4 + 4 * number
        if isinstance(item, tuple):
            struct.pack_into("<" + item[0], out, at, item[1])
        elif item is not None:
            struct.pack_into("<I", out, at, place(out, item) - at)
    return start


def integers(values):
    return np.array(values, "int32")


class Tensor:
    def __init__(self, index, dtype, scale, zero):
        self.index, self.dtype, self.scale, self.zero = index, dtype, scale, zero


class Tflite(Graph):
    suffix = ".tflite"

    def __init__(self):
        super().__init__()
        self.tensors, self.nodes, self.codes, self.inputs = [], [], [], []
        self.buffers, self.subgraphs = [{}], []

    def tensor(self, dtype, scale=None, zero=0, shape=(), axis=0):
        index = len(self.tensors)
        self.tensors.append({0: integers(shape), 1: ("b", TYPES[dtype]), 3: f"t{index}"})
        if scale is not None:
            scales = np.array(scale, "float32", ndmin=1)
            self.tensors[index][4] = {2: scales, 3: np.full(scales.size, zero, "int64"), 6: ("i", axis)}
        return Tensor(index, dtype, scale, zero)

    def like(self, other):
        return self.tensor(other.dtype, other.scale, other.zero)

    def coded(self, dtype, reach=4.0, shape=()):
        """If it is 8-bit, it gets a random coding that covers about -reach to reach."""
        if dtype not in ("int8", "uint8"):
            return self.tensor(dtype, shape=shape)
        scale = np.float32(reach / 128 * self.random.uniform(0.7, 1.4))
        return self.tensor(dtype, scale, self.random.randint(-40, 40) + 128 * (dtype == "uint8"), shape)

    def input(self, shape, dtype="float32", low=-4.0):
        tensor = self.coded(dtype, shape=shape)
        self.inputs.append(tensor.index)
        self.feeds.append(self.values(shape, dtype, low, 4.0))
        return tensor

    def const(self, array, scale=None, zero=0, axis=0):
        tensor = self.tensor(array.dtype.name, scale, zero, array.shape, axis)
        self.tensors[tensor.index][2] = ("I", len(self.buffers))
        self.buffers.append({0: np.frombuffer(array.tobytes(), "uint8")})
        return tensor

    def nibbles(self, values, scale):
        """A constant of 4 bits."""
        pairs = np.append(values.ravel(), [0] * (values.size % 2)).astype(int).reshape(-1, 2) & 15
        tensor = self.const((pairs @ [1, 16]).astype("uint8"), scale)
        self.tensors[tensor.index] |= {0: integers(values.shape), 1: ("b", INT4)}
        return tensor

    def variable(self, dtype, shape, scale=None, zero=0):
        tensor = self.tensor(dtype, scale, zero, shape)
        self.tensors[tensor.index][5] = ("b", 1)
        return tensor

    def subgraph(self, models, write):
        """Returns its number. `write` takes it and inputs like `models`, and gives its outputs."""
        inner = Tflite()
        inner.random, inner.codes, inner.buffers = self.random, self.codes, self.buffers
        inner.subgraphs = self.subgraphs
        inputs = [inner.tensor(x.dtype, x.scale, x.zero, self.tensors[x.index][0]) for x in models]
        inner.inputs = [x.index for x in inputs]
        inner.output(*write(inner, *inputs))
        self.subgraphs.append(inner)
        return len(self.subgraphs)

    def op(self, name, inputs, result=None, **options):
        """An input that is not a tensor becomes an i32 constant. The default result is like the first."""
        inputs = [x if x is None or isinstance(x, Tensor) else self.const(integers(x)) for x in inputs]
        result = result or self.like(inputs[0])
        number, kind, fields = OPERATORS[name]
        code = {
            0: ("b", min(number, 127)),
            1: options.pop("custom", ""),
            2: ("i", options.pop("version", 1)),
            3: ("i", number),
        }
        if code not in self.codes:
            self.codes.append(code)
        node = {0: ("I", self.codes.index(code)), 1: integers([x.index if x else -1 for x in inputs])}
        node[2] = integers([x.index for x in (result if isinstance(result, list) else [result])])
        if "custom_options" in options:
            node[5] = np.frombuffer(options.pop("custom_options"), "uint8")
        if kind:
            places = {word.split(":")[0]: (at, word[-1]) for at, word in enumerate(fields.split())}
            at = 3 if number < FIRST_STABLEHLO else 11
            node[at] = ("B", kind)
            node[at + 1] = {
                places[key][0]: value if isinstance(value, str) else (places[key][1], value)
                for key, value in options.items()
            }
        self.nodes.append(node)
        return result

    def encode(self):
        graphs = [
            {0: g.tensors, 1: integers(g.inputs), 2: integers([x.index for x in g.outputs]), 3: g.nodes}
            for g in (self, *self.subgraphs)
        ]
        out = bytearray(b"\0\0\0\0TFL3")
        struct.pack_into("<I", out, 0, place(out, {0: ("I", 3), 1: self.codes, 2: graphs, 4: self.buffers}))
        return bytes(out)
