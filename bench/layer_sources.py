"""Writes a layer as `.seg` text, the way a user would."""

from layer_tables import Layer


class Writer:
    """Spells out a layer's tensors and indices: p is an output position, q an input one, r a tap."""

    def __init__(self, layer: Layer) -> None:
        self.layer = layer
        self.axes = range(len(layer.sizes))
        self.group_inputs = layer.inputs // layer.groups
        self.taps = [f"r{d}" for d in self.axes]
        self.tap_space = ", ".join(f"{tap} < {layer.kernel}" for tap in self.taps)
        self.x = self.arrange(layer.batch, layer.inputs, list(layer.sizes))
        self.y = self.arrange(layer.batch, layer.outputs, list(layer.output_sizes))
        self.w = self.arrange(layer.outputs, self.group_inputs, [layer.kernel for _ in self.axes])
        self.tap = self.arrange("k", "c", self.taps)
        self.output_space = self.space(f"k < {layer.outputs}", "p", layer.output_sizes)
        self.output = self.arrange("n", "k", [f"p{d}" for d in self.axes])
        channel = f"k / {layer.outputs // layer.groups} * {self.group_inputs} + c"
        window = [f"{layer.stride} * p{d} + {layer.dilation} * r{d} - {layer.pad}" for d in self.axes]
        self.input = self.arrange("n", channel if layer.groups > 1 else "c", window)

    def arrange(self, first: object, channel: object, spatial: list[int] | list[str]) -> str:
        rest = [channel, *spatial] if self.layer.channels_first else [*spatial, channel]
        return ", ".join(map(str, [first, *rest]))

    def space(self, channel: str, letter: str, sizes: tuple[int, ...]) -> str:
        return self.arrange(
            f"n < {self.layer.batch}", channel, [f"{letter}{d} < {size}" for d, size in enumerate(sizes)]
        )

    def spread(self, array: str, letter: str, channel: str) -> str:
        """The element of a strided array that reaches a position through a tap, or 0."""
        layer = self.layer
        offsets = [f"({letter}{d} + {layer.pad} - {layer.dilation} * r{d})" for d in self.axes]
        read = f"{array}[{self.arrange('n', channel, [f'{at} / {layer.stride}' for at in offsets])}] ?? 0"
        return f"(if {' && '.join(f'{at} % {layer.stride} == 0' for at in offsets)} then {read} else 0)"

    def float_layer(self, operand: str) -> str:
        channels = self.layer.outputs
        return f"""fn conv(x: f32[{self.x}], const w: f32[{self.w}], const b: f32[{channels}]) -> (y) {{
  let sum = reduce({self.output_space}; {self.tap_space}, c < {self.group_inputs}) with add {{
    {operand} * w[{self.tap}]
  }};
  let y = map({self.output_space}) {{ max(sum[{self.output}] + b[k], 0) }};
}}"""

    def forward(self) -> str:
        return self.float_layer(f"(x[{self.input}] ?? 0)")

    def transposed(self) -> str:
        return self.float_layer(self.spread("x", "p", "c"))

    def int8(self) -> str:
        """With zero points, and TFLite's two roundings. The seeded scales and shifts are put in range."""
        channels = self.layer.outputs
        return f"""def requantise(x: i32, m: i32, s: i32) {{
  let high = i32((i64(x) * i64(m) + (i64(1) << 30)) >> 31);
  let mask = (1 << s) - 1;
  (high >> s) + i32((high & mask) > (mask >> 1) + i32(high < 0))
}}
fn conv(x: i8[{self.x}], const w: i8[{self.w}], const b: i32[{channels}],
        const scale: i32[{channels}], const shift: i32[{channels}]) -> (y) {{
  let y = map({self.output_space}) {{
    let sum = reduce(; {self.tap_space}, c < {self.group_inputs}) with add {{
      (i32(x[{self.input}] ?? -3) + 3) * i32(w[{self.tap}])
    }};
    i8(clamp(requantise(sum + b[k], 1500000000 + 1234567 * (scale[k] % 64), 8 + shift[k] % 4) + 5, -128, 127))
  }};
}}"""

    def data_gradient(self) -> str:
        input_space = self.space(f"c < {self.layer.inputs}", "q", self.layer.sizes)
        return f"""fn gradient(dy: f32[{self.y}], const w: f32[{self.w}]) -> (dx) {{
  let dx = reduce({input_space}; {self.tap_space}, k < {self.layer.outputs}) with add {{
    {self.spread("dy", "q", "k")} * w[{self.tap}]
  }};
}}"""

    def weight_gradient(self) -> str:
        layer = self.layer
        positions = ", ".join(f"p{d} < {size}" for d, size in enumerate(layer.output_sizes))
        return f"""fn gradient(x: f32[{self.x}], dy: f32[{self.y}]) -> (dw) {{
  let dw = reduce(k < {layer.outputs}, {self.tap_space}, c < {self.group_inputs};
                  n < {layer.batch}, {positions}) with add {{
    dy[{self.output}] * (x[{self.input}] ?? 0)
  }};
}}"""


def source_of(layer: Layer) -> str:
    return str(getattr(Writer(layer), layer.kind.replace("-", "_"))())
