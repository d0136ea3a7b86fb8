"""The clocks of three machines: the log's host, the one that runs all other processes, and Redis's."""

from datetime import UTC, datetime, timedelta

from watchline.events.times import DAY, HOUR

_START = datetime(2030, 1, 1, tzinfo=UTC)
_ERRORS = (90, 2 * HOUR, 3 * DAY, 400 * DAY)


class Clocks:
    def __init__(self, scheduler):
        self._scheduler = scheduler
        self.errors = {"host": 0, "fleet": 0, "redis": 0}
        """By machine: the seconds by which it is ahead."""

    def true(self):
        return _START + timedelta(seconds=self._scheduler.seconds)

    def now(self):
        """As the running process sees it."""
        running = self._scheduler.running
        machine = "fleet" if running and not running[-1].on_host else "host"
        return self.true() + timedelta(seconds=self.errors[machine])

    def on_redis(self):
        return self.true().timestamp() + self.errors["redis"]

    def jump(self):
        """One clock is set wrong, is set right, or starts again from 1970, as after a boot with no battery."""
        random = self._scheduler.random
        machine, error = random.choice(list(self.errors)), random.choice(_ERRORS)
        error = random.choice([error, error, -error, 0, -_START.timestamp()])
        self._scheduler.fault(f"{machine} clock {'forward' if error > self.errors[machine] else 'back'}", error)
        self.errors[machine] = error
