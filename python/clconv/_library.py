"""The two C libraries, and those of their types that this package uses."""

import ctypes
import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, TypeVar

from ._errors import error_for

PREFIX = Path(os.environ.get("CLCONV_PREFIX") or Path(__file__).parent / "_prefix")
MAX_RANK = 16
OPENMP_THREADS = ctypes.c_size_t(-1).value
NATIVE = "native"
SHAPE_PREFIX = "clconv.shape."

# The runtime comes first, so that the compiler finds it loaded wherever the prefix lies.
runtime = ctypes.CDLL(str(PREFIX / "lib" / "libclconvrt.so.0"))
compiler = ctypes.CDLL(str(PREFIX / "lib" / "libclconv.so.0"))


def struct(**members: Any) -> Any:
    """Members at a struct's end are left out if the library allocates it and nothing here reads them."""
    return type("Struct", (ctypes.Structure,), {"_fields_": list(members.items())})


CError = struct(status=c_int, message=ctypes.c_char * 2048)
CTensor = struct(name=c_char_p, type=c_int, rank=c_int, dims=c_int64 * MAX_RANK)
CInput = struct(tensor=CTensor, is_const=c_int, data=c_void_p)
CDeclaration = struct(tensor=CTensor, dimension_names=c_char_p * MAX_RANK)
CInterface = struct(
    input_count=c_int, output_count=c_int, inputs=POINTER(CDeclaration), outputs=POINTER(CDeclaration)
)
CSignature = struct(
    input_count=c_int,
    output_count=c_int,
    inputs=POINTER(CInput),
    outputs=POINTER(CTensor),
    size_count=c_int,
    size_index=c_int,
)
CDifference = struct(
    first=c_int64, count=c_int64, got=c_double, wanted=c_double, largest=c_double, allowed=c_double
)
CPlanInfo = struct(
    target=c_char_p,
    input_count=c_int,
    output_count=c_int,
    inputs=POINTER(CTensor),
    outputs=POINTER(CTensor),
    launch_count=c_int,
    macs=c_uint64,
    weight_bytes=c_uint64,
    arena_bytes=c_uint64,
    size_count=c_int,
    size_index=c_int,
    size_name=c_char_p,
    is_native=c_int,
)
CDeviceInfo = struct(
    name=c_char_p, platform=c_char_p, version=c_char_p, driver=c_char_p, extensions=c_char_p, is_cpu=c_int
)
COptions = struct(
    struct_size=c_size_t,
    guard_buffers=c_int,
    time_launches=c_int,
    cache_folder=c_char_p,
    queue=c_void_p,
    priority=c_int,
    flush_every=c_int,
    last_event_only=c_int,
    reserved=c_int,
    threads=c_size_t,
)
CWarning = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)


class Handle(c_void_p):
    """ctypes would turn a plain pointer into an int, and pass that on as 32 bits."""


compiler.clconv_version.restype = c_char_p
compiler.clconv_create.restype = Handle
compiler.clconv_describe.restype = POINTER(CSignature)
compiler.clconv_compare.restype = CDifference
runtime.clconvrt_plan_describe.restype = POINTER(CPlanInfo)
runtime.clconvrt_plan_at_size.restype = Handle
runtime.clconvrt_device_describe.restype = POINTER(CDeviceInfo)


def version() -> str:
    return str(compiler.clconv_version().decode())


def failure(error: Any) -> Exception:
    return error_for(error.status, error.message.decode(errors="replace"))


def call(function: Any, *arguments: Any) -> None:
    """For a function that ends with an error and returns a status. ctypes releases the GIL meanwhile."""
    error = CError()
    if function(*arguments, ctypes.byref(error)):
        raise failure(error)


def free_with(owner: object, free: Callable[[], object]) -> None:
    """Not at exit, when another thread may be using it, nor in a forked child, which lacks its threads."""
    process = os.getpid()
    weakref.finalize(owner, lambda: os.getpid() == process and free()).atexit = False


Result = TypeVar("Result")


def interruptibly(work: Callable[[], Result]) -> Result:
    """Python handles no signal during a C call, so a long one gets a thread. Ctrl-C leaves that to finish."""
    outcome: Future[Result] = Future()

    def settle() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=settle, daemon=True).start()
    return outcome.result()


def cache_folder() -> Path:
    """The commands' own."""
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".cache") / "clconv"
