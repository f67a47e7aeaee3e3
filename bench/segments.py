#!/usr/bin/env python3
"""Times sums and scans of 16 M i32 values beside a memcpy of them, and a histogram of bytes beside a C loop.

The peers run on the same cores, one thread on each. A ratio is the peer's time over ours.
"""

import argparse
import re
import statistics
import subprocess
import tempfile
from dataclasses import dataclass

from layers import CLCONVC, TOP, paired_ratio, report_of

VALUES = 16_000_000


@dataclass(frozen=True)
class Case:
    name: str
    source: str
    peer: str
    input_bytes: int


def fold(form: str, length: int) -> Case:
    source = f"""size T = {length}, N = {VALUES // length};
        fn fold(x: i32[N, T]) -> (y) {{ let y = {form}(n < N; t < T) with add {{ x[n, t] }}; }}"""
    return Case(f"{form}, segments of {length}", source, "memcpy", 4 * VALUES)


HISTOGRAM = f"""fn count(x: u8[{VALUES}]) -> (y) {{
    let y = hist(; t < {VALUES}) into [256] with add {{ [x[t]] => 1 }};
}}"""
CASES = [fold(form, length) for form in ("reduce", "scan") for length in (8, 1000, VALUES)]
CASES.append(Case("histogram of bytes", HISTOGRAM, "histogram", VALUES))


def time_case(case: Case, options: argparse.Namespace) -> None:
    peer = [str(TOP / "build" / "plain-loops"), case.peer, str(case.input_bytes)]
    with tempfile.NamedTemporaryFile("w", suffix=".seg") as source:
        print(case.source, file=source, flush=True)
        if options.check:
            subprocess.run([CLCONVC, "check", source.name], check=True, stdout=subprocess.DEVNULL)
        command = [CLCONVC, "bench", "--json", source.name]
        rounds = [(report_of(command), report_of(peer)) for _ in range(options.rounds)]
    ours, theirs = (statistics.median(pair[side]["latency_ms"] for pair in rounds) for side in (0, 1))
    ratio = paired_ratio(rounds, "latency_ms")
    print(f"{case.name:32} {ours:8.3f} {theirs:9.3f} {ratio:6.2f}  {case.peer}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="the median of this many counts")
    parser.add_argument("--only", default="", help="a regular expression that picks cases by name")
    parser.add_argument("--check", action="store_true", help="also hold each result against the reference")
    options = parser.parse_args()
    subprocess.run([TOP / "scripts" / "build", "all", "plain-loops"], check=True)
    subprocess.run([CLCONVC, "devices"], check=True)
    print(f"\n{'':32} {'ours, ms':>8} {'peer, ms':>9} {'ratio':>6}  peer")
    for case in CASES:
        if re.search(options.only, case.name):
            time_case(case, options)


if __name__ == "__main__":
    main()
