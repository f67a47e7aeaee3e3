"""Runs a source on whatever shapes it is given."""

import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

from ._compiler import Compiler
from ._errors import InputError
from ._instance import Instance
from ._library import OPENMP_THREADS, SHAPE_PREFIX, interruptibly
from ._model import Model, with_device
from ._source import Sizes, read_source
from ._tensors import Array, Tensor, dense_array, require_type

KEPT_INSTANCES = 16


def is_open(tensor: Tensor) -> bool:
    return tensor.shape is None or not all(isinstance(size, int) for size in tensor.shape)


def as_declared(loaded: Sequence[Tensor], declared: Sequence[Tensor], is_sized: bool) -> list[Tensor]:
    """Where the shapes may change from run to run, what the file says of them is all that is known."""
    by_name = {} if is_sized else {tensor.name: tensor for tensor in declared}
    return [Tensor(t.name, t.dtype, by_name.get(t.name, t).shape) for t in loaded]


def without_shapes(outputs: Sequence[Tensor]) -> list[Tensor]:
    shapes = {SHAPE_PREFIX + tensor.name for tensor in outputs}
    return [tensor for tensor in outputs if tensor.name not in shapes]


def real_parts(tensors: Sequence[Tensor], arrays: Sequence[Array]) -> dict[str, Array]:
    """By name. An output whose length depends on the data loses its filler."""
    named = {tensor.name: array for tensor, array in zip(tensors, arrays, strict=True)}
    for tensor in tensors:
        if (shape := named.pop(SHAPE_PREFIX + tensor.name, None)) is not None:
            named[tensor.name] = named[tensor.name][tuple(map(slice, shape))]
    return named


class Session:
    """Runs a model, a `.seg` function or a plan, with the calls of ONNX Runtime's `InferenceSession`.

    It takes what `compile` takes. `device` is an index, part of a name, or "native"; the default is a GPU if
    there is one, and else native code. Each new set of shapes is compiled when it is first run, and the last
    16 are kept. Threads may share a session. With `openmp`, native code runs on the threads of the OpenMP
    library that is loaded, such as PyTorch's, unless `threads` is given.
    """

    def __init__(
        self,
        source: Any,
        *,
        device: str | int | None = None,
        inputs: Mapping[str, Any] | None = None,
        sizes: Sizes | None = None,
        openmp: bool = False,
        **options: Any,
    ) -> None:
        self._source = read_source(source.plan if isinstance(source, Model) else source)
        self._options = with_device(
            self._source, {**options, "device": None if device is None else str(device)}
        )
        self._options.setdefault("true_shapes", True)
        self._threads = options.get("threads") or (OPENMP_THREADS if openmp else None)
        self._given = {name: dense_array(value).copy() for name, value in (inputs or {}).items()}
        self._sizes = dict(sizes or {})
        self._instances: OrderedDict[Any, Instance] = OrderedDict()
        self._lock = threading.Lock()
        self._constants: set[str] = set()
        interruptibly(self._describe)
        self._types = {tensor.name: tensor.dtype for tensor in self._inputs}

    def _describe(self) -> None:
        declares = self._source.suffix in (".seg", ".onnx")
        self._inputs, self._outputs = Compiler(self._options).declare(self._source) if declares else ([], [])
        self._declared = self._inputs
        compiler = Compiler(self._options)
        try:
            compiler.load(self._source, self._given, self._sizes)
        except InputError:
            # It may need its inputs' shapes or values. If the cause is another, the first run names it.
            if self._source.suffix != ".onnx" or not self._inputs:
                raise
        else:
            is_sized = not any(map(is_open, self._inputs))
            self._inputs = as_declared(compiler.inputs, self._inputs, is_sized)
            self._outputs = as_declared(without_shapes(compiler.outputs), self._outputs, is_sized)
        self._inputs = [tensor for tensor in self._inputs if tensor.name not in self._given]

    def get_inputs(self) -> list[Tensor]:
        """Those that a run takes."""
        return list(self._inputs)

    def get_outputs(self) -> list[Tensor]:
        """In the order in which a run gives them."""
        return list(self._outputs)

    def _sizes_for(self, feed: Mapping[str, Array]) -> Sizes:
        """A model's dimensions follow the bound arrays by themselves, but a `size` has to be defined."""
        sizes: dict[str, int] = {}
        for tensor in self._declared if self._source.suffix == ".seg" else []:
            shape = feed[tensor.name].shape if tensor.name in feed else ()
            for name, extent in zip(tensor.shape or [], shape, strict=False):
                if isinstance(name, str):
                    sizes.setdefault(name, extent)
        return {**sizes, **self._sizes}

    def _build(self, feed: Mapping[str, Array]) -> tuple[Instance, set[str]]:
        compiler = Compiler(self._options)
        compiler.load(self._source, {**self._given, **feed}, self._sizes_for({**self._given, **feed}))
        for tensor in compiler.inputs:
            if tensor.name not in feed and tensor.name not in self._given:
                raise InputError(f"input '{tensor.name}' has no value")
            if tensor.name in feed and tensor.name not in compiler.constants:
                require_type(tensor, feed[tensor.name])
        size, device = compiler.signature.size_index, self._options.get("device")
        return Instance(compiler.emit("plan"), size, device, self._threads), compiler.constants

    def _key(self, feed: Mapping[str, Array]) -> Any:
        """An input that is compiled into the plan counts with its values."""
        return frozenset(
            [(name, array.shape, name in self._constants and array.tobytes()) for name, array in feed.items()]
        )

    def _instance_for(self, feed: Mapping[str, Array]) -> Instance:
        with self._lock:
            key = self._key(feed)
            if key in self._instances:
                self._instances.move_to_end(key)
                return self._instances[key]
        instance, constants = interruptibly(lambda: self._build(feed))
        with self._lock:
            self._constants |= constants
            self._instances[self._key(feed)] = instance
            if len(self._instances) > KEPT_INSTANCES:
                self._instances.popitem(last=False)
        return instance

    def run(self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any]) -> list[Array]:
        """New arrays for the named outputs, or for all. An input is whatever NumPy or DLPack can read."""
        feed = {name: dense_array(value, self._types.get(name)) for name, value in input_feed.items()}
        instance = self._instance_for(feed)
        outputs = instance.run({**self._given, **feed} if self._given else feed)
        if not output_names and not instance.has_shapes:
            return outputs
        named = real_parts(instance.outputs, outputs)
        output_names = output_names or [tensor.name for tensor in without_shapes(instance.outputs)]
        for name in output_names:
            if name not in named:
                raise InputError(f"there is no output named '{name}'; the outputs: {', '.join(named)}")
        return [named[name] for name in output_names]

    def close(self) -> None:
        """Frees the plans and their threads. A run that is under way finishes; a later one compiles."""
        with self._lock:
            self._instances.clear()
