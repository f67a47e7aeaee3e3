#!/usr/bin/python3
"""Times the derived gradients of standard convolutions beside those written by hand, as native code.

A ratio is the derived one's time over the written one's, so under 1 it is faster.
"""

import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path

from layer_sources import Writer, source_of
from layer_tables import TABLES, Layer
from turns import our_side, race, ratio_of

ROUNDS = 7


def forward_source(layer: Layer, constant: str) -> str:
    """The written data gradient has constant weights, so this one gets them too."""
    text = Writer(layer)
    return f"""fn conv(x: f32[{text.x}], {constant} w: f32[{text.w}]) -> (y) {{
  let y = reduce({text.output_space}; {text.tap_space}, c < {text.group_inputs}) with add {{
    (x[{text.input}] ?? 0) * w[{text.tap}]
  }};
}}"""


def time_layer(layer: Layer, parameter: str) -> float:
    with ExitStack() as exits:
        folder = Path(exits.enter_context(tempfile.TemporaryDirectory()))
        (folder / "written.seg").write_text(source_of(layer))
        (folder / "derived.seg").write_text(forward_source(layer, "const" if parameter == "x" else ""))
        written = our_side(folder / "written.seg", 1, ["device=native"], exits)
        derived = our_side(folder / "derived.seg", 1, ["device=native", f"gradient={parameter}"], exits)
        race([written, derived], ROUNDS)
        return ratio_of(written, derived).median


def main() -> None:
    for table, parameter in ("data-gradients", "x"), ("weight-gradients", "w"):
        ratios = [time_layer(layer, parameter) for layer in TABLES[table]]
        print(
            f"{table}: geometric mean {statistics.geometric_mean(ratios):.2f};", *(f"{r:.2f}" for r in ratios)
        )


if __name__ == "__main__":
    main()
