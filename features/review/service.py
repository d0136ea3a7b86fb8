"""One review, from what was asked for to its result."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from watchline.app.workspace import Workspace
from watchline.events import times
from watchline.events.errors import UsageError, suggest
from watchline.events.sources import Source
from watchline.features.ranking import open_ranker
from watchline.features.review import checkpoints, observations
from watchline.features.review.exclusions import exclusion
from watchline.features.review.profile import interests_for
from watchline.features.review.review import Review, Terms, review
from watchline.features.review.scope import Scope
from watchline.features.review.selection import Wishes
from watchline.features.review.sightings import Observation

Bar = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]


@dataclass(frozen=True)
class ReviewOptions:
    """As it was typed."""

    sources: Sequence[str] = ()
    checkpoint: str = "new"
    interests: Sequence[str] = ()
    exclude: Sequence[str] = ()
    limit: int | None = None
    profile: str = "off"
    audience: str = "self"
    as_of: str | None = None
    depth: Literal["brief", "standard"] = "standard"
    state_out: Path | None = None
    accept_gap: Sequence[str] = ()
    max_age: str | None = None
    offline: bool = False


class ReviewService:
    """Each mistake in what was asked for is found before anything is fetched."""

    def __init__(self, workspace: Workspace, options: ReviewOptions) -> None:
        self._workspace, self._offline = workspace, options.offline
        audience, as_of = options.audience.strip().lower().replace("_", "-"), options.as_of
        through = times.whole_seconds(times.stamp(times.typed_moment("--as-of", as_of) if as_of else times.now()))
        if not "1971" < through < "9000":
            raise UsageError(f"--as-of {as_of} is out of range")
        try:
            freshness = times.seconds_in(options.max_age) if options.max_age else None
        except ValueError as error:
            raise UsageError(f"--max-age: {error}") from None
        self._scope = scope = Scope(workspace)
        self._asked = scope.of(options.sources)
        self._sources = [one.source if isinstance(one, Observation) else one for one in self._asked]
        ids = [source.id for source in self._sources]
        if unknown := next((name for name in _listed(options.accept_gap) if name.lower() not in ids), None):
            raise UsageError(f"--accept-gap {unknown}: there is no such source here; {suggest(unknown, ids)}")
        path = checkpoints.profile_path(options.profile, workspace)
        more = interests_for(audience, path) if path else []
        self._has_interests = bool(_listed(options.interests) or more)
        self.terms = Terms(
            checkpoint=checkpoints.read_checkpoint(options.checkpoint, through, options.state_out),
            wishes=Wishes(
                _listed(options.interests),
                more,
                [exclusion(rule, ids) for rule in _listed(options.exclude)],
                options.limit,
            ),
            as_of=through,
            is_as_of_given=bool(as_of),
            latest_boundary=through
            if through <= (now := times.stamp(times.now()))[:19] + "Z"
            else f"{now[:10]}T00:00:00Z",
            accepted=[name.lower() for name in _listed(options.accept_gap)],
            max_age=freshness,
            audience=audience,
            profile="on" if path else "off" if options.profile.lower() == "off" else "auto, but none was found",
            depth=options.depth,
            left_out=scope.left_out,
        )

    def run(self, ranking: Literal["auto", "terms", "semantic"], model: str | None, bar: Bar) -> Review:
        ranker = open_ranker(ranking if self._has_interests else "terms", model)
        if self._offline:
            os.environ["HF_HUB_OFFLINE"] = "1"  # Nor is the model fetched.
        with nullcontext(lambda done, total: None) if self._offline else bar("Reading sources") as progress:
            found = self._observed(progress)
        return review(
            [one if isinstance(one, Observation) else found[one.id] for one in self._asked], self.terms, ranker
        )

    def _observed(self, progress: Callable[[int, int], None]) -> dict[str, Observation]:
        checkpoint, as_of = self.terms.checkpoint, self.terms.as_of
        marks = dict(zip((source.id for source in self._sources), checkpoint.marks(self._sources), strict=True))
        since = {name: checkpoint.since(mark) or min(as_of, self.terms.latest_boundary) for name, mark in marks.items()}
        period = observations.Period(since, marks, as_of, checkpoint.is_baseline)
        homes: dict[Workspace, list[Source]] = {}
        for source in (one for one in self._asked if not isinstance(one, Observation)):
            homes.setdefault(self._scope.home(source), []).append(source)
        checked = {home: [one for one in sources if self._is_checked(one, home)] for home, sources in homes.items()}
        done, total = count(1), sum(map(len, checked.values()))
        found: dict[str, Observation] = {}
        for home, sources in homes.items():
            found |= observations.observe(
                home, self._scope.config(home), sources, checked[home], period, lambda: progress(next(done), total)
            )
        return found

    def _is_checked(self, source: Source, home: Workspace) -> bool:
        """Another workspace's watch would run that workspace's programs with our credentials, so its log answers."""
        return not self._offline and not (source.watch and home != self._workspace)


def _listed(given: Sequence[str]) -> list[str]:
    parts = (part.strip() for one in given for part in re.split("[,;\n]", one.encode(errors="replace").decode()))
    return list(dict.fromkeys(filter(None, parts)))
