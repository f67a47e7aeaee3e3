"""The device `native`, through the commands."""

import json
import os
import subprocess
from pathlib import Path
from unittest import mock

import numpy as np
from commands import BAD_INPUT, BUILD, UNSUPPORTED, call, prints, refuses, save
from sources import ANGLES, WAVES, Y, assert_waves, compile_network, network

NATIVE = "--device", "native"
DEVICE_FAILURE = 4
without_drivers = mock.patch.dict(os.environ, CLCONV_OPENCL_LIBRARY="/no/driver.so")


def assert_right(*words, **how):
    prints(*words, "--output-dir", "out", **how)
    np.testing.assert_array_equal(np.load("out/output_0.npy"), Y)


@without_drivers
def test_nothing_needs_a_driver():
    assert_right("run", *network(), *NATIVE)
    assert "agrees" in prints("check", *network(), *NATIVE, "--threads", 7)
    assert json.loads(prints("bench", *network(), *NATIVE, "--json"))["latency_ms"] > 0
    compile_network(*NATIVE, "-o", "net.plan")
    assert_right("run", "net.plan", "--input", "x.npy")
    assert_right("net.plan", "--input", "x.npy", "--threads", 3, command="clconv-run")


@without_drivers
def test_the_message_for_a_missing_driver_names_it():
    refuses(DEVICE_FAILURE, "--device native", "run", *network(), "--output-dir", "out")
    refuses(DEVICE_FAILURE, "--device native", "devices")


def test_a_plan_runs_only_on_its_kind_of_device():
    compile_network(*NATIVE, "-o", "native.plan")
    compile_network("-o", "opencl.plan")
    compile_network(*NATIVE, "--target", "cortex-a76", "-o", "arm.plan")
    for status, message, *words in [
        (UNSUPPORTED, "run it on the device 'native'", "native.plan", "--device", "0"),
        (UNSUPPORTED, "compile it for the device 'native'", "opencl.plan", *NATIVE),
        (UNSUPPORTED, "needs arm_dotprod", "arm.plan"),
        (BAD_INPUT, "--threads needs --device native", "opencl.plan", "--threads", 2),
    ]:
        done = call("bench", *words)
        assert done.returncode == status and message in done.stderr, done


def test_what_cannot_be_native_is_refused():
    compiling = "compile", *network(), "-o", "out"
    refuses(BAD_INPUT, "mali-g52 is a GPU", *compiling, "--emit", "object", "--target", "mali-g52")
    refuses(BAD_INPUT, "another is named", *compiling, "--emit", "object", "--device", "0")
    refuses(BAD_INPUT, "gets no OpenCL C", *compiling, "--emit", "opencl", *NATIVE)
    refuses(UNSUPPORTED, "use --emit object", *compiling, "--target", "cortex-m4", *NATIVE)
    refuses(BAD_INPUT, "for threads, found '0'", *compiling, "--threads", 0)


def test_a_plan_finds_the_functions_of_libm():
    np.save("x.npy", ANGLES)
    prints("compile", save("waves.seg", WAVES), *NATIVE, "-o", "waves.plan")
    prints("waves.plan", "--input", "x.npy", "--output-dir", "out", command="clconv-run")
    assert_waves([np.load(f"out/output_{at}.npy") for at in range(2)])


def test_a_plan_holds_several_sizes():
    text = "size N = 1; fn f(x: i32[N]) -> (y) { let y = scan(; i < N) with add { x[i] }; }"
    prints("compile", save("sums.seg", text), "-D", "N=5,300", *NATIVE, "-o", "sums.plan")
    for size in 300, 5:
        np.save("x.npy", np.arange(size, dtype="int32"))
        prints("sums.plan", "--input", "x.npy", "--output-dir", "out", command="clconv-run")
        np.testing.assert_array_equal(np.load("out/output_0.npy"), np.arange(size).cumsum())


def cached():
    return {path: (path.stat().st_ino, path.read_bytes()) for path in Path("cache").rglob("*.native")}


def test_code_is_kept_and_a_damaged_entry_is_built_again():
    assert_right("run", *network(), *NATIVE, "--no-cache")
    assert not cached()
    assert_right("run", *network(), *NATIVE)
    first = cached()
    assert_right("run", *network(), *NATIVE)
    assert first and cached() == first
    for path, (_, entry) in first.items():
        path.write_bytes(entry[:200] + bytes(50) + entry[250:])
    assert_right("run", *network(), *NATIVE)
    assert all(path.read_bytes() == entry for path, (_, entry) in first.items())


def test_equal_kernels_are_compiled_once():
    lets = "".join(f"let a{at + 1} = scan(; i < 64) with add {{ a{at}[i] }};" for at in range(4))
    source = save("chain.seg", f"fn f(a0: i32[64]) -> (a4) {{ {lets} }}")
    assert len(json.loads(prints("explain", source, *NATIVE, "--json"))["kernels"]) == 4
    assert prints("compile", source, "--emit", "asm").count("\nentry:") == 1


def test_the_pool_follows_the_affinity_mask():
    one_core = {min(os.sched_getaffinity(0))}
    listing = subprocess.check_output(
        [BUILD / "clconvc", "devices"], text=True, preexec_fn=lambda: os.sched_setaffinity(0, one_core)
    )
    assert ", 1 compute units" in listing[listing.index("native: ") :]


@without_drivers
def test_the_tuner_runs_natively():
    done = call("tune", *network(), *NATIVE, "--tuning", "net.json", "--budget", 2)
    assert done.returncode == 0 and "native threads" in done.stdout + done.stderr, done
    assert_right("run", *network(), *NATIVE, "--tuning", "net.json")
