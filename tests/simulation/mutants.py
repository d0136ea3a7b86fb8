"""Faults put into the real code, each of which the simulation must find. A mutant edits one function's own text."""

import inspect
from collections.abc import Callable
from contextlib import contextmanager
from typing import NamedTuple

from watchline.app.engine.inbox_consumer import InboxConsumer
from watchline.app.engine.relay import _lines_after
from watchline.broker.groups import Group
from watchline.consumers.recorder.recorder import Recorder, _is_owed
from watchline.projections.work.projection import WorkProjection
from watchline.store.log import Log
from watchline.system.files import append_lines


class Mutant(NamedTuple):
    function: Callable
    old: str
    new: str
    breaks: tuple[str, ...]
    """How the violation that it causes may begin."""


_EARLY = ("receipt before durable", "acknowledged before durable")
_UNSAFE = ("published before durable", *_EARLY)
_TWICE = ("recorded twice",)
_UNANSWERED = ("classifications differ from items", "candidates differ from items")

MUTANTS = {
    "no-fsync": Mutant(append_lines, "sync(descriptor)", "pass", _EARLY),
    "ack-before-append": Mutant(
        InboxConsumer._record,
        "letters = ",
        "self._inbox.acknowledge(messages, delete=True); letters = ",
        ("acknowledged before durable",),
    ),
    "no-fsync-by-reader": Mutant(Log.blocks, "sync_path(self.path)", "pass", _UNSAFE),
    "no-folder-sync": Mutant(Log.blocks, "sync_folders(self.path)", "pass", _UNSAFE),
    "no-seal": Mutant(append_lines, "if size and ", "if False and ", _EARLY),
    "short-write-ignored": Mutant(append_lines, "< len(content)", "< 0", _EARLY),
    "no-result-dedupe": Mutant(_is_owed, "return False", "return True", _TWICE),
    "no-failure-dedupe": Mutant(Recorder._decide, "state.sources.has_failed_check(check.check_id)", "False", _TWICE),
    "no-version-check": Mutant(Recorder._decide, 'return [], _receipt(check, "stale", "clean")', "pass", _TWICE),
    "cursor-before-items": Mutant(
        Recorder.judge, "events.append(ending(", "events.insert(0, ending(", ("item lost", *_EARLY)
    ),
    "no-refill": Mutant(InboxConsumer.step, "in passed.items()", "in ()", _UNANSWERED),
    "no-takeover": Mutant(Group._unacknowledged, " or holder not in living", "", ("subscriber differs", *_UNANSWERED)),
    "relay-skips-one": Mutant(_lines_after, "lines_after(last, ", "lines_after(last + 1, ", ("stream differs",)),
    "index-depends-on-batches": Mutant(
        WorkProjection.flush,
        "self._unclassified.clear()",
        "self._run('UPDATE sources SET failures = failures + 1'); self._unclassified.clear()",
        ("index differs from a replay",),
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
