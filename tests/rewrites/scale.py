"""Long programs, and options that must not change what a target is."""

import json
import subprocess
import sys

from commands import BUILD, prints, save
from programs import CPU, MALI

CONV = """fn f(x: f32[28, 28, 32], const w: f32[32, 32]) -> (y) {
  let y = reduce(h < 28, v < 28, k < 32; c < 32) with add { x[h, v, c] * w[k, c] }; }"""


def chain(pairs):
    """Depthwise and pointwise layers, each with a ReLU, so four nodes for each pair."""
    lines = ["fn f(y0: f32[56, 56, 64], const d: f32[3, 3, 64], const w: f32[64, 64]) -> (y) {"]
    for at in range(pairs):
        lines += [
            f"let a{at} = reduce(h < 56, v < 56, k < 64; r < 3, s < 3) with add {{",
            f"  (y{at}[h + r - 1, v + s - 1, k] ?? 0) * d[r, s, k] }};",
            f"let b{at} = map(h < 56, v < 56, k < 64) {{ max(a{at}[h, v, k], 0) }};",
            f"let c{at} = reduce(h < 56, v < 56, k < 64; c < 64) with add {{ b{at}[h, v, c] * w[k, c] }};",
            f"let y{at + 1} = map(h < 56, v < 56, k < 64) {{ max(c{at}[h, v, k], 0) }};",
        ]
    return "\n".join([*lines, f"let y = y{pairs}; }}"])


def peak_megabytes(*words):
    probe = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    probe += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    return int(subprocess.check_output([sys.executable, "-c", probe, BUILD / "clconvc", *words])) / 1024


def test_500_nodes_compile_in_200_megabytes():
    source = save("chain.seg", chain(125))
    for target in (CPU, MALI):
        assert peak_megabytes("compile", source, *target, "--emit", "opencl", "-o", "chain.cl") < 200


def test_groups_of_one_item_keep_a_gpus_schedule():
    def kernel(*options):
        return json.loads(prints("explain", save("conv.seg", CONV), "--json", *MALI, *options))["kernels"][0]

    alone = kernel("--group-size", "1")
    # Items that share a sum or a warp need more than one to a group.
    assert alone["group_size"] == 1 and kernel()["schedule"].startswith(alone["schedule"]), alone
    prints("check", "conv.seg", *MALI, "--group-size", "1")
