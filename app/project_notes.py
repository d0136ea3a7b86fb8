"""The two files that Watchline shares with a project's other tools: `STATE.md` and `insights.jsonl`."""

import logging
import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

import orjson

from watchline.events import times
from watchline.events.errors import StorageError, WatchlineError
from watchline.system.files import append_lines, replace_file, storage
from watchline.system.typed_files import encoding_of, read_text
from watchline.text.escaping import one_line

logger = logging.getLogger(__name__)


def _front_matter(folder: Path, key: str) -> str:
    try:
        text = read_text(folder / "STATE.md")
    except WatchlineError:
        return ""
    block = re.match(r"\s*---[ \t]*\n(.*?)\n---", text, re.DOTALL)
    found = re.search(
        rf"""(?im)^{key}[ \t]*:[ \t]*(?:"(.*?)"|'(.*?)'|(.*?))[ \t]*(?:\s#.*)?$""", block[1] if block else ""
    )
    return one_line("".join(filter(None, found.groups()))) if found else ""


def add_blocker(folder: Path, kind: str, text: str) -> str:
    """Add the blocker to `STATE.md`, if that file exists and does not have it yet, and return the blocker's tag."""
    tag = f'<blocker type="{kind}">{escape(one_line(text), quote=False)}</blocker>'
    path = folder / "STATE.md"
    if not path.is_file():
        return tag
    stage = re.sub(r"[\[\]]", "", _front_matter(folder, "stage")) or "watch"
    line = f"[{stage}] [{times.stamp(times.now())[:10]}]: {tag}"
    try:
        with storage("read", path):
            data = path.read_bytes()
        encoding = encoding_of(data)
        state = data.decode(encoding, "surrogateescape")
        if tag not in state:
            replace_file(path.resolve(), _with_blocker(state, line).encode(encoding, "surrogateescape"))
    except (StorageError, UnicodeError) as error:
        logger.warning("the blocker was not added to %s: %s", path, error)
    return tag


def _with_blocker(state: str, line: str) -> str:
    newline = "\r\n" if "\r\n" in state else "\n"
    block = re.search(r"(?ims)^[\ufeff \t]*<blockers>.*?(?=[ \t]*</blockers>)", state)
    before, after = (state[: block.end()], state[block.end() :]) if block else (state, "")
    if before and not before.endswith("\n"):
        before += newline
    added = [line] if block else ["", "<blockers>", line, "</blockers>"]
    return before + newline.join([*added, after])


def add_insight(folder: Path, insight: str, written: Sequence[str]) -> None:
    line = {
        "ts": times.whole_seconds(times.stamp(times.now())),
        "agent": "design-authority-watcher",
        "cycle": _front_matter(folder, "cycle"),
        "stage": _front_matter(folder, "stage"),
        "one_line_insight": insight[:200],
        "artifacts_written": list(written),
    }
    append_lines(folder / "intel" / "insights.jsonl", [orjson.dumps(line)])
