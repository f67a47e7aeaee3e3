"""Times invented convolutions, forward and backward, beside the same in PyTorch's own operators.

Each side runs in a process of its own. Its memory is what its resident set grows by at most during the timed
steps. It needs clconv and torch.
"""

import ctypes
import json
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import clconv.torch
import torch
from torch.nn import functional

EXAMPLES = Path(__file__).resolve().parent.parent / "examples" / "training"
N, H, C = 4, 28, 64
X, W, OFFSETS = (N, H, H, C), (3, 3, C, C), (N, H, H, 3, 3, 2)
STEPS, ROUNDS = 5, 3


def patches_of(x: Any) -> Any:
    return functional.unfold(x.permute(0, 3, 1, 2), 3, padding=1).transpose(1, 2)


def broadcast_distance(x: Any, w: Any) -> Any:
    return (patches_of(x)[..., None] - w.permute(2, 0, 1, 3).flatten(0, 2)).abs().sum(2)


def cdist_distance(x: Any, w: Any) -> Any:
    return torch.cdist(patches_of(x).flatten(0, 1), w.permute(3, 2, 0, 1).flatten(1), p=1)


def sampled_deformable(x: Any, offsets: Any, w: Any) -> Any:
    axes = torch.meshgrid(torch.arange(H), torch.arange(H), torch.arange(3), torch.arange(3), indexing="ij")
    places = torch.stack([axes[1] + axes[3] - 1, axes[0] + axes[2] - 1], -1) + offsets.flip(-1)
    grid = (places * (2 / (H - 1)) - 1).reshape(N, H * H, 9, 2)
    samples = functional.grid_sample(x.permute(0, 3, 1, 2), grid, align_corners=True)
    return torch.einsum("ncpt,tck->npk", samples, w.flatten(0, 1))


WORKS: dict[str, Any] = {
    "absolute-difference": ([X, W], {"broadcasting": broadcast_distance, "cdist": cdist_distance}),
    "deformable": ([X, OFFSETS, W], {"grid_sample": sampled_deformable}),
}


def resident_mb(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(work: str, way: str) -> list[float]:
    shapes, peers = WORKS[work]
    operator = peers.get(way) or clconv.torch.function(EXAMPLES / f"{work}.seg")
    torch.manual_seed(0)
    tensors = [torch.randn(shape, requires_grad=True) for shape in shapes]

    def step() -> Any:
        y = operator(*tensors)
        return torch.autograd.grad(y, tensors, torch.ones_like(y))

    total = float(sum(gradient.abs().sum() for gradient in step()))
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, seconds = resident_mb("VmRSS"), []
    for _ in range(STEPS):
        start = time.perf_counter()
        step()
        seconds.append(time.perf_counter() - start)
    return [1e3 * statistics.median(seconds), resident_mb("VmHWM") - before + arenas_mb(work, way), total]


def arenas_mb(work: str, way: str) -> float:
    """Ours stay allocated between steps, so they are added."""
    if way != "clconv":
        return 0
    names = ["x", "offsets", "w"] if work == "deformable" else ["x", "w"]
    sizes = {"N": N, "H": H, "W": H}
    models = [
        clconv.compile(EXAMPLES / f"{work}.seg", sizes=sizes, device="native", gradient=g)
        for g in ([], names)
    ]
    return float(sum(model.explain()["arena_bytes"] for model in models) / 2**20)


def main() -> None:
    if sys.argv[1:]:
        print(json.dumps(measure(*sys.argv[1:])))
        return
    for work, (_, peers) in WORKS.items():
        ways = ["clconv", *peers]
        rounds = [
            [json.loads(subprocess.check_output([sys.executable, __file__, work, way])) for way in ways]
            for _ in range(ROUNDS)
        ]
        for way, found in zip(ways, zip(*rounds, strict=True), strict=True):
            ms, mb, total = map(statistics.median, zip(*found, strict=True))
            print(f"{work:20} {way:13} {ms:8.1f} ms {mb:7.1f} MB   gradients' sum {total:.6g}")


if __name__ == "__main__":
    main()
