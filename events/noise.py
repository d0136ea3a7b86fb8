"""Why a change is damped, as it is recorded and as people are told."""

from typing import Literal

DampingReason = Literal["restless", "counter", "content", "noise"]

REASONS: dict[DampingReason, str] = {
    "restless": "only words that keep changing changed; they are told when they settle",
    "counter": "only a counter changed",
    "content": "only the full content changed, and its source has no watch-body",
    "noise": "words that keep changing are back as they were last told",
}
