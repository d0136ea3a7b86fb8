"""Testing rules against the classes that people corrected."""

import time
from typing import NamedTuple

from watchline.app.ops import Row
from watchline.app.ops.rules_trial import whole_item
from watchline.consumers.classifier.classify import decide
from watchline.consumers.classifier.reasons import reason_in_words
from watchline.consumers.classifier.rules import Rules
from watchline.events import times
from watchline.projections.inbox.sets import union
from watchline.projections.read_model import ReadModel
from watchline.text.headings import heading
from watchline.text.masking import masked


class Corrections(NamedTuple):
    total: int
    tried: list[Row]
    """Newest first. `outcome` is `right` or `wrong` if both sets of rules are, and otherwise `mended` or `broken`."""


_OUTCOMES = {(True, True): "right", (False, False): "wrong", (False, True): "mended", (True, False): "broken"}


def try_corrections(state: ReadModel, current: Rules, changed: Rules, most: int, seconds: float) -> Corrections:
    """Classify the corrected items with both sets of rules, until `most` were tried or `seconds` have passed."""
    deadline, rows = time.monotonic() + seconds, []
    by_class = state.inbox.views("", times.stamp(times.now())).corrections
    positions = union(by_class.values())
    for position in list(positions[-most:])[::-1]:
        [seen] = state.versions.items_at([position])
        item = whole_item(state, seen)
        wanted = next(name for name, members in by_class.items() if position in members)
        today = decide(current, item)
        classification, reason, *_ = today if changed is current else decide(changed, item)
        rows.append(
            {
                "position": position,
                "heading": heading(item.title, item.summary, masked(item.link)),
                "corrected_to": wanted,
                "classification": classification,
                "reason_in_words": reason_in_words(reason, item),
                "outcome": _OUTCOMES[today[0] == wanted, classification == wanted],
            }
        )
        if time.monotonic() > deadline:
            break
    return Corrections(len(positions), rows)
