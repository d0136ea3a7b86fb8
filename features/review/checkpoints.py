"""Where a review starts (`--checkpoint`), and whether it may save the next start (`--state-out`)."""

import logging
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from watchline.events import times
from watchline.events.errors import FileError, UsageError
from watchline.events.sources import Source
from watchline.features.review.sightings import locator_of
from watchline.features.review.state import MonitorState, SourceMark, read_state, time_text
from watchline.system.typed_files import read_text

logger = logging.getLogger(__name__)

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


@dataclass(frozen=True)
class Checkpoint:
    """A date (`cutoff`) or a saved `state`. With neither, the review takes a baseline."""

    shown: str = "new"
    cutoff: str | None = None
    state: MonitorState | None = None
    error: str | None = None
    """Why the state file could not be used."""

    @property
    def is_baseline(self) -> bool:
        return not self.state and not self.cutoff

    def marks(self, sources: Sequence[Source]) -> dict[str, SourceMark | None]:
        """The state's row for each source id. A source that was renamed is found by its address."""
        marks = {mark.id: mark for mark in (self.state.sources if self.state else ())}
        requested = {source.id for source in sources}
        renamed = {mark.locator: mark for mark in marks.values() if mark.id not in requested}
        return {source.id: marks.get(source.id) or renamed.pop(locator_of(source), None) for source in sources}

    def since(self, mark: SourceMark | None) -> str | None:
        """The time from which a source's history is needed."""
        if not self.state:
            return self.cutoff
        return (mark and (self.state.boundary_of(mark) or mark.last_observed_at)) or self.state.as_of


def read_checkpoint(written: str, as_of: str, state_out: Path | None) -> Checkpoint:
    word, path = written.strip().lower(), Path(written)
    if word == "new":
        return Checkpoint()
    if not os.path.lexists(path):
        if cutoff := _cutoff(word, times.parse(as_of)):
            if cutoff > as_of:
                raise UsageError(f"--checkpoint {written} is later than the review's own time, {as_of}")
            return Checkpoint(written, cutoff)
        if not (path == state_out or re.search(r"\.[a-z]+$", word)):
            raise UsageError(
                f'--checkpoint "{written}" is not "new", a date (YYYY-MM-DD), a weekday, a length such as 7d, or a file'
            )
        if state_out and path != state_out and state_out.exists():
            raise UsageError(f"--checkpoint {written} does not exist; correct it, or say new to replace {state_out}")
        return Checkpoint(f"{written}, which does not exist yet")
    try:
        return Checkpoint(written, state=read_state(read_text(path)).without_future(time_text(times.now())))
    except (ValueError, FileError) as error:
        return Checkpoint(written, error=f"{written}: {error}" if isinstance(error, ValueError) else str(error))


def _cutoff(word: str, now: datetime) -> str | None:
    moment = None
    midnight = now.replace(hour=0, minute=0, second=0)
    if word in ("today", "yesterday", *_WEEKDAYS):
        back = (now.weekday() - _WEEKDAYS.index(word) - 1) % 7 + 1 if word in _WEEKDAYS else word == "yesterday"
        moment = midnight - timedelta(days=back)
    with suppress(ValueError):
        moment = now - timedelta(seconds=times.seconds_in(word))
    with suppress(UsageError):
        moment = moment or times.typed_moment("", word)
    return time_text(max(moment, times.parse("1970-01-01"))) if moment else None


def may_write(state_out: Path, checkpoint: Checkpoint) -> bool:
    """Whether the review may write `--state-out`. Only an empty file or a readable state is ever replaced."""
    if not state_out.exists() or (state_out.is_file() and not state_out.stat().st_size and not checkpoint.error):
        return True
    was_read = checkpoint.state or checkpoint.error
    if was_read and Path(checkpoint.shown).exists() and state_out.samefile(checkpoint.shown):
        return not checkpoint.error
    try:
        read_state(read_text(state_out))
    except ValueError as error:
        raise UsageError(
            f"--state-out {state_out} would replace a file that is no usable state ({error}); name another"
        ) from None
    if not (checkpoint.state or checkpoint.cutoff or checkpoint.error):
        logger.warning("%s is replaced by a new baseline; to go on from a state, give it as --checkpoint", state_out)
    # A proposed baseline must not replace a good state.
    return not checkpoint.error
