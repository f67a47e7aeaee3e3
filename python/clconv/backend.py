"""ONNX's backend interface, through which its test runner and other tools run a model. It needs `onnx`."""

from collections.abc import Mapping
from typing import Any

from onnx.backend.base import Backend, BackendRep, namedtupledict

from ._session import Session


class PreparedModel(BackendRep):  # type: ignore[misc]
    """A session, with the interface's `run`."""

    def __init__(self, session: Session) -> None:
        self.session = session

    def run(self, inputs: Any, **_: Any) -> tuple[Any, ...]:
        """Takes a mapping by name, a list in order, or one array."""
        if not isinstance(inputs, Mapping):
            arrays = inputs if isinstance(inputs, list | tuple) else [inputs]
            inputs = dict(zip(self.input_names, arrays, strict=True))
        names = [tensor.name for tensor in self.session.get_outputs()]
        outputs: tuple[Any, ...] = namedtupledict("Outputs", names)(*self.session.run(None, inputs))
        return outputs

    @property
    def input_names(self) -> list[str]:
        return [tensor.name for tensor in self.session.get_inputs()]


class ClconvBackend(Backend):  # type: ignore[misc]
    """ONNX knows only the devices CPU and CUDA. The first is native code."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device == "CPU"

    @classmethod
    def prepare(cls, model: Any, device: str = "CPU", **_: Any) -> PreparedModel:
        return PreparedModel(Session(model, device="native" if device == "CPU" else device))


prepare = ClconvBackend.prepare
run_model = ClconvBackend.run_model
supports_device = ClconvBackend.supports_device
is_compatible = ClconvBackend.is_compatible
