"""A user's checker: any executable, given the watch as JSON in its first argument, that prints one line."""

import asyncio
import json
import os
import re
import socket
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from watchline.events import times
from watchline.events.entries import Entry
from watchline.events.errors import SourceError
from watchline.events.source_events import WATERMARK, Cursor
from watchline.producers.own_checkers import fault, program
from watchline.producers.parsing.dates import parse_date
from watchline.producers.source_type import AnyFields, Increment, Manifest, SourceQuery, SourceType
from watchline.system.processes import kill_group
from watchline.text.escaping import without_escapes

_ENVIRONMENT = ("PATH", "HOME", "LANG", "LC_ALL", "TZ", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR")
_OUTCOMES = ("clean", "dirty", "hold", "ratelimited", "error", "misconfig")
_STDERR_KEPT = 20_000


async def check(query: SourceQuery[AnyFields]) -> Increment:
    output, stderr = await run(query)
    try:
        return read_result(query, output)
    except ValueError as error:
        raise SourceError(in_words(error, query.secrets.scrub(stderr))) from None


def in_words(error: ValueError, stderr: str) -> str:
    last = stderr.strip().rpartition("\n")[2][:200]
    return f"its checker {error}" + (last and f"; its stderr ends: {last}")


async def run(query: SourceQuery[AnyFields]) -> tuple[str, str]:
    """Run the checker, and return its stdout and the end of its stderr. Its exit code is ignored."""
    watch, folder = query.source.watch, query.checkers
    assert watch
    if not folder or not (path := program(folder.absolute(), watch.type)):
        fix = "install it there with its manifest, or keep the watch on the log's host with local = true"
        raise SourceError(f"there is no checker checkers/{watch.type}.py on {socket.gethostname()}; {fix}", "misconfig")
    if problem := fault(folder, watch.type):
        raise SourceError(problem, "misconfig")
    entry = {
        "id": query.source.id,
        **watch.fields,
        "type": watch.type,
        "last_checked_ts": times.epoch_text(query.since),
    }
    environment = {name: os.environ[name] for name in _ENVIRONMENT if name in os.environ} | query.secrets.credentials()
    limits, loop = query.request.limits, asyncio.get_running_loop()
    try:
        child, output = await loop.subprocess_exec(
            lambda: _CheckerOutput(int(limits.checker_output_mb * 2**20)),
            *(path, json.dumps(entry)),
            stdin=asyncio.subprocess.DEVNULL,
            cwd=path.parent.parent,
            env=environment,
            start_new_session=True,
        )
    except OSError as error:
        fix = "check its #! line, which must name a program that exists and must not end in a carriage return"
        raise SourceError(f"checkers/{path.name} cannot be started ({error.strerror}); {fix}", "misconfig") from None
    try:
        async with asyncio.timeout(limits.fetch_seconds):
            await output.finished.wait()
            # A child that the checker left behind may hold the pipes open for ever.
            kill_group(child.get_pid())
            with suppress(TimeoutError):
                await asyncio.wait_for(output.drained.wait(), 1)
    except TimeoutError:
        fix = "raise limits.fetch-seconds in watchline.toml"
        raise SourceError(f"its checker was stopped after {limits.fetch_seconds:g} s; {fix}", "ratelimited") from None
    finally:
        kill_group(child.get_pid())
        await output.exited.wait()
        child.close()
    if len(output.out) > output.cap:
        fix = "raise limits.checker-output-mb in watchline.toml"
        raise SourceError(f"its checker printed more than {limits.checker_output_mb:g} MB; {fix}")
    return output.out.decode("utf-8-sig", "replace"), without_escapes(output.err.decode(errors="replace"))


class _CheckerOutput(asyncio.SubprocessProtocol):
    def __init__(self, cap: int) -> None:
        self.cap = cap
        self.out, self.err = bytearray(), bytearray()
        self.finished, self.exited, self.drained = asyncio.Event(), asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.err = (self.err + data)[-_STDERR_KEPT:]
        elif len(self.out) <= self.cap:
            self.out += data
        if len(self.out) > self.cap:
            self.finished.set()

    def process_exited(self) -> None:
        self.exited.set()
        self.finished.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


def read_result(query: SourceQuery[AnyFields], output: str) -> Increment:
    """Parse a checker's output. Raise ValueError if it is not a valid result, and SourceError if it is a failure."""
    result = _result(output)
    outcome, count = result.get("outcome"), result.get("count") or 0
    # Scrubbed before it is cut, which could halve a secret.
    preview, reason = (query.secrets.scrub(str(result.get(key) or "")) for key in ("preview", "reason"))
    if outcome not in _OUTCOMES:
        raise ValueError(f"gave no outcome among {', '.join(_OUTCOMES)}")
    if outcome in ("ratelimited", "error", "misconfig"):
        raise SourceError((reason or preview)[:300] or f"its checker said {outcome}", outcome)
    if not re.fullmatch("[0-9]{1,18}", str(count)):
        raise ValueError("gave a count that is not a whole number")
    if not isinstance(complete := result.get("complete", True), bool):
        raise ValueError('gave a "complete" that is neither true nor false')
    try:
        advance_to = None if result.get("advance_to") in (None, "") else times.epoch_micros(result["advance_to"])
    except ValueError:
        # Treating it as absent would move the watermark to now, past what the checker may not have seen.
        raise ValueError("gave an advance_to that is not a number of epoch seconds") from None
    if not isinstance(items := result.get("items") or [], list) or not all(isinstance(item, dict) for item in items):
        raise ValueError("gave items that are not a list of objects")
    entries = [_entry(query, item) for item in items]
    answer = Increment(entries, advance_to, complete and outcome != "hold", reason[:300])
    if int(count) > len(entries) and outcome != "hold":
        return _with_count(query, answer, int(count), preview)
    return answer


def _with_count(query: SourceQuery[AnyFields], answer: Increment, count: int, preview: str) -> Increment:
    """Add one item that stands for the activity that the checker counted but did not list."""
    title = preview[:200] or f"{count} new"
    summary = f"{count} new" + (f", of which {len(answer.entries)} are listed" if answer.entries else "")
    make = partial(query.entry, title=title, summary=summary, content=preview if len(preview) > len(title) else "")
    if query.since < (query.request.watermark or 0):
        # Under --since the count mixes old and new. It is all backlog, and the next check still finds what is new.
        entry = make(f"since-{times.epoch_text(query.since)}", at=query.since + times.MICROS)
        return replace(answer, entries=[*answer.entries, entry], advance_to=0)
    # The id uses the log's watermark, so it is the same when this check is made again after a crash.
    start = int(query.cursor.get(WATERMARK, query.since))
    entry = make(f"since-{times.epoch_text(start)}", at=None)
    if answer.advance_to is None or answer.advance_to <= query.since:
        return replace(answer, entries=[*answer.entries, entry])
    # While the lag keeps the watermark short of advance_to, the checker counts the same activity at every check.
    marks: Cursor = {"counted": f"{answer.advance_to}:{entry.hash[:16]}"}
    return replace(answer, entries=[*answer.entries, *([entry] if marks != query.marks else [])], marks=marks)


def _result(output: str) -> dict[str, Any]:
    if not (line := output.strip().rpartition("\n")[2].strip()):
        raise ValueError("printed nothing")
    if older := re.fullmatch(r"([0-9]+|ratelimited|error|misconfig)\|(.*)", line, re.DOTALL):
        counted = older[1].isdigit()
        return {"outcome": "dirty" if counted else older[1], "count": older[1] if counted else 0, "preview": older[2]}
    with suppress(ValueError, RecursionError):
        if isinstance(result := json.loads(line, parse_float=str), dict):
            return result
    raise ValueError("printed a last line that is not a JSON object")


def _entry(query: SourceQuery[AnyFields], item: dict[str, Any]) -> Entry:
    name, title, summary, link, date, html, author = (
        "" if item.get(key) is None else str(item[key])
        for key in ("id", "title", "summary", "link", "published", "html", "author")
    )
    if not (name or title or summary or link):
        raise ValueError("gave an item with no id, title, summary or link")
    at = None
    with suppress(ValueError):
        at = times.epoch_micros(date)
    if at is None and (stated := parse_date(date)):
        at = times.micros(stated[0])
    entry = query.entry(name, title, at, summary=summary, link=link, html=html, author=author)
    # With no id of its own, the same words at another time are another event.
    return entry if name or not date else replace(entry, id=f"{entry.id}@{date if at is None else at}"[:2048])


TYPE = SourceType(
    about="a user's checker",
    manifest=Manifest(required=[], identity=[], checker_example={}),
    fields=AnyFields,
    check=check,
    is_built_in=False,
)
"""The registry gives each checker a copy with its own manifest and lag."""
