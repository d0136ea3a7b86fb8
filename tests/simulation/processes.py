"""The fleet. Each process wires real parts as the Redis runner does, and starts afresh after it is killed."""

from functools import cache, partial

from simulation.beside_log import INDEX
from simulation.outputs import WORKSPACE
from simulation.scheduler import Killed
from watchline.app.config.schedule import Schedule, next_check, report_is_due
from watchline.app.config.settings import Configuration, Settings
from watchline.app.engine.fleet.group_consumer import GroupConsumer
from watchline.app.engine.fleet.inbox_consumer import InboxConsumer
from watchline.app.engine.fleet.relay import Relay
from watchline.app.reports import publish
from watchline.app.routing.router import Router
from watchline.broker.inbox import send_checks, send_results
from watchline.broker.streams import Streams
from watchline.consumers.classifier.rules import PRESETS, load_rules
from watchline.consumers.delivery.messages import Batch, due_batch
from watchline.consumers.delivery.sending import send_batch
from watchline.consumers.recorder.clock import correct_clock
from watchline.consumers.recorder.recorder import Recorder
from watchline.consumers.registry import consumers
from watchline.events import times
from watchline.events.checks import Request, RunOptions
from watchline.events.errors import StorageError, TransportError
from watchline.events.report_events import ReportPublished
from watchline.projections.read_model import Store
from watchline.store.log import Log


@cache
def _rules():
    return load_rules(PRESETS["default"])


class Process:
    on_host = False

    def __init__(self, world, role):
        self.world, self.scheduler, self.role = world, world.scheduler, role
        self.streams = Streams(world.network, "watchline")
        self.alive = False

    def can_run(self):
        return True

    def turn(self):
        try:
            with self.streams.errors():
                if not self.alive:
                    self.alive = True
                    self.start()
                return self.work()
        except Killed:
            return True
        except (StorageError, TransportError) as error:
            self.scheduler.note("error", str(error))
            # `serve` tries again, and `run` exits.
            self.alive = self.alive and self.scheduler.chance(0.7)
            return True

    def start(self):
        pass


class Host(Process):
    """`serve`, or a `run` beside it: asks for checks, records, relays the log, routes, delivers and reports."""

    on_host = True

    def can_run(self):
        return not self.world.lock.depth

    def start(self):
        self.store = Store(Log(self.world.disk.path()), self.world.disk.path(INDEX), self.scheduler.clocks.now)
        self._recorder = Recorder(self.store)
        self._inbox_consumer = InboxConsumer(
            self.streams, self._recorder, Relay(self.store, self.streams, self.world.keep_events)
        )
        self._listed = False
        settings = Settings(route=(self.world.route,), stories={"evidence": "hard"})
        self._config = Configuration(settings, _rules(), self.world.publisher.sources)
        self._router = Router(WORKSPACE, self.store, self._config)

    def work(self):
        if not self._listed:
            self._recorder.list_routes([self.world.route])
            self._recorder.list_sources(self.world.publisher.sources)
            self._listed = True
        worked = self._inbox_consumer.step()
        worked |= bool(self._router.route_alerts())
        worked |= self._deliver()
        if self.world.is_report_due:
            self.world.is_report_due = False
            publish(WORKSPACE, self.store, self._config, [], RunOptions())
            if self.world.route.digest and self.world.stormy:
                self._router.make_digests("route")
            worked = True
        if self._router.due_digests():
            worked |= bool(self._router.make_digests())
        if self.world.due:
            correct_clock(self.store, self._config.sources)
            due, self.world.due = self.world.due, []
            self.world.jobs += self.store.read(lambda state: [self._request(state, source) for source in due])
            return True
        return worked

    def due_sources(self):
        correct_clock(self.store, sources := self._config.sources)
        known, now = self.store.read(lambda state: {one.id: one for one in state.sources.all()}), times.now()
        return [one for one in sources if (next_check(one, known[one.id], None, Schedule()) or now) <= now]

    def is_report_due(self):
        last = self.store.read(lambda state: next(state.log.latest(ReportPublished, 1), None))
        return report_is_due(last and times.parse(last.timestamp), Schedule(), times.now())

    def _deliver(self):
        """`run` sends a batch itself and `serve` hands it to a deliverer, so both may send the same message."""
        world = self.world
        # `run` holds back at most of its turns, or it would leave the deliverer nothing to send.
        if world.batch if self.role == "serve" else self.scheduler.chance(0.75):
            return False
        if not (batch := self.store.read(partial(due_batch, world.route, times.stamp(times.now())))):
            return False
        if self.role == "serve":
            world.batch = batch.model_dump_json(exclude_defaults=True)
        else:
            for result in send_batch(batch, WORKSPACE.root):
                self._recorder.record_results([result])
        return True

    def _request(self, state, source):
        known, check_id = state.sources.get(source.id), self.scheduler.token_hex(8)
        self.world.promises.asked_at[check_id] = state.log.position
        now = times.stamp(times.now())
        return Request(check_id=check_id, source=source, version=known.version, cursor=known.cursor, asked_at=now)


class Worker(Process):
    """Takes jobs in any order and may be slow to send, so a check's cursor is often stale when it arrives."""

    def start(self):
        self._made = []

    def work(self):
        world, random = self.world, self.scheduler.random
        for _ in range(random.randint(min(1, len(world.jobs)), len(world.jobs))):
            while world.stormy and self.scheduler.chance(0.5):
                world.publisher.post_or_edit()
            request = world.jobs.pop(random.randrange(len(world.jobs)))
            check = world.publisher.answer(request, failing=world.stormy and self.scheduler.chance(0.1))
            world.promises.checks[check.check_id] = check
            self._made.append(check)
        random.shuffle(self._made)
        count = random.randint(0, len(self._made)) if world.stormy else len(self._made)
        sent, self._made = self._made[:count], self._made[count:]
        send_checks(self.streams, sent, "asker")
        return bool(sent)


class Deliverer(Process):
    """Lets go of a batch only after its results were sent, so a batch is sent again if it dies."""

    def work(self):
        if not self.world.batch:
            return False
        for result in send_batch(Batch.model_validate_json(self.world.batch), None):
            send_results(self.streams, [result])
        self.world.batch = None
        return True


class _GroupMember(Process):
    def start(self):
        self.heartbeat = self.streams.heartbeat(self.role)
        self.heartbeat.name = f"host-1-{self.scheduler.token_hex(2)}"


class Consumer(_GroupMember):
    def start(self):
        super().start()
        [consumer] = (consumer for consumer in consumers(_rules) if consumer.name == self.role)
        self._member = GroupConsumer(self.streams, consumer, self.heartbeat.name)

    def work(self):
        self.heartbeat.beat()
        return self._member.step()


class Subscriber(_GroupMember):
    def work(self):
        self.heartbeat.beat()
        group = self.streams.group(self.streams.candidates, "subscriber", self.heartbeat.name)
        messages = group.read(2)
        for message in messages:
            self.scheduler.step("print")
            self.world.promises.received.add(message.fields[b"event"])
            group.acknowledge([message])
        return bool(messages)
