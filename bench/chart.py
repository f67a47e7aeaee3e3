"""Draws speed ratios as an SVG chart: bars that start from 1, on a logarithmic scale."""

import math
from dataclasses import dataclass
from html import escape

LEFT, PLOT_WIDTH, RIGHT, TOP_MARGIN, BOTTOM_MARGIN, ROW = 370, 460, 20, 34, 46, 19
FASTER, SLOWER = "#4a90c9", "#e08a3c"


@dataclass(frozen=True)
class Bar:
    label: str
    ratio: float
    least: float
    most: float


class Scale:
    """Spans whole powers of two."""

    def __init__(self, bars: list[Bar]) -> None:
        self.low = math.floor(math.log2(min(0.5, *(bar.least for bar in bars))))
        self.high = math.ceil(math.log2(max(2, *(bar.most for bar in bars))))

    def x(self, ratio: float) -> float:
        return round(LEFT + PLOT_WIDTH * (math.log2(ratio) - self.low) / (self.high - self.low), 1)


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def draw_grid(scale: Scale, bottom: int) -> list[str]:
    marks = []
    for power in range(scale.low, scale.high + 1):
        x = scale.x(2**power)
        marks.append(f'<path d="M{x} {TOP_MARGIN - 4}V{bottom}" stroke="{"#ddd" if power else "#222"}"/>')
        marks += [text(x, y, "middle", f"{2**power:g}") for y in (TOP_MARGIN - 10, bottom + 14)]
    return marks


def draw_bar(scale: Scale, bar: Bar, top: int) -> list[str]:
    start, end = sorted((scale.x(1), scale.x(bar.ratio)))
    colour = FASTER if bar.ratio >= 1 else SLOWER
    marks = [
        text(LEFT - 64, top + 13, "end", bar.label),
        text(LEFT - 12, top + 13, "end", f"{bar.ratio:.2f}"),
        f'<rect x="{start}" y="{top + 3}" width="{end - start:.1f}" height="{ROW - 6}" fill="{colour}"/>',
    ]
    if bar.least < bar.most:
        marks.append(f'<path d="M{scale.x(bar.least)} {top + ROW / 2}H{scale.x(bar.most)}" stroke="#222"/>')
    return marks


def draw(bars: list[Bar]) -> str:
    scale = Scale(bars)
    bottom = TOP_MARGIN + ROW * len(bars)
    width, height = LEFT + PLOT_WIDTH + RIGHT, bottom + BOTTOM_MARGIN
    caption = "Our speed over the peer's. A line spans a table's slowest and fastest layers."
    marks = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        ' font-family="sans-serif" font-size="12" fill="#222">',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        *draw_grid(scale, bottom),
        *(mark for row, bar in enumerate(bars) for mark in draw_bar(scale, bar, TOP_MARGIN + ROW * row)),
        text(width - RIGHT, bottom + 34, "end", caption),
        "</svg>\n",
    ]
    return "\n".join(marks)
