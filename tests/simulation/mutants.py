"""Faults put into the real code, each of which the simulation must find. A mutant edits one function's own text."""

import inspect
from collections.abc import Callable
from contextlib import contextmanager
from typing import NamedTuple

from watchline.app.engine.fleet.inbox_consumer import InboxConsumer
from watchline.app.engine.fleet.relay import _lines_after
from watchline.app.reports import _draft, publish, write_report
from watchline.app.routing.router import Router
from watchline.broker.groups import Group
from watchline.consumers.delivery.messages import _message
from watchline.consumers.delivery.sending import send
from watchline.consumers.recorder.clock import correct_clock, on_our_clock
from watchline.consumers.recorder.recorder import Recorder, _is_pending
from watchline.events.routing import chosen_as
from watchline.projections.routing import RoutingProjection
from watchline.projections.work.projection import WorkProjection
from watchline.store.log import Log
from watchline.system.files import append_lines, sync


class Mutant(NamedTuple):
    function: Callable
    old: str
    new: str
    breaks: tuple[str, ...]
    """How the violation that it causes may begin."""


_EARLY = ("result before durable", "acknowledged before durable")
_UNSAFE = ("published before durable", "sent before durable", *_EARLY)
_TWICE = ("recorded twice",)
_UNANSWERED = ("classifications differ from items", "candidates differ from items")

MUTANTS = {
    # A writer syncs, and then syncs again as it reads its own lines into the index. This removes both.
    "no-fsync": Mutant(sync, "os.fsync(descriptor)", "pass", _UNSAFE),
    "no-fsync-by-writer": Mutant(append_lines, "sync(descriptor)", "pass", _EARLY),
    "ack-before-append": Mutant(
        InboxConsumer._record,
        "read = ",
        "self._inbox.acknowledge(messages, delete=True); read = ",
        ("acknowledged before durable",),
    ),
    "no-fsync-by-reader": Mutant(Log.blocks, "sync_path(self.path)", "pass", _UNSAFE),
    "no-folder-sync": Mutant(Log.blocks, "sync_folders(self.path)", "pass", _UNSAFE),
    "no-seal": Mutant(append_lines, "if size and ", "if False and ", _EARLY),
    "short-write-ignored": Mutant(append_lines, "< len(content)", "< 0", _EARLY),
    "no-result-dedupe": Mutant(_is_pending, "return False", "return True", _TWICE),
    "no-failure-dedupe": Mutant(Recorder._decide, "state.sources.has_failed_check(check.check_id)", "False", _TWICE),
    "no-version-check": Mutant(Recorder._decide, 'return [], _check_result(check, "stale", "clean")', "pass", _TWICE),
    "cursor-before-items": Mutant(
        Recorder.judge, "events.append(ending(", "events.insert(0, ending(", ("item lost", *_EARLY)
    ),
    "no-clock-correction": Mutant(correct_clock, "store.write(", "None and store.write(", ("source not due",)),
    "worker-clock-trusted": Mutant(on_our_clock, " and not is_early", "", ("check dated by a wrong clock",)),
    "no-refill": Mutant(InboxConsumer.step, "in passed.items()", "in ()", _UNANSWERED),
    "no-takeover": Mutant(Group._unacknowledged, " or holder not in living", "", ("subscriber differs", *_UNANSWERED)),
    "relay-skips-one": Mutant(_lines_after, "lines_after(last, ", "lines_after(last + 1, ", ("stream differs",)),
    "index-depends-on-batches": Mutant(
        WorkProjection.flush,
        "self._unclassified.clear()",
        "self._run('UPDATE sources SET failures = failures + 1'); self._unclassified.clear()",
        ("index differs from a replay",),
    ),
    "refusal-taken-as-delivery": Mutant(
        send,
        "said = redacted(route, str(error))",
        "return",
        ("not delivered",),
    ),
    "failure-ends-the-work": Mutant(
        WorkProjection._delivery_failed,
        "failed = event.payload",
        "return self._delivery_made(event)",
        ("not delivered",),
    ),
    "id-depends-on-attempt": Mutant(_message, "id=_id(", "id=_id(attempt, ", ("delivery id changed",)),
    "id-ignores-event": Mutant(_message, ", event.position, cause_hash)", ")", ("delivery id used for two",)),
    "sources-not-filtered": Mutant(
        chosen_as, "if chosen.sources and payload", "if False and payload", ("sent against the filter",)
    ),
    "no-attempt-dedupe": Mutant(
        _is_pending, "result.payload.attempt == attempts + 1", "True", ("recorded twice: ('delivery-failed'",)
    ),
    "no-delivery-dedupe": Mutant(
        _is_pending,
        "return False",
        "return result.payload.type == 'delivery-made'",
        ("recorded twice: ('delivery-made'",),
    ),
    "router-trusts-its-snapshot": Mutant(
        Router._record, "_basis(state, position) == basis", "True", ("item routed twice", "recorded twice")
    ),
    "router-skips-ahead": Mutant(
        RoutingProjection._decided, "min(through, position)", "position + 2", ("item never routed",)
    ),
    "digest-drops-an-item": Mutant(
        Router._choices, "arrivals=undecided", "arrivals=undecided[bool(route.digest) :]", ("item never routed",)
    ),
    "reports-overlap": Mutant(_draft, "state.reports.reported_until() + 1", "1", ("item in two reports",)),
    "report-stops-short": Mutant(_draft, "end=last", "end=max(first, last - 2)", ("item in no report",)),
    "report-recorded-first": Mutant(
        publish,
        "write_snapshot(workspace, state)",
        "store.append(report.published); write_report(workspace, report, kept=True, latest=True); return [], report",
        ("report recorded before its files",),
    ),
    "latest-report-stale": Mutant(
        write_report, "if latest:", "if report.published.start == 1:", ("report recorded before its files",)
    ),
}


@contextmanager
def mutated(name):
    """The function keeps its identity, so every module that imported it runs the mutant. None changes nothing."""
    if name is None:
        yield
        return
    function, old, new, _ = MUTANTS[name]
    text = inspect.getsource(function)
    assert text.count(old) == 1, f"{function.__qualname__} has changed; update the mutant {name} in {__file__}"
    made = {}
    # A method's text is indented, and is valid as it stands under an `if`.
    exec(("if True:\n" if text[0] == " " else "") + text.replace(old, new), function.__globals__, made)
    original, function.__code__ = function.__code__, made[function.__name__].__code__
    try:
        yield
    finally:
        function.__code__ = original
