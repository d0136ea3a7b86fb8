"""Why a change is damped, as it is recorded and as people are told."""

from typing import Literal

DampingReason = Literal["restless", "counter", "content", "noise", "ignored", "erased"]

REASONS: dict[DampingReason, str] = {
    "restless": "these words keep changing, and will be told when they settle",
    "counter": "only a counter changed",
    "content": "the title and summary are unchanged",
    "noise": "words that keep changing are back as they were last told",
    "ignored": "only what the source's ignore option names has changed",
    "erased": "the item was erased, so its text is not recorded",
}
