"""Sums of products whose operands are invented expressions, as .seg programs. The reference judges them."""

from dataclasses import dataclass

import numpy as np
from graph import Graph

DTYPES = {"i8": "int8", "u8": "uint8", "i16": "int16", "i32": "int32", "i64": "int64"}
DTYPES |= {"f16": "float16", "f32": "float32", "f64": "float64"}
TOLERANCES = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-10}
LEAST_RESULTS = 12  # so that the largest is seldom what is left of a cancellation


class Seg(Graph):
    suffix = ".seg"

    def __init__(self):
        super().__init__()
        self.params, self.lets = [], []

    def encode(self):
        params, lets = ",\n     ".join(self.params), "\n  ".join(self.lets)
        return f"fn f({params}) -> ({', '.join(self.outputs)}) {{\n  {lets}\n}}\n".encode()


@dataclass
class Term:
    """A float expression, with bounds on its value."""

    text: str
    low: float
    high: float


@dataclass
class Side:
    """One spatial dimension."""

    positions: int
    taps: int
    extent: int  # of the data
    index: str
    reached: slice  # the part of the data that is read
    pads: bool = False
    exists: str = ""


def choose_side(c, d, largest, plain):
    positions, p, r = c.between(1, largest), f"p{d}", f"r{d}"
    taps = 3 if plain else c.pick(1, 3, 2, 3, 5)
    stride, dilation = (1, 1) if plain else (c.pick(1, 1, 2, 3), c.pick(1, 1, 1, 2))
    reach = (taps - 1) * dilation + 1
    span = (positions - 1) * stride + reach
    tap = f"{dilation} * ({taps - 1} - {r})" if c.chance(0.15) else f"{dilation} * {r}"
    before = c.between(0, reach - 1)
    index, inner = f"{stride} * {p} + {tap} - {before}", max(1, span - before - c.between(0, reach - 1))
    border = c.pick("none", "fallback", "none", "fallback", "crop", "clamp", "wrap", "transposed")
    if border == "none":
        return Side(positions, taps, span, f"{stride} * {p} + {tap}", slice(None))
    if border == "crop":
        return Side(positions, taps, span + 4, f"{stride} * {p} + {tap} + 1", slice(1, span + 1))
    if border == "transposed" and stride > 1:
        start = f"({p} + {before} - {tap})"
        extent = positions // stride + 1
        return Side(
            positions, taps, extent, f"{start} / {stride}", slice(None), True, f"{start} % {stride} == 0"
        )
    index = {"clamp": f"clamp({index}, 0, {inner - 1})", "wrap": f"({index}) % {inner}"}.get(border, index)
    return Side(positions, taps, inner, index, slice(None), border not in ("clamp", "wrap"))


class Product:
    """One program. It draws all its choices at once, and can then be added to any batch."""

    writer = Seg

    def __init__(self, c, settings):
        self.c, self.name = c, f"s{c.seed}"
        self.random = np.random.RandomState(c.seed)
        self.in_halves = "--precision" in settings.options
        self.params, self.feeds, self.lets = [], [], []
        self.choose_shape(settings.small)
        self.type = c.pick("f32", "i32", "f32", "i32", "f32", "i32", "f16", "f64", "i64", "i16", "u32", "i8")
        self.is_wide = self.type == "f64" or (self.type == "f32" and not self.in_halves)
        self.write_sum()
        self.write_consumer()

    def choose_shape(self, small):
        c = self.c
        plain = c.chance(0.45)
        rank = 2 if plain else c.pick(0, 1, 2, 2, 2, 3)
        largest = (6 if small else 40, 5 if small else 15, 3 if small else 5)[rank - 1]
        self.sides = [choose_side(c, d, largest, plain) for d in range(rank)]
        self.batch = c.between(1, 6 if small else 40) if not rank else c.pick(1, 1, 1, 2)
        channels = (1, 2, 4, 3, 8, 5) if small else (1, 2, 4, 3, 8, 5, 16, 16, 7, 12, 17, 24, 32, 33)
        self.groups, self.inputs, self.per_group = 1, c.pick(*channels), c.pick(*channels)
        if c.chance(0.25):
            self.groups, self.inputs, self.per_group = (
                c.pick(*channels),
                c.pick(1, 1, 2, 4),
                c.pick(1, 1, 2, 3),
            )
        pixels = self.batch * int(np.prod([side.positions for side in self.sides]))
        self.per_group = max(self.per_group, -(-LEAST_RESULTS // (pixels * self.groups)))
        self.outputs = self.groups * self.per_group
        self.channels_first = c.chance(0.25)

    def arranged(self, outer, channel, spatial):
        return [outer, channel, *spatial] if self.channels_first else [outer, *spatial, channel]

    def param(self, kind, shape, const, low=-1.0, high=1.0):
        name = f"{self.name}_{len(self.params)}"
        self.params.append(f"{'const ' * const}{name}: {kind}[{', '.join(map(str, shape))}]")
        if kind[0] == "f":
            values = self.random.uniform(low, high, shape)
        else:
            limits = np.iinfo(DTYPES[kind])
            values = self.random.randint(limits.min, limits.max, shape, DTYPES[kind])
            values[self.random.random_sample(shape) < 0.05] = limits.min
            values[self.random.random_sample(shape) < 0.05] = limits.max
        self.feeds.append(values.astype(DTYPES[kind]))
        return name

    def data(self, kind, low=-1.0, high=1.0):
        """What no window reaches is not a number."""
        c = self.c
        shape = self.arranged(self.batch, self.groups * self.inputs, [side.extent for side in self.sides])
        name = self.param(kind, shape, c.chance(0.03), low, high)
        if kind[0] == "f":
            reached = tuple(self.arranged(slice(None), slice(None), [side.reached for side in self.sides]))
            values, self.feeds[-1] = self.feeds[-1], np.full_like(self.feeds[-1], np.nan)
            self.feeds[-1][reached] = values[reached]
        channel = f"k / {self.per_group} * {self.inputs} + c"
        read = f"{name}[{', '.join(self.arranged('n', channel, [side.index for side in self.sides]))}]"
        fallback = f"{c.pick(max(low, 0.0), high, low):.6e}" if kind[0] == "f" else c.pick("0", "3", "127")
        read = f"({read} ?? {fallback})" if any(side.pads for side in self.sides) else read
        exists = " && ".join(side.exists for side in self.sides if side.exists)
        return f"(if {exists} then {read} else {kind}({fallback}))" if exists else read

    def weights(self, kind, low=-1.0, high=1.0, const=False):
        taps = [(f"r{d}", side.taps) for d, side in enumerate(self.sides)]
        axes = self.arranged(("k", self.outputs), ("c", self.inputs), taps)
        axes = self.c.shuffled(axes) if self.c.chance(0.3) else axes
        name = self.param(kind, [extent for _, extent in axes], const or not self.c.chance(0.2), low, high)
        return f"{name}[{', '.join(axis for axis, _ in axes)}]"

    def vector(self, kind, of_weights, low=0.5, high=2.0):
        axis, extent = self.c.pick(
            *[("c", self.inputs), ("k", self.outputs), ("k", self.outputs)][: 1 + 2 * of_weights]
        )
        return f"{self.param(kind, [extent], not self.c.chance(0.25), low, high)}[{axis}]"

    def float_step(self, x, kind, of_weights):
        c, size = self.c, max(abs(x.low), abs(x.high))
        steps = [
            lambda: Term(f"(-{x.text})", -x.high, -x.low),
            lambda: Term(f"max({x.text}, {(x.low + x.high) / 2:.6e})", (x.low + x.high) / 2, x.high),
            lambda: Term(
                f"({x.text} * {self.vector(kind, of_weights)})", min(2 * x.low, 0), max(2 * x.high, 0)
            ),
            lambda: Term(f"({x.text} - {size / 4:.6e})", x.low - size / 4, x.high - size / 4),
            lambda: Term(f"(if c % 2 == 0 then {x.text} else {size / 3:.6e})", min(x.low, 0), size),
            lambda: Term(f"({x.text} * {kind}(c % 3 + 1))", min(3 * x.low, x.low), max(3 * x.high, x.high)),
        ]
        if 0.5 <= size <= 4:
            steps += [lambda: Term(f"exp({x.text})", np.exp(x.low), np.exp(x.high))]
            steps += [lambda: Term(f"tanh({x.text})", np.tanh(x.low), np.tanh(x.high))]
        if x.low >= 0.4 and x.high <= 16:
            steps += 3 * [
                lambda: Term(f"log({x.text})", np.log(x.low), np.log(x.high)),
                lambda: Term(f"(1.0 / {x.text})", 1 / x.high, 1 / x.low),
                lambda: Term(f"sqrt({x.text} - 0.25)", 0.3, np.sqrt(x.high)),
            ]
        return c.pick(*steps)()

    def float_operand(self, of_weights):
        c = self.c
        leaf = self.weights if of_weights else self.data
        kind = (
            c.pick(*3 * [self.type], "f16", "i8", "u8") if self.type != "f16" else c.pick("f16", "f16", "i8")
        )
        if kind[0] != "f":
            x = Term(f"({self.type}({leaf(kind)}) * 0.0078125 - {float(kind == 'u8')})", -1.0, 1.0)
        else:
            low, high = (-1.0, 1.0) if of_weights else c.pick((-1.0, 1.0), (0.5, 2.0))
            x = Term(f"{self.type}({leaf(kind, low, high)})", low, high)
        for _ in range(c.pick(0, 0, 1, 1, 2)):
            x = self.float_step(x, self.type, of_weights)
        return x.text

    def float_product(self):
        """Either factor may be far from 1, where halves end, as long as the product is not."""
        c = self.c
        if self.type == "f32" and c.chance(0.06):
            size = c.pick(1e-8, 1e7)
            return self.float_operand(False), self.weights("f32", -size, size, const=True)
        data = self.float_operand(False)
        if self.type != "f16" and c.chance(0.05):
            return data, c.pick("0.3", "1e-8", "1e6", f"({self.type}(c + k % 3) * 1e-8 - 1.2e-8)")
        weights = self.float_operand(True)
        size = c.pick(1e-8, 1e6) if self.type != "f16" and c.chance(0.15) else 1
        return (data, weights) if size == 1 else (f"({data} * {size:e})", f"({weights} * {1 / size:e})")

    def integer_operand(self, of_weights):
        c = self.c
        leaf = self.weights if of_weights else self.data
        byte = c.pick("i8", "u8")

        def vector(kind, *bounds):
            return self.vector(kind, of_weights, *bounds)

        forms = [
            lambda: f"i32({leaf(byte)})",
            lambda: f"(i32({leaf(byte)}) - {c.pick(3, 128, -5, 300)})",
            lambda: f"(i32({leaf(byte)}) - i32({vector(byte)}))",
            lambda: f"i32({byte}({leaf('f32', -100, 100)} * {vector('f32')}))",
            lambda: f"i32({byte}(round({leaf('f32', -9, 9)} / {vector('f32')} * 7.3 + 0.6)))",
            lambda: f"i32({byte}({leaf('i32')} + {vector('i32')}))",
            lambda: f"i32({leaf('i16')})",
            lambda: f"i32(i16({leaf('i32')} >> ({vector('i32')} & 15)))",
            lambda: f"clamp({leaf('i32')}, {c.pick(-100, 0, -30000)}, {c.pick(100, 255, 40000)})",
            lambda: f"({leaf('i32')} {c.pick('& 255', '>> 24', '% 7', '/ 20000000', '+ 0')})",
            lambda: f"i32({leaf('f32')} > {vector('f32', -0.5, 0.5)})",
            lambda: f"i32({self.param(byte, [256], True)}[{leaf('u8')}])",
            lambda: f"i32({byte}({leaf('i64')} >> 40))",
            lambda: f"(i32({leaf('i8')}) {c.pick('+ c % 5', '* 2', '/ 3', '^ 85', '* (c % 2)')})",
            lambda: f"(if c % 3 == 0 then 1 else abs(i32({leaf('i8')})))",
        ]
        return f"{self.type}({c.pick(forms[0], forms[0], forms[1], *forms)()})"

    def write_sum(self):
        c = self.c
        factors = (
            self.float_product() if self.type[0] == "f" else [self.integer_operand(w) for w in (False, True)]
        )
        term = " * ".join(c.shuffled(factors))
        if c.chance(0.08):
            term = f"if {c.pick('c != 1', '(c + k) % 2 == 0', 'n + c < 3')} then {term} else {self.type}(0)"
        spatial = [(f"p{d}", side.positions) for d, side in enumerate(self.sides)]
        self.axes = self.arranged(("n", self.batch), ("k", self.outputs), spatial)
        folded = c.shuffled(
            [f"r{d} < {side.taps}" for d, side in enumerate(self.sides)] + [f"c < {self.inputs}"]
        )
        axes = f"{self.space()}; {', '.join(folded)}"
        self.lets.append(f"let {self.name}_sum = reduce({axes}) with add {{\n    {term}\n  }};")

    def space(self, **extents):
        return ", ".join(f"{axis} < {extents.get(axis, extent)}" for axis, extent in self.axes)

    def read_sum(self, **indices):
        return f"{self.name}_sum[{', '.join(indices.get(axis, axis) for axis, _ in self.axes)}]"

    def write_consumer(self):
        """An epilogue, a second product, or a result that stands in several places."""
        c, kind, count = self.c, self.type, self.outputs
        stored = kind if kind in DTYPES else "i32"
        form = c.pick("none", "none", "scale", "bias", "halves", "layer")
        value, space = self.read_sum(), self.space()
        if form in ("scale", "bias"):
            value = f"{value} * {kind}({self.param(stored, [count], True, 0.5, 2.0)}[k])"
        if form == "bias":
            value = f"max({value} + {kind}({self.param(stored, [count], True, 0.0, 1.0)}[k]), {kind}(0))"
        if form == "halves":
            half = self.read_sum(k=f"k % {count}")
            value = f"if k < {count} then {half} else {c.pick('', '-')}{half}"
            space = self.space(k=2 * count)
        if form == "layer" and (self.is_wide or kind[0] != "f"):
            weight = f"{kind}({self.param(stored, [count, count], True)}[k, j])"
            value = f"reduce(; j < {count}) with add {{ {self.read_sum(k='j')} * {weight} }}"
        self.lets.append(f"let {self.name} = map({space}) {{ {value} }};")

    def add_to(self, graph):
        graph.params += self.params
        graph.feeds += self.feeds
        graph.lets += self.lets
        graph.output(self.name)

    def expectations(self, referee):
        """For each output, its value and the error that it may have."""
        wanted = referee()[0]
        share = 1e-2 if self.in_halves and self.type == "f32" else TOLERANCES.get(wanted.dtype.name, 0)
        assert np.isfinite(wanted).all(), "the generator made a program whose result is no number"
        return [(wanted, share * float(np.abs(wanted.astype(float)).max()))]
