#!/usr/bin/env python3
"""Times an int8 TFLite model beside LiteRT with XNNPACK on the same cores, alternating the two.

A ratio is LiteRT's time over ours, so above 1 we are faster. Our results must be bit for bit those of
LiteRT's reference kernels, but for a difference of 1 after a softmax. XNNPACK's gap from them is shown.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from layers import CLCONVC, TOP, install_environment, paired_ratio, report_of

PACKAGES = ["ai-edge-litert==2.3.0"]
ENVIRONMENT = TOP / "build" / "litert"
PEER = [str(ENVIRONMENT / "bin" / "python"), str(TOP / "bench" / "litert_peer.py")]


def install_peer() -> None:
    install_environment(ENVIRONMENT, PACKAGES)


def time_model(folder: Path, options: argparse.Namespace) -> float | None:
    """Prints the model's row. Returns its ratio, unless our results are not exact."""
    places = [options.model, str(folder)]
    source = [
        options.model,
        "--target",
        options.target,
        *(["--tuning", options.tuning] if options.tuning else []),
    ]
    plan = str(folder / "model.plan")
    given = ["--input", str(folder / "input.npy")]
    exact = [f"--output={tensor}" for tensor in report_of([*PEER, "prepare", *places])["tensors"]]
    subprocess.run([CLCONVC, "compile", *source, "-o", plan], check=True)
    subprocess.run([CLCONVC, "run", plan, *given, "--output-dir", folder / "wanted"], check=True)
    subprocess.run([CLCONVC, "run", *source, *exact, *given, "--output-dir", folder / "exact"], check=True)
    gaps = report_of([*PEER, "compare", *places])
    rounds = [
        (report_of([CLCONVC, "bench", "--json", plan, *given]), report_of([*PEER, "measure", *places]))
        for _ in range(options.rounds)
    ]
    ours, theirs = (statistics.median(pair[side]["latency_ms"] for pair in rounds) for side in (0, 1))
    ratio = paired_ratio(rounds, "latency_ms")
    is_exact = bool(gaps["exact"] == 0 and gaps["wanted"] <= 1)
    print("\nlaunches ours, ms  peer, ms  ratio  our gap  XNNPACK's")
    print(
        f"{rounds[0][0]['launches']:8} {ours:8.3f} {theirs:9.3f} {ratio:6.2f} {gaps['wanted']:8g}"
        f" {rounds[0][1]['gap']:10g}  {'bit exact' if is_exact else 'DIFFERS'}"
    )
    return ratio if is_exact else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a .tflite file with one input, such as MobileNetV2 in int8")
    parser.add_argument("--tuning", help="a tuning file for our side")
    parser.add_argument("--target", default="host")
    parser.add_argument("--rounds", type=int, default=3, help="the median of this many counts")
    options = parser.parse_args()
    subprocess.run([TOP / "scripts" / "build"], check=True)
    install_peer()
    subprocess.run([CLCONVC, "devices"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if time_model(Path(folder), options) else 1)


if __name__ == "__main__":
    main()
