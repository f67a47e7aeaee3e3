#!/usr/bin/python3
"""Times dense layers beside CLBlast's convolution on one OpenCL device, alternating the two.

A ratio is CLBlast's time over ours, so above 1 we are faster. CLBlast runs with the parameters that it ships,
on channels-first tensors, and leaves out the bias and ReLU that our time includes.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from layer_sources import source_of
from layer_tables import TABLES, Layer
from layers import CLCONVC, TOP, paired_ratio, report_of

ALLOWED_ERROR = 1e-4  # of the largest output


def write_inputs(layer: Layer, folder: Path) -> list[str]:
    """Each side gets the same values in its own layout. Returns our arguments for them."""
    import numpy as np

    shapes = {
        "x": (layer.batch, layer.inputs, *layer.sizes),
        "w": (layer.outputs, layer.inputs, layer.kernel, layer.kernel),
        "b": (layer.outputs,),
    }
    random = np.random.default_rng(1)
    for name, shape in shapes.items():
        values = random.uniform(-1, 1, shape).astype(np.float32)
        values.tofile(folder / name)
        is_kept = layer.channels_first or name == "b"
        np.save(folder / name, np.ascontiguousarray(values if is_kept else np.moveaxis(values, 1, -1)))
    return [f"--input={name}={folder / name}.npy" for name in shapes]


def error_of(layer: Layer, folder: Path) -> float:
    import numpy as np

    sums = np.fromfile(folder / "y", np.float32).reshape(layer.batch, layer.outputs, *layer.output_sizes)
    wanted = np.maximum(sums + np.load(folder / "b.npy")[:, None, None], 0)
    ours = np.load(folder / "output_0.npy")
    return float(
        np.abs((ours if layer.channels_first else np.moveaxis(ours, -1, 1)) - wanted).max() / wanted.max()
    )


def time_layer(layer: Layer, folder: Path, options: argparse.Namespace) -> float | None:
    """Prints the layer's row. Returns its ratio, unless the two results differ."""
    source = folder / "layer.seg"
    source.write_text(source_of(layer))
    arguments = [str(source), *write_inputs(layer, folder)]
    arguments += ["--tuning", options.tuning] if options.tuning else []
    subprocess.run([CLCONVC, "run", *arguments, "--output-dir", folder], check=True)
    sizes = [layer.batch, layer.inputs, layer.outputs, *layer.sizes]
    sizes += [layer.kernel, layer.stride, layer.dilation, layer.pad]
    words = [*(str(folder / name) for name in "xwy"), *map(str, sizes)]
    rounds = []
    for _ in range(options.rounds):
        report = report_of([CLCONVC, "bench", "--json", *arguments])
        peer = [str(TOP / "build" / "clblast-conv"), report["device"], *words]
        rounds.append((report, report_of(peer, POCL_AFFINITY="1")))
    ours, theirs = (statistics.median(pair[side]["pipelined_ms"] for pair in rounds) for side in (0, 1))
    ratio = paired_ratio(rounds, "pipelined_ms")
    error = error_of(layer, folder)
    agrees = error <= ALLOWED_ERROR
    print(
        f"{layer!s:32} {ours:9.4f} {theirs:9.3f} {ratio:7.1f} {error:8.1e}" + ("" if agrees else "  DIFFERS"),
        flush=True,
    )
    return ratio if agrees else None


def dense_layers(table: str) -> list[Layer]:
    return [
        layer for layer in TABLES[table] if (layer.kind, layer.groups, len(layer.sizes)) == ("forward", 1, 2)
    ]


def time_layers(layers: list[Layer], options: argparse.Namespace) -> list[float | None]:
    print(f"\n{'layer':32}  ours, ms  peer, ms   ratio    error")
    with tempfile.TemporaryDirectory() as folder:
        return [time_layer(layer, Path(folder), options) for layer in layers]


def install_peer() -> None:
    # NumPy is imported where it is used, because it may only now be installed.
    subprocess.run([TOP / "scripts" / "install-packages", "libclblast-dev", "python3-numpy"], check=True)
    subprocess.run([TOP / "scripts" / "build", "clblast-conv"], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "table", nargs="?", default="networks", choices=TABLES, help="its dense 2-D layers count"
    )
    parser.add_argument("--tuning", help="a tuning file for our side")
    parser.add_argument("--rounds", type=int, default=3, help="the median of this many counts")
    parser.add_argument("--only", default="", help="a regular expression that picks layers by name")
    options = parser.parse_args()
    layers = [layer for layer in dense_layers(options.table) if re.search(options.only, str(layer))]
    if not layers:
        parser.error("that leaves no dense 2-D layer")
    install_peer()
    subprocess.run([CLCONVC, "devices"], check=True)
    ratios = [ratio for ratio in time_layers(layers, options) if ratio]
    if len(ratios) < len(layers):
        sys.exit(1)
    mean = statistics.geometric_mean(ratios)
    print(f"geometric mean {mean:.1f} over {len(ratios)} layers, {min(ratios):.1f} to {max(ratios):.1f}")


if __name__ == "__main__":
    main()
