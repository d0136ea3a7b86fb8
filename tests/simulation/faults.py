"""What can go wrong at any step. A schedule uses only some of these, so that none always hides another."""

import orjson

from simulation.disk import LOG
from simulation.promises import EVENTS
from watchline.broker.heartbeats import LIFETIME


class Faults:
    def __init__(self, world):
        self._world = world
        self._scheduler = world.scheduler
        self._random = world.scheduler.random

    def choose(self):
        every = [
            self.power_loss,
            self.kill,
            self.fill_disk,
            self.lose_index,
            self.wipe_redis,
            self.trim_events,
            self.break_connection,
            self.other_tool,
            self.pause,
            self._scheduler.clocks.jump,
        ]
        return self._random.sample(every, self._random.randint(1, len(every)))

    def power_loss(self):
        self._scheduler.fault("power loss", self._world.disk.lose_power())
        self._world.index.lose_power()
        for process in self._scheduler.processes:
            process.alive = process.alive and not process.on_host
        if self._scheduler.chance(0.4):
            self.wipe_redis()  # It ran on the same host.

    def kill(self):
        victim = self._random.choice(self._scheduler.running)
        self._scheduler.fault(f"kill {victim.role}")
        victim.alive = False

    def fill_disk(self):
        """Or free it."""
        disk = self._world.disk
        disk.room = self._random.randrange(1200) if disk.room is None else None
        self._scheduler.fault("disk freed" if disk.room is None else "disk full", disk.room)

    def lose_index(self):
        name, lose = self._random.choice([("deleted", self._world.index.delete), ("damaged", self._world.index.damage)])
        self._scheduler.fault(f"index {name}")
        lose()

    def wipe_redis(self):
        self._scheduler.fault("wipe")
        self._world.network.act("flushall")

    def trim_events(self):
        self._scheduler.fault("trim", keep := self._random.randrange(4))
        self._world.network.act("xtrim", EVENTS, keep, approximate=False)

    def break_connection(self):
        self._scheduler.fault("broken connection")
        self._world.network.breaking = True

    def other_tool(self):
        """It appends as `>>` does: with no lock, no sync, and no look at how the file ends."""
        disk = self._world.disk
        line = orjson.dumps({"type": "tool-used", "payload": {"call": self._scheduler.token_hex(4)}}) + b"\n"
        # Against half a line that lands between our look at the file's end and our write, only a shared lock helps.
        if not disk.is_being_appended_to() and self._scheduler.chance(0.3):
            line = line[: self._random.randrange(1, len(line))]
        if disk.room != 0:
            self._scheduler.fault("other tool", line)
            disk.names |= {LOG, *map(str, disk.path().parents)}
            disk.content += line

    def pause(self):
        """Long enough for live processes to be taken for dead, and their work taken over."""
        self._scheduler.fault("pause")
        self._scheduler.seconds += LIFETIME
