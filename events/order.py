"""The order in which a document lists its entries."""

from collections.abc import Sequence
from itertools import pairwise

from watchline.events.entries import Entry

OUT_OF_PLACE = 3
"""Up to this many entries in a row may be pinned or backdated.

It takes one more to show how far back a list reaches.
"""


def newest_first(entries: Sequence[Entry]) -> Sequence[Entry]:
    """The entries as listed, or reversed if they are oldest first.

    The majority of neighbouring pairs decides, so that one pinned or backdated post does not.
    """
    dates = (entry.published for entry in entries if entry.published)
    return entries[::-1] if sum((one < other) - (one > other) for one, other in pairwise(dates)) > 0 else entries
