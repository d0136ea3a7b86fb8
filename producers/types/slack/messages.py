"""A Slack message, the filters on it, and the entry that it becomes."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

from pydantic import AliasChoices, AliasPath, BaseModel, BeforeValidator, Field

from watchline.events import times
from watchline.events.entries import Entry
from watchline.producers.source_type import SourceQuery, title_from
from watchline.producers.types.slack.blocks import block_markup
from watchline.producers.types.slack.web_api import SlackFields
from watchline.text.markup import plain

Moment = Annotated[int, BeforeValidator(times.epoch_micros)]
# One odd message must not stop a whole conversation from being read.
_Text = Annotated[str, BeforeValidator(lambda value: value if isinstance(value, str) else "")]
_OnlyObjects = BeforeValidator(
    lambda value: [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []
)

_BRACKETED = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_WORD = re.compile(r"[^\W_]+")
_NAMES = AliasChoices(AliasPath("user_profile", "real_name"), "username", AliasPath("bot_profile", "name"))


class _MessagePart(NamedTuple):
    markup: str
    is_echo: bool = False
    """Whether this part usually repeats the other parts in another form."""


def _block_parts(blocks: list[dict[str, Any]]) -> Iterator[_MessagePart]:
    # What a person types is sent twice: as `text`, and as rich text.
    return (_MessagePart(block_markup(block), is_echo=block.get("type") == "rich_text") for block in blocks)


class _AttachmentField(BaseModel):
    title: _Text = ""
    value: _Text = ""


class _Attachment(BaseModel):
    """An attachment or a file."""

    pretext: _Text = ""
    author_name: _Text = ""
    title: _Text = ""
    text: _Text = ""
    fields: Annotated[list[_AttachmentField], _OnlyObjects] = []
    blocks: Annotated[list[dict[str, Any]], _OnlyObjects] = []
    footer: _Text = ""
    fallback: _Text = ""
    name: _Text = ""
    preview: _Text = Field("", validation_alias=AliasChoices("plain_text", "preview"))

    def parts(self) -> Iterator[_MessagePart]:
        yield from map(_MessagePart, (self.pretext, self.author_name, self.title, self.text))
        yield from (_MessagePart(": ".join(filter(None, (one.title, one.value)))) for one in self.fields)
        yield from _block_parts(self.blocks)
        yield from map(_MessagePart, (block_markup(self.preview), self.footer))
        if not (self.title or self.text):
            yield _MessagePart(self.fallback or self.name, is_echo=True)


class SlackMessage(BaseModel):
    ts: Moment
    thread_ts: Moment | None = None
    user: _Text = ""
    bot_id: _Text = ""
    name: _Text = Field("", validation_alias=_NAMES)
    text: _Text = ""
    blocks: Annotated[list[dict[str, Any]], _OnlyObjects] = []
    attachments: Annotated[list[_Attachment], _OnlyObjects] = []
    files: Annotated[list[_Attachment], _OnlyObjects] = []

    def parts(self) -> Iterator[_MessagePart]:
        """Yield every part of the message. Many apps put little or nothing in `text`, and use blocks or attachments."""
        yield _MessagePart(self.text)
        yield from (part for part in _block_parts(self.blocks) if part.markup != self.text)
        for one in self.attachments + self.files:
            yield from one.parts()

    @property
    def readable(self) -> str:
        parts = [(_readable(part.markup), part.is_echo) for part in self.parts()]
        said = {word for text, is_echo in parts if not is_echo for word in _WORD.findall(text)}
        return " ".join(text for text, is_echo in parts if not (is_echo and said and said >= set(_WORD.findall(text))))


def is_wanted(message: SlackMessage, fields: SlackFields) -> bool:
    if fields.filter_user_ids and not {message.user, message.bot_id}.intersection(fields.filter_user_ids):
        return False
    if not fields.filter_keywords:
        return True
    unshown = (f"{one.fallback} {one.name}" for one in message.attachments + message.files)
    markup = " ".join([*(part.markup for part in message.parts()), *unshown])
    text = _folded(f"{_readable(markup)} {markup}")
    return any(_folded(word) in text for word in fields.filter_keywords)


def entry(query: SourceQuery[Any], message: SlackMessage, channel: str, link: str, place: str = "") -> Entry:
    # Scrubbed before the cut, which could halve a secret.
    text = query.secrets.scrub(plain(message.readable))
    author = message.name or message.user or message.bot_id or "Slack"
    return query.entry(
        f"{channel}:{times.epoch_text(message.ts)}",
        f"{author}{place}: {title_from(text) or '(no text)'}",
        message.ts,
        summary=text,
        link=link,
        author=author,
    )


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", plain(text)).casefold()


def _readable(markup: str) -> str:
    """Slack's markup as plain text. Slack escapes only `<`, `>` and `&`."""
    return _BRACKETED.sub(_spelt_out, markup).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _spelt_out(bracketed: re.Match[str]) -> str:
    target, label = bracketed[1], bracketed[2]
    if target[0] in "@#":
        return target[0] + (label or target[1:])
    if target[0] == "!":
        return label or f"@{target[1:]}"
    return f"{label} ({target})" if label and label not in target else target
