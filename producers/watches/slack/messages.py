"""A Slack message, the filters on it, and the entry that it becomes."""

import re
import unicodedata
from typing import Annotated, Any

from pydantic import AliasChoices, AliasPath, BaseModel, BeforeValidator, Field

from watchline.events import times
from watchline.events.entries import Entry
from watchline.events.text import plain
from watchline.producers.watches.checker import Query
from watchline.producers.watches.slack.web_api import SlackFields

Moment = Annotated[int, BeforeValidator(times.epoch_micros)]
# One odd message must not stop a whole conversation from being read.
_Text = Annotated[str, BeforeValidator(lambda value: value if isinstance(value, str) else "")]
_List = BeforeValidator(
    lambda value: [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []
)

_TITLE_CHARS = 120
_BRACKETED = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_NAMES = AliasChoices(AliasPath("user_profile", "real_name"), "username", AliasPath("bot_profile", "name"))


class _Attachment(BaseModel):
    title: _Text = ""
    text: _Text = ""
    fallback: _Text = ""
    name: _Text = ""


class Message(BaseModel):
    ts: Moment
    thread_ts: Moment | None = None
    user: _Text = ""
    bot_id: _Text = ""
    name: _Text = Field("", validation_alias=_NAMES)
    text: _Text = ""
    attachments: Annotated[list[_Attachment], _List] = []
    files: Annotated[list[_Attachment], _List] = []

    @property
    def markup(self) -> str:
        """Many apps leave `text` empty and say everything in an attachment."""
        extras = (
            f"{one.title} {one.text}".strip() or one.fallback or one.name for one in self.attachments + self.files
        )
        return " ".join([self.text, *extras])


def is_wanted(message: Message, fields: SlackFields) -> bool:
    if fields.filter_user_ids and not {message.user, message.bot_id}.intersection(fields.filter_user_ids):
        return False
    text = _folded(f"{_readable(message.markup)} {message.markup}")
    return not fields.filter_keywords or any(_folded(word) in text for word in fields.filter_keywords)


def entry(query: Query[Any], message: Message, channel: str, link: str, place: str = "") -> Entry:
    # Scrubbed before the cut, which could halve a secret.
    text = query.secrets.scrub(plain(_readable(message.markup)))
    start = text if len(text) <= _TITLE_CHARS else text[: _TITLE_CHARS - 1].rstrip() + "…"
    author = message.name or message.user or message.bot_id or "Slack"
    return query.entry(
        f"{channel}:{times.epoch_text(message.ts)}",
        f"{author}{place}: {start or '(no text)'}",
        message.ts,
        summary=text,
        link=link,
    )


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", plain(text)).casefold()


def _readable(markup: str) -> str:
    """Slack escapes only these three characters."""
    return _BRACKETED.sub(_spelt_out, markup).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _spelt_out(bracketed: re.Match[str]) -> str:
    target, label = bracketed[1], bracketed[2]
    if target[0] in "@#":
        return target[0] + (label or target[1:])
    if target[0] == "!":
        return label or f"@{target[1:]}"
    return f"{label} ({target})" if label and label not in target else target
