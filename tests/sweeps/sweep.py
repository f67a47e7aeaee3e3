"""Runs seeded cases in batches, since a driver's build has a high fixed cost, and shrinks those that fail."""

import argparse
import importlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise, zip_longest
from pathlib import Path

import numpy as np

sys.path[:0] = [str(Path(__file__).parent.with_name(name)) for name in ("models", "support")]
from choices import Choices, shrink  # noqa: E402
from objects import run_object  # noqa: E402
from suite import Folder  # noqa: E402

# A kind's module and class, and how many cases share a build.
KINDS = {
    "products": ("products", "Product", 10),
    "rows": ("rows", "Rows", 3),
    "onnx": ("onnx_graphs", "OnnxGraph", 5),
    "tflite": ("tflite_graphs", "TfliteGraph", 5),
}
TARGETS = """host cpu-avx2 mali-g52 mali-g610 cpu-avx2 cpu-sse cpu-neon cpu-avx512 generic-gpu mali-t860
    mali-g720""".split()
NATIVE_TARGETS = "host host cpu-avx2 cpu-sse".split()
ARM_TARGETS = "cortex-a53 cortex-a55 cortex-a76 cortex-m4 cortex-m7".split()
ALGORITHMS = """auto winograd winograd-2 winograd-4 direct spatial-pack im2col im2col-tiled implicit-gemm
    no-winograd""".split()
OCLGRIND_DRIVER = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"


@dataclass
class Settings:
    options: list
    capped: bool
    small: bool


def targets_for(request):
    flags = Path("/proc/cpuinfo").read_text()
    if request.arm:
        return ARM_TARGETS
    if request.native:
        return NATIVE_TARGETS + ["cpu-avx512"] * ("avx512bw" in flags)
    if request.oclgrind:
        return [name for name in TARGETS if name != "host"]
    return TARGETS + ["cpu-avx512-vnni"] * ("avx512_vnni" in flags)


def choose_settings(request, batch):
    """Oclgrind and qemu interpret, so they get small cases; and Oclgrind cannot run a CPU's assembly."""
    c = Choices(-1 - batch)
    targets = targets_for(request)
    of_products = request.kind == "products"
    options = [
        "--target",
        c.pick(*targets),
        "--algorithm",
        c.pick(*ALGORITHMS) if c.chance(0.7 if of_products else 0.2) else "auto",
    ]
    if of_products and c.chance(0.2):
        options += ["--precision", "f16"]
    options += ["--device", "native"] * (request.native or request.arm)
    return Settings(
        options + request.options.split(),
        c.chance(0.1 if of_products else 0.3),
        request.oclgrind or request.arm,
    )


def least_memory(folder, graph, options):
    """The option for the tightest cap that a plan can meet."""
    refusal = folder.call(graph, "explain", *options, "--max-memory", "1").stderr
    return ["--max-memory", (re.findall(r"the least is (\d+)", refusal) or ["1"])[0]]


def difference(got, wanted, allowed):
    if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
        return f"is {got.dtype}{got.shape}, not {wanted.dtype}{wanted.shape}"
    wrong = (got != wanted) & ~(np.abs(got.astype(float) - wanted) <= allowed) if allowed else got != wanted
    if wrong.any():
        at = tuple(np.argwhere(wrong)[0].tolist())
        return f"differs in {wrong.sum()} of {wrong.size}, first at {at}: {got[at]}, wanted {wanted[at]}"
    return None


def write_batch(cases):
    graph = cases[0].writer()
    for case in cases:
        graph.begin(case.name)
        case.add_to(graph)
    return graph


def misleads_oclgrind(folder, graph, options):
    """It takes the upper eight lanes of a vector for uninitialised, when several are picked out."""
    if any(word.startswith("cpu-") for word in options):
        return True
    code = folder.call(graph, "compile", *options, "--emit", "opencl").stdout
    return bool(re.search(r"\.s[89a-f][0-9a-f]+\b", code))


def results_of(request, folder, graph, options):
    if not request.arm:
        return folder.run(graph, *options, "--no-cache", *["--device", "Oclgrind"] * request.oclgrind)
    done = folder.call(
        graph, "compile", "--emit", "object", "-o", folder.path / "model", *options, "--no-cache"
    )
    assert done.returncode == 0, done.stderr
    target = [value for name, value in pairwise(options) if name == "--target"][-1]
    built_in = [param.startswith("const ") for param in graph.params] if graph.suffix == ".seg" else []
    feeds = [feed for feed, is_const in zip_longest(graph.feeds, built_in) if not is_const]
    return run_object(folder.path, target, feeds)


def faults_of(request, settings, cases, path):
    """What is wrong with each case, or None. A failed run counts against them all."""
    folder, graph, log = Folder(request.clconvc, path), write_batch(cases), Path(path, "oclgrind.log")
    options = settings.options + (least_memory(folder, graph, settings.options) if settings.capped else [])
    if request.oclgrind:
        os.environ.update(OCL_ICD_VENDORS=OCLGRIND_DRIVER, OCLGRIND_LOG=str(log), OCLGRIND_DATA_RACES="1")
        os.environ["OCLGRIND_UNINITIALIZED"] = str(int(not misleads_oclgrind(folder, graph, options)))
    Path(path, "options").write_text(" ".join(options) + "\n")
    try:
        results = results_of(request, folder, graph, options)
        assert not log.exists() or not log.read_text(), log.read_text()[:600]
    except (AssertionError, subprocess.TimeoutExpired) as error:
        return [str(error).strip()[-600:] or "it ended without a message"] * len(cases)
    reference = cache(lambda: folder.run(graph, "--device", "reference"))
    faults = []
    for case in cases:
        own = [at for at, label in enumerate(graph.labels) if label.startswith(case.name + ".")]
        expected = case.expectations(lambda own=own: [reference()[at] for at in own])
        found = [difference(results[at], *pair) for at, pair in zip(own, expected, strict=True)]
        faults.append(next((f"output {at} {fault}" for at, fault in enumerate(found) if fault), None))
    return faults


def try_cases(request, settings, cases, keep=None):
    with tempfile.TemporaryDirectory() as path:
        # Nothing is built twice, so a lasting cache would only fill the disk.
        os.environ.update(POCL_CACHE_DIR=f"{path}/pocl", POCL_AFFINITY="0")
        faults = faults_of(request, settings, cases, path)
        if keep:
            shutil.copytree(path, keep, dirs_exist_ok=True, ignore=shutil.ignore_patterns("pocl", "tmp*"))
        return faults


def report_smallest(request, settings, make, case, first_fault):
    def still_fails(recorded):
        smaller = make(Choices(case.c.seed, recorded), settings)
        return smaller.c.made if try_cases(request, settings, [smaller])[0] else None

    smallest = make(Choices(case.c.seed, shrink(case.c.made, still_fails, request.shrink)), settings)
    kept = request.keep / f"{request.kind}-{case.c.seed}"
    fault = try_cases(request, settings, [smallest], kept)[0] or f"only now and then: {first_fault}"
    parts = smallest.lets if hasattr(smallest, "lets") else [" ".join(node.kind for node in smallest.nodes)]
    print(
        f"FAIL {kept}, with {(kept / 'options').read_text().strip()}: {fault}", *parts, sep="\n  ", flush=True
    )


def run_batch(request, batch):
    """Returns how many cases failed."""
    module, name, size = KINDS[request.kind]
    make, settings = getattr(importlib.import_module(module), name), choose_settings(request, batch)
    cases = [make(Choices(batch * size + at), settings) for at in range(size)]
    faults = try_cases(request, settings, cases)
    suspects = [case for case, fault in zip(cases, faults, strict=True) if fault]
    failed = [(case, fault) for case in suspects if (fault := try_cases(request, settings, [case])[0])]
    for case, fault in failed:
        report_smallest(request, settings, make, case, fault)
    if suspects and not failed:
        kept = request.keep / f"{request.kind}-batch-{batch}"
        try_cases(request, settings, cases, kept)
        print(f"FAIL {kept}, only as a batch: {next(filter(None, faults))}", flush=True)
    return len(failed or suspects)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clconvc")
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("count", type=int, help="how many cases")
    parser.add_argument("--first", type=int, default=0, help="the first case's seed")
    parser.add_argument(
        "--options", default="", help="more options for every run, such as '--target mali-g52'"
    )
    parser.add_argument(
        "--oclgrind", action="store_true", help="run under Oclgrind, and fail on what it finds"
    )
    parser.add_argument("--native", action="store_true", help="run native code for this CPU's targets")
    parser.add_argument("--arm", action="store_true", help="run objects for Arm's CPUs under qemu")
    parser.add_argument("--shrink", type=int, default=80, metavar="TRIES", help="for each case that fails")
    parser.add_argument("--keep", type=Path, default=Path("failures"), help="where those cases are saved")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    request = parser.parse_args()
    size = KINDS[request.kind][2]
    batches = range(request.first // size, -(-(request.first + request.count) // size))
    with ProcessPoolExecutor(request.jobs) as pool:
        failed = sum(pool.map(partial(run_batch, request), batches))
    print(f"{len(batches) * size - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
