"""Who runs next, and what goes wrong. Every choice comes from one seed.

There are no threads. Each I/O call of the real code is a *step*, at which a fault may strike, or another process may
take a whole turn before the call goes ahead.
"""

from collections import Counter
from random import Random

from simulation.clocks import Clocks

_DEPTH = 3
# Most steps only read. Faults are drawn to those around which order matters, and in each schedule to one above all.
_WEIGHTS = {"write": 12, "fsync": 6, "mkdir": 12, "xadd": 8, "xack": 8, "publish": 4, "replace": 4, "answer": 8}


class Killed(BaseException):
    """Unwinds a dead process. Any step that it tries on the way out raises this again, and has no effect."""


class ViolationError(BaseException):
    """A broken promise. Not an `Exception`, which the code under test would catch and park."""


class Scheduler:
    def __init__(self, seed):
        self.random = Random(seed)
        self.seconds = 0.0
        self.clocks = Clocks(self)
        self.processes = []
        self.running = []
        """Those in the middle of a turn. The last has the floor."""
        self.faults = []
        self.fault_rate = self.switch_rate = 0.0
        self._weights = {**_WEIGHTS, self.random.choice(["fsync", "xack", *_WEIGHTS]): 60}
        self.switches = dict(_WEIGHTS)
        """How strongly each kind of step draws another process to take a turn."""
        self.trace = []
        self.struck = Counter()

    def token_hex(self, size):
        return self.random.randbytes(size).hex()

    def chance(self, probability):
        return self.random.random() < probability

    def note(self, what, detail=""):
        self.trace.append((len(self.running), self.running[-1].role if self.running else "-", what, detail))

    def fault(self, name, detail=""):
        self.struck[name] += 1
        self.note(f"FAULT {name}", detail)

    def step(self, what, detail=""):
        if not self.running:
            return
        process = self.running[-1]
        if process.alive:
            self.seconds += 0.001
            while self.faults and self.chance(min(0.5, self.fault_rate * self._weights.get(what, 1))):
                self.random.choice(self.faults)()
            if (
                self.switch_rate
                and process.alive
                and len(self.running) < _DEPTH
                and self.chance(self.switch_rate * self.switches.get(what, 1))
            ):
                self.turn()
        if not process.alive:
            raise Killed
        self.trace.append((len(self.running), process.role, what, detail))

    def turn(self, process=None):
        """Returns whether the process had anything to do."""
        if process is None:
            process = self.random.choice([one for one in self.processes if one not in self.running and one.can_run()])
        self.running.append(process)
        try:
            return process.turn()
        finally:
            self.running.pop()

    def story(self):
        for depth, role, what, detail in self.trace:
            yield f"{'  ' * depth}{role}: {what} {detail}".rstrip()
