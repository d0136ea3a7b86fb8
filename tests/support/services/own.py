"""The types that ask no service."""

from support.services.service import Service
from watchline.events import times
from watchline.events.source_events import ApprovalDecided


class Approvals(Service):
    type = "approval"
    by_time = False
    has_requests = False

    def table(self):
        return {"approval_id": "release"}

    def add(self, at, visible_at=0):
        decided_at = times.from_micros(at)
        for name, status in (("release", "reviewed"), ("release", "cancelled"), ("another", "reviewed")):
            moment = times.from_micros(at + 1000) if status == "cancelled" else decided_at
            self.bench.store.append(ApprovalDecided(approval_id=name, status=status, decided_at=moment))
        return f"release@{decided_at}"


class OneShot(Service):
    """Activity is a change of the watch itself."""

    type = "schedule"
    has_requests = False

    def table(self):
        return {"next_fire_ts": "1"}

    def add(self, at, visible_at=0):
        self.bench.watch(self, next_fire_ts=times.epoch_text(at))
        if at <= self.bench.now:
            self.bench.check()  # Before the next one replaces it.
        return times.whole_seconds(times.from_micros(at))
