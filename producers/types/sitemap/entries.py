"""Turns the pages that sitemaps list into entries. Pure."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

from watchline.events.entries import Entry
from watchline.events.errors import SourceError
from watchline.events.hosts import host_in
from watchline.events.limits import Limits
from watchline.producers.parsing.dates import parse_date
from watchline.producers.parsing.entries import make_entry
from watchline.producers.parsing.feeds.links import resolve
from watchline.producers.types.sitemap.fields import SitemapFields, path_of
from watchline.producers.types.sitemap.reader import Listed
from watchline.producers.types.sitemap.stamps import Stamp, Stamps, digest_of, find_stamps
from watchline.system.secrets import Secrets
from watchline.text.links import is_web, link_key
from watchline.text.markup import entities_decoded, plain
from watchline.text.plurals import counted

_ENDING = re.compile(r"(?i)(?:/(?:index|default))?\.(?:s?html?|php|aspx?|jsp|md)\Z")
_WORD = re.compile(r"[^\W\d_]{2}")
_PATHS_SHOWN = 100


class _Page(NamedTuple):
    link: str
    lastmod: str
    """As `YYYY-MM-DDTHH:MM:SSZ`, or as written if it is no date."""
    modified: tuple[str, bool] | None
    title: str
    published: tuple[str, bool] | None


class Pages:
    """The pages of a site's sitemaps, each once."""

    def __init__(self, fields: SitemapFields, limits: Limits, secrets: Secrets) -> None:
        self._fields, self._limits, self._secrets = fields, limits, secrets
        self._pages: dict[str, _Page] = {}
        self._left_out = ""

    def __len__(self) -> int:
        return len(self._pages)

    @property
    def is_full(self) -> bool:
        return len(self._pages) > self._limits.entries

    @property
    def are_news(self) -> bool:
        """Whether this is a news sitemap, which lists only the last two days, so pages can drop off it unseen."""
        return all(page.published for page in self._pages.values())

    def add(self, listed: Iterable[Listed], base: str) -> None:
        """Add the listed pages that the watch includes. Stop once there are more than the limit."""
        for one in listed:
            link = self._secrets.scrub(resolve(base, one.loc))
            if self._fields.excludes(link) or not self._fields.includes(link):
                self._left_out = self._left_out or link
                continue
            modified = parse_date(one.lastmod) if one.lastmod else None
            published = parse_date(one.published) if one.published else None
            page = _Page(link, modified[0] if modified else one.lastmod, modified, one.title, published)
            other = self._pages.setdefault(key := link_key(link), page)
            if other is not page:
                latest = max(other, page, key=lambda one: one.lastmod)
                news = other if other.title else page
                self._pages[key] = latest._replace(title=news.title, published=news.published)
            if self.is_full:
                return

    def entries(self, url: str, earlier_stamps: str | None) -> tuple[list[Entry], str]:
        """The entries, and the stamps for the cursor. `earlier_stamps` is None at the first check."""
        if self.is_full:
            allowed = counted(self._limits.entries, "page", commas=True)
            raise SourceError(
                f'it lists over {allowed}; watch a part of the site, as with include = ["/blog/"], '
                "or raise limits.entries in watchline.toml"
            )
        if self._left_out and not self._pages:
            raise SourceError(
                f"include and exclude leave none of its pages, such as {path_of(self._left_out)[:200]}; correct them"
            )
        pages = self._pages.values()
        dated = ((key, page.lastmod) for key, page in self._pages.items() if page.modified)
        stamps = find_stamps(dated, earlier_stamps or "")
        fresh = set(stamps.fresh)
        entries = [
            self._entry(page, is_stamped=bool(stamp := stamps.of_date.get(page.lastmod)), is_noticed=stamp in fresh)
            for page in pages
        ]
        notices = [] if earlier_stamps is None else self._notices(url, pages, stamps, earlier_stamps)
        return [*notices, *entries], str(stamps)

    def _entry(self, page: _Page, *, is_stamped: bool, is_noticed: bool) -> Entry:
        """A page's entry, whose content is its `lastmod`. A new stamp is an edit, unless a notice reports it."""
        lastmod = "stamped on many pages at once" if is_stamped else plain(self._secrets.scrub(page.lastmod))[:100]
        path = self._secrets.scrub(path_of(page.link))
        entry = make_entry(
            id=(key := link_key(page.link)),
            title=entities_decoded(self._secrets.scrub(page.title)) or title_of(path) or host_in(page.link),
            summary=plain(path),
            content=lastmod and f"lastmod: {lastmod}",
            link=page.link if is_web(page.link) else "",
            date=page.published or (None if is_stamped else page.modified),
            limits=self._limits,
            secrets=self._secrets,
        )
        # The hash leaves out the title, which a page loses when it drops off a news sitemap.
        digest = sha256(path_of(key).encode(errors="ignore")).hexdigest()
        return replace(entry, hash=digest, watches_content=bool(lastmod) and not is_noticed)

    def _notices(self, url: str, pages: Collection[_Page], stamps: Stamps, earlier: str) -> Iterator[Entry]:
        """Yield one notice for many stamped pages, in place of an edit of each."""

        def paths_under(some: list[Stamp]) -> list[str]:
            wanted = set(some)
            return sorted(path_of(page.link) for page in pages if stamps.of_date.get(page.lastmod) in wanted)

        if stamps.fresh:
            paths, last = paths_under(stamps.fresh), stamps.fresh[-1].last
            # Each part of a site has a notice of its own, or one would be damped when others came just before it.
            part = "" if 2 * len(paths) > sum(bool(page.modified) for page in pages) else digest_of(paths)
            if last in earlier:  # The stamp has only spread, so this may read the same as an earlier notice.
                part = digest_of([earlier, str(stamps)])
            title = f"{counted(len(paths), 'page', commas=True)} got a new date at once"
            why = f"The sitemap dates them {last} or just before. That may be the time of a build, so it does not show"
            yield self._notice(url, part, title, f"{why} which of them changed", paths)
        if stamps.mixed:
            paths = paths_under(stamps.mixed)
            title = f"Some of {counted(len(paths), 'page', commas=True)} may have got a new date"
            why = "Each shares its date with many pages, and may have had another such date at the last check"
            yield self._notice(url, digest_of([str(stamps), earlier]), title, why, paths)

    def _notice(self, url: str, part: str, title: str, why: str, paths: list[str]) -> Entry:
        more = f" and {len(paths) - _PATHS_SHOWN:,} more" * (len(paths) > _PATHS_SHOWN)
        fragment = part and f"#{part}"
        return make_entry(
            id=f"lastmod{fragment}",
            title=title,
            summary=plain(f"{why}: {', '.join(paths[:_PATHS_SHOWN])}{more}"),
            link=url + fragment,
            date=None,
            limits=self._limits,
            secrets=self._secrets,
        )


def title_of(path: str) -> str:
    """The last part of the path that has a word, and what follows it: "/blog/new-api/2" is "New api / 2"."""
    path, _, query = path.partition("?")
    parts = [part for part in _ENDING.sub("", path).split("/") if part]
    start = next((at for at in reversed(range(len(parts))) if _WORD.search(parts[at])), 0)
    words = " / ".join(re.sub(r"[_+]|(?<!\d)-|-(?!\d)", " ", part) for part in parts[start:])
    title = plain(words[:1].upper() + words[1:])
    return plain(f"{title} ?{query}") if query else title
