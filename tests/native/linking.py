"""Objects, in programs for this machine and for Arm's CPUs under qemu."""

import re
import subprocess
from pathlib import Path

import numpy as np
from commands import BAD_INPUT, BUILD, SOURCES, prints, refuses, save
from objects import link_program, output_of, run_object
from onnx_writer import Onnx
from programs import convolve
from sources import ANGLES, WAVES, X, Y, assert_waves, compile_network, network

OBJECT = "--emit", "object", "-o", "model"
WRONG_CPU = 3
HERE = Path(__file__).parent


def symbols(*options):
    return output_of("nm", *options, "--format=just-symbols", "model.o").decode().split()


def test_an_object_needs_nothing_and_offers_one_name():
    compile_network(*OBJECT)
    assert symbols("--undefined-only") == [] and symbols("--extern-only") == ["model_run"]
    np.testing.assert_array_equal(run_object(".", "host", [X])[0], Y)
    output_of("c++", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-x", "c++", "model.h")
    output_of("cc", "-shared", "-Wl,--fatal-warnings,-z,text", "model.o", "-o", "model.so")


def test_two_models_share_a_program_and_take_any_pool():
    compile_network("--emit", "object", "-o", "first.o")
    compile_network("--emit", "object", "-o", "second", "--target", "cpu-sse")
    X.tofile("x.bin")
    libraries = f"-L{BUILD}/.libs", f"-Wl,-rpath,{BUILD}/.libs", "-lclconvrt"
    output_of("cc", "-I.", f"-I{SOURCES}/runtime", HERE / "two_models.c", "first.o", "second.o", *libraries)
    with open("x.bin", "rb") as feed:
        results = np.frombuffer(output_of("./a.out", stdin=feed), "int32").reshape(3, *Y.shape)
    np.testing.assert_array_equal(results, [Y] * 3)


def test_an_output_without_elements_is_not_written():
    g = Onnx()
    x = g.input([4])
    g.output(g.op("Slice", x, g.const(np.array([2])), g.const(np.array([2]))))
    g.output(g.op("Neg", x))
    prints("compile", save("net.onnx", g.encode()), *OBJECT)
    save(
        "main.c",
        """#include "model.h"
        int main(void) {
            char arena[MODEL_ARENA_BYTES];
            float x[4] = {1, 2, 3, 4}, y[4];
            return model_run(arena, (const void *[]){x}, (void *[]){0, y}, 0) || y[3] != -4;
        }""",
    )
    output_of("cc", "main.c", "model.o")
    output_of("./a.out")


def test_an_object_is_of_one_size():
    source = save("f.seg", "size N = 1; fn f(x: i32[N]) -> (y) { let y = map(i < N) { -x[i] }; }")
    refuses(BAD_INPUT, "--emit object", "compile", source, "-D", "N=2,3", *OBJECT)


def test_a_cpu_that_lacks_the_instructions_gets_an_error():
    for target, emulator, cpu in [
        ("cpu-sse", "qemu-x86_64", "core2duo"),
        ("cpu-avx2", "qemu-x86_64", "Nehalem"),
        ("cpu-avx512-vnni", "qemu-x86_64", "Haswell"),
        ("cortex-a76", "qemu-aarch64", "cortex-a53"),
    ]:
        compile_network(*OBJECT, "--target", target)
        link_program(".", target, [X])
        done = subprocess.run([emulator, "-cpu", cpu, "./program"], capture_output=True)
        assert (done.returncode, done.stdout) == (WRONG_CPU, b""), (target, done)


def test_each_arm_target_uses_its_own_products():
    for target, product in [
        ("cortex-a53", r"smlal\s"),
        ("cortex-a55", r"sdot\s.*\.4b\["),
        ("cortex-a76", r"sdot\s.*\.4b\["),
        ("cortex-m4", r"smlad\s"),
        ("cortex-m7", r"smlad\s"),
    ]:
        assert re.search(product, prints("compile", *network(), "--target", target, "--emit", "asm")), target
        compile_network(*OBJECT, "--target", target)
        np.testing.assert_array_equal(run_object(".", target, [X], ram_bytes=64 << 10)[0], Y)


def test_a_microcontroller_sums_a_type_that_is_wider_than_its_registers():
    text = """fn f(x: i32[8, 8, 8]) -> (y) {
      let w = map(k < 8, r < 3, s < 3, c < 8) { f64(k + r - s * c) };
      let y = reduce(h < 6, v < 6, k < 8; r < 3, s < 3, c < 8) with add {
        f64(x[h + r, v + s, c]) * w[k, r, s, c]
      };
    }"""
    x, (k, r, s, c) = np.arange(512, dtype="int32").reshape(8, 8, 8), np.indices((8, 3, 3, 8))
    for algorithm in "auto", "implicit-gemm":
        prints("compile", save("wide.seg", text), *OBJECT, "--target", "cortex-m4", "--algorithm", algorithm)
        np.testing.assert_array_equal(run_object(".", "cortex-m4", [x])[0], convolve(x, k + r - s * c))


def test_objects_call_libm():
    for target in "host", "cortex-a53", "cortex-m4":
        prints("compile", save("waves.seg", WAVES), *OBJECT, "--target", target)
        assert_waves(run_object(".", target, [ANGLES]))


def test_a_capped_model_runs_in_less_ram_than_its_layers_take():
    text = """fn f(x: i8[96, 96], const w: i8[16, 3, 3]) -> (y) {
      let sum = reduce(h < 94, v < 94, k < 16; r < 3, s < 3) with add {
        i32(x[h + r, v + s]) * i32(w[k, r, s])
      };
      let mid = map(h < 94, v < 94, k < 16) { i8(sum[h, v, k] >> 10) };
      let y = reduce(h < 23, v < 23; r < 6, s < 6, k < 16) with add { i32(mid[4 * h + r, 4 * v + s, k]) };
    }"""
    x, w = X.reshape(96, 96), X[0, :9].reshape(16, 3, 3)
    np.save("w.npy", w)
    prints(
        "compile",
        save("f.seg", text),
        "--input",
        "w=w.npy",
        *OBJECT,
        "--target",
        "cortex-m7",
        "--max-memory",
        "24K",
    )
    windows = np.lib.stride_tricks.sliding_window_view
    mid = (np.einsum("hvrs,krs->hvk", windows(x.astype(int), (3, 3)), w.astype(int)) >> 10).astype("int8")
    wanted = windows(mid.astype(int), (6, 6), (0, 1))[::4, ::4].sum((2, 3, 4))
    np.testing.assert_array_equal(run_object(".", "cortex-m7", [x], ram_bytes=32 << 10)[0], wanted)
