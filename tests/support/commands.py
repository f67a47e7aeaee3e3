"""Runs the commands in the current folder."""

import os
import resource
import subprocess
from pathlib import Path

import numpy as np

BUILD = Path(os.environ["BUILD_DIR"]).resolve()
SOURCES = Path(os.environ["SOURCE_DIR"]).resolve()
BAD_INPUT, UNSUPPORTED = 2, 3
MEMORY_CAP, SECONDS_CAP = 2 << 30, 10


def save(name, contents):
    Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return name


def save_model(graph, name="net"):
    return save(name + graph.suffix, graph.encode())


def identity(kind):
    return save("identity.seg", f"fn f(x: {kind}) -> (x) {{}}")


def set_caps():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS_CAP, SECONDS_CAP))


def call(*words, command="clconvc", capped=False):
    return subprocess.run(
        [BUILD / command, *map(str, words)],
        capture_output=True,
        text=True,
        errors="replace",
        preexec_fn=set_caps if capped else None,
        env=os.environ | {"XDG_CACHE_HOME": str(Path("cache").resolve())},
    )


def prints(*words, **how):
    done = call(*words, **how)
    assert done.returncode == 0 and not done.stderr, done
    return done.stdout


def result(source, *words):
    """The first output, from the reference."""
    prints("run", source, "--device", "reference", "--output-dir", "results", *words)
    return np.load("results/output_0.npy")


def refuses(status, message, *words, **how):
    """The command must say why, and write nothing."""
    before = sorted(Path().rglob("*"))
    done = call(*words, **how)
    assert done.returncode == status and message in done.stderr and not done.stdout, (message, done)
    assert sorted(Path().rglob("*")) == before


def refuses_source(status, message, source, *words):
    refuses(status, message, "compile", source, "-o", "out.plan", *words, capped=True)


def refuses_input(status, message, source, *words):
    refuses(status, message, "run", source, "--output-dir", "out", "--input", *words, capped=True)
