"""`--checkpoint`, `--state-out` and `--profile`: a review's files."""

import logging
import os
import re
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from watchline.app.workspace import Workspace
from watchline.events import times
from watchline.events.errors import FileError, UsageError
from watchline.features.review.comparison import Checkpoint
from watchline.features.review.state import read_state
from watchline.system.typed_files import read_text

logger = logging.getLogger(__name__)

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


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
        now = times.whole_seconds(times.stamp(times.now()))
        return Checkpoint(written, state=read_state(read_text(path)).without_future(now))
    except (ValueError, FileError) as error:
        return Checkpoint(written, error=f"{written}: {error}" if isinstance(error, ValueError) else str(error))


def _cutoff(word: str, now: datetime) -> str | None:
    moment = None
    midnight = now.replace(hour=0, minute=0, second=0)
    if word in ("today", "yesterday", *_DAYS):
        back = (now.weekday() - _DAYS.index(word) - 1) % 7 + 1 if word in _DAYS else word == "yesterday"
        moment = midnight - timedelta(days=back)
    with suppress(ValueError):
        moment = now - timedelta(seconds=times.seconds_in(word))
    with suppress(UsageError):
        moment = moment or times.typed_moment("", word)
    return times.whole_seconds(times.stamp(max(moment, times.parse("1970-01-01")))) if moment else None


def may_write(state_out: Path, checkpoint: Checkpoint) -> bool:
    """Only a state that this release can read is ever replaced."""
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
    # A proposed baseline must not take the place of a good state either.
    return not checkpoint.error


def profile_path(written: str, workspace: Workspace) -> Path | None:
    if written.lower() == "off":
        return None
    if written.lower() != "auto":
        return Path(written)
    path = Path(os.environ.get("WATCHLINE_PROFILE") or workspace.root / "profile.toml")
    return path if path.is_file() else None
