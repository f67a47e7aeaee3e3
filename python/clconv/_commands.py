"""The bundled commands."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from ._library import PREFIX
from ._source import Sizes, Source, option_texts, values_of
from ._tensors import Array


def program(name: str) -> str:
    return str(PREFIX / "bin" / name)


def environment() -> dict[str, str]:
    folders = filter(None, [str(PREFIX / "lib"), os.environ.get("LD_LIBRARY_PATH")])
    return os.environ | {"LD_LIBRARY_PATH": os.pathsep.join(folders)}


def words_for(
    folder: Path, source: Source, inputs: Mapping[str, Array], sizes: Sizes, options: Mapping[str, Any]
) -> list[str]:
    """The same request for `clconvc`. What is only in memory is saved in `folder`."""
    path = Path(source.name).absolute() if source.is_file else folder / source.name
    if not source.is_file:
        path.write_bytes(source.contents)
    words = [str(path)]
    for name, value in option_texts(options):
        if name in ("follow-links", "true-shapes"):
            words += [f"--{name}"] * (value == "yes")
        elif name != "cache-folder":
            words.append(f"--{name}={value}")
    words += [f"-D{name}={','.join(map(str, values_of(size)))}" for name, size in sizes.items()]
    for index, (name, array) in enumerate(inputs.items()):
        np.save(folder / f"{index}.npy", array)
        words.append(f"--input={name}={folder / f'{index}.npy'}")
    return words


def become(name: str) -> NoReturn:
    os.execve(program(name), [name, *sys.argv[1:]], environment())


def clconvc() -> NoReturn:
    become("clconvc")


def clconv_run() -> NoReturn:
    become("clconv-run")
