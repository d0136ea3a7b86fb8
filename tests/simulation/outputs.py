"""What leaves the log: messages to a route's receiver, and the files of reports."""

import errno
import os
from pathlib import Path
from typing import ClassVar

import orjson

from simulation.promises import require
from watchline.app.workspace import Workspace
from watchline.consumers.delivery.receivers.receiver import Receiver
from watchline.events.errors import DeliveryError
from watchline.system.files import storage

WORKSPACE = Workspace(Path("/workspace"))
_EVENTS = ["item-seen", "item-classified", "kfm-candidate", "report-published"]


class SimulatedReceiver(Receiver, frozen=True):
    name = "simulated"
    server: ClassVar = None

    simulated: bool = False

    def render(self, content, limit):
        return content.json_within(limit)

    def send(self, message, context):
        self.server.receive(message)


class Server:
    """The far end of the one route. It may refuse a message, or take it and lose its answer."""

    def __init__(self, scheduler, promises):
        self._scheduler, self._promises = scheduler, promises
        random = scheduler.random
        self.table = {
            "name": "route",
            "simulated": True,
            "events": random.sample(_EVENTS, random.randint(1, 3)),
            "sources": random.choice([[], ["alpha"]]),
        }
        self.is_for_people = False
        if random.random() < 0.5:
            self.is_for_people = random.random() < 0.5
            self.table |= {"events": ["item-classified", *random.sample(["kfm-candidate"], random.randint(0, 1))]}
            self.table |= {"query": "title:notes", "burst": 2, "digest": random.choice(["", "", "@daily"])}
        self.failure_rate = random.choice([0.1, 0.3, 0.5])
        self._ids = {}
        self._accepted = set()

    def receive(self, message):
        position = orjson.loads(message.body)["position"]
        self._scheduler.step("send", position)
        require(position in self._promises.durable.lines, "sent before durable", position)
        require(position in self._routed(), "sent against the filter", position)
        require(self._ids.setdefault(position, message.id) == message.id, "delivery id changed", position)
        require(len(set(self._ids.values())) == len(self._ids), "delivery id used for two events", position)
        if self._scheduler.chance(self.failure_rate):
            self._scheduler.fault("refused delivery")
            raise DeliveryError("HTTP 503")
        self._accepted.add(position)
        self._scheduler.step("answer")
        if self._scheduler.chance(self.failure_rate):
            self._scheduler.fault("lost answer")
            raise DeliveryError("no answer")

    def check_settled(self):
        if "query" in self.table:
            missed = self._wanted("item-classified") - {*self._decided()}
            require(not missed, "item never routed", sorted(missed))
        routed = self._routed()
        require(self._accepted == routed, "not delivered", sorted(routed - self._accepted))
        made = {one["cause"]: one["delivery_id"] for _, one in self._promises.durable.of_type("delivery-made")}
        require(made == self._ids, "deliveries differ from the log", sorted(made.items() ^ self._ids.items()))

    def _routed(self):
        """The route is opened before any source is listed, so its filter applies to the whole log."""
        if "query" not in self.table:
            return self._wanted(*_EVENTS)
        decided, log = self._decided(), self._promises.durable
        require(len(decided) == len(set(decided)), "item routed twice", sorted(decided))
        require(self._wanted("item-classified") >= set(decided), "sent against the query", sorted(decided))
        digests = (
            position
            for position, digest in log.of_type("digest-made")
            if "stories" in digest or "not_covered" in digest.get("coverage", {})
        )
        return {*self._alerts(), *digests, *self._wanted("kfm-candidate")}

    def _alerts(self):
        decisions = (one["routes"]["route"] for _, one in self._promises.durable.of_type("items-routed"))
        return [cause for one in decisions for causes in one.get("by_reason", {}).values() for cause in causes]

    def _decided(self):
        digests = (one.get("stories", ()) for _, one in self._promises.durable.of_type("digest-made"))
        return self._alerts() + [cause for stories in digests for story in stories for cause in story]

    def _wanted(self, *kinds):
        events = self._promises.durable.events
        return {position for position, kind, payload in events if kind in kinds and self._wants(kind, payload)}

    def _wants(self, kind, payload):
        if kind not in self.table["events"]:
            return False
        if payload.get("change") == "baseline" or payload.get("classification") == "skip":
            return False
        if "query" in self.table and kind == "item-classified" and not payload["title"].startswith("Notes"):
            return False
        link = payload.get("link") or payload.get("article_url")
        sources = self.table["sources"]
        return not (link and sources) or any(link.startswith(f"https://{name}.") for name in sources)


class ReportFiles:
    """Each is replaced whole and durably, as `write_file` promises. A process may die between any two."""

    def __init__(self, scheduler, disk, promises):
        self._scheduler, self._disk, self._promises = scheduler, disk, promises
        self._files = {}
        self._at_append = {}
        """By report id: its own file and the latest report, as they were when its event was written."""

    def replace(self, path, content):
        self._scheduler.step("replace", path.name)
        if self._disk.room == 0:
            with storage("write", path):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        self._files[path] = content

    def write(self, path, parts):
        self.replace(path, b"".join(parts))

    def watch(self, appended):
        for line in appended.splitlines():
            if b'"report-published"' in line and (event := orjson.loads(line))["type"] == "report-published":
                report_id = event["payload"]["report_id"]
                paths = [WORKSPACE.report] + [WORKSPACE.kept_report(report_id)] * ("quiet" not in event["payload"])
                require(self._files.keys() >= set(paths), "report recorded before its files", report_id)
                self._at_append[report_id] = {self._files[path] for path in paths}

    def check_settled(self, replayed):
        """`replayed` is each report's Markdown by its id, made from the log alone."""
        log = self._promises.durable
        reports = [report for _, report in log.of_type("report-published")]
        for position, item in log.of_type("item-classified"):
            ids = [one["report_id"] for one in reports if one["from"] <= position <= one["to"]]
            require(ids, "item in no report", position)
            require(len(ids) == 1, "item in two reports", f"{position} is in {ids}")
            is_shown = item["classification"] == "skip" or item["link"].encode() in replayed[ids[0]]
            require(is_shown, "item missing from its report", position)
        for report_id, is_quiet in ((one["report_id"], "quiet" in one) for one in reports):
            require(self._at_append[report_id] == {replayed[report_id]}, "report recorded before its files", report_id)
            kept = self._files.get(WORKSPACE.kept_report(report_id))
            require(is_quiet or kept == replayed[report_id], "report changed", report_id)
