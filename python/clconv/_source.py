"""A source in any of the forms that callers have it, with its options."""

import os
from collections.abc import Iterator, Mapping, Sequence
from ctypes import c_size_t
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._library import runtime

Sizes = Mapping[str, int | Sequence[int]]


@dataclass(frozen=True)
class Source:
    name: str
    contents: bytes = field(repr=False)
    is_file: bool = False

    @property
    def suffix(self) -> str:
        return ".plan" if is_plan(self.contents) else Path(self.name).suffix.lower()


def is_plan(contents: bytes) -> bool:
    return bool(runtime.clconvrt_is_plan(contents, c_size_t(len(contents))))


def read_source(source: Any) -> Source:
    """A text with braces is a program unless a file has that name. Bytes are a plan, TFLite or ONNX."""
    if isinstance(source, Source):
        return source
    if isinstance(source, str) and "{" in source and not os.path.isfile(source):
        return Source("source.seg", source.encode())
    if isinstance(source, str | os.PathLike):
        return Source(os.fspath(source), Path(source).read_bytes(), is_file=True)
    if hasattr(source, "SerializeToString"):
        return Source("model.onnx", source.SerializeToString())
    contents = memoryview(source).tobytes()
    suffix = ".plan" if is_plan(contents) else ".tflite" if contents[4:8] == b"TFL3" else ".onnx"
    return Source("model" + suffix, contents)


def values_of(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def option_texts(options: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Names and values as the C library takes them. A list repeats its option, and None leaves it out."""
    for name, values in options.items():
        for value in values_of(values):
            if value is not None:
                yield name.replace("_", "-"), ("no", "yes")[value] if isinstance(value, bool) else str(value)
