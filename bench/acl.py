#!/usr/bin/env python3
"""Counts the issue slots of Arm Compute Library's kernels on a Mali-G610, beside ours in f16-fast.

Both sides go through Mesa's compiler, and nothing is run. ACL comes from Debian's source package, into
build/acl. A ratio is our slots over ACL's, so under 1 we execute less.
"""

import functools
import json
import math
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from layer_sources import source_of
from layer_tables import Layer, mobilenetv2, resnet18

sys.path.append(str(Path(__file__).resolve().parent.parent / "scripts"))

from mali_listing import executed_slots
from mesa_compiler import BUILD, TOP, logs_of, output_of

GPU = "mali-g610"
FOLDER = BUILD / "acl"
TABLES = "src/gpu/cl/kernels/gemm/reshaped_only_rhs/ClGemmDefaultConfigReshapedRhsOnlyValhall.cpp"
COMMON_OPTIONS = (
    "ARM_COMPUTE_OPENCL_FP16_ENABLED cl_khr_fp16 GPU_ARCH=0x300 ACTIVATION_TYPE=relu A_VAL=0 B_VAL=0"
)
# Mesa would take these apart into elements, which Arm's compiler does not.
ALIGNED_ACCESSES = "".join(
    f"#define vload{n}(at, p) (((const global half{n} *)(p))[at])\n"
    f"#define vstore{n}(value, at, p) (((global half{n} *)(p))[at] = (value))\n"
    for n in (2, 4, 8, 16)
)

Tile = tuple[int, int, int]  # rows, columns and steps of a sum
Tables = dict[str, list[list[int]]]


@dataclass
class Counts:
    ours: float
    chosen: float  # ACL's, with the tile that its tables give the layer
    best: float  # with the best of all their tiles


def fetch_source() -> Path:
    if not list(FOLDER.glob("*/src")):
        output_of(TOP / "scripts/install-packages", "debian-archive-keyring", "xz-utils")
        (FOLDER / "lists/partial").mkdir(parents=True, exist_ok=True)
        targets = output_of(
            "apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)"
        )
        mirror = re.findall(r"^(\S+) (?:bookworm|trixie)$", targets, flags=re.MULTILINE)[0]
        keys = "/usr/share/keyrings/debian-archive-keyring.gpg"
        (FOLDER / "sources.list").write_text(f"deb-src [signed-by={keys}] {mirror} trixie main\n")
        settings = {
            "Etc::sourcelist": FOLDER / "sources.list",
            "Etc::sourceparts": "-",
            "State::lists": FOLDER / "lists",
            "Cache": FOLDER,
        }
        apt = ["apt-get", "-qq", *(f"-oDir::{name}={value}" for name, value in settings.items())]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "source", "--download-only", "arm-compute-library"], cwd=FOLDER, check=True)
        output_of("tar", "-C", FOLDER, "-xf", next(FOLDER.glob("*.orig.tar.xz")))
    return next(FOLDER.glob("*/src")).parent


@functools.cache
def listing_of(acl: Path, file: str, kernel: str, options: str) -> str:
    kernels = acl / "src/core/CL/cl_kernels"
    macros = [f"-D{word}" for word in f"{COMMON_OPTIONS} {kernel.upper()} {options}".split()]
    text = output_of("cpp", "-P", "-undef", "-w", f"-I{kernels}", *macros, kernels / file)
    prelude, *functions = text.split("__kernel ")
    (wanted,) = (function for function in functions if function.startswith(f"void {kernel}("))
    return logs_of({kernel: f"{ALIGNED_ACCESSES}{prelude}kernel {wanted}"}, GPU, with_code=True)[kernel]


def read_tables(acl: Path) -> Tables:
    """Each row has a product's four sizes, and then its tile."""
    function = re.split(r"Valhall::configure_G710_f16\(\s*unsigned", (acl / TABLES).read_text())[1].split(
        "\n}\n"
    )[0]
    return {
        name: [[int(number) for number in row.split(",")] for row in re.findall(r"{([\d, ]+)}", rows)]
        for name, rows in re.findall(r"configs_mnkb_(\w+) = (.*?);", function, flags=re.DOTALL)
    }


def chosen_tiles(tables: Tables, sizes: tuple[int, int, int]) -> set[Tile]:
    """It takes the nearest row of one of two tables, by whether the weights can be an image."""
    ratio = sizes[0] / sizes[1]
    kind = "m_gt_n" if ratio > 10 else "n_gt_m" if ratio < 0.1 else "squared"
    rows = [
        min(tables[f"{kind}_{end}"], key=lambda row: math.dist(row[:3], sizes))
        for end in ("best", "fallback")
    ]
    return {(row[4], row[5], row[6]) for row in rows}


def product_slots(acl: Path, sizes: tuple[int, int, int], tile: Tile) -> float:
    options = "DATA_TYPE=half BETA=1 UNIT_BETA BROADCAST_BIAS RHS_INTERLEAVE H0=16"
    options += " M0={} N0={} K0={} PARTIAL_STORE_M0=0 PARTIAL_STORE_N0=0".format(*tile)
    listing = listing_of(acl, "common/gemm.cl", "gemm_mm_reshaped_only_rhs_nt", options)
    each = executed_slots(listing, list(divmod(sizes[2], tile[2])))
    return each * math.ceil(sizes[0] / tile[0]) * math.ceil(sizes[1] / tile[1])


def depthwise_slots(acl: Path, layer: Layer, channels: int) -> float:
    side, result = layer.sizes[0], layer.output_sizes[0]
    pixels = 1 if layer.stride > 1 else 4 if side % 5 else 5
    options = [f"{name}_DATA_TYPE=half" for name in ("SRC", "DST", "WEI", "BIA", "ACC")]
    options += [f"{name}_TENSOR_TYPE=BUFFER" for name in ("SRC", "DST", "WEI")]
    for extent, axis, edge in ("WIDTH", "X", "LEFT"), ("HEIGHT", "Y", "TOP"):
        options += [f"SRC_{extent}={side} DST_{extent}={result} WEI_{extent}={layer.kernel}"]
        options += [f"STRIDE_{axis}={layer.stride} DILATION_{axis}=1 PAD_{edge}={layer.pad}"]
    options += [f"N0={channels} N0_A={channels} M0={pixels} M0_A={layer.kernel + pixels - 1}"]
    options += ["DEPTH_MULTIPLIER=1 PARTIAL_N0=0 HAS_BIAS"]
    each = executed_slots(
        listing_of(acl, "nhwc/dwc_native_fp_nhwc.cl", "dwc_native_fp_nhwc", " ".join(options)), []
    )
    return each * result * math.ceil(result / pixels) * layer.outputs / channels


def window_copy_slots(acl: Path, layer: Layer) -> float:
    """Only its kernel for 3x3 windows is counted."""
    if layer.kernel != 3:
        return 0
    side, result = layer.sizes[0], layer.output_sizes[0]
    options = [
        "IM2COL_3X3 DATA_TYPE=half ELEMENT_SIZE=2 KERNEL_WIDTH=3 KERNEL_HEIGHT=3 PAD_VALUE=0 VECTOR_SIZE=2"
    ]
    options += [f"BOUNDARY_VECTOR_SIZE={2 - layer.inputs % 2} SRC_DEPTH={layer.inputs}"]
    options += [f"SRC_{extent}={side} CONVOLVED_{extent}={result}" for extent in ("WIDTH", "HEIGHT")]
    options += [f"STRIDE_{axis}={layer.stride} DILATION_{axis}=1" for axis in "XY"]
    options += [f"PAD_{edge}={layer.pad}" for edge in ("LEFT", "RIGHT", "TOP", "BOTTOM")]
    each = executed_slots(listing_of(acl, "nhwc/im2col.cl", "im2col3x3_nhwc", " ".join(options)), [])
    return each * result**2 * math.ceil(layer.inputs / 2)


def our_slots(layer: Layer) -> float:
    """From halves to halves, as in the middle of a network."""
    text = source_of(layer).replace("x: f32", "x: f16").replace("(x[", "f32(x[")
    with tempfile.NamedTemporaryFile("w", suffix=".seg") as source:
        source.write(re.sub(r"{ (max\(.*\)) }", r"{ f16(\1) }", text))
        source.flush()
        options = ["--target", GPU, "--precision", "f16-fast", "--json"]
        return float(json.loads(output_of(TOP / "scripts/mali-stats", source.name, *options))["slots"])


def count_layer(acl: Path, tables: Tables, layer: Layer) -> Counts:
    """For ACL, a dense layer is a copy of its windows and a matrix product."""
    if layer.groups > 1:
        slots = min(depthwise_slots(acl, layer, channels) for channels in (4, 8))
        return Counts(our_slots(layer), slots, slots)
    sizes = math.prod(layer.output_sizes), layer.outputs, layer.kernel**2 * layer.inputs
    tiles = {(row[4], row[5], row[6]) for rows in tables.values() for row in rows}
    slots_with = {tile: window_copy_slots(acl, layer) + product_slots(acl, sizes, tile) for tile in tiles}
    return Counts(
        our_slots(layer),
        min(slots_with[tile] for tile in chosen_tiles(tables, sizes)),
        min(slots_with.values()),
    )


def print_row(name: str, counts: Counts) -> None:
    figures = [counts.ours / 1e6, counts.chosen / 1e6, counts.ours / counts.chosen, counts.ours / counts.best]
    print(f"{name:32}" + "".join(f"{figure:12.2f}" for figure in figures), flush=True)


def main() -> None:
    acl = fetch_source()
    tables = read_tables(acl)
    print(f"{'millions of slots':32}{'ours':>12}{'ACL':>12}{'ratio':>12}{'best tile':>12}")
    for network in mobilenetv2, resnet18:
        uses = Counter(network())
        counts = {layer: count_layer(acl, tables, layer) for layer in uses}
        for layer, each in counts.items():
            print_row(f"{uses[layer]} of {layer}", each)
        totals = (
            sum(uses[layer] * getattr(each, side) for layer, each in counts.items())
            for side in ("ours", "chosen", "best")
        )
        print_row(network.__name__, Counts(*totals))


if __name__ == "__main__":
    main()
