"""Reads what Mesa's compiler prints for a kernel, and counts the issue slots that one work-item executes."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

# Valhall's pipes; all other arithmetic is CVT. Mesa prints an arithmetic shift as an empty line.
PIPES = {
    "FMA": re.compile(r"FMA|FADD|IDP"),
    "SFU": re.compile(r"$|[LR]SHIFT|IMUL|MUX|FRCP|FRSQ|FEXP|FLOG|F(SIN|COS)_T|CLZ|POPCOUNT|BITREV|CLPER"),
    "message": re.compile(r"LOAD|STORE|LD_|ST_|LEA_|TEX|ATOM|A(CMP)?XCHG|BARRIER"),
}


@dataclass
class Statistics:
    instructions: int
    registers: int
    occupancy: float
    spills: int
    fills: int


@dataclass
class Instruction:
    pipe: str
    target: int | None = None  # of a branch
    always_branches: bool = False


class UnknownLoopsError(Exception):
    """The machine code does not have the loops of the source."""


def last_variant(log: str) -> tuple[str, str] | None:
    """Its listing and its statistics. Mesa may build two, and the last is for launches without a global
    offset, as ours are."""
    parts = re.split(r"^\S+ shader: (\d+ inst.*)$", log, flags=re.MULTILINE)
    return None if "@failed" in log or len(parts) < 3 else (parts[-3], parts[-2])


def adreno_statistics(log: str) -> Statistics | None:
    lines = re.findall(r"; CL prog .*", log)
    if "@failed" in log or not lines:
        return None

    def field(name: str) -> int:
        return int(re.findall(rf"(\d+) {name}\b", "\n".join(lines))[-1])

    # These store to and load from private memory.
    spills, fills = (len(re.findall(rf"\b{name}\.\w+ ", log)) for name in ("stp", "ldp"))
    return Statistics(field("instr"), 4 * field("full"), field("max_waves") / 16, spills, fills)


def statistics_of(log: str, gpu: str) -> Statistics | None:
    """None if the kernel did not build."""
    if gpu.startswith("adreno"):
        return adreno_statistics(log)
    if not (variant := last_variant(log)):
        return None
    patterns = [r"(\d+) inst", r"(\d+) registers", r"(\d+) threads", r"(\d+):\d+ spills", r"(\d+) spills"]
    size, registers, threads, spills, fills = (int(re.findall(each, variant[1])[0]) for each in patterns)
    return Statistics(size, registers, threads / (4 if gpu == "mali-t860" else 2), spills, fills)


def read_valhall(listing: str) -> list[Instruction]:
    """A branch counts instructions from the next one. Every line is one, but the blank after a branch."""
    start = re.search(r"^   [A-Z]", listing, flags=re.MULTILINE)
    lines = re.sub(r"(BRANCH.*\n)\n", r"\1", listing[start.start() :]).rstrip().splitlines() if start else []
    program = []
    for at, line in enumerate(map(str.strip, lines)):
        pipe = next((name for name, pattern in PIPES.items() if pattern.match(line)), "CVT")
        jump = re.match(r"BRANCH\S* (\S+), offset:(-?\d+)", line)
        program.append(
            Instruction(pipe, at + 1 + int(jump[2]), jump[1] == "0x0") if jump else Instruction(pipe)
        )
    return program


def read_bifrost(listing: str) -> list[Instruction]:
    """Its two pipes issue a pair of instructions together, so a pair is one slot."""
    clauses: dict[str, int] = {}
    seconds: list[str] = []
    for line in listing[max(0, listing.find("\nclause_0:")) :].splitlines():
        if line.startswith("clause_"):
            clauses[line.rstrip(":")] = len(seconds)
        elif re.match(r" +\+", line):
            seconds.append(line)
    return [
        Instruction("pair", clauses.get(line.split()[-1]), bool(re.search(r"JUMP|BRANCHZ\S*eq\S* #0", line)))
        for line in seconds
    ]


def slots_of(counts: Counter[str]) -> float:
    """Arm's formula: the SFU takes four cycles for a warp, and shares its issue with the other pipes."""
    return max(counts["FMA"] + counts["CVT"] + counts["SFU"] + counts["pair"], 4 * counts["SFU"])


def count_between(program: list[Instruction], first: int, end: int, trips: Iterator[float]) -> Counter[str]:
    """Of two branches, the longer counts."""
    loop_ends = {
        each.target: at for at, each in enumerate(program[:end]) if at >= first and (each.target or 0) <= at
    }
    counts: Counter[str] = Counter()
    at = first
    while at < end:
        instruction = program[at]
        if at in loop_ends:
            rounds = next(trips)
            body = count_between(program, at, loop_ends[at], trips) + Counter([program[loop_ends[at]].pipe])
            counts.update({pipe: count * rounds for pipe, count in body.items()})
            at = loop_ends[at] + 1
            continue
        counts[instruction.pipe] += 1
        at += 1
        middle = instruction.target
        if middle is not None and at < middle <= end:
            jump = program[middle - 1]
            join = jump.target if jump.always_branches and middle < (jump.target or 0) <= end else middle
            sides = [
                count_between(program, at, middle, trips),
                count_between(program, middle, join or middle, trips),
            ]
            longer = max(sides, key=slots_of)
            counts.update(longer)
            at = join or middle
    return counts


def executed_slots(log: str, trips: list[float]) -> float:
    """`trips` has the rounds of each loop, in the order of the source."""
    listing = (last_variant(log) or ("", ""))[0]
    program = (read_bifrost if "\nclause_0:" in listing else read_valhall)(listing)
    loops = {each.target for at, each in enumerate(program) if each.target is not None and each.target <= at}
    if not program or len(loops) != len(trips):
        raise UnknownLoopsError(f"it has {len(loops)} loops for the source's {len(trips)}")
    return slots_of(count_between(program, 0, len(program), iter(trips)))
