"""Seeded inputs that a model could meet in use, at the sizes that its publisher's own code gives it."""

from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

Shape = tuple[int, ...]
Maker = Callable[[Shape], Any]

PROSE = "The quick brown fox jumps over 13 lazy dogs, and then packs my box with five dozen jugs. "
OPEN_SIZE = 128  # of an open dimension, other than the batch, that no recipe names


@dataclass(frozen=True)
class Declared:
    name: str
    shape: Shape  # with 0 for an open dimension
    dtype: Any


def seeded() -> Any:
    return np.random.default_rng(2)


def is_picture(shape: Shape) -> bool:
    return len(shape) == 4 and min(shape[1], shape[3]) <= 4


def as_picture(draw: Callable[[int, int], Any], shape: Shape) -> Any:
    """From 0 to 1, with a sensor's noise."""
    channels_last = shape[3] <= 4
    height, width, channels = shape[1:] if channels_last else (*shape[2:], shape[1])
    pixels = np.asarray(draw(width, height).convert("RGBA"))[:, :, :channels] / 255
    pixels = (pixels + seeded().normal(0, 0.02, pixels.shape)).clip(0, 1)
    return np.broadcast_to(pixels if channels_last else pixels.transpose(2, 0, 1), shape)


def draw_wall(width: int, height: int) -> Any:
    patches = Image.fromarray(seeded().integers(90, 230, (6, 6, 3), np.uint8))
    return patches.resize((width, height), Image.Resampling.BICUBIC)


def draw_portrait(width: int, height: int) -> Any:
    picture = draw_wall(width, height)
    for colour, box in [
        ("navy", (0.1, 0.7, 0.9, 1.5)),
        ("saddlebrown", (0.28, 0.1, 0.72, 0.6)),
        ("burlywood", (0.31, 0.2, 0.69, 0.76)),
        ("black", (0.38, 0.39, 0.45, 0.43)),
        ("black", (0.55, 0.39, 0.62, 0.43)),
        ("peru", (0.47, 0.48, 0.53, 0.55)),
        ("brown", (0.43, 0.61, 0.57, 0.65)),
    ]:
        ImageDraw.Draw(picture).ellipse((np.array(box) * [width, height, width, height]).tolist(), colour)
    return picture


def draw_figure(width: int, height: int) -> Any:
    """A standing person."""
    picture = draw_wall(width, height)
    for colour, thickness, points in [
        ("black", 0.06, [(0.43, 0.9), (0.45, 0.7), (0.47, 0.5), (0.53, 0.5), (0.55, 0.7), (0.57, 0.9)]),
        ("burlywood", 0.04, [(0.3, 0.53), (0.35, 0.4), (0.43, 0.27), (0.57, 0.27), (0.65, 0.4), (0.7, 0.53)]),
        ("navy", 0.15, [(0.5, 0.24), (0.5, 0.52)]),
    ]:
        path = [(x * width, y * height) for x, y in points]
        ImageDraw.Draw(picture).line(path, colour, round(thickness * width), "curve")
    picture.paste(draw_portrait(width // 6, height // 6), (5 * width // 12, height // 12))
    return picture


def draw_page(width: int, height: int) -> Any:
    picture = Image.new("RGB", (width, height), "ivory")
    for line, top in enumerate(range(6, height, 64)):
        ImageDraw.Draw(picture).text((4, top), PROSE[4 * line :], "black", ImageFont.load_default(30))
    return picture


def page(shape: Shape) -> Any:
    return 2 * as_picture(draw_page, shape) - 1


def voice(shape: Shape) -> Any:
    """A gliding tone with its harmonics, which swells and fades."""
    time = np.arange(np.prod(shape)) / 16000
    phase = 2 * np.pi * 160 * time + 9 * np.sin(2 * np.pi * 2 * time)
    tone = sum(np.sin(n * phase) / n for n in range(1, 12)) * (0.15 + 0.1 * np.cos(2 * np.pi * 3 * time))
    return (tone + seeded().normal(0, 0.01, time.shape)).reshape(shape)


def prose_bytes(shape: Shape) -> Any:
    return np.resize(np.frombuffer(PROSE.encode(), np.uint8), shape)


def tokens(least: int, most: int) -> Maker:
    return lambda shape: seeded().integers(least, most, shape)


def padded_mask(shape: Shape) -> Any:
    return np.broadcast_to(np.arange(shape[-1]) < shape[-1] * 7 // 8, shape)


def fixed(*values: float) -> Maker:
    return lambda shape: np.resize(values, shape)


# Patterns for the model's name and the input's, its shape if that is open, and its values. The first counts.
RECIPES: list[tuple[str, str, Shape | None, Maker]] = [
    ("ppocr*det*", "*", (1, 3, 480, 640), page),
    ("ppocr*rec*", "*", (1, 3, 48, 320), page),
    ("*pose_landmark*", "*", None, lambda shape: as_picture(draw_figure, shape)),
    ("silero*sequence*", "input", (32, 576), voice),
    ("silero*", "input", (1, 576), voice),
    ("silero*", "state", (2, 1, 128), fixed(0.1, -0.2, 0.05)),
    ("silero*", "sr", None, fixed(16000)),
    ("basic_pitch*", "*", None, voice),
    ("magika*", "*", None, prose_bytes),
    ("piper*", "input", None, tokens(3, 60)),
    ("piper*", "input_lengths", None, fixed(OPEN_SIZE)),
    ("piper*", "scales", None, fixed(0, 1, 0)),  # without its noise
    ("*", "input_ids", None, tokens(1000, 30000)),
    ("*", "attention_mask", None, padded_mask),
]


def usual_values(shape: Shape, dtype: Any) -> Any:
    is_float = np.issubdtype(dtype, np.floating)
    if is_picture(shape):
        pixels = as_picture(draw_portrait, shape)
        return pixels if is_float else (255 * pixels).round() - 128 * (dtype == np.int8)
    return seeded().normal(0, 0.5, shape) if is_float else seeded().integers(0, 2, shape)


def values_for(model: str, declared: Declared) -> Any:
    shape = tuple(size or (OPEN_SIZE if d else 1) for d, size in enumerate(declared.shape))
    for models, inputs, settled, make in RECIPES:
        if fnmatch(model, models) and fnmatch(declared.name, inputs):
            return np.array(make(settled or shape), declared.dtype, order="C")
    return np.array(usual_values(shape, declared.dtype), declared.dtype, order="C")
