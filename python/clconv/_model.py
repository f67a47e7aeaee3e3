"""A source that is compiled for fixed shapes."""

import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import _commands
from ._compiler import Compiler
from ._errors import error_for
from ._instance import Instance, default_device
from ._library import interruptibly
from ._reports import Difference, Explanation, Profile
from ._source import Sizes, Source, read_source
from ._tensors import Array, dense_array


def with_device(source: Source, options: Mapping[str, Any]) -> dict[str, Any]:
    """A named target needs no device, and a plan knows its own kind."""
    options = {name: value for name, value in options.items() if value is not None}
    if "device" not in options and options.get("target", "host") == "host" and source.suffix != ".plan":
        options["device"] = default_device()
    return options


class Model:
    """What `compile` gives. `plan` holds its bytes; `inputs` and `outputs` describe it."""

    def __init__(
        self, source: Source, inputs: Mapping[str, Array], sizes: Sizes, options: Mapping[str, Any]
    ) -> None:
        self._source, self._given, self._sizes, self._options = source, inputs, sizes, options
        self._lock = threading.Lock()
        self._compiler = self._loaded()
        self.plan = self._compiler.emit("plan")
        self.inputs = [t for t in self._compiler.inputs if t.name not in self._compiler.constants]
        self.outputs = self._compiler.outputs

    def _loaded(self) -> Compiler:
        compiler = Compiler(self._options)
        compiler.load(self._source, self._given, self._sizes)
        return compiler

    def _text(self, product: str) -> str:
        with self._lock:
            return self._compiler.emit(product).decode(errors="replace")

    def _command(self, folder: Path, *words: str, **options: Any) -> Any:
        words += tuple(
            _commands.words_for(folder, self._source, self._given, self._sizes, {**self._options, **options})
        )
        done = subprocess.run(
            [_commands.program("clconvc"), *words, "--json"],
            env=_commands.environment(),
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            raise error_for(done.returncode, done.stderr.strip())
        return json.loads(done.stdout)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the plan. An earlier file is replaced only once the new one is whole."""
        with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
            Path(folder, "plan").write_bytes(self.plan)
            os.replace(Path(folder, "plan"), path)

    def explain(self) -> Explanation:
        """Each kernel's algorithm, schedule and memory, and the reasons."""
        return Explanation(json.loads(self._text("explain-json")), self._text("explain"))

    def check(self) -> list[Difference]:
        """Holds each output against the reference's. Inputs that were not given get seeded values."""

        def compare() -> list[Difference]:
            compiler = self._loaded()
            size, options = compiler.signature.size_index, self._options
            instance = Instance(self.plan, size, options.get("device"), options.get("threads"))
            return compiler.compare(instance.run(compiler.filled_inputs()))

        return interruptibly(compare)

    def bench(self) -> Profile:
        """Times the model and each of its kernels, in a process of its own."""
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "profile.html")
            facts = self._command(Path(folder), "bench", "--kernels", html=page)
            return Profile(facts, page.read_text(encoding="utf-8"))

    def tune(self, file: str | os.PathLike[str], budget: float = 300) -> dict[str, Any]:
        """Searches for `budget` seconds in a process of its own, and adds what it finds to `file`."""
        with tempfile.TemporaryDirectory() as folder:
            return dict(self._command(Path(folder), "tune", tuning=file, budget=budget))


def compile(
    source: Any, *, inputs: Mapping[str, Any] | None = None, sizes: Sizes | None = None, **options: Any
) -> Model:
    """Compiles a file, `.seg` text, a model's bytes or an `onnx.ModelProto`.

    `inputs` gives the `const` parameters, and arrays whose shapes settle open dimensions. `sizes` is the
    command line's `-D`. Any other option is the command line's too, as in `max_memory="256K"`.
    """
    read = read_source(source)
    given = {name: dense_array(value).copy() for name, value in (inputs or {}).items()}
    return interruptibly(lambda: Model(read, given, dict(sizes or {}), with_device(read, options)))
