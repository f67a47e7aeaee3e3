"""The layers that bench/layers.py times."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Layer:
    """A convolution with the same window along each spatial axis. `sizes` are the input's."""

    sizes: tuple[int, ...]
    inputs: int
    outputs: int
    kernel: int
    stride: int = 1
    groups: int = 1
    dilation: int = 1
    batch: int = 1
    kind: str = "forward"
    channels_first: bool = False

    @property
    def pad(self) -> int:
        return (self.kernel - 1) * self.dilation // 2

    @property
    def output_sizes(self) -> tuple[int, ...]:
        shrink = (self.kernel - 1) * self.dilation + 1 - 2 * self.pad
        if self.kind == "transposed":
            return tuple((size - 1) * self.stride + shrink for size in self.sizes)
        return tuple((size - shrink) // self.stride + 1 for size in self.sizes)

    def __str__(self) -> str:
        marks = {"s": self.stride, "g": self.groups, "d": self.dilation, "n": self.batch}
        extras = "".join(f" {mark}{value}" for mark, value in marks.items() if value > 1)
        kind = "" if self.kind == "forward" else f" {self.kind}"
        return f"{'x'.join(map(str, self.sizes))} {self.inputs}>{self.outputs} k{self.kernel}{extras}{kind}"


def square(side: int, inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> Layer:
    return Layer((side, side), inputs, outputs, kernel, stride, groups)


def distinct(layers: list[Layer]) -> list[Layer]:
    return list(dict.fromkeys(layers))


def resnet18() -> list[Layer]:
    layers = [square(224, 3, 64, 7, 2), *[square(56, 64, 64, 3)] * 4]
    for side, width in ((56, 64), (28, 128), (14, 256)):
        layers += [square(side, width, 2 * width, kernel, 2) for kernel in (3, 1)]
        layers += [square(side // 2, 2 * width, 2 * width, 3)] * 3
    return layers


def resnet50() -> list[Layer]:
    """The usual form, which strides in the 3x3 convolution."""
    layers = [square(224, 3, 64, 7, 2)]
    side, inputs = 56, 64
    for width, stride in ((64, 1), (128, 2), (256, 2), (512, 2)):
        layers += [square(side, inputs, width, 1), square(side, width, width, 3, stride)]
        layers.append(square(side, inputs, 4 * width, 1, stride))
        side, inputs = side // stride, 4 * width
        layers += [square(side, width, inputs, 1), square(side, inputs, width, 1)]
        layers.append(square(side, width, width, 3))
    return layers


def mobilenetv2() -> list[Layer]:
    layers = [square(224, 3, 32, 3, 2), square(112, 32, 32, 3, 1, 32), square(112, 32, 16, 1)]
    side, inputs = 112, 16
    for outputs, repeats, first_stride in (
        (24, 2, 2),
        (32, 3, 2),
        (64, 4, 2),
        (96, 3, 1),
        (160, 3, 2),
        (320, 1, 1),
    ):
        for stride in [first_stride] + [1] * (repeats - 1):
            wide = 6 * inputs
            layers += [square(side, inputs, wide, 1), square(side, wide, wide, 3, stride, wide)]
            side, inputs = side // stride, outputs
            layers.append(square(side, wide, outputs, 1))
    return [*layers, square(7, 320, 1280, 1)]


NETWORKS = distinct(resnet18() + resnet50() + mobilenetv2())

# Shapes of other networks and picture sizes, many with awkward remainders.
OTHERS = [
    square(299, 3, 32, 3, 2),
    square(35, 48, 64, 5),
    square(35, 288, 48, 1),
    square(17, 768, 192, 1),
    square(73, 80, 192, 3),
    square(40, 100, 100, 3),
    square(19, 320, 255, 1),
    square(26, 128, 256, 3),
    square(13, 512, 425, 1),
    square(80, 40, 72, 1),
    square(45, 90, 90, 3, 2),
    square(38, 240, 240, 5, 1, 240),
    square(75, 72, 72, 3, 2, 72),
    square(20, 672, 672, 3, 1, 672),
    square(10, 672, 112, 1),
    Layer((60, 90), 24, 36, 3),
]

# Only for reporting. Never adjust a pass or a cost model by these.
HELD_OUT = [
    square(160, 3, 48, 5, 2),
    square(64, 32, 96, 3),
    square(48, 144, 80, 1),
    square(32, 160, 160, 3),
    square(24, 384, 128, 1),
    square(24, 200, 400, 3, 2),
    square(16, 640, 160, 1),
    square(12, 384, 384, 3),
    square(8, 1280, 448, 1),
    square(96, 56, 112, 1),
    square(52, 120, 120, 3, 1, 120),
    square(30, 336, 336, 5, 2, 336),
    square(15, 816, 816, 3, 1, 816),
    Layer((36, 64), 72, 144, 3, 2),
]

TABLES = {
    "networks": NETWORKS,
    "deep": [
        layer
        for layer in NETWORKS
        if layer.groups == 1 and layer.inputs >= 256 and (layer.kernel == 1 or layer.stride > 1)
    ],
    "others": OTHERS,
    "held-out": HELD_OUT,
    "channels-first": [replace(layer, channels_first=True) for layer in NETWORKS],
    "3x3": [square(56, 64, 64, 3), square(28, 128, 128, 3), square(14, 256, 256, 3)],
    "3x3-others": [
        square(40, 96, 96, 3),
        square(26, 128, 256, 3),
        square(19, 192, 160, 3),
        Layer((45, 80), 48, 64, 3),
    ],
    "depthwise": distinct([layer for layer in mobilenetv2() if layer.groups > 1]),
    "int8": [replace(layer, kind="int8") for layer in NETWORKS],
    "data-gradients": [replace(layer, kind="data-gradient", batch=8) for layer in distinct(resnet18())],
    "weight-gradients": [replace(layer, kind="weight-gradient", batch=8) for layer in distinct(resnet18())],
    "forms": [
        replace(square(32, 256, 128, 4, 2), kind="transposed"),
        replace(square(33, 256, 256, 3), dilation=2),
        square(28, 256, 256, 3, 1, 32),
        Layer((16, 32, 32), 32, 32, 3),
        Layer((1000,), 256, 256, 9),
    ],
}
