"""Compiles a source to an object, links it into a program, and runs that here or under qemu."""

import re
import subprocess
from pathlib import Path

import numpy as np

BARE = Path(__file__).resolve().parents[2] / "examples" / "bare"
TYPES = {"bool": "?", "i8": "i1", "u8": "u1", "i16": "i2", "i32": "i4", "u32": "u4", "i64": "i8"}
TYPES |= {"f16": "f2", "f32": "f4", "f64": "f8"}


def toolchain(target, ram_bytes=4 << 20):
    """The words that link a program for the target, and those that run it."""
    if target.startswith("cortex-m"):
        board = "mps2-an386" if target == "cortex-m4" else "mps2-an500"
        unit = "fpv4-sp-d16" if target == "cortex-m4" else "fpv5-sp-d16"
        link = ["arm-none-eabi-gcc", f"-mcpu={target}", f"-mfpu={unit}", "-mfloat-abi=hard", "-nostartfiles"]
        link += [
            "--specs=nano.specs",
            f"-Wl,--defsym=ram_bytes={ram_bytes}",
            "-T",
            BARE / "board.ld",
            BARE / "board.c",
        ]
        return link, ["qemu-system-arm", "-M", board, "-display", "none", "-semihosting", "-kernel"]
    if target.startswith("cortex-a") or target == "cpu-neon":
        cpu = "cortex-a76" if target in ("cortex-a55", "cortex-a76") else "cortex-a53"
        return ["aarch64-linux-gnu-gcc", "-static"], ["qemu-aarch64", "-cpu", cpu]
    return ["cc"], []


def output_of(*words, **how):
    done = subprocess.run(list(map(str, words)), capture_output=True, timeout=600, **how)
    assert done.returncode == 0, f"{words[0]}: exit {done.returncode}: {done.stderr.decode(errors='replace')}"
    return done.stdout


def declared(header, side):
    """An empty array like each input or output."""
    found = re.findall(rf"/\* {side}\d+_\w*: (\w+)(?:\[(.*)\])? \*/", header)
    return [np.empty([int(size) for size in sizes.split(",") if size], TYPES[kind]) for kind, sizes in found]


def write_main(folder, inputs, outputs):
    """The inputs are constants, and the outputs go to standard output. The arena starts at an odd address."""
    lines = ['#include "model.h"', "#include <unistd.h>", "static char arena[1 + MODEL_ARENA_BYTES];"]
    for at, values in enumerate(inputs):
        Path(folder, f"input{at}").write_bytes(values.tobytes())
        data = f'.pushsection .rodata\\n.balign 8\\nin{at}: .incbin \\"input{at}\\"\\n.popsection'
        lines += [f'__asm__("{data}");', f"extern const char in{at}[];"]
    lines += [f"static long long out{at}[{values.nbytes // 8 + 1}];" for at, values in enumerate(outputs)]
    lines += [
        f"static const void *const inputs[] = {{{''.join(f'in{at}, ' for at in range(len(inputs)))}0}};",
        f"static void *const outputs[] = {{{''.join(f'out{at}, ' for at in range(len(outputs)))}}};",
        "int main(void) { int status = model_run(arena + 1, inputs, outputs, 0);",
        *(
            f"if (!status) status = write(1, out{at}, {values.nbytes}) < 0;"
            for at, values in enumerate(outputs)
        ),
        "return status; }",
    ]
    Path(folder, "main.c").write_text("\n".join(lines) + "\n")


def link_program(folder, target, inputs, **board):
    """Links model.o, which is in the folder, as `program`. Returns arrays like the outputs."""
    header = Path(folder, "model.h").read_text()
    assert [values.nbytes for values in declared(header, "input")] == [values.nbytes for values in inputs]
    outputs = declared(header, "output")
    write_main(folder, inputs, outputs)
    link, _ = toolchain(target, **board)
    output_of(*link, "-Wl,--fatal-warnings", "-I.", "main.c", "model.o", "-lm", "-o", "program", cwd=folder)
    return outputs


def run_object(folder, target, inputs, **board):
    """The outputs of model.o, which is in the folder."""
    outputs = link_program(folder, target, inputs, **board)
    printed = output_of(*toolchain(target)[1], Path(folder, "program").resolve())
    assert len(printed) == sum(values.nbytes for values in outputs)
    starts = np.cumsum([0, *(values.nbytes for values in outputs)])
    return [
        np.frombuffer(printed, values.dtype, values.size, start).reshape(values.shape)
        for values, start in zip(outputs, starts, strict=False)
    ]
