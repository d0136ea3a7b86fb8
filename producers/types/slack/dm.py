"""`slack_dm`: direct messages from one person to the token's user, found by search."""

from watchline.producers.source_type import Increment, Manifest, SourceQuery, SourceType
from watchline.producers.types.slack.search import INDEX_LAG, search
from watchline.producers.types.slack.web_api import SlackFields, vet_ids


class DirectMessages(SlackFields, frozen=True):
    channel_id: str
    user_id: str


async def check(query: SourceQuery[DirectMessages]) -> Increment:
    user, channel = query.fields.user_id, query.fields.channel_id
    # Two people have one direct conversation, so a mistaken `channel_id` need not silence the watch.
    return await search(
        query,
        f"from:<@{user}> in:<@{user}>",
        lambda match: match.user == user and (match.is_direct or match.channel == channel),
    )


TYPE = SourceType(
    about="Slack direct messages from one person (best effort)",
    manifest=Manifest(
        required=[["channel_id", "user_id"]],
        identity=["channel_id", "user_id"],
        checker_example={"channel_id": "D0123ABCD", "user_id": "U0123ABCD"},
        open_loop=True,
        upstream="slack",
    ),
    fields=DirectMessages,
    check=check,
    vet=vet_ids,
    lag=INDEX_LAG,
    best_effort=True,
    has_edits=False,
)
