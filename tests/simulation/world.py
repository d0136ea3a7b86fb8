"""One schedule: a storm of faults, then calm until nothing moves, then the verdict."""

import logging
import traceback
from contextlib import ExitStack, closing, contextmanager
from unittest.mock import patch

from simulation.beside_log import IndexFile, Lock
from simulation.disk import Disk
from simulation.faults import Faults
from simulation.network import Network
from simulation.outputs import ReportFiles, Server, SimulatedReceiver
from simulation.processes import Consumer, Deliverer, Host, Subscriber, Worker
from simulation.promises import Promises, require
from simulation.publisher import Publisher
from simulation.scheduler import Scheduler, ViolationError
from watchline.app import reports
from watchline.consumers.delivery import routes
from watchline.events import times
from watchline.events.report_events import ReportPublished
from watchline.projections.read_model import Store
from watchline.projections.reports.rendering import Report
from watchline.store import event_store, index
from watchline.store.log import Log
from watchline.system import files

_CALM_ROUNDS = 40
_ROUND_SECONDS = 3600
"""Long enough for a dead process's heartbeat to lapse, and for a route's longest back-off."""


class World:
    def __init__(self, seed):
        self.seed = seed
        self.scheduler = scheduler = Scheduler(seed)
        self.disk = Disk(scheduler)
        self.lock = Lock(scheduler)
        self.index = IndexFile(scheduler, self.disk)
        self.network = Network(scheduler)
        self.publisher = Publisher(scheduler)
        self.promises = Promises(self.disk, self.network.server)
        self.network.watch = self.promises.watch
        self.server = Server(scheduler, self.promises)
        self.report_files = ReportFiles(scheduler, self.disk, self.promises)
        self.disk.watch = self.report_files.watch
        self.keep_events = scheduler.random.choice([2, 5, 1000])
        self.stormy = True
        self.due = list(self.publisher.sources)
        self.jobs = []
        self.batch = None
        self.is_report_due = False
        self._serve = Host(self, "serve")
        scheduler.processes = [
            self._serve,
            Host(self, "run"),
            Worker(self, "worker"),
            Worker(self, "worker"),
            Consumer(self, "classifier"),
            Consumer(self, scheduler.random.choice(["classifier", "kfm"])),
            Consumer(self, "kfm"),
            Subscriber(self, "subscriber"),
            Deliverer(self, "deliverer"),
            Deliverer(self, "deliverer"),
        ]

    def run(self):
        """Returns what went wrong, or None."""
        with closing(self.index), self._faked():
            self.route = routes.Route.model_validate(self.server.table)
            try:
                self._storm()
                self._calm()
                self._judge()
            except ViolationError as violation:
                return str(violation)
            except Exception as error:
                self.scheduler.note("traceback", traceback.format_exc())
                return f"crashed: {error!r}"
        return None

    @contextmanager
    def _faked(self):
        with ExitStack() as stack:
            for module, name, fake in (
                (files, "os", self.disk),
                (index, "sqlite3", self.index),
                (index, "Path", self.index.path),
                (event_store, "FileLock", lambda path: self.lock),
                (event_store, "secrets", self.scheduler),
                (times, "now", self.scheduler.clocks.now),
                (routes, "RECEIVERS", ["simulated"]),
                (routes, "receiver_class", lambda name: SimulatedReceiver),
                (SimulatedReceiver, "server", self.server),
                (SimulatedReceiver, "is_for_people", self.server.is_for_people),
                (reports, "replace_file", self.report_files.replace),
                (reports, "write_file", self.report_files.write),
                (reports, "add_insight", lambda *_: self.scheduler.step("insight")),
            ):
                stack.enter_context(patch.object(module, name, fake))
            stack.callback(logging.disable, logging.root.manager.disable)
            logging.disable(logging.WARNING)
            yield

    def _storm(self):
        scheduler, random = self.scheduler, self.scheduler.random
        scheduler.faults = Faults(self).choose()
        scheduler.fault_rate = random.choice([0.003, 0.01, 0.025])
        scheduler.switch_rate = random.choice([0, 0.01, 0.03])
        self.network.mishaps = random.sample(["drop", "repeat", "delay"], random.randint(0, 3))
        self.network.mishap_rate = random.choice([0.2, 0.6])
        for _ in range(random.randint(30, 80)):
            scheduler.seconds += random.random()
            while scheduler.chance(0.3):
                self.due.append(random.choice(self.publisher.sources))
            if self.network.delayed and scheduler.chance(0.2):
                self.network.deliver_one_late()
            self.is_report_due |= scheduler.chance(0.04)
            if scheduler.chance(0.1):
                self.index.write_back()
            if self.disk.room == 0 and scheduler.chance(0.2):
                self.disk.room = None
            scheduler.turn()
            self.promises.check_streams()

    def _calm(self):
        self.scheduler.note("calm")
        self.scheduler.faults, self.scheduler.switch_rate, self.stormy = [], 0, False
        self.network.mishaps, self.network.breaking, self.disk.room = [], False, None
        self.server.failure_rate = 0
        self.scheduler.clocks.errors["host"] = 0  # The other machines' clocks may stay wrong.
        while self.network.delayed:
            self.network.deliver_one_late()
        self._settle()
        self.publisher.post_or_edit()
        # Whatever the clocks have said, a day brings a check of each source, and one must now be enough.
        self.scheduler.seconds += times.DAY
        self.due, earlier = self._serve.due_sources(), {*self.promises.checks}
        require(self.due == self.publisher.sources, "source not due after a day", self.due)
        self._settle()
        self.promises.check_dates(earlier, times.stamp(times.now()))
        # The next day brings a report and a digest.
        self.scheduler.seconds += times.DAY
        self.is_report_due = self._serve.is_report_due()
        self._settle()

    def _settle(self):
        """A `run` comes once, and `serve` must do the rest without it."""
        processes = self.scheduler.processes
        for _ in range(_CALM_ROUNDS):
            self.scheduler.seconds += _ROUND_SECONDS
            if not sum(map(self.scheduler.turn, processes)):
                return
            processes = [one for one in processes if one.role != "run"]
        require(False, "never settles", f"still busy after {_CALM_ROUNDS} rounds with no fault")

    def _judge(self):
        self.promises.check_settled(self.publisher.feeds, self.keep_events)
        self.server.check_settled()
        replay = Store(Log(self.disk.path()), None)
        self.report_files.check_settled(replay.read(_markdown_by_report))
        replayed = replay.read(lambda state: state.log.digest())
        require(
            self._serve.store.read(lambda state: state.log.digest()) == replayed,
            "index differs from a replay",
            replayed,
        )


def _markdown_by_report(state):
    published = (event.payload for event in state.log.events(ReportPublished))
    return {one.report_id: Report.of(state, one).markdown().encode() for one in published}


def failure(seed, problem, mutant=None):
    rerun = f"make simulate SEED={seed}" + (f" MUTANT={mutant}" if mutant else "")
    return f"seed {seed}: {problem[:400]}\n  rerun: {rerun}"
