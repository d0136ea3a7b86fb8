"""Fetch a sitemap and, if it is an index, every sitemap under it: all of them, or the check fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256

from watchline.events.errors import SourceError
from watchline.events.source_events import Cursor
from watchline.producers.http.getter import Http, Reply
from watchline.producers.parsing.decoding import decode
from watchline.producers.parsing.feeds.links import resolve
from watchline.producers.source_type import SourceQuery
from watchline.producers.types.sitemap.fields import SitemapFields
from watchline.producers.types.sitemap.reader import Listed, is_index, read_sitemap
from watchline.text.masking import masked
from watchline.text.plurals import counted

_ACCEPT = "application/xml, text/xml, text/plain;q=0.9, */*;q=0.5"
_START_BYTES = 65_536
_VALIDATORS = ("etag", "last_modified")
_UNREAD = Reply(None, "")


@dataclass
class Sitemap:
    getter: Http
    name: str = ""
    """The sitemap's address with secrets scrubbed, or empty for the watch's own sitemap."""
    reply: Reply = _UNREAD
    content: bytes = b""

    @property
    def key(self) -> str:
        """The prefix of this sitemap's validators in the cursor."""
        return sha256(self.name.encode(errors="replace")).hexdigest()[:10]

    def pages(self) -> Iterator[Listed]:
        if is_index(text := decode(self.content, self.reply.charset)):
            raise SourceError("it became an index during the check")
        return read_sitemap(text)

    @contextmanager
    def named(self) -> Iterator[None]:
        """Make a failure say which of an index's sitemaps it is about."""
        try:
            yield
        except SourceError as error:
            if self.name:
                fix = "; if that lasts, add its path to exclude" * (error.outcome == "error" and ";" not in str(error))
                error.args = (f"its sitemap {masked(self.name)[:200]}: {error}{fix}",)
            raise


class Walk:
    def __init__(self, query: SourceQuery[SitemapFields]) -> None:
        self._fields, self._limits = query.fields, query.request.limits
        fields = query.fields
        self._document = query.api.document(
            fields.url, fields.redirect_host, accept=_ACCEPT, user_agent=fields.user_agent
        )
        self.secrets = self._document.secrets
        self.root = Sitemap(self._document)
        self._room = self._limits.body_bytes

    async def sitemaps(self, cursor: Cursor) -> list[Sitemap] | None:
        """The sitemaps that list pages, or None if none has been modified since the cursor.

        An index is always read whole, and its `lastmod` is not trusted: its sitemaps change while it does not.
        """
        own = self.secrets.expanded_url()
        waiting, seen, found = [(own, self.root)], {own}, list[Sitemap]()
        has_listed = False
        for address, sitemap in waiting:
            validators = {name: value for name in _VALIDATORS if (value := cursor.get(f"{sitemap.key}.{name}"))}
            await self._fetch(sitemap, None if any(one.reply.body for one in found) else validators)
            with sitemap.named():
                if not (sitemap.reply.body and is_index(decode(sitemap.content[:_START_BYTES], sitemap.reply.charset))):
                    found.append(sitemap)
                    continue
                for listed in read_sitemap(decode(sitemap.content, sitemap.reply.charset)):
                    has_listed = True
                    if (child := resolve(address, listed.loc)) not in seen and not self._fields.excludes_sitemap(child):
                        seen.add(child)
                        waiting.append((child, self._child(child, len(waiting))))
        if has_listed and not found:
            raise SourceError("its index leads to no sitemap of pages; correct exclude, or set url to such a sitemap")
        if found and not any(one.reply.body for one in found) and cursor.get("sitemaps") == _digest(found):
            return None
        for sitemap in found:
            if not sitemap.reply.body:
                await self._fetch(sitemap, None)
        return found

    def _child(self, address: str, number: int) -> Sitemap:
        name = self.secrets.scrub(address)
        if number > self._limits.pages:
            allowed = counted(self._limits.pages, "sitemap", commas=True)
            raise SourceError(
                f"its index lists over {allowed}; set url to one of them, leave some out with exclude, "
                "or raise limits.pages in watchline.toml"
            )
        if not (getter := self._document.linked(address)):
            raise SourceError(
                f"its index lists {masked(name)[:200]} which is on another host and was not requested; "
                "allow that host with redirect_host if you trust it, or add the address to exclude",
                "misconfig",
            )
        return Sitemap(getter, name)

    async def _fetch(self, sitemap: Sitemap, validators: Cursor | None) -> None:
        with sitemap.named():
            sitemap.reply = await sitemap.getter.get(validators=validators)
            sitemap.content = sitemap.reply.body.take() if sitemap.reply.body else b""
        self._room -= len(sitemap.content)
        if self._room < 0:
            raise SourceError(
                f"its sitemaps together are over the limit of {self._limits.body_mb:g} MB; "
                "leave some out with exclude, or raise limits.body-mb in watchline.toml"
            )


def cursor_of(sitemaps: list[Sitemap]) -> Cursor:
    """The cursor: each sitemap's validators, a hash of their names, and a content hash for servers that give none."""
    validators = {f"{one.key}.{name}": value for one in sitemaps for name, value in one.reply.validators.items()}
    content = sha256(b"".join(sha256(one.content).digest() for one in sitemaps)).hexdigest()[:16]
    return {**validators, "sitemaps": _digest(sitemaps), "content": content}


def _digest(sitemaps: list[Sitemap]) -> str:
    return sha256("".join(sorted(one.key for one in sitemaps)).encode()).hexdigest()[:16]
