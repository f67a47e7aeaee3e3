"""One clconv_compiler."""

import ctypes
import io
import operator
import os
import warnings
from collections.abc import Mapping, Sequence
from ctypes import POINTER, byref, c_int64, c_size_t, c_uint64, c_void_p
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import InputError
from ._library import CInterface, CWarning, cache_folder, call, compiler, free_with
from ._reports import Difference
from ._source import Sizes, Source, option_texts, values_of
from ._tensors import Array, Tensor, declared_tensor, tensor_from

PRODUCTS = {"plan": 0, "explain": 5, "explain-json": 6}  # of clconv_product


def warn(_: int, message: bytes) -> None:
    warnings.warn(message.decode(errors="replace"), RuntimeWarning, stacklevel=2)


PASS_ON_WARNING = CWarning(warn)


def addresses_of(arrays: Sequence[Array]) -> Any:
    return (c_void_p * len(arrays))(*[array.ctypes.data for array in arrays])


def empty_like(tensors: Sequence[Tensor]) -> list[Array]:
    return [np.empty(tensor.shape or (), tensor.dtype) for tensor in tensors]


class Compiler:
    """Use it from one thread at a time."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.handle = compiler.clconv_create()
        if not self.handle:
            raise MemoryError
        free_with(self, partial(compiler.clconv_destroy, self.handle))
        compiler.clconv_set_warning(self.handle, PASS_ON_WARNING, None)
        for name, value in option_texts({"cache_folder": cache_folder(), **options}):
            if name == "tuning":
                self.take_file(compiler.clconv_add_tuning, value, Path(value).read_bytes())
            elif name == "then":
                self.take_file(compiler.clconv_set_sequel, value, Path(value).read_bytes())
            else:
                call(compiler.clconv_set_option, self.handle, name.encode(), os.fsencode(value))

    def take_file(self, function: Any, name: str, contents: bytes, *more: Any) -> None:
        call(function, self.handle, os.fsencode(name), contents, c_size_t(len(contents)), *more)

    def declare(self, source: Source) -> tuple[list[Tensor], list[Tensor]]:
        found = POINTER(CInterface)()
        self.take_file(compiler.clconv_declare, source.name, source.contents, byref(found))
        sides = found[0].inputs[: found[0].input_count], found[0].outputs[: found[0].output_count]
        return [*map(declared_tensor, sides[0])], [*map(declared_tensor, sides[1])]

    def bind(self, name: str, array: Array) -> None:
        """As a file, since that may also be empty or have a type that the library widens."""
        if array.dtype.kind not in "biuf":
            raise InputError(f"wrong type: input '{name}' needs numbers, but the array is {array.dtype}")
        file = io.BytesIO()
        np.save(file, array)
        contents = file.getvalue()
        call(
            compiler.clconv_bind_file,
            self.handle,
            os.fsencode(name),
            b"the array",
            contents,
            c_size_t(len(contents)),
        )

    def load(self, source: Source, inputs: Mapping[str, Array], sizes: Sizes) -> None:
        for name, size in sizes.items():
            values = [operator.index(value) for value in values_of(size)]
            listed = (c_int64 * len(values))(*values)
            call(compiler.clconv_define_list, self.handle, os.fsencode(name), listed, len(values))
        for name, array in inputs.items():
            self.bind(name, array)
        self.take_file(compiler.clconv_load, source.name, source.contents)
        self.signature = compiler.clconv_describe(self.handle)[0]
        described = self.signature.inputs[: self.signature.input_count]
        self.inputs = [tensor_from(input.tensor) for input in described]
        self.outputs = [
            tensor_from(tensor) for tensor in self.signature.outputs[: self.signature.output_count]
        ]
        self.constants = {t.name for t, input in zip(self.inputs, described, strict=True) if input.is_const}

    def emit(self, product: str) -> bytes:
        start, size = c_void_p(), c_size_t()
        call(compiler.clconv_emit, self.handle, PRODUCTS[product], byref(start), byref(size))
        return bytes((ctypes.c_char * size.value).from_address(start.value or 0))

    def filled_inputs(self) -> dict[str, Array]:
        """Copies of them all. Those that were not bound get seeded values."""
        call(compiler.clconv_fill_inputs, self.handle, c_uint64(1))
        arrays = empty_like(self.inputs)
        for index, array in enumerate(arrays):
            ctypes.memmove(array.ctypes.data, self.signature.inputs[index].data, array.nbytes)
        return {tensor.name: array for tensor, array in zip(self.inputs, arrays, strict=True)}

    def compare(self, got: Sequence[Array]) -> list[Difference]:
        wanted = empty_like(self.outputs)
        call(compiler.clconv_evaluate, self.handle, addresses_of(wanted))
        differences = []
        for index, tensor in enumerate(self.outputs):
            pair = (c_void_p(side[index].ctypes.data) for side in (got, wanted))
            found = compiler.clconv_compare(self.handle, index, *pair)
            differences.append(Difference(tensor.name, found.count, found.largest, found.allowed))
        return differences
