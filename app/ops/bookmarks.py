"""Bookmarks: a log position and its line's hash. The hash detects a restore that put another event at that position."""

import re
from collections.abc import Callable

from watchline.events.envelope import line_hash
from watchline.events.errors import UsageError
from watchline.projections.erasures import Erasures
from watchline.projections.read_model import ReadModel


class RewoundError(UsageError):
    """The log no longer has the line that a bookmark names."""


def bookmark(position: int, line: bytes) -> str:
    return f"{position}:{line_hash(line)[:12]}"


def bookmark_at(state: ReadModel, position: int, as_shown: Callable[[bytes], bytes] = bytes) -> str:
    """Hash the line as the reader is shown it. A hash of the unmasked line could confirm a guess at a secret."""
    line = state.log.line_at(position)
    state.log.confirm()  # Otherwise a line that a restore has just put there could pass for one that was read.
    return bookmark(position, as_shown(line))


def position_of(state: ReadModel, after: int | str, as_shown: Callable[[bytes], bytes] = bytes) -> int:
    """Return the position of a bookmark or a bare number. Raises RewoundError if the log no longer has that line."""
    if not (found := re.fullmatch(r"([0-9]{1,15})(:[0-9a-f]+)?", str(after).strip())):
        raise UsageError("after: give the bookmark from your last call, or 0 for the beginning")
    position = int(found[1])
    is_past_end = position > state.log.position
    has_changed = not is_past_end and found[2] and found[0] != bookmark_at(state, position, as_shown)
    if is_past_end or (has_changed and not Erasures(state.log).has_changed(position)):
        raise RewoundError("the log was cut or restored since then, so that position means nothing; start again from 0")
    return position
