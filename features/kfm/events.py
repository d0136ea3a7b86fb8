"""The event that a decision on a candidate leaves. `kfm-candidate` itself is part of every run."""

from typing import Literal

from pydantic import Field

from watchline.events.payloads import KfmCandidate, Payload


class KfmDecided(Payload):
    """What became of a candidate."""

    type = "kfm-decided"
    route_names = (type,)
    decision: Literal["drafted", "matched_existing", "accepted", "rejected", "deferred"]
    event_id: str = Field(description="Empty for a draft that another tool wrote.")
    draft: str = ""
    kfm_id: str = Field(default="", description="The catalogue entry that it matched or became.")
    until: str = ""

    def about_source(self) -> str | None:
        return KfmCandidate.source_in(self.event_id) if self.event_id else None
