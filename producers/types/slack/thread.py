"""`slack_thread`: new replies to one message."""

import re

from watchline.events import times
from watchline.events.errors import SourceError
from watchline.producers.source_type import Increment, Manifest, SourceQuery, SourceType
from watchline.producers.types.slack.conversation import read_conversation
from watchline.producers.types.slack.web_api import SlackFields, vet_ids


class Thread(SlackFields, frozen=True):
    channel_id: str
    thread_ts: str


def vet(fields: Thread) -> None:
    vet_ids(fields)
    # Written as a number, it has lost its last zeros.
    if not re.fullmatch(r"[0-9]{1,10}(\.[0-9]{1,6})?", fields.thread_ts):
        raise SourceError(
            'thread_ts is not a message\'s time; for a link that ends in p1785920000123456, write "1785920000.123456"',
            "misconfig",
        )


async def check(query: SourceQuery[Thread]) -> Increment:
    return await read_conversation(query, query.fields.channel_id, times.epoch_micros(query.fields.thread_ts))


TYPE = SourceType(
    about="new replies in a Slack thread",
    manifest=Manifest(
        required=[["channel_id", "thread_ts"]],
        identity=["channel_id", "thread_ts"],
        checker_example={"channel_id": "C0123ABCD", "thread_ts": "1785920000.123456"},
        open_loop=True,
        upstream="slack",
    ),
    fields=Thread,
    check=check,
    vet=vet,
    has_edits=False,
)
