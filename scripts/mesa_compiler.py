"""Builds OpenCL kernels with Mesa's compiler for a GPU that is not there, and keeps what it prints."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("BUILD", TOP / "build"))
GPUS = {
    "mali-t860": {"MALI_GPU_ID": "860"},
    "mali-g52": {"MALI_GPU_ID": "7212"},
    "mali-g610": {"MALI_GPU_ID": "a867"},
    "mali-g720": {"MALI_GPU_ID": "c800:4"},
    "adreno-740": {"FD_GPU_ID": "740", "IR3_SHADER_DEBUG": "cs,internal"},
}
BUILDER_SOURCES = [
    "scripts/mali_build.c",
    *(f"runtime/{part}.c" for part in ("cpu", "device", "diagnosis", "error", "file", "opencl")),
]
KERNELS_FOR_A_PROCESS = 3  # fewer would not repay its start

Programs = dict[str, str]  # the text of each, under the name of its one kernel


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


def one_kernel_programs(source: str) -> Programs:
    """The statistics carry no name, so each kernel has to be built alone."""
    prelude, *kernels = re.split(r"^(?=kernel .*void \w+\()", source, flags=re.MULTILINE)
    return {re.findall(r"void (\w+)\(", kernel)[0]: with_its_helpers(prelude, kernel) for kernel in kernels}


def with_its_helpers(prelude: str, kernel: str) -> str:
    """Without the others, a kernel's listing is found again when only another kernel has changed."""
    text = kernel.rstrip() + "\n"
    for helper in reversed(prelude.split("\n\n")):
        names = re.findall(r"(?:^#define |^static inline \w+ )(\w+)", helper, flags=re.MULTILINE)
        names += re.findall(r"^typedef .* (\w+);", helper, flags=re.MULTILINE)
        if not names or any(re.search(rf"\b{name}\b", text) for name in names):
            text = f"{helper}\n\n{text}"
    return text


class Builder:
    """scripts/mali_build.c for one GPU, made in `folder`."""

    def __init__(self, mesa: Path, folder: Path, gpu: str, with_code: bool) -> None:
        output_of(TOP / "scripts/install-packages", "gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross")
        flags = [
            "-D_GNU_SOURCE",
            '-DPACKAGE_VERSION=""',
            f"-I{TOP}",
            "-idirafter",
            "/usr/include",
            "-o",
            str(folder / "mali-build"),
        ]
        output_of("aarch64-linux-gnu-gcc", *flags, *(TOP / path for path in BUILDER_SOURCES))
        self.command = [str(mesa / "run"), str(folder / "mali-build")]
        self.settings = GPUS[gpu] | {
            "BIFROST_MESA_DEBUG": "shaders,shaderdb" if with_code else "shaderdb",
            "MIDGARD_MESA_DEBUG": "shaderdb",
        }
        # It holds what Mesa prepares at its start, and must never hold a kernel.
        self.cache = mesa / f"cache-{gpu}-{with_code}"
        if not self.cache.exists():
            self.run([], folder, self.cache)

    def run(self, names: list[str], folder: Path, cache: Path) -> str:
        return subprocess.run(
            [*self.command, *names],
            cwd=folder,
            env=os.environ | self.settings | {"MESA_SHADER_CACHE_DIR": str(cache)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        ).stdout

    def build(self, programs: Programs) -> str:
        with tempfile.TemporaryDirectory() as folder:
            for name, text in programs.items():
                Path(folder, name).write_text(text)
            return self.run(list(programs), Path(folder), shutil.copytree(self.cache, Path(folder, "cache")))


def build_each(builder: Builder, programs: Programs) -> dict[str, str]:
    logs: dict[str, str] = {}
    while missing := {name: text for name, text in programs.items() if name not in logs}:
        output = builder.build(missing)
        head, *sections = re.split(r"^@kernel (\w+)$", output, flags=re.MULTILINE)
        if "@device" not in head or not sections:
            sys.exit(f"Mesa did not start:\n{head}")
        if "@finished" not in sections[-1] and len(sections) > 2:
            # An earlier kernel may have damaged Mesa's heap, so this one gets a fresh process.
            del sections[-2:]
        elif "@finished" not in sections[-1]:
            sections[-1] = f"@failed Mesa crashed: {sections[-1][-300:]}"
        for name, log in zip(sections[::2], sections[1::2], strict=True):
            logs[name] = head[head.index("@device") :] + log
    return logs


def build_on_all_cores(mesa: Path, programs: Programs, gpu: str, with_code: bool) -> dict[str, str]:
    count = max(1, min(len(os.sched_getaffinity(0)), len(programs) // KERNELS_FOR_A_PROCESS))
    shares = [dict(list(programs.items())[first::count]) for first in range(count)]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(count) as pool:
        builder = Builder(mesa, Path(folder), gpu, with_code)
        built = pool.map(lambda share: build_each(builder, share), shares)
        return {name: log for logs in built for name, log in logs.items()}


def logs_of(programs: Programs, gpu: str, with_code: bool) -> dict[str, str]:
    """The compiler's output for each kernel. Only those that it has not seen are compiled."""
    mesa = Path(output_of(TOP / "scripts/install-mesa", "arm64").strip())
    folder = BUILD / "mali-listings"
    folder.mkdir(parents=True, exist_ok=True)
    setup = f"{(mesa / 'run').stat().st_mtime} {(TOP / 'runtime/device.c').read_text()} {with_code}"
    paths = {
        name: folder / f"{gpu}-{hashlib.sha256((setup + text.replace(name, '')).encode()).hexdigest()[:20]}"
        for name, text in programs.items()
    }
    if missing := {name: text for name, text in programs.items() if not paths[name].exists()}:
        for name, log in build_on_all_cores(mesa, missing, gpu, with_code).items():
            paths[name].write_text(log)
    return {name: path.read_text() for name, path in paths.items()}
