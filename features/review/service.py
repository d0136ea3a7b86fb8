"""Prepares a review: it parses the options as they were typed, and observes the sources."""

import re
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

from watchline.app.workspace import Workspace
from watchline.events import times
from watchline.events.errors import UsageError, suggest
from watchline.events.sources import Source
from watchline.features.review.checkpoints import read_checkpoint
from watchline.features.review.exclusions import exclusion
from watchline.features.review.observations import observe
from watchline.features.review.options import ReviewOptions
from watchline.features.review.profile import SELF, interests_for, profile_path
from watchline.features.review.scope import ReviewScope
from watchline.features.review.sightings import Observation
from watchline.features.review.state import time_text


class ReviewService:
    """The constructor parses the options, so that any mistake in them is found before anything is fetched."""

    def __init__(
        self,
        workspace: Workspace,
        *,
        sources: Sequence[str],
        checkpoint: str,
        interests: Sequence[str],
        exclude: Sequence[str],
        limit: int | None,
        profile: str = "off",
        audience: str = SELF,
        as_of: str | None = None,
        depth: str = "standard",
        state_out: Path | None = None,
        accept_gap: Sequence[str] = (),
        max_age: str | None = None,
    ) -> None:
        now = time_text(times.now())
        through = time_text(times.typed_moment("--as-of", as_of)) if as_of else now
        if not "1971" < through < "9000":
            raise UsageError(f"--as-of {as_of} is out of range")
        try:
            max_seconds = times.seconds_in(max_age) if max_age else None
        except ValueError as error:
            raise UsageError(f"--max-age: {error}") from None
        self._workspace = workspace
        self._scope = ReviewScope(workspace, sources)
        ids = [source.id for source in self._scope.sources]
        if unknown := next((name for name in _split(accept_gap) if name.lower() not in ids), None):
            raise UsageError(f"--accept-gap {unknown}: there is no such source here; {suggest(unknown, ids)}")
        audience = audience.strip().lower().replace("_", "-")
        path = profile_path(profile, workspace.root)
        self.options = ReviewOptions(
            interests=_split(interests),
            profile_interests=interests_for(audience, path) if path else [],
            checkpoint=read_checkpoint(checkpoint, through, state_out),
            exclusions=[exclusion(rule, ids) for rule in _split(exclude)],
            limit=limit,
            as_of=through,
            is_as_of_given=bool(as_of),
            latest_boundary=through if through <= time_text(times.now()) else f"{now[:10]}T00:00:00Z",
            accepted_gaps=[name.lower() for name in _split(accept_gap)],
            max_age=max_seconds,
            audience=audience,
            profile="on" if path else "off" if profile.lower() == "off" else "auto, but none was found",
            depth=depth,
            left_out=self._scope.left_out,
        )

    def observe(
        self, *, offline: bool, progress: Callable[[int, int], None] = lambda done, total: None
    ) -> list[Observation]:
        """Observe each source, and return the observations in the order in which the sources were given."""
        scope = self._scope
        found = {one.id: Observation(one, None, why) for one in scope.sources if (why := scope.unreadable.get(one.url))}
        homes: dict[Workspace, list[Source]] = {}
        for source in scope.sources:
            if source.id not in found:
                homes.setdefault(scope.home(source), []).append(source)
        # Only read the log for another workspace's watch: a check would run its programs with this user's credentials.
        checked = {
            home: [] if offline else [one for one in sources if home == self._workspace or not one.watch]
            for home, sources in homes.items()
        }
        marks = self.options.checkpoint.marks(scope.sources)
        done, total = count(1), sum(map(len, checked.values()))
        for home, sources in homes.items():
            found |= observe(
                home,
                scope.config(home),
                sources,
                checked[home],
                self.options,
                marks,
                lambda: progress(next(done), total),
            )
        return [found[source.id] for source in scope.sources]


def _split(given: Sequence[str]) -> list[str]:
    """The distinct values of a LIST option."""
    parts = (part.strip() for one in given for part in re.split("[,;\n]", one.encode(errors="replace").decode()))
    return list(dict.fromkeys(filter(None, parts)))
