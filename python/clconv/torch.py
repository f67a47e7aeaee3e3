"""A `.seg` function as a PyTorch operator, with a derived gradient. It needs `torch`."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch.autograd.function import once_differentiable

from ._session import Session
from ._source import read_source


def run(session: Session, tensors: Sequence[Any]) -> list[Any]:
    """Tensors on the CPU share their memory with the arrays, both ways."""
    names = [tensor.name for tensor in session.get_inputs()]
    if len(tensors) != len(names):
        raise TypeError(f"expected {len(names)} tensors ({', '.join(names)}), but got {len(tensors)}")
    feed = {name: tensor.numpy(force=True) for name, tensor in zip(names, tensors, strict=True)}
    return [torch.from_numpy(array).to(tensors[0].device) for array in session.run(None, feed)]


def function(source: Any, **options: Any) -> Callable[..., Any]:
    """The operator takes a tensor for each parameter, and gives one tensor or a tuple.

    The source's sizes follow the tensors. Options are those of `Session`, but the default is native code on
    PyTorch's threads. A parameter that changes should not be `const`, since each of its values would be
    compiled.
    """
    read = read_source(source)
    options = {"device": "native", "openmp": True, **options}
    forward = Session(read, **options)
    names = [tensor.name for tensor in forward.get_inputs()]

    @cache
    def backward(wanted: tuple[str, ...]) -> Session:
        return Session(read, gradient=wanted, **options)

    class Operator(torch.autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(context: Any, *tensors: Any) -> tuple[Any, ...]:
            context.save_for_backward(*tensors)
            return tuple(run(forward, tensors))

        @staticmethod
        @once_differentiable  # type: ignore[misc]
        def backward(context: Any, *given: Any) -> tuple[Any, ...]:
            wanted = tuple(
                name for name, needed in zip(names, context.needs_input_grad, strict=True) if needed
            )
            floats = [
                g for g, output in zip(given, forward.get_outputs(), strict=True) if output.dtype.kind == "f"
            ]
            gradients = dict(
                zip(wanted, run(backward(wanted), [*context.saved_tensors, *floats]), strict=True)
            )
            return tuple(gradients.get(name) for name in names)

    def operator(*tensors: Any) -> Any:
        outputs = Operator.apply(*tensors)
        return outputs[0] if len(outputs) == 1 else outputs

    return operator
