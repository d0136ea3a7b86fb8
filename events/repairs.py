"""The events that `log repair` writes."""

from pydantic import Field

from watchline.events.payloads import Payload, Text


class LineRemoved(Payload):
    """It stands for a line that a repair left out, so that the lines after it keep their positions."""

    type = "line-removed"
    gist = "{reason}"
    reason: Text


class LogRepaired(Payload):
    """The log was made anew from a merged or damaged one."""

    type = "log-repaired"
    gist = "the log before is in {original}"
    original: Text = Field(description="Where the log before it is kept, from the log's folder.")
    copies: int = Field(description="How many copies of the log had been merged. 1 for one that was only damaged.")
    repeats: int = Field(description="How many events were left out, since their facts were there already.")
    restored: int = Field(description="How many damaged lines were put right.")
    removed: int = Field(description="How many lines were missing, or were left out as unreadable or untrue.")
