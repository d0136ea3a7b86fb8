"""The promises, judged from the disk's bytes as plain JSON. Nothing here trusts the index or the recorder."""

from collections import Counter

import orjson

from simulation.network import INBOX
from simulation.publisher import KFM_PHRASE
from simulation.scheduler import ViolationError
from watchline.events.checks import Failed

EVENTS, CANDIDATES = "watchline:events", "watchline:kfm-candidate"


def require(holds, promise, detail):
    if not holds:
        raise ViolationError(f"{promise}: {detail}")


class Facts:
    """What the durable part of the log says."""

    def __init__(self):
        self._content = b""
        self.lines = {}
        """Ours, by position."""
        self.events = []
        self.counts = Counter()

    def catch_up(self, content):
        if content == self._content:
            return self
        require(content.startswith(self._content), "durable bytes changed", len(self._content))
        whole = content[: content.rfind(b"\n") + 1]
        first = self._content.count(b"\n") + 1
        for position, line in enumerate(whole[len(self._content) :].split(b"\n")[:-1], first):
            try:
                event = orjson.loads(line)
            except orjson.JSONDecodeError:
                continue
            if event["type"] != "log-checksum":
                self.lines[position] = line
            if event["type"] not in ("tool-used", "log-checksum"):
                self.events.append((position, event["type"], event["payload"]))
                self.counts[key := fact(event)] += 1
                require(self.counts[key] == 1, "recorded twice", f"{key}, again at {position}")
        self._content = whole
        return self

    def of_type(self, kind):
        return [(position, payload) for position, its_kind, payload in self.events if its_kind == kind]

    def surfaced(self):
        return [(position, item) for position, item in self.of_type("item-seen") if item["change"] != "baseline"]

    def kfm_causes(self):
        """By link: the position of the first classification that deserves a candidate."""
        classified = reversed(self.of_type("item-classified"))
        return {item["link"]: position for position, item in classified if KFM_PHRASE in item["title"]}


def fact(event):
    """What may be in the log only once."""
    kind, payload = event["type"], event["payload"]
    fields = {
        "log-opened": (),
        "source-listed": ("source_id",),
        "coverage-gap": ("source_id", "version", "from"),
        "item-seen": ("source_id", "item_id", "hash"),
        "source-checked": ("check_id",),
        "sources-unchanged": ("set_back",),
        "item-classified": ("cause",),
        "kfm-candidate": ("article_url",),
        "route-opened": ("route",),
        "delivery-failed": ("route", "cause", "attempt"),
        "delivery-made": ("route", "cause"),
        "report-published": ("report_id",),
        "stories-matched": ("through",),
        "items-routed": ("through",),
        "digest-made": ("through", "occasion", "since"),
    }
    require(kind in fields, "unexpected event", event)
    if kind == "coverage-gap" and payload["from"] == payload["to"]:
        kind = "empty gap"  # If its check was cut off, the next gap rightly starts at the same time.
        fields[kind] = fields["coverage-gap"]
    return (kind, *(str(payload.get(name)) if name == "set_back" else payload.get(name) for name in fields[kind]))


class Promises:
    def __init__(self, disk, server):
        self._disk, self._server = disk, server
        self._facts = Facts()
        self.asked_at = {}
        """By check id: the log's last position when its cursor was read."""
        self.checks = {}
        self.received = set()

    @property
    def durable(self):
        return self._facts.catch_up(self._disk.durable())

    def watch(self, command, key=None, *arguments, **options):
        """Judges what Redis is about to show or forget, as if the power failed at this moment."""
        if command == "publish":
            lines, durable = options["args"][2:], self.durable.lines
            for position, line in zip(lines[::2], lines[1::2], strict=True):
                require(durable.get(position) == line, "published before durable", f"{position}: {line}")
        elif command == "rpush":
            result = orjson.loads(arguments[0])
            truths = self._true_statuses(self.checks[result["check_id"]])
            require(result["status"] in truths, "result before durable", result)
        elif command in ("xack", "xdel") and key == INBOX:
            for entry_id in arguments[command == "xack" :]:
                if fields := self._server.entry(INBOX, entry_id):
                    require(self._may_forget(fields), "acknowledged before durable", fields)
        elif command == "xadd":
            require(key != "watchline:parked", "a sound entry was parked", arguments)

    def _may_forget(self, fields):
        if b"check" in fields:
            return bool(self._true_statuses(self.checks[orjson.loads(fields[b"check"])["check_id"]]))
        results = [(cause, orjson.loads(line)) for _, cause, _, line in orjson.loads(fields[b"results"])]
        return all(fact(event) in self.durable.counts or self._is_needless(cause, event) for cause, event in results)

    def _is_needless(self, cause, event):
        if event["type"] == "delivery-failed":
            return ("delivery-made", event["payload"]["route"], cause) in self.durable.counts
        # The detector answers every version of an item, and only the first gets a candidate.
        return event["type"] == "kfm-candidate" and cause not in self.durable.kfm_causes().values()

    def _true_statuses(self, check):
        durable, truths = self.durable, set()
        failed = isinstance(check.result, Failed)
        entries = [] if failed else check.result.entries or []
        if all(("item-seen", check.source_id, entry.id, entry.hash) in durable.counts for entry in entries):
            if ("source-checked", check.check_id) in durable.counts:
                truths.add("recorded")
            if not failed:
                truths.add("unchanged")
        if any(
            position > self.asked_at[check.check_id]
            and (kind == "item-seen" or payload.get("outcome") in ("clean", "dirty"))
            and payload["source_id"] == check.source_id
            and (kind == "source-checked" or payload["check_id"] != check.check_id or "recorded" in truths)
            for position, kind, payload in durable.events
        ):
            truths.add("stale")
        return truths

    def check_streams(self):
        """At any moment, a stream is a run of the log's events with none left out."""
        log = self.durable
        candidates = [position for position, _ in log.of_type("kfm-candidate")]
        for stream, positions in ((CANDIDATES, candidates), (EVENTS, log.lines)):
            if held := list(self._server.entries(stream)):
                first = held[0] if stream == EVENTS else 0
                expected = [position for position in positions if first <= position <= held[-1]]
                require(held == expected, "stream differs from the log", f"{stream} holds {held}")

    def check_dates(self, earlier, now):
        """A check that is dated too early would be due again at once, and one dated too late would vouch falsely."""
        for position, check in self.durable.of_type("source-checked"):
            if check["check_id"] not in earlier:
                asked_at = self.checks[check["check_id"]].asked_at
                require(asked_at <= check["checked_at"] <= now, "check dated by a wrong clock", position)

    def check_settled(self, feeds, keep_events):
        log = self.durable
        self._check_items(log, feeds)
        self._check_results(log)
        candidates = [(position, log.lines[position]) for position, _ in log.of_type("kfm-candidate")]
        for stream, expected in ((CANDIDATES, candidates), (EVENTS, list(log.lines.items()))):
            held = [(position, fields[b"event"]) for position, fields in self._server.entries(stream).items()]
            if stream == EVENTS:
                require(len(held) <= keep_events, "stream is not trimmed", len(held))
                expected = expected[-len(held) :]
            require(held == expected, "stream differs from the log", f"{stream} holds {[at for at, _ in held]}")
        lines = {line for _, line in candidates}
        require(self.received == lines, "subscriber differs from the log", sorted(self.received ^ lines))
        require(not self._server.entries(INBOX), "inbox is not empty", self._server.entries(INBOX))

    def _check_items(self, log, feeds):
        latest, seeded = {}, set()
        for position, kind, payload in log.events:
            if kind == "source-checked" and payload["outcome"] in ("clean", "dirty"):
                seeded.add(payload["source_id"])
            elif kind == "item-seen":
                key = payload["source_id"], payload["item_id"]
                if key[0] in seeded:
                    require(payload["change"] == ("edited" if key in latest else "new"), "wrong change", position)
                latest[key] = payload["hash"]
        posted = {(name, entry.id): entry.hash for name, feed in feeds.items() for entry in feed.values()}
        require(latest == posted, "item lost", sorted(latest.items() ^ posted.items()))

    def _check_results(self, log):
        owed = {(position, item["hash"]) for position, item in log.surfaced()}
        made = {(result["cause"], result["hash"]) for _, result in log.of_type("item-classified")}
        require(made == owed, "classifications differ from items", sorted(made ^ owed))
        owed = log.kfm_causes().keys()
        made = {result["article_url"] for _, result in log.of_type("kfm-candidate")}
        require(made == owed, "candidates differ from items", sorted(made ^ owed))
