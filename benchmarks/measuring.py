"""What a process costs, and how a figure stands against its target."""

import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

# Nothing of the caller's may send a tool through a proxy, or to their own Redis.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.lower().endswith("_proxy") and not name.startswith("WATCHLINE_")
} | {"WATCHLINE_MODEL": os.devnull}  # That is no model, so no vectors are made unless a benchmark asks for them.


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of the process, or of its largest child."""

    def __str__(self) -> str:
        return f"{self.seconds:7.2f} s {self.cpu_seconds:7.2f} s of CPU {self.megabytes:5.0f} MB"


def start(command: Command) -> subprocess.Popen[bytes]:
    return subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def finish(running: subprocess.Popen[bytes], started: float) -> Cost:
    assert running.stderr
    with running:
        errors = running.stderr.read()
        _, status, usage = os.wait4(running.pid, 0)
        running.returncode = os.waitstatus_to_exitcode(status)
    if running.returncode:
        raise SystemExit(f"{running.args!r} exited with {running.returncode}: {errors.decode()[-2000:]}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak / 1e6)


def measure(command: Command) -> Cost:
    """Of the whole process, from its start to its exit."""
    started = time.perf_counter()
    return finish(start(command), started)


class Costs:
    """Every round's cost, by who ran and what they did. Times are medians; memory is the worst."""

    def __init__(self) -> None:
        self._rounds: dict[tuple[str, str], list[Cost]] = defaultdict(list)

    def add(self, who: str, what: str, cost: Cost) -> None:
        print(f"  {who:<24} {what:<7}{cost}", file=sys.stderr)
        self._rounds[who, what].append(cost)

    def __getitem__(self, key: tuple[str, str]) -> Cost:
        rounds = self._rounds[key]
        return Cost(
            statistics.median(cost.seconds for cost in rounds),
            statistics.median(cost.cpu_seconds for cost in rounds),
            max(cost.megabytes for cost in rounds),
        )

    def lines(self) -> list[str]:
        return [
            f"{who:<24} {what:<7}{self[who, what]}   median of {len(self._rounds[who, what])}"
            for who, what in sorted(self._rounds, key=lambda key: key[0])
        ]


@dataclass(frozen=True)
class Target:
    what: str
    found: float
    at_most: float | None = None
    at_least: float = 0

    @property
    def is_met(self) -> bool:
        return self.found >= self.at_least and (self.at_most is None or self.found <= self.at_most)

    def __str__(self) -> str:
        bound = f"at least {self.at_least:g}" if self.at_most is None else f"at most {self.at_most:g}"
        return f"{self.what:<62} {self.found:8.2f}   {bound:<12} {'met' if self.is_met else 'MISSED'}"
