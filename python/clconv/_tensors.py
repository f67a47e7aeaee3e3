"""Tensors as the C library describes them, and arrays as callers give them."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError

Array: TypeAlias = NDArray[Any]

# In the order of clconvrt_type, with ONNX's names.
TYPES = {
    np.dtype("bool"): "bool",
    np.dtype("int8"): "int8",
    np.dtype("uint8"): "uint8",
    np.dtype("int16"): "int16",
    np.dtype("int32"): "int32",
    np.dtype("uint32"): "uint32",
    np.dtype("int64"): "int64",
    np.dtype("float16"): "float16",
    np.dtype("float32"): "float",
    np.dtype("float64"): "double",
}


@dataclass(frozen=True)
class Tensor:
    """An input or an output. An open dimension is its name, or None; an unknown shape is None."""

    name: str
    dtype: np.dtype[Any]
    shape: list[Any] | None

    @property
    def type(self) -> str:
        """As ONNX Runtime writes it, such as `tensor(float)`."""
        return f"tensor({TYPES[self.dtype]})"


def tensor_from(c_tensor: Any) -> Tensor:
    shape = c_tensor.dims[: c_tensor.rank] if c_tensor.rank >= 0 else None
    return Tensor(c_tensor.name.decode(errors="surrogateescape"), list(TYPES)[c_tensor.type], shape)


def declared_tensor(declaration: Any) -> Tensor:
    tensor = tensor_from(declaration.tensor)
    if tensor.shape is None:
        return tensor
    names = [name and name.decode(errors="surrogateescape") for name in declaration.dimension_names]
    shape = [name or (None if size < 0 else size) for size, name in zip(tensor.shape, names, strict=False)]
    return Tensor(tensor.name, tensor.dtype, shape)


def dense_array(value: Any, dtype: np.dtype[Any] | None = None) -> Array:
    """Copies only what is strided, misaligned or byte-swapped. Lists and numbers take `dtype`."""
    if not isinstance(value, np.ndarray):
        if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            value = np.from_dlpack(value)
        else:
            value = np.asarray(value, dtype if type(value) in (list, tuple, int, float, bool) else None)
    flags = value.flags
    if flags.c_contiguous and flags.aligned and value.dtype.isnative:
        return np.asarray(value)
    return np.array(value, value.dtype.newbyteorder("="), order="C")


def require_type(tensor: Tensor, array: Array) -> None:
    if array.dtype != tensor.dtype:
        raise InputError(
            f"wrong type: input '{tensor.name}' is {tensor.dtype}, but the array is {array.dtype}"
        )
