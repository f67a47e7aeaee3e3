#!/usr/bin/env python3
"""Says how busy the inner loops of 1x1 layers keep an Arm core's multipliers, by llvm-mca's model.

A share is the cycles that a loop's products take at the core's highest rate, over those that the whole loop
takes. The model knows no caches. The layers are MobileNetV2's.
"""

import argparse
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from layers import CLCONVC, TOP

# LLVM models a Cortex-A76 as the much older A57. The Neoverse N1 is an A76 for servers, with its own model.
MODELS = {"cortex-a76": "neoverse-n1", "cortex-a55": "cortex-a55", "cortex-a53": "cortex-a53"}
LAYERS = [(3136, 24, 144), (3136, 144, 24), (784, 192, 32), (196, 64, 384), (196, 576, 96), (49, 320, 1280)]
ROUNDS = 200
PRODUCT = re.compile(r"\s(fmla|sdot|smlal2?)\s")
LOOP = re.compile(r"^(\.LBB\w+):.*\n((?:(?!\.LBB).*\n)*?\s+(?:b\.\w+|cbnz\s+\w+,)\s+\1\n)", re.MULTILINE)


def source(kind: str, pixels: int, inputs: int, outputs: int) -> str:
    wide = "f32" if kind == "f32" else "i32"
    return (
        f"fn f(x: {kind}[{pixels}, {inputs}], const w: {kind}[{outputs}, {inputs}]) -> (y) {{ let y = "
        f"reduce(p < {pixels}, k < {outputs}; c < {inputs}) with add "
        f"{{ {wide}(x[p, c]) * {wide}(w[k, c]) }}; }}"
    )


def hottest_loop(text: str, target: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "layer.seg")
        path.write_text(text)
        listing = subprocess.check_output(
            [CLCONVC, "compile", path, "--target", target, "--emit", "asm"], text=True
        )
    loops = [match[2] for match in LOOP.finditer(listing)]
    return max(loops, key=lambda loop: len(PRODUCT.findall(loop))).splitlines()


def figure(name: str, lines: list[str], target: str) -> float:
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={MODELS[target]}", f"-iterations={ROUNDS}"]
    report = subprocess.check_output(command, input="\n".join(lines), text=True, stderr=subprocess.DEVNULL)
    return float(re.findall(rf"{name}: +([\d.]+)", report)[0])


def share(text: str, target: str) -> float:
    loop = hottest_loop(text, target)
    least = figure("Block RThroughput", [line for line in loop if PRODUCT.search(line)], target)
    return least * ROUNDS / figure("Total Cycles", loop, target)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    subprocess.run([TOP / "scripts" / "install-packages", "llvm-19"], check=True)
    subprocess.run([TOP / "scripts" / "build"], check=True)
    print(f"{'':15}", *(f"{inputs:>4}>{outputs:<4}" for _, inputs, outputs in LAYERS), "mean")
    for target in MODELS:
        for kind in "f32", "i8":
            shares = [share(source(kind, *layer), target) for layer in LAYERS]
            print(
                f"{target} {kind:4}", *(f"{each:^9.0%}" for each in shares), f"{statistics.mean(shares):.0%}"
            )


if __name__ == "__main__":
    main()
