"""The pool, built with ThreadSanitizer."""

import os
from pathlib import Path

from commands import BUILD, SOURCES
from objects import output_of
from sources import X, Y, compile_network


def test_the_pool_has_no_race_and_sleeps_when_idle():
    compile_network("--device", "native", "--threads", 4, "-o", "net.plan")
    X.tofile("x.bin")
    Y.tofile("y.bin")
    flags = "-O1", "-g", "-fsanitize=thread", "-D_GNU_SOURCE", '-DPACKAGE_VERSION=""'
    sources = Path(__file__).with_name("pool.c"), *(SOURCES / "runtime").glob("*.c")
    output_of("cc", *flags, f"-I{SOURCES}", f"-I{SOURCES}/runtime", *sources)
    # The sanitizer cannot place its memory where a kernel spreads addresses over many bits.
    output_of(
        "setarch", "--addr-no-randomize", "./a.out", env=os.environ | {"TSAN_OPTIONS": "halt_on_error=1"}
    )


def test_the_threads_of_openmp_can_stand_in():
    library = BUILD / ".libs"
    source = Path(__file__).with_name("openmp.c")
    linked = f"-I{SOURCES}/runtime", f"-L{library}", f"-Wl,-rpath,{library}", "-lclconvrt"
    output_of(*os.environ.get("CC", "cc").split(), "-fopenmp", source, *linked)
    for count in "1", "2", "5":
        output_of("./a.out", env=os.environ | {"OMP_NUM_THREADS": count})
