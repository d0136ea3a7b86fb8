"""`slack_channel`: new messages in a channel or any other conversation. Replies in its threads are not among them."""

from watchline.producers.source_type import Increment, Manifest, SourceQuery, SourceType
from watchline.producers.types.slack.conversation import read_conversation
from watchline.producers.types.slack.web_api import SlackFields, vet_ids


class Channel(SlackFields, frozen=True):
    channel_id: str


async def check(query: SourceQuery[Channel]) -> Increment:
    return await read_conversation(query, query.fields.channel_id)


TYPE = SourceType(
    about="new messages in a Slack channel",
    manifest=Manifest(
        required=[["channel_id"]],
        identity=["channel_id"],
        checker_example={"channel_id": "C0123ABCD"},
        open_loop=True,
        upstream="slack",
    ),
    fields=Channel,
    check=check,
    vet=vet_ids,
    has_edits=False,
)
