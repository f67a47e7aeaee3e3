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
C = 64
SIZES = [(4, 28), (1, 56), (8, 56)]  # pictures, and their side
STEPS, ROUNDS = 5, 3


def patches_of(x: Any) -> Any:
    return functional.unfold(x.permute(0, 3, 1, 2), 3, padding=1).transpose(1, 2)


def cdist_distance(x: Any, w: Any) -> Any:
    """Broadcasting takes six times as long, and thirty times the memory."""
    return torch.cdist(patches_of(x).flatten(0, 1), w.permute(3, 2, 0, 1).flatten(1), p=1)


def sampled_deformable(x: Any, offsets: Any, w: Any) -> Any:
    count, side = x.shape[:2]
    axes = torch.meshgrid(
        torch.arange(side), torch.arange(side), torch.arange(3), torch.arange(3), indexing="ij"
    )
    places = torch.stack([axes[1] + axes[3] - 1, axes[0] + axes[2] - 1], -1) + offsets.flip(-1)
    grid = (places * (2 / (side - 1)) - 1).reshape(count, side * side, 9, 2)
    samples = functional.grid_sample(x.permute(0, 3, 1, 2), grid, align_corners=True)
    return torch.einsum("ncpt,tck->npk", samples, w.flatten(0, 1))


WORKS: dict[str, Any] = {
    "absolute-difference": (["x", "w"], {"cdist": cdist_distance}),
    "deformable": (["x", "offsets", "w"], {"grid_sample": sampled_deformable}),
}


def resident_mb(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(work: str, count: int, side: int, way: str) -> list[float]:
    names, peers = WORKS[work]
    shapes = {"x": (count, side, side, C), "offsets": (count, side, side, 3, 3, 2), "w": (3, 3, C, C)}
    operator = peers.get(way) or clconv.torch.function(EXAMPLES / f"{work}.seg")
    torch.manual_seed(0)
    tensors = [torch.randn(shapes[name], requires_grad=True) for name in names]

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
    growth = resident_mb("VmHWM") - before
    kept = arenas_mb(work, count, side) if way == "clconv" else 0
    return [1e3 * statistics.median(seconds), growth + kept, total]


def arenas_mb(work: str, count: int, side: int) -> float:
    """Ours stay allocated between steps, so they are added."""
    sizes = {"N": count, "H": side, "W": side}
    models = [
        clconv.compile(EXAMPLES / f"{work}.seg", sizes=sizes, device="native", gradient=names)
        for names in (None, WORKS[work][0])
    ]
    return float(sum(model.explain()["arena_bytes"] for model in models) / 2**20)


def compare(work: str, count: int, side: int) -> None:
    ways = ["clconv", *WORKS[work][1]]
    command = [sys.executable, __file__, work, str(count), str(side)]
    rounds = [[json.loads(subprocess.check_output([*command, way])) for way in ways] for _ in range(ROUNDS)]
    for way, found in zip(ways, zip(*rounds, strict=True), strict=True):
        ms, mb, total = map(statistics.median, zip(*found, strict=True))
        label = f"{work}, {count} of {side}x{side}"
        print(f"{label:32} {way:12} {ms:8.1f} ms {mb:7.1f} MB   gradients' sum {total:.6g}", flush=True)


def main() -> None:
    if sys.argv[1:]:
        work, count, side, way = sys.argv[1:]
        print(json.dumps(measure(work, int(count), int(side), way)))
        return
    for work in WORKS:
        for size in SIZES:
            compare(work, *size)


if __name__ == "__main__":
    main()
