"""The event that records a decision on a candidate. `kfm-candidate` itself is an event of the core."""

from typing import Literal

from pydantic import Field

from watchline.events.payloads import Payload
from watchline.events.report_events import KfmCandidate

Decision = Literal["drafted", "matched_existing", "accepted", "rejected", "deferred"]


class KfmDecided(Payload):
    """What became of a candidate."""

    type = "kfm-decided"
    route_names = (type,)
    decision: Decision
    event_id: str = Field(description="Empty for a draft that another tool wrote.")
    draft: str = ""
    kfm_id: str = Field(default="", description="The catalogue entry that it matched or became.")
    until: str = ""
    by: str = Field(default="", description="Who accepted or rejected it.")

    def about_source(self) -> str | None:
        return KfmCandidate.source_in(self.event_id) if self.event_id else None
