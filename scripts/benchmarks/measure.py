"""What a command costs, and the rows of a table."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


@dataclass
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        duration = f"{self.seconds:.2f} s" if self.seconds >= 0.1 else f"{self.seconds * 1000:.1f} ms"
        return f"{duration}, {self.megabytes:.0f} MB"


def once(command: Command, piped: Path | None) -> Cost:
    start = time.perf_counter()
    feeder = subprocess.Popen(["cat", piped], stdout=subprocess.PIPE) if piped else None
    stdin = feeder.stdout if feeder else subprocess.DEVNULL
    process = subprocess.Popen(command, stdin=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if feeder:
        feeder.wait()
    # 1 means findings.
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"failed: {command}")
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e6)


def summary(costs: Sequence[Cost]) -> Cost:
    """The median time and the highest peak of memory."""
    return Cost(statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))


def measure(command: Command, runs: int = 5, piped: Path | None = None) -> Cost:
    return summary([once(command, piped) for _ in range(runs)])


def in_turns(one: Command, other: Command, runs: int = 5, more: int = 1) -> tuple[Cost, Cost]:
    """The two take turns, since a machine's speed drifts. `one` runs `more` times in each turn."""
    ours, theirs = [], []
    for _ in range(runs):
        ours += [once(one, None) for _ in range(more)]
        theirs.append(once(other, None))
    return summary(ours), summary(theirs)


def heading(*columns: str) -> None:
    columns = columns or ("work", "clearance", "compared with", "its cost", "ratio")
    print(f"| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|", flush=True)


def row(work: str, peer: str, ours: Cost, theirs: Cost) -> None:
    ratio = max(theirs.seconds / ours.seconds, ours.seconds / theirs.seconds)
    verdict = f"{ratio:,.{0 if ratio > 20 else 1 if ratio > 2 else 2}f} times as"
    print(f"| {work} | {ours} | {peer} | {theirs} | {verdict} {'fast' if ours.seconds < theirs.seconds else 'long'} |")
    sys.stdout.flush()
