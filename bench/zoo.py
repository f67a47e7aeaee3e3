#!/usr/bin/env python3
"""Holds a folder of models against their own runtimes, and times them beside the fastest peer.

An error is the largest gap, as a share of its output's largest value. It may be 1e-3, or 1e-2 in halves. In 8
bits it may be twice what the model's own runtime differs from itself: ONNX Runtime when the last bits of the
model's floats change, and LiteRT between its two sets of kernels. A ratio is the time of the fastest of ONNX
Runtime, OpenVINO and LiteRT over ours on the same cores, so above 1 we are faster. A peer's time is less that
of the same call from Python on a model that does nothing.
"""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from layers import CLCONVC, TOP, compiler_options, install_environment
from turns import Ratio, Side, our_side, race, ratio_of

PACKAGES = [
    "onnx==1.24.0",
    "onnxruntime==1.32.0",
    "openvino==2026.5.1",
    "ai-edge-litert==2.4.1",
    "pillow==13.0.0",
]
ENVIRONMENT = TOP / "build" / "zoo-peers"
PEERS = {".onnx": ["onnxruntime", "openvino"], ".tflite": ["litert", "openvino"]}
TARGETS = ["host", "mali-g610"]
UNSUPPORTED = 3

Options = argparse.Namespace


@dataclass
class Outcome:
    """Of one model on one target."""

    verdict: str  # matches, DIFFERS, refused, FAILED, or "no peer" if its own runtime cannot run it
    error: float | None = None
    launches: int | None = None
    arena_bytes: int | None = None
    message: str = ""


@dataclass
class Timing:
    ours_ms: float
    peers_ms: dict[str, float]
    peer_errors: dict[str, float | None]
    ratio: Ratio


@dataclass
class Row:
    name: str
    inputs: dict[str, list[int]] = field(default_factory=dict)
    allowed: float = 0
    targets: dict[str, Outcome] = field(default_factory=dict)
    timing: Timing | None = None

    def matches(self) -> bool:
        return all(outcome.verdict == "matches" for outcome in self.targets.values())


class Case:
    """A model, and the folder that keeps its inputs and its own runtime's results."""

    def __init__(self, model: Path, options: Options) -> None:
        self.model, self.options = model, options
        self.folder: Path = options.keep / (name_of(model) + model.suffix)
        record = self.folder / "case.json"
        if not record.exists() or record.stat().st_mtime < model.stat().st_mtime:
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(parents=True)
            record.write_text(json.dumps(self.ask_peer("prepare")))
        self.facts = json.loads(record.read_text())
        self.inputs = [
            f"--input={name}={self.folder}/input_{position}.npy"
            for position, name in enumerate(self.facts.get("inputs", []))
        ]

    def peer_command(self, action: str, *which: str) -> list[str]:
        script = [self.options.python, str(TOP / "bench" / "zoo_peer.py")]
        return [*script, action, str(self.model), str(self.folder), *which]

    def ask_peer(self, action: str, *which: str) -> Any:
        return output_of(self.peer_command(action, *which))

    def source(self, target: str) -> list[str]:
        chosen = [f"target={target}", *compiler_options(self.options, "device", "tuning", "precision")]
        return [str(self.model), *(f"--{each}" for each in chosen if target != "reference"), *self.inputs]


def name_of(model: Path) -> str:
    return model.parent.name if model.stem == "model" else model.stem


def output_of(command: list[str]) -> Any:
    """The JSON that a command prints, if any. Its messages are kept for a failure."""
    return json.loads(subprocess.run(command, check=True, capture_output=True, text=True).stdout or "null")


def last_line(failure: subprocess.CalledProcessError) -> str:
    return str((failure.stderr.strip().splitlines() or [f"exit status {failure.returncode}"])[-1])


def check(case: Case, target: str) -> Outcome:
    if "fault" in case.facts:
        return Outcome("no peer", message=case.facts["fault"])
    results = case.folder / target
    shutil.rmtree(results, ignore_errors=True)
    device = ["--device", "reference"] if target == "reference" else []
    try:
        output_of([CLCONVC, "run", *case.source(target), *device, "--output-dir", str(results)])
        plan = None if device else output_of([CLCONVC, "explain", "--json", *case.source(target)])
    except subprocess.CalledProcessError as failure:
        return Outcome(
            "refused" if failure.returncode == UNSUPPORTED else "FAILED", message=last_line(failure)
        )
    error = case.ask_peer("compare", target)["error"]
    verdict = "matches" if error is not None and error <= case.facts["allowed"] else "DIFFERS"
    return Outcome(verdict, error, plan and len(plan["kernels"]), plan and plan["arena_bytes"])


def overhead_ms(case: Case, peer: str) -> float:
    """It depends on the peer and the number of outputs, so it is measured once for each pair."""
    key = peer, len(list(case.folder.glob("wanted_*.npy")))
    if key not in case.options.overheads:
        case.options.overheads[key] = case.ask_peer("overhead", peer)
    return float(case.options.overheads[key])


def time_model(case: Case, target: str) -> Timing:
    overheads = {name: overhead_ms(case, name) for name in PEERS[case.model.suffix]}
    with ExitStack() as exits:
        ours = our_side(case.model, 1, [word.removeprefix("--") for word in case.source(target)[1:]], exits)
        started = {
            name: Side(case.peer_command("measure", name), exits, ms) for name, ms in overheads.items()
        }
        peers = {name: side for name, side in started.items() if side.is_ready()}
        race([ours, *peers.values()], case.options.rounds)
    return Timing(
        ours.ms,
        {name: side.ms for name, side in peers.items()},
        {name: side.facts["error"] for name, side in peers.items()},
        ratio_of(ours, min(peers.values(), key=lambda side: side.ms)),
    )


def try_model(model: Path, options: Options) -> Row:
    case = Case(model, options)
    row = Row(name_of(model), case.facts.get("inputs", {}), case.facts.get("allowed", 0))
    row.targets = {target: check(case, target) for target in options.targets}
    if options.rounds and row.targets[options.targets[0]].verdict == "matches":
        row.timing = time_model(case, options.targets[0])
    return row


def heading(options: Options) -> str:
    targets = "".join(f"  {target:9} {'error':>7} launches arena, MB" for target in options.targets)
    return f"{'model':32} allowed{targets}" + "  ours, ms  peer, ms ratio (middle half)  fastest peer" * bool(
        options.rounds
    )


def outcome_text(outcome: Outcome) -> str:
    error = "" if outcome.error is None else f"{outcome.error:.1e}"
    arena = "" if outcome.arena_bytes is None else f"{outcome.arena_bytes / 1e6:.2f}"
    return f"  {outcome.verdict:9} {error:>7} {outcome.launches or '':>8} {arena:>9}"


def row_text(row: Row) -> str:
    text = f"{row.name:32} {row.allowed:7.1e}" + "".join(map(outcome_text, row.targets.values()))
    if timing := row.timing:
        peer_ms, peer = min((time, peer) for peer, time in timing.peers_ms.items())
        text += f" {timing.ours_ms:9.3f} {peer_ms:9.3f} {timing.ratio}  {peer}"
    messages = dict.fromkeys(outcome.message for outcome in row.targets.values() if outcome.message)
    return "\n    ".join([text.rstrip(), *messages])


def summarise(rows: list[Row], options: Options) -> None:
    ratios = [row.timing.ratio.median for row in rows if row.timing]
    mean = statistics.geometric_mean(ratios) if ratios else None
    matching = sum(row.matches() for row in rows)
    print(f"\n{matching} of {len(rows)} models match on {' and '.join(options.targets)}")
    if ratios:
        print(f"geometric mean {mean:.2f} over {len(ratios)} models, {min(ratios):.2f} to {max(ratios):.2f}")
    if options.json:
        summary = {"matching": matching, "geometric_mean": mean, "models": [asdict(row) for row in rows]}
        options.json.write_text(json.dumps(summary, indent=1) + "\n")


def parse_options(words: list[str]) -> Options:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "zoo",
        type=Path,
        help="a folder of .onnx and .tflite files, or of folders with model.EXT and its .npy files",
    )
    parser.add_argument("names", nargs="*", default=[""], help="regular expressions that pick models by name")
    parser.add_argument(
        "--target",
        dest="targets",
        action="append",
        help=f"a target or 'reference', in place of {' and '.join(TARGETS)}; repeatable; the first is timed",
    )
    parser.add_argument(
        "--rounds", type=int, default=15, help="the median of this many counts; 0 times nothing"
    )
    parser.add_argument("--device", help="such as native")
    parser.add_argument("--tuning", help="a tuning file for our side")
    parser.add_argument("--precision")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the table there")
    parser.add_argument(
        "--keep", type=Path, default=TOP / "build" / "zoo", help="where inputs and expected results stay"
    )
    parser.add_argument("--python", help="one that has the peers; then nothing is installed or built")
    options = parser.parse_intermixed_args(words)
    options.overheads = {}
    options.targets = options.targets or TARGETS
    options.rounds *= options.targets[0] != "reference"
    options.models = [
        model
        for model in sorted([*options.zoo.glob("*"), *options.zoo.glob("*/model.*")])
        if model.suffix in PEERS and any(re.search(name, name_of(model)) for name in options.names)
    ]
    if not options.models:
        parser.error(f"that picks no model in {options.zoo}")
    return options


def install_peers() -> str:
    """Returns the Python that has them."""
    subprocess.run([TOP / "scripts" / "build", "time-source"], check=True)
    install_environment(ENVIRONMENT, PACKAGES)
    return str(ENVIRONMENT / "bin" / "python")


def try_models(words: list[str]) -> list[Row]:
    """Does as the command does with these arguments."""
    options = parse_options(words)
    options.python = options.python or install_peers()
    print(heading(options))
    rows = []
    for model in options.models:
        try:
            rows.append(try_model(model, options))
        except subprocess.CalledProcessError as failure:
            failed = Outcome("FAILED", message=last_line(failure))
            rows.append(Row(name_of(model), targets=dict.fromkeys(options.targets, failed)))
        print(row_text(rows[-1]), flush=True)
    summarise(rows, options)
    return rows


def main() -> None:
    rows = try_models(sys.argv[1:])
    sys.exit(any(outcome.verdict.isupper() for row in rows for outcome in row.targets.values()))


if __name__ == "__main__":
    main()
