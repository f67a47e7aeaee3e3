#!/usr/bin/env python3
"""Times the compiler against itself, alternating the candidates.

`algorithms` holds the automatic choice against each forced algorithm. `invented` holds convolutions that no
library has against the plain direct one.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor

from layer_sources import source_of
from layer_tables import TABLES
from layers import CLCONVC, TOP, report_of

FORCED = ["direct", "spatial-pack", "im2col", "im2col-tiled", "implicit-gemm", "winograd-2", "winograd-4"]

WINDOW = """size H = 56, C = 64;
def mirror(i: i32) {{ clamp(H - 1 - abs(H - 1 - abs(i)), 0, H - 1) }}
fn conv(x: f32[H, H, C], const w: f32[C, 3, 3, C]) -> (y) {{
  let y = reduce(h < H, v < H, k < C; r < 3, s < 3, c < C) with {operator} {{ {value} }};
}}"""
PADDED = "(x[h + r - 1, v + s - 1, c] ?? 0)"
WEIGHT = "w[k, r, s, c]"
INVENTED = {
    "plain": ("add", f"{PADDED} * {WEIGHT}"),
    "max-plus": ("max", f"(x[h + r - 1, v + s - 1, c] ?? -inf) + {WEIGHT}"),
    "circular": ("add", f"x[(h + r - 1) % H, (v + s - 1) % H, c] * {WEIGHT}"),
    "reflected": ("add", f"x[mirror(h + r - 1), mirror(v + s - 1), c] * {WEIGHT}"),
    "absolute difference": ("add", f"abs({PADDED} - {WEIGHT})"),
    "smaller of the two": ("add", f"min({PADDED}, {WEIGHT})"),
}


def time_once(source: str, algorithm: str) -> float:
    with tempfile.NamedTemporaryFile("w", suffix=".seg") as file:
        print(source, file=file, flush=True)
        return float(
            report_of([CLCONVC, "bench", "--json", file.name, "--algorithm", algorithm])["pipelined_ms"]
        )


def time_in_turn(candidates: list[tuple[str, str]], rounds: int) -> list[float]:
    """The driver builds them first, several at once."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(time_once, *zip(*candidates, strict=True)))
    times = [[time_once(*candidate) for candidate in candidates] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def compare_algorithms(table: str, rounds: int) -> None:
    print(f"\n{table + ', ms':44}", *(f"{name:>13}" for name in ["auto", *FORCED, "auto / best"]))
    ratios = []
    for layer in TABLES[table]:
        times = time_in_turn([(source_of(layer), name) for name in ["auto", *FORCED]], rounds)
        ratios.append(times[0] / min(times[1:]))
        print(f"{layer!s:44}", *(f"{value:13.4f}" for value in [*times, ratios[-1]]), flush=True)
    print(f"{table}: auto takes {statistics.geometric_mean(ratios):.2f} times the best, as a geometric mean")


def compare_invented(rounds: int) -> None:
    sources = [WINDOW.format(operator=operator, value=value) for operator, value in INVENTED.values()]
    times = time_in_turn([(source, "direct") for source in sources], rounds)
    for name, time in zip(INVENTED, times, strict=True):
        print(f"{name:20} {time:8.4f} ms {time / times[0]:6.2f} times the plain one")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("comparison", choices=["algorithms", "invented"])
    parser.add_argument("--table", action="append", choices=TABLES, help="may be repeated")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    subprocess.run([TOP / "scripts" / "build"], check=True)
    if options.comparison == "invented":
        compare_invented(options.rounds)
        return
    for table in options.table or ["3x3", "depthwise", "forms"]:
        compare_algorithms(table, options.rounds)


if __name__ == "__main__":
    main()
