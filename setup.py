"""Builds the C libraries and commands with autotools, and puts them inside the package."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

TOP = Path(__file__).resolve().parent
BUNDLED = [
    "bin/clconvc",
    "bin/clconv-run",
    "lib/libclconv.so.0",
    "lib/libclconvrt.so.0",
    "lib/clconv/clconv-llvm.so",
]


def build_into(prefix: Path) -> None:
    if not (TOP / "configure").exists():
        subprocess.run(["autoreconf", "--install"], cwd=TOP, check=True)
    with tempfile.TemporaryDirectory() as folder:
        # For /usr, libtool writes no search path into the files, so they work wherever the package lies.
        configure = [str(TOP / "configure"), "--quiet", "--prefix=/usr", "--libdir=/usr/lib", "CFLAGS=-O2"]
        subprocess.run(configure, cwd=folder, check=True)
        subprocess.run(["make", f"-j{os.cpu_count()}"], cwd=folder, check=True)
        subprocess.run(["make", "install-strip", f"DESTDIR={folder}/root"], cwd=folder, check=True)
        for name in BUNDLED:
            (prefix / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(Path(folder, "root/usr", name), prefix / name)


class BuildWithLibraries(build_py):  # type: ignore[misc]
    def run(self) -> None:
        super().run()
        build_into(Path(self.build_lib, "clconv", "_prefix"))


class BinaryDistribution(Distribution):  # type: ignore[misc]
    def has_ext_modules(self) -> bool:
        return True


class WheelForAnyPython(bdist_wheel):  # type: ignore[misc]
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


setup(
    version=re.findall(r"AC_INIT\(\[clconvc\], \[(.*)\]\)", (TOP / "configure.ac").read_text())[0],
    distclass=BinaryDistribution,
    cmdclass={"build_py": BuildWithLibraries, "bdist_wheel": WheelForAnyPython},
    # `build` is the folder of scripts/build.
    options={"build": {"build_base": "build-wheel"}},
)
