"""The four Slack types. Two read a conversation's history, and two use Slack's search."""

import re
from collections.abc import Awaitable, Callable
from typing import Any

from watchline.events import times
from watchline.events.errors import SourceError
from watchline.producers.source_type import Increment, Manifest, SourceQuery, SourceType
from watchline.producers.types.slack.conversation import HISTORY_LAG, read_conversation
from watchline.producers.types.slack.search import INDEX_LAG, search
from watchline.producers.types.slack.web_api import SlackFields

_Check = Callable[[SourceQuery[Any]], Awaitable[Increment]]

_IDS = {
    "channel_id": ("[CDG][A-Z0-9]+", "C0123ABCD (in the conversation's details)"),
    "user_id": ("[UW][A-Z0-9]+", "U0123ABCD (Copy member ID, in a profile)"),
    "filter_user_ids": ("[UWB][A-Z0-9]+", "U0123ABCD (Copy member ID, in a profile)"),
}
"""The form of each key that holds ids, and an example."""


class ChannelFields(SlackFields, frozen=True):
    channel_id: str


class ThreadFields(ChannelFields, frozen=True):
    thread_ts: str


class DirectMessageFields(ChannelFields, frozen=True):
    user_id: str


class MentionFields(SlackFields, frozen=True):
    user_id: str


async def _check_channel(query: SourceQuery[ChannelFields]) -> Increment:
    """Read a channel's new messages, without the replies in its threads."""
    return await read_conversation(query, query.fields.channel_id)


async def _check_thread(query: SourceQuery[ThreadFields]) -> Increment:
    return await read_conversation(query, query.fields.channel_id, times.epoch_micros(query.fields.thread_ts))


async def _check_direct_messages(query: SourceQuery[DirectMessageFields]) -> Increment:
    user, channel = query.fields.user_id, query.fields.channel_id
    # Two people have one direct conversation, so a mistaken `channel_id` need not silence the watch.
    return await search(
        query,
        f"from:<@{user}> in:<@{user}>",
        lambda match: match.user == user and (match.is_direct or match.channel == channel),
    )


async def _check_mentions(query: SourceQuery[MentionFields]) -> Increment:
    """Search for mentions, except by bots and by the person. In search results, an integration's `user` is empty."""
    user = query.fields.user_id
    return await search(
        query, f"<@{user}>", lambda match: match.user not in ("", user, "USLACKBOT") and not match.bot_id
    )


def _vet(fields: SlackFields) -> None:
    """Refuse anything but an id: it could add a modifier to a search, or would never match and so never fire."""
    for key, (form, example) in _IDS.items():
        written = getattr(fields, key, ())
        if not all(re.fullmatch(form, one) for one in ([written] if isinstance(written, str) else written)):
            raise SourceError(f"{key} is not a Slack id; write one such as {example}", "misconfig")
    # A time that was written as a number has lost its last zeros.
    if isinstance(fields, ThreadFields) and not re.fullmatch(r"[0-9]{1,10}(\.[0-9]{1,6})?", fields.thread_ts):
        raise SourceError(
            'thread_ts is not a message\'s time; for a link that ends in p1785920000123456, write "1785920000.123456"',
            "misconfig",
        )


def _slack_type(
    about: str, fields: type[SlackFields], check: _Check, *, uses_search: bool = False, **example: str
) -> SourceType[Any]:
    """Make a Slack source type. Every key of `example` is required, and together they identify the watch."""
    keys = list(example)
    manifest = Manifest(required=[keys], identity=keys, checker_example=example, open_loop=True, upstream="slack")
    lag = INDEX_LAG if uses_search else HISTORY_LAG
    return SourceType(about, manifest, fields, check, vet=_vet, lag=lag, best_effort=uses_search, has_edits=False)


CHANNEL = _slack_type("new messages in a Slack channel", ChannelFields, _check_channel, channel_id="C0123ABCD")
THREAD = _slack_type(
    "new replies in a Slack thread", ThreadFields, _check_thread, channel_id="C0123ABCD", thread_ts="1785920000.123456"
)
DIRECT_MESSAGES = _slack_type(
    "Slack direct messages from one person (best effort)",
    DirectMessageFields,
    _check_direct_messages,
    uses_search=True,
    channel_id="D0123ABCD",
    user_id="U0123ABCD",
)
MENTIONS = _slack_type(
    "Slack messages that mention one person (best effort)",
    MentionFields,
    _check_mentions,
    uses_search=True,
    user_id="U0123ABCD",
)
