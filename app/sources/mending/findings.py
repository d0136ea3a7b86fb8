"""What a search for moved and dead sources finds, and what can be done about it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from watchline.events.entries import Entry
from watchline.events.sources import Source
from watchline.text.masking import recorded_address
from watchline.text.plurals import counted

Kind = Literal["mendable", "duplicate", "gone", "no-mend"]
Action = Literal["mend", "pause", "remove"]

HEADINGS: Mapping[Kind, str] = {
    "mendable": "Can be mended",
    "duplicate": "Duplicates",
    "gone": "Gone",
    "no-mend": "No mend",
}
DONE: Mapping[Action, str] = {"mend": "Mended", "pause": "Paused", "remove": "Removed"}
_ACTIONS: Mapping[Kind, tuple[Action, ...]] = {
    "mendable": ("mend",),
    "duplicate": ("pause", "remove"),
    "gone": ("pause", "remove"),
    "no-mend": (),
}


@dataclass(frozen=True)
class Finding:
    source: Source
    kind: Kind
    evidence: tuple[str, ...]
    """Sentences without their full stops, and with no secret in them."""
    is_sure: bool = False
    change: Mapping[str, str] = field(default_factory=dict)
    """The whitelist options that a mend sets, `url` among them."""
    leads_to: str = ""
    """The address at which the feed was read. It may hold a token."""
    entries: Sequence[Entry] = ()
    """What that address lists, if the source's checks have not been reading it."""
    known: int = 0
    """How many of the feed's entries are recorded items."""
    assumes_network: bool = False
    """Whether being offline would give the same finding."""

    @property
    def actions(self) -> tuple[Action, ...]:
        return _ACTIONS[self.kind]

    @property
    def shown_change(self) -> dict[str, str]:
        return {key: recorded_address(value) if key == "url" else value for key, value in self.change.items()}


def summary(findings: Sequence[Finding], examined: int) -> str:
    kinds = Counter(one.kind for one in findings)
    parts = {
        "can be mended": kinds["mendable"],
        "duplicate" + "s" * (kinds["duplicate"] > 1): kinds["duplicate"],
        "gone": kinds["gone"],
        "with no mend": kinds["no-mend"],
        "in order": examined - len(findings),
    }
    counts = ", ".join(f"{number:,} {words}" for words, number in parts.items() if number)
    return f"Examined {counted(examined, 'source', commas=True)}{counts and ': '}{counts}."


class Applied(NamedTuple):
    finding: Finding
    action: Action
    problem: str = ""
    """Why it could not be done."""
