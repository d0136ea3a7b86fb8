"""The whitelist: a Markdown file in which each line that looks like an entry is a source or an error."""

import logging
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from urllib.parse import urlsplit

from watchline.events.errors import FileError, suggest
from watchline.events.sources import CATALOG_ID, SECRET_NAME, Source, is_web, masked
from watchline.events.typed_files import read_text

logger = logging.getLogger(__name__)

FORM = "- **[Title](https://homepage)** — `kind: research` · `url: https://homepage/feed`"
OPTIONS = ("kind", "url", "cadence-hint", "id", "min-delay-ms", "redirect-host")

_REJECTED = re.compile(
    r"dribbble\.com|behance\.net|linkedin\.com|medium\.com/topic|producthunt\.com/posts|top\s*10\s*ui|trending-ui",
    re.IGNORECASE,
)
_END = re.compile(r"\s*#{1,6}\s*[*_]*rejected\s+kinds\b", re.IGNORECASE)
_CODE_OR_COMMENT = re.compile(r"`[^`\n]*`|<!--.*?(-->|\Z)", re.DOTALL)
_BULLET = r"\s*(?:[-*+•–—]|\d+[.)])(?:\s*\[[ xX]\](?!\())?+"
_LOOKS_LIKE_ENTRY = re.compile(
    rf"{_BULLET}\s*[*_]*\s*(?:\[[^\]]|<?https?://)"
    r"|\s*(?:\*\*|__)\s*\[.+\]\("
    rf"|{_BULLET}.*\b(?:kind\s*[:=].*\burl\s*[:=]|url\s*[:=]\s*\S*[/.]\w)"
    r"|.*\burl\s*[:=]\s*(?:https?|file):/",
    re.IGNORECASE,
)
_HEAD = re.compile(
    rf"(?:{_BULLET})?\s*[*_]*\s*\[(?P<title>.*?)\]\s*\(\s*<?(?P<homepage>(?:[^()\s<>]|\([^()\s]*\))*)>?"
    r'(?:\s+"[^"]*")?\s*\)(?:\s*(?:\*\*|__)|[*_])?'
)
_SEPARATORS = r"[\s—–·•|,;:-]*"
_SPAN = r"`\s*(?P<key>[A-Za-z][\w -]*?)\s*[:=]\s*(?P<value>[^`]*?)\s*`"
_BARE_KEYS = "|".join(option.replace("-", "[-_ ]") for option in OPTIONS)
_BARE = rf"(?P<bare_key>{_BARE_KEYS})\s*[:=]\s*(?P<bare_value>`[^`]*`|[^\s`|·]*[^\s`|·,;])"
_FIELD = re.compile(f"{_SEPARATORS}(?:{_SPAN}|{_BARE})", re.IGNORECASE)
_NEXT_ENTRY = re.compile(r"\]\(.*`\s*url\s*:", re.IGNORECASE)


def slug(title: str) -> str:
    return re.sub("[^a-z0-9]+", "-", title.lower()).strip("-")


def read_whitelist(path: Path, kinds: Collection[str]) -> list[Source]:
    sources: dict[str, tuple[int, Source]] = {}
    for number, line in _entry_lines(path):
        try:
            source = _source(line, kinds)
        except ValueError as error:
            raise FileError(path, number, masked(str(error))) from None
        if source.id in sources:
            problem = f'the id "{source.id}" is taken by line {sources[source.id][0]}'
            raise FileError(path, number, f"{problem}; change a title, or add `id: another-name`")
        if source.url != source.address:
            logger.warning(
                "%s:%d: the URL holds a password; write ${NAME} in its place and set that variable",
                path,
                number,
            )
        sources[source.id] = (number, source)
    return [source for _, source in sources.values()]


def _entry_lines(path: Path) -> Iterator[tuple[int, str]]:
    unclosed: list[int] = []

    def without_comment(match: re.Match[str]) -> str:
        if match[0].startswith("`"):
            return match[0]
        if not match[1]:
            unclosed.append(match.string.count("\n", 0, match.start()) + 1)
        return "\n" * match[0].count("\n")

    text = _CODE_OR_COMMENT.sub(without_comment, read_text(path))
    for number, line in enumerate(text.split("\n"), 1):
        line = re.sub("[\u200b\u2060]", "", line).rstrip()
        if _END.match(line):
            return
        if _LOOKS_LIKE_ENTRY.match(line):
            yield number, line
    if unclosed:
        raise FileError(path, unclosed[0], "this comment never ends, and hides all below it; close it with -->")


def _source(line: str, kinds: Collection[str]) -> Source:
    if rejected := _REJECTED.search(line):
        raise ValueError(f'"{rejected[0]}" is a rejected source; remove the line, or move it under "## Rejected kinds"')
    if not (head := _HEAD.match(line)):
        raise ValueError(f"this looks like an entry but has no [title](homepage); write it on one line as: {FORM}")
    fields = _fields(line[head.end() :])
    for required in ("kind", "url"):
        if not fields.get(required):
            raise ValueError(f"this entry has no `{required}: …`; write it on one line as: {FORM}")
    kind = re.sub(r"[\s_]+", "-", fields["kind"].lower())
    if kind not in kinds:
        raise ValueError(f'unknown kind "{fields["kind"]}"; {suggest(kind, kinds)}')
    title = " ".join(re.sub(r"\\([^\w\s]|_)", r"\1", head["title"].removeprefix("**").removesuffix("**")).split())
    if not (source_id := slug(fields.get("id", title))):
        raise ValueError(f'"{title}" has no ASCII letter or digit to make an id from; add `id: some-name`')
    if source_id == CATALOG_ID:
        raise ValueError(f'the id "{CATALOG_ID}" is built in; add `id: another-name`')
    if not is_web(head["homepage"]):
        raise ValueError(f'the homepage "{head["homepage"]}" is not a web address; start it with https://')
    return Source(
        id=source_id,
        title=title or source_id,
        kind=kind,
        url=checked_url(fields["url"]),
        homepage=masked(head["homepage"]),
        type="arena" if kind == "arena" else "feed",
        cadence_hint=fields.get("cadence-hint", "").lower(),
        min_delay_ms=_delay(fields["min-delay-ms"]) if "min-delay-ms" in fields else None,
        redirect_hosts=tuple(map(_host, fields.get("redirect-host", "").replace(",", " ").split())),
    )


def _fields(rest: str) -> dict[str, str]:
    """Fields stand before the rationale or after it. A code span inside it is only prose."""
    found, rationale = _leading_fields(rest)
    if _NEXT_ENTRY.search(rationale):
        raise ValueError("there are two entries on this line; give each its own")
    for span in re.finditer("`", rationale):
        trailing, left = _leading_fields(rationale[span.start() :])
        if trailing and re.fullmatch(_SEPARATORS, left):
            if re.search(r"[—–·•|*_-]\s*$", rationale[: span.start()]):
                found += trailing
            break
    fields: dict[str, str] = {}
    for key, value in found:
        if key not in OPTIONS:
            raise ValueError(f'unknown option "{key}"; {suggest(key, OPTIONS)}')
        if key in fields and key != "redirect-host":
            raise ValueError(f"`{key}:` is given twice; keep one")
        fields[key] = f"{fields.get(key, '')} {value}".strip()
    if stray := re.match(rf"{_SEPARATORS}`\s*({_BARE_KEYS})\b", rationale, re.IGNORECASE):
        raise ValueError(f"`{stray[1]}` cannot be read; write it as `{stray[1]}: value`, between two backticks")
    return fields


def _leading_fields(text: str) -> tuple[list[tuple[str, str]], str]:
    found = []
    while field := _FIELD.match(text):
        key = re.sub(r"[\s_]+", "-", (field["key"] or field["bare_key"]).lower())
        found.append((key, (field["value"] or field["bare_value"] or "").strip("`")))
        text = text[field.end() :]
    return found, text


def checked_url(written: str) -> str:
    url = written.strip("<>\"'")
    if is_web(url):
        try:
            parts = urlsplit(SECRET_NAME.sub("1", url))
            usable = bool(parts.hostname) and parts.port != 0 and not re.search(r"\s", url)
        except ValueError:
            usable = False
        if not usable:
            # Not quoted: a password with a stray / or # in it is one way to get here, and escapes masking.
            raise ValueError("the url is not a valid address; check its host and port, and write a space as %20")
        if "${" in SECRET_NAME.sub("", url):
            raise ValueError("a secret in the url is not written as ${NAME}; use letters, digits and _ in the name")
    elif re.match(r"(?i)(?!file:)[a-z][a-z0-9+.-]+:|www\.|\$\{|[\w-]+(\.[\w-]+)*\.[a-z]{2,}/", url):
        raise ValueError(f'the url "{masked(url)}" is not usable; start it with https://, http://, file: or ./')
    return url


def _delay(written: str) -> int:
    number = re.fullmatch(r"(\d{1,3}(?:[,_ ]\d{3})+|\d{1,7})\s*(?:ms)?", written, re.IGNORECASE | re.ASCII)
    if not number or (delay := int(re.sub(r"\D", "", number[1]))) > 3_600_000:
        raise ValueError(f'min-delay-ms is "{written}"; give whole milliseconds up to 3600000, such as 1000')
    return delay


def _host(written: str) -> str:
    host = re.sub(r"^https?://|/.*", "", written.lower())
    if not re.fullmatch(r"([\w.-]+|\[[0-9a-f:]+\])(:\d+)?", host):
        raise ValueError(f'redirect-host is "{written}"; give a host name, such as feeds.example.com')
    return host
