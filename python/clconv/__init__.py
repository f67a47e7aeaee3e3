"""Compiles ONNX and TFLite models and `.seg` functions, and runs them on OpenCL devices or as native code."""

from ._errors import DeviceError, Error, InputError, UnsupportedError
from ._library import version as _version
from ._model import Model, compile
from ._reports import Difference, Explanation, Profile
from ._session import Session
from ._tensors import Tensor

__version__ = _version()
__all__ = [
    "DeviceError",
    "Difference",
    "Error",
    "Explanation",
    "InputError",
    "Model",
    "Profile",
    "Session",
    "Tensor",
    "UnsupportedError",
    "compile",
]
