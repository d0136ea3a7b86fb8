"""What one review was asked for, after parsing."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from watchline.features.review.checkpoints import Checkpoint
from watchline.features.review.exclusions import Exclusion
from watchline.features.review.profile import SELF


@dataclass(frozen=True)
class ReviewOptions:
    checkpoint: Checkpoint
    as_of: str
    latest_boundary: str
    """The latest time to which a boundary may move. It is `as_of`, unless that is in the future and so not covered."""
    is_as_of_given: bool = False
    interests: Sequence[str] = ()
    profile_interests: Sequence[str] = ()
    exclusions: Sequence[Exclusion] = ()
    limit: int | None = None
    accepted_gaps: Collection[str] = ()
    max_age: float | None = None
    audience: str = SELF
    profile: str = "off"
    depth: str = "standard"
    left_out: Mapping[str, str] = field(default_factory=dict)
    """The workspace's sources that are not reviewed, each with the reason."""
