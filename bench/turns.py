"""Races processes in many short turns, so that each sees the same noise.

A side prints a line of JSON when it is ready. Then it reads a turn's length in milliseconds, and prints the
median time of a run in that turn. It is stopped between its turns, so that its threads cannot spin.
"""

import json
import os
import signal
import statistics
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parent.parent
TURN_MS = 20


class Side:
    """Starts at once, so that several can get ready together. `overhead_ms` is taken off its times."""

    def __init__(
        self, command: Sequence[str], exits: ExitStack, overhead_ms: float = 0, **environment: str
    ) -> None:
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, env=os.environ | environment
        )
        self.process = exits.enter_context(process)
        exits.callback(process.kill)
        self.overhead_ms = overhead_ms
        self.facts: Any = None
        self.times: list[float] = []

    def answer(self) -> Any:
        assert self.process.stdout
        line = self.process.stdout.readline()
        self.process.send_signal(signal.SIGSTOP)
        return json.loads(line or "null")

    def is_ready(self) -> bool:
        """False if it has failed."""
        self.facts = self.facts or self.answer()
        return self.facts is not None

    def take_turn(self) -> None:
        assert self.process.stdin and self.process.stderr
        if not self.is_ready():
            self.process.send_signal(signal.SIGCONT)
            raise subprocess.CalledProcessError(
                1, self.process.args, stderr=self.process.stderr.read().decode()
            )
        self.process.send_signal(signal.SIGCONT)
        self.process.stdin.write(b"%d\n" % TURN_MS)
        self.times.append(self.answer() - self.overhead_ms)

    @property
    def ms(self) -> float:
        return statistics.median(self.times)


def our_side(source: Path | str, queued_runs: int, options: Sequence[str], exits: ExitStack) -> Side:
    """The options are as bench/time_source.c takes them."""
    return Side([str(TOP / "build" / "time-source"), str(source), str(queued_runs), *options], exits)


def race(sides: Sequence[Side], rounds: int) -> None:
    for side in sides:
        side.is_ready()
    for _ in range(rounds):
        for side in sides:
            side.take_turn()


@dataclass(frozen=True)
class Ratio:
    """A peer's time over ours: the median of the rounds, and the quartiles around it."""

    low: float
    median: float
    high: float

    def __str__(self) -> str:
        return f"{self.median:5.2f} ({self.low:.2f} to {self.high:.2f})"


def ratio_of(ours: Side, peer: Side) -> Ratio:
    ratios = [theirs / own for own, theirs in zip(ours.times, peer.times, strict=True)]
    return Ratio(*statistics.quantiles(ratios * 2, method="inclusive"))
