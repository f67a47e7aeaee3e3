"""A plan that is built for a device."""

import ctypes
import os
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from ctypes import byref, c_size_t, c_void_p
from functools import cache

import numpy as np

from ._errors import DeviceError, InputError
from ._library import (
    NATIVE,
    SHAPE_PREFIX,
    CError,
    COptions,
    Handle,
    cache_folder,
    call,
    failure,
    free_with,
    runtime,
)
from ._tensors import Array, require_type, tensor_from


def open_device(selector: str | None) -> Handle:
    # The commands do the same; docs/runtime.md says why.
    os.environ.setdefault("POCL_FORCE_PARALLEL_OUTER_LOOP", "0")
    device = Handle()
    call(runtime.clconvrt_device_open, None if selector is None else selector.encode(), byref(device))
    return device


@cache
def default_device() -> str | None:
    """None stands for the first GPU."""
    try:
        device = open_device(None)
    except DeviceError:
        return NATIVE
    is_cpu = runtime.clconvrt_device_describe(device)[0].is_cpu
    runtime.clconvrt_device_close(device)
    return NATIVE if is_cpu else None


class Instance:
    """Runs take turns. It is freed when nothing refers to it, so never during one."""

    def __init__(self, plan_bytes: bytes, size: int, device: str | None, threads: int | None) -> None:
        owned = ExitStack()
        free_with(self, owned.close)
        plan = Handle()
        call(runtime.clconvrt_plan_load, plan_bytes, c_size_t(len(plan_bytes)), byref(plan))
        owned.callback(runtime.clconvrt_plan_free, plan)
        sized = runtime.clconvrt_plan_at_size(plan, size)
        info = runtime.clconvrt_plan_describe(sized)[0]
        self.is_native = bool(info.is_native)
        self.inputs = [tensor_from(tensor) for tensor in info.inputs[: info.input_count]]
        self.outputs = [tensor_from(tensor) for tensor in info.outputs[: info.output_count]]
        self.has_shapes = any(tensor.name.startswith(SHAPE_PREFIX) for tensor in self.outputs)

        opened = open_device(NATIVE if device is None and self.is_native else device)
        owned.callback(runtime.clconvrt_device_close, opened)
        folder = os.fsencode(cache_folder())
        options = COptions(ctypes.sizeof(COptions), cache_folder=folder, threads=threads or 0)
        self.handle = Handle()
        call(runtime.clconvrt_instance_create, sized, opened, byref(options), byref(self.handle))
        owned.callback(runtime.clconvrt_instance_free, self.handle)

        self.lock = threading.Lock()
        self.error = CError()
        self.tables = [(c_void_p * len(side))() for side in (self.inputs, self.outputs)]

    def checked_inputs(self, feed: Mapping[str, Array]) -> list[Array]:
        arrays = []
        for tensor in self.inputs:
            array = feed.get(tensor.name)
            if array is None:
                raise InputError(f"input '{tensor.name}' has no value")
            require_type(tensor, array)
            if list(array.shape) != tensor.shape:
                raise InputError(
                    f"wrong shape: input '{tensor.name}' is {tensor.shape}, not {list(array.shape)}"
                )
            arrays.append(array)
        return arrays

    def run_in_place(self, inputs: list[Array], outputs: list[Array]) -> bool:
        """Native code works on the arrays themselves. Returns whether it failed."""
        error = byref(self.error)
        for bind, arrays in (runtime.clconvrt_bind_input, inputs), (runtime.clconvrt_bind_output, outputs):
            for index, array in enumerate(arrays):
                if bind(self.handle, index, c_void_p(array.ctypes.data), error):
                    return True
        return bool(runtime.clconvrt_enqueue(self.handle, error))

    def run_with_copies(self, inputs: list[Array], outputs: list[Array]) -> bool:
        for table, arrays in zip(self.tables, (inputs, outputs), strict=True):
            table[:] = [array.ctypes.data for array in arrays]
        return bool(runtime.clconvrt_run(self.handle, *self.tables, byref(self.error)))

    def run(self, feed: Mapping[str, Array]) -> list[Array]:
        """The arrays must be dense."""
        inputs = self.checked_inputs(feed)
        outputs = [np.empty(tensor.shape or (), tensor.dtype) for tensor in self.outputs]
        with self.lock:
            if (self.run_in_place if self.is_native else self.run_with_copies)(inputs, outputs):
                raise failure(self.error)
        return outputs
