"""`slack_mention`: messages that mention one person, found by search. Bots' and that person's own do not count."""

from watchline.producers.source_type import Increment, Manifest, SourceQuery, SourceType
from watchline.producers.types.slack.search import INDEX_LAG, search
from watchline.producers.types.slack.web_api import SlackFields, vet_ids


class Mentions(SlackFields, frozen=True):
    user_id: str


async def check(query: SourceQuery[Mentions]) -> Increment:
    user = query.fields.user_id
    # In search results an integration's message has an empty `user`.
    return await search(
        query, f"<@{user}>", lambda match: match.user not in ("", user, "USLACKBOT") and not match.bot_id
    )


TYPE = SourceType(
    about="Slack messages that mention one person (best effort)",
    manifest=Manifest(
        required=[["user_id"]],
        identity=["user_id"],
        checker_example={"user_id": "U0123ABCD"},
        open_loop=True,
        upstream="slack",
    ),
    fields=Mentions,
    check=check,
    vet=vet_ids,
    lag=INDEX_LAG,
    best_effort=True,
    has_edits=False,
)
