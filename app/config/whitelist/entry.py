"""Writing a whitelist line from untrusted text, so that the text cannot inject an option or an entry. No I/O."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from urllib.parse import quote, urlsplit

from watchline.app.config.whitelist.reader import checked_url, kind_named, read_line, slug
from watchline.events.errors import suggest
from watchline.events.sources import RESERVED_IDS, Source
from watchline.system.secrets import Secrets
from watchline.system.typed_files import composed
from watchline.text.escaping import markdown_link, markdown_title
from watchline.text.links import is_web
from watchline.text.markup import plain
from watchline.text.masking import SECRET_NAME, recorded_address, tokens_masked

DEFAULT_KIND = "general"

_TITLE_CHARS = 300
_RATIONALE_CHARS = 1000
_URL_CHARS = 4000


@dataclass(frozen=True)
class NewFeed:
    url: str
    title: str = ""
    homepage: str = ""
    kind: str = DEFAULT_KIND
    id: str = ""
    """The preferred id, used if it is free."""
    options: tuple[tuple[str, str], ...] = ()
    rationale: str = ""
    folders: tuple[str, ...] = ()


@dataclass
class IdAllocator:
    listed: set[str] = field(default_factory=set)
    former: Mapping[str, str] = field(default_factory=dict)
    """Maps each id in the log to its URL. A different feed under such an id would inherit its history."""

    def free(self, wish: str, url: str) -> str:
        def is_free(name: str) -> bool:
            former = self.former.get(name)
            return (
                name not in self.listed
                and name not in RESERVED_IDS
                and (not former or same_feed(former, recorded_address(url)))
            )

        return next(filter(is_free, (wish if number == 1 else f"{wish}-{number}" for number in count(1))))


def web_address(written: str) -> str:
    """Turn `feed:` into `http:`, and percent-encode each character that could hide or end a Markdown code span."""
    url = re.sub(r"(?i)^feed:(?://)?(?=https?:)", "", written.strip())
    url = re.sub(r"(?i)^(?:feed|itpc|pcast)://", "http://", url)
    return "".join(
        quote(one, errors="replace") if one in '`<>" ' or not one.isprintable() else one for one in url
    ).replace("](", "]%28")


def foreign_address(written: str) -> str:
    """Validate a URL from an OPML file or a page. Its author must not reach local files or environment variables."""
    if not is_web(url := web_address(written.strip()[: _URL_CHARS + 100])):
        raise ValueError("its address does not start with http:// or https://")
    if "${" in url:
        raise ValueError("its address names an environment variable; if you trust it, give it to `sources add`")
    if len(url) > _URL_CHARS:
        raise ValueError(f"its address is longer than {_URL_CHARS:,} characters")
    return checked_url(re.sub("'$", "%27", url))


def feed_key(url: str) -> str:
    """Return a key that is equal for spellings of a URL that almost always serve the same feed."""
    parts = re.match(r"(?i)https?://([^/?#]*@)?(?:www\.)?([^/?#]*?)(?::80|:443)?(?![^/?#])([^?#]*)([^#]*)", url)
    if not parts:
        return url
    key = f"{parts[1] or ''}{parts[2].lower()}{parts[3].rstrip('/')}{parts[4]}"
    return quote(key, safe="%/:@?&=+,;$!*()~", errors="replace")


def same_feed(one: str, other: str) -> bool:
    return feed_key(one) == feed_key(other)


def escaped(text: str, encoding: str) -> str:
    """Return Markdown that reads back as this text, and starts no link, comment or character reference."""
    markdown = re.sub(r"(\] ?(?=\()|<(?=!)|&(?=#))", r"\1\\", markdown_title(text))
    return markdown.encode(encoding, "xmlcharrefreplace").decode(encoding)


def words(text: str, limit: int) -> str:
    return composed(plain(re.sub("[\u200b\u2060]", "", text)[: limit * 4]))[:limit].strip()


def entry_for(wanted: NewFeed, ids: IdAllocator, kinds: Collection[str], encoding: str) -> tuple[str, Source]:
    """Return the whitelist line for a feed, and the source that it parses to. Raises ValueError with the reason."""
    if (kind := kind_named(wanted.kind)) not in kinds:
        raise ValueError(f'its kind "{words(kind, 40)}" is unknown; give --kind, and {suggest("", kinds)}')
    url = encodable(checked_url(wanted.url), encoding)
    host = urlsplit(SECRET_NAME.sub("1", url)).netloc.rpartition("@")[2]
    scrub = Secrets(url).scrub  # Feed readers use the URL, secrets and all, as the title of an untitled feed.
    homepage = _homepage(wanted.homepage) or _homepage(f"{url.partition('/')[0]}//{host}/")
    if not homepage:
        raise ValueError("its address has no valid host")
    title = words(scrub(wanted.title), _TITLE_CHARS) or urlsplit(homepage).netloc.removeprefix("www.")
    source_id = ids.free(slug(wanted.id) or _id_from(title, homepage), url)
    fields = [("kind", kind), ("url", url), *([("id", source_id)] if source_id != slug(title) else []), *wanted.options]
    for key, value in fields:
        if "`" in value or not value.isprintable() or value != encodable(value, encoding):
            raise ValueError(f"its {key} holds a character that the whitelist cannot")
    line = f"- **[{escaped(title, encoding)}]({homepage})** — " + " · ".join(f"`{k}: {v}`" for k, v in fields)
    source = read_line(line, kinds)
    if (source.id, source.title, source.url) != (source_id, title, url):
        raise ValueError("it cannot be written as a whitelist line")
    if rationale := words(scrub(wanted.rationale), _RATIONALE_CHARS):
        # A rationale is optional, so one that would read as an option is dropped.
        with suppress(ValueError):
            if read_line(longer := f"{line} · *{escaped(rationale, encoding)}*", kinds) == source:
                line = longer
    return line, source


def _homepage(written: str) -> str:
    link = markdown_link(re.sub(r"^(\w+://)[^/?#]*@", r"\1", written.strip()[:_URL_CHARS]))
    return link if link.isascii() and tokens_masked(link) == link else ""


def encodable(url: str, encoding: str) -> str:
    if url.encode(encoding, "replace").decode(encoding) == url:
        return url
    if not (uri := "" if "${" in url else markdown_link(url)):
        raise ValueError(f"the whitelist's encoding, {encoding}, cannot hold its address; save the file as UTF-8")
    return uri


def _id_from(title: str, homepage: str) -> str:
    """An id from the title without its accents, or from the host if the title is mostly in another script."""
    letters = "".join(one for one in unicodedata.normalize("NFKD", title.casefold()) if not unicodedata.combining(one))
    name = slug(letters)
    if 2 * len(name.replace("-", "")) <= sum(map(str.isalnum, letters)):
        name = slug((urlsplit(homepage).hostname or "").removeprefix("www."))
    return name or "feed"
