"""Parsing the whitelist, a Markdown file. Each line that looks like an entry gives a source or an error."""

import logging
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from html import unescape
from pathlib import Path
from urllib.parse import urlsplit

from watchline.app.config.whitelist.auth import read_auth
from watchline.app.config.whitelist.fields import PUBLIC_HOSTS_ONLY, rationale_in, read_fields
from watchline.app.config.whitelist.lines import LINE_START, entry_lines, unread_entries, visible_lines
from watchline.app.config.whitelist.rejected import RejectedSources
from watchline.events.errors import FileError, suggest
from watchline.events.sources import RESERVED_IDS, Backfill, Source
from watchline.system.typed_files import composed, read_text
from watchline.text.ignore_rules import checked_rule
from watchline.text.links import is_web
from watchline.text.masking import SECRET_NAME, credentials_in, masked, tokens_masked, with_tokens_named

logger = logging.getLogger(__name__)

FORM = "- **[Title](https://homepage)** — `kind: general` · `url: https://homepage/feed`"
BETWEEN_FOLDERS = " / "

_NO_PATH = re.compile(
    r"(?!file:)(?:[a-z][a-z0-9+.-]+:|https?[;/]/|www\.|\$\{|[\w-]+(\.[\w-]+)*\.[a-z]{2,}[/?]|(?![.~]|[a-z]:\\).*:.*@)",
    re.IGNORECASE,
)
_HEAD = re.compile(
    rf"{LINE_START}\s*[*_]*\s*\[(?P<title>.*?)\]\s*\(\s*<?(?P<homepage>(?:[^()\s<>]|\([^()\s]*\))*)>?"
    r'(?:\s+"[^"]*")?\s*\)(?:\s*(?:\*\*|__)|[*_])?'
)
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_ESCAPE = re.compile(r"\\([^\w\s]|_)|&#[0-9]{1,7};")


def slug(title: str) -> str:
    return re.sub("[^a-z0-9]+", "-", title.lower()).strip("-")


def kind_named(written: str) -> str:
    return re.sub(r"[\s_]+", "-", written.lower())


@dataclass(frozen=True)
class WhitelistEntry:
    number: int
    line: str
    source: Source

    @property
    def fields(self) -> dict[str, str]:
        return read_fields(_HEAD.sub("", self.line, count=1))

    @property
    def rationale(self) -> str:
        return unescaped(rationale_in(_HEAD.sub("", self.line, count=1)))


def read_whitelist(path: Path, kinds: Collection[str]) -> list[Source]:
    listed = parse_whitelist(path, text := read_text(path), kinds)
    for number in unread_entries(text):
        fix = 'move it above "## Rejected kinds" to watch it, or else put it between <!-- and -->'
        logger.warning("%s:%d: this entry is not watched; %s", path, number, fix)
    # A token that may be a podcast's public id gets one warning, from `sources add`, and not one at every run.
    warn_of_passwords(path, (one for one in listed if _has_private_token(one.source)))
    return [one.source for one in listed]


def parse_whitelist(path: Path, text: str, kinds: Collection[str]) -> list[WhitelistEntry]:
    listed: dict[str, WhitelistEntry] = {}
    fields: set[str] = set()
    rejected, folders = RejectedSources(text), folders_by_line(visible_lines(text))
    for number, line in entry_lines(path, text):
        try:
            source = read_line(line, kinds, BETWEEN_FOLDERS.join(folders[number - 1]))
            rejected.check(source.title, source.url, source.homepage)
        except ValueError as error:
            raise FileError(path, number, tokens_masked(str(error))) from None
        if source.id in listed:
            problem = f'the id "{source.id}" is taken by line {listed[source.id].number}'
            raise FileError(path, number, f"{problem}; change a title, or add `id: another-name`")
        # Share one set of field names among all the sources. A set for each would double their memory.
        object.__setattr__(source, "__pydantic_fields_set__", fields := fields or source.model_fields_set)
        listed[source.id] = WhitelistEntry(number, line, source)
    return list(listed.values())


def folders_by_line(lines: list[str]) -> list[tuple[str, ...]]:
    """For each line, the headings that it stands under. A first-level heading is the file's title, and is left out."""
    above: dict[int, list[str]] = {}
    current: tuple[str, ...] = ()
    found = []
    for line in lines:
        if heading := _HEADING.match(line):
            level = len(heading[1])
            above = {other: names for other, names in above.items() if other < level}
            if level > 1:
                above[level] = unescaped(heading[2]).split(BETWEEN_FOLDERS)
            current = tuple(name for names in above.values() for name in names if name)
        found.append(current)
    return found


def warn_of_passwords(path: Path, listed: Iterable[WhitelistEntry]) -> None:
    for one in listed:
        if one.source.url != one.source.address:
            logger.warning("%s:%d: %s", path, one.number, secret_advice(one.source))


def _has_private_token(source: Source) -> bool:
    return source.url != source.address and not all(one.may_be_public for one in credentials_in(source.url))


def secret_advice(source: Source) -> str:
    """Advice for a source whose address spells out a secret."""
    variable = re.sub(r"^(?=\d)", "FEED_", source.id.upper().replace("-", "_")) + "_SECRET"
    url, names = with_tokens_named(source.url, variable)
    fix = f"set {' and '.join(names)} in the environment and write `url: {url}`"
    if all(one.is_guess for one in credentials_in(source.url)):
        return f"the URL has a value that may be a token, so it is hidden; if it is secret, {fix}"
    return f"the URL holds a password or a token; to keep it out of this file, {fix}"


def read_line(line: str, kinds: Collection[str], folder: str = "") -> Source:
    if not (head := _HEAD.match(line)):
        raise ValueError(f"this looks like an entry but has no [title](homepage); write it on one line as: {FORM}")
    fields = read_fields(line[head.end() :])
    for required in ("kind", "url"):
        if not fields.get(required):
            raise ValueError(f"this entry has no `{required}: …`; write it on one line as: {FORM}")
    kind = fields["kind"] if fields["kind"] in kinds else kind_named(fields["kind"])
    if kind not in kinds:
        raise ValueError(f'unknown kind "{fields["kind"]}"; {suggest(kind, kinds)}')
    title = unescaped(head["title"].removeprefix("**").removesuffix("**"))
    if not (source_id := slug(fields.get("id", title))):
        raise ValueError(f'"{title}" has no ASCII letter or digit to make an id from; add `id: some-name`')
    if source_id in RESERVED_IDS:
        raise ValueError(f'the id "{source_id}" is built in; add `id: another-name`')
    if not is_web(head["homepage"]):
        raise ValueError("the homepage is not a web address; start it with https://")
    url = checked_url(fields["url"])
    header_lines = fields["auth-header"].split("\n") if "auth-header" in fields else []
    auth_headers, basic_auth = read_auth(url, header_lines, fields.get("basic-auth"))
    return Source(
        id=source_id,
        title=title or source_id,
        folder=folder,
        kind=kind,
        url=url,
        homepage=tokens_masked(head["homepage"]),
        type="arena" if kind == "arena" else "feed",
        cadence_hint=fields.get("cadence-hint", "").lower(),
        min_delay_ms=_delay(fields["min-delay-ms"]) if "min-delay-ms" in fields else None,
        tier=_tier(fields["tier"]) if "tier" in fields else None,
        watch_body=_switch("watch-body", fields.get("watch-body", "false")),
        backfill=backfill_named(fields.get("backfill", "query")),
        full_text=_switch("full-text", fields.get("full-text", "false")),
        versions=_switch("versions", fields.get("versions", "false")),
        ignore=_ignore_rules(fields["ignore"]) if "ignore" in fields else (),
        redirect_hosts=tuple(map(_host, fields.get("redirect-host", "").replace(",", " ").split())),
        auth_headers=auth_headers,
        basic_auth=basic_auth,
        allow_http=_switch("allow-http", fields.get("allow-http", "false")),
        user_agent=_user_agent(fields["user-agent"]) if "user-agent" in fields else "",
        public_hosts_only=_switch(PUBLIC_HOSTS_ONLY, fields.get(PUBLIC_HOSTS_ONLY, "false")),
    )


def retitled(line: str, title: str, source_id: str = "") -> str:
    """Return the line with a new title, given as Markdown, and with an `id` field if `source_id` is given."""
    if not (head := _HEAD.match(line)):
        raise ValueError("a comment stands in the way of its title; rename it in the whitelist")
    rest = line[head.end() :]
    fields = rest.lstrip(" \t—–·•|,;:-")
    added = f"{rest.removesuffix(fields) or ' '}`id: {source_id}` · {fields}" if source_id else rest
    return line[: head.start("title")] + title + line[head.end("title") : head.end()] + added


def _user_agent(written: str) -> str:
    if "${" in written:
        raise ValueError("user-agent is sent as it is written, and takes no ${NAME}; use auth-header for a secret")
    if not re.fullmatch("[ -~]{1,500}", agent := written.strip("\"'").strip()):
        raise ValueError("user-agent is not 1 to 500 ASCII characters; write it as `user-agent: MyReader/1.0`")
    return agent


def backfill_named(written: str) -> Backfill:
    word = written.strip("\"' ").lower()
    if word in ("off", "false", "no", "none"):
        return "off"
    if word not in ("query", "host"):
        raise ValueError(f'backfill is "{written}"; write query, host or off')
    return "host" if word == "host" else "query"


def _ignore_rules(written: str) -> tuple[str, ...]:
    try:
        return tuple(checked_rule(re.sub(r"""^(["'])(.*)\1$""", r"\2", rule)) for rule in written.split("\n"))
    except ValueError as error:
        raise ValueError(f"ignore: {error}") from None


def _tier(written: str) -> int:
    if written not in ("1", "2", "3"):
        raise ValueError(f'tier "{written}" is not 1, 2 or 3; write one of them')
    return int(written)


def unescaped(markdown: str) -> str:
    """Undo Markdown escapes, and the numeric references that stand for characters outside the file's encoding."""
    text = _ESCAPE.sub(lambda found: found[1] or unescape(found[0]), markdown)
    return composed(" ".join(text.split()))


def checked_url(written: str) -> str:
    url = written.strip("<>\"'")
    if is_web(url):
        try:
            parts, shown = urlsplit(SECRET_NAME.sub("1", url)), masked(url)
            usable = bool(parts.hostname) and parts.port != 0 and not re.search(r"\s", url)
            # In "https://me:12/34@host", the user would be taken for the host and sent the rest.
            usable = usable and (shown == url or parts.hostname == urlsplit(SECRET_NAME.sub("1", shown)).hostname)
            urlsplit(shown)  # Raises if the URL has no valid host until a secret is filled in, as in "[::${NAME}]".
        except ValueError:
            usable = False
        if not usable:
            # The URL is not quoted: it may have a password with a stray / or #, which masking would miss.
            raise ValueError(
                "the url is not a valid address; check its host and port, and write a space as %20, "
                "an @ after the host as %40, and the /, ? or # of a password as %2F, %3F or %23"
            )
        if "${" in SECRET_NAME.sub("", url):
            raise ValueError("a secret in the url is not written as ${NAME}; use letters, digits and _ in the name")
    elif _NO_PATH.match(url):
        # This URL is not quoted either, since there is no telling where a password in it ends.
        raise ValueError("the url is not usable; start it with https://, http://, file: or ./")
    return url


def _delay(written: str) -> int:
    number = re.fullmatch(r"(\d{1,3}(?:[,_ ]\d{3})+|\d{1,7})\s*(?:ms)?", written, re.IGNORECASE | re.ASCII)
    if not number or (delay := int(re.sub(r"\D", "", number[1]))) > 3_600_000:
        raise ValueError(f'min-delay-ms is "{written}"; give whole milliseconds up to 3600000, such as 1000')
    return delay


def _switch(option: str, written: str) -> bool:
    if (word := written.strip("\"'").lower()) not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError(f'{option} is "{written}"; write true or false')
    return word in ("true", "yes", "on", "1")


def _host(written: str) -> str:
    host = re.sub(r"^https?://|/.*", "", written.lower())
    if "@" in written or not re.fullmatch(r"([\w.-]+|\[[0-9a-f:]+\])(:\d+)?", host):
        raise ValueError("redirect-host is not a host; give a name alone, such as feeds.example.com")
    return host
