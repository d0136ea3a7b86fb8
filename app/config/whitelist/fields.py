"""Parsing the fields on an entry's line. An option is either read or reported as an error, never dropped."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from watchline.events.errors import suggest

PUBLIC_HOSTS_ONLY = "public-hosts-only"
OPTIONS = (
    "kind",
    "url",
    "cadence-hint",
    "id",
    "min-delay-ms",
    "redirect-host",
    "watch-body",
    "backfill",
    "full-text",
    "versions",
    "ignore",
    "tier",
    "auth-header",
    "basic-auth",
    "allow-http",
    "user-agent",
    PUBLIC_HOSTS_ONLY,
)

REPEATABLE = ("redirect-host", "auth-header", "ignore")

_KEYS = "|".join(option.replace("-", "[-_ ]") for option in OPTIONS)
_WORD = r"[^\s`|·•]*[^\s`|·•,;.*]"
_FIELD = re.compile(
    rf"""`\s*+(?P<key>[a-z][\w -]*+)\s*+[:=](?P<value>[^`]*+)`
    | (?P<bare_key>{_KEYS}|[a-z]+(?:[-_][a-z]+)*)\s*[:=]\s*(?P<bare_value>`[^`]*`|{_WORD})""",
    re.I | re.X,
)
_PLAIN_FIELD = re.compile(rf"[ —·|-]*+`({'|'.join(OPTIONS)}):([^`]*+)`")
"""A field as Watchline writes it. Most lines have no other kind, and this pattern is far quicker than `_FIELD`."""
# When written without backticks, the values of these options may continue past a space.
_MORE = {
    "redirect-host": re.compile(r"(?:(?:\s*,\s*|\s+)(?:https?://)?[\w-]+(?:\.[\w-]{2,})+(?::\d+)?/?)*"),
    "min-delay-ms": re.compile(r"(?:\s\d{3}\b)*(?:\s(?:ms|s|secs?|seconds?|minutes?)\b)?"),
}
_TOKEN = re.compile(
    r"""(?P<space>\s+)
    | (?P<emphasis>(?P<mark>[*_])(?![\s*_])(?:`[^`]*`|[^`])*?(?<![\s\\])(?P=mark)(?!\w))
    | (?P<separator>[—–·•|,;:.*_-])
    | `[^`]*` | \w[\w./-]*\w | .""",
    re.X,
)
_SELECTOR_OR_PATTERN = re.compile(r"""["']?(?:[`/\[]|[a-z]*[.#][a-z_])""", re.I)
_KEY_IN_EMPHASIS = rf"(?!ignore\s*+[:=]\s*+(?!{_SELECTOR_OR_PATTERN.pattern}))(?:{_KEYS})|`(?:{_KEYS})"
_OPTION_IN_EMPHASIS = re.compile(
    rf"[*_](?:{_KEY_IN_EMPHASIS})\s*[:=]\s*\S+$|.*[·•|]\s*(?:{_KEY_IN_EMPHASIS})\s*[:=]", re.I
)
_DIVIDER_BEFORE = re.compile(r"[—–·•|*_-]\s*$")
_DIVIDER_AFTER = re.compile(r"[\s.]*(?:$|[·•|])")
_MENTION = re.compile(
    r"`?\s*(cadence[-_]hint|min[-_ ]delay[-_ ]ms|redirect[-_]host|public[-_]hosts[-_]only"
    r"|(?:id|watch[-_]body|auth[-_]header|basic[-_]auth|allow[-_]http|user[-_]agent)(?=\s*[:=])"
    r"|(?<=`)ignore(?=\s*[:=])|ignore(?=\s*[:=]\s*[`/.#]\S)"
    r"|(?<=[`(])tier(?=\s*[:=]\s*`?[123]\s*[`)]))\b",
    re.I,
)
_UNREADABLE = re.compile(rf"`\s*({_KEYS})\b", re.I)
_NEXT_ENTRY = re.compile(
    r"\]\([^)]*\)[\s*_—–·•|,;:-]*`?\s*(?:kind|url)\s*[:=]|\]\(.*(?:`\s*url\s*:|\burl\s*[:=]\s*https?:)"
    r"|\s[-*+]\s+\*\*\[[^\]]*\]\(",
    re.I,
)


def read_fields(rest: str) -> dict[str, str]:
    """Parse the options in `rest`, the text after the title. A code span in the emphasised rationale is only prose.

    The values of a repeated option are joined with newlines.
    """
    if _NEXT_ENTRY.search(rest):
        raise ValueError("there are two entries on this line; give each its own")
    fields: dict[str, str] = {}
    for key, value in _scan(rest):
        if key not in OPTIONS:
            raise ValueError(f'unknown option "{key}"; {suggest(key, OPTIONS)}')
        if key in fields and key not in REPEATABLE:
            raise ValueError(f"`{key}:` is given twice; keep one, or give a second entry its own line")
        fields[key] = f"{fields[key]}\n{value}" if key in fields else value
    return fields


def rationale_in(rest: str) -> str:
    """Return the rationale, as written: the first emphasised text that is not an option."""
    position = 0
    while token := _TOKEN.match(rest, position):
        if token["emphasis"] and not _OPTION_IN_EMPHASIS.match(token[0]):
            return token[0][1:-1]
        position = (_FIELD.match(rest, position) or token).end()
    return ""


def options_in(text: str) -> Iterator[re.Match[str]]:
    """Every match that reads as an option or a misspelt one, even in prose."""
    return (field for field in _FIELD.finditer(text) if _is_like_an_option(_key(field)) and not _is_a_verb(field))


def _scan(rest: str) -> Iterator[tuple[str, str]]:
    position, is_set_off, in_prose = 0, True, False
    while plain := _PLAIN_FIELD.match(rest, position):
        yield plain[1], plain[2].strip()
        position = plain.end()
    while token := _TOKEN.match(rest, position):
        field = _FIELD.match(rest, position) if is_set_off else None
        if field and _is_meant(field, in_prose):
            key, value, position = _key(field), field["value"] or field["bare_value"] or "", field.end()
            if (
                key in ("user-agent", "ignore")
                and field["bare_key"]
                and "`" not in value
                and not _DIVIDER_AFTER.match(rest, position)
            ):
                raise ValueError(f"the end of `{key}` is unclear; write it as · `{key}: value`, with the backticks")
            if field["bare_key"] and key in _MORE and (more := _MORE[key].match(rest, position)):
                value, position = value + more[0], more.end()
            yield key, value.replace("`", "").strip()
        elif token["emphasis"] and _OPTION_IN_EMPHASIS.match(token[0]):
            position, is_set_off = position + 1, True
        elif token.lastgroup:
            position = token.end()
            is_set_off = is_set_off or not token["space"]
            in_prose = in_prose or bool(token["emphasis"])
        else:
            if stray := _MENTION.match(rest, position) or (is_set_off and _UNREADABLE.match(rest, position)):
                raise ValueError(
                    f"`{stray[1]}` cannot be read here; write it as · `{stray[1]}: value`, with the dot and "
                    "backticks, or, if it is only prose, put the rationale between asterisks"
                )
            position, is_set_off, in_prose = token.end(), False, True


def _is_meant(field: re.Match[str], in_prose: bool) -> bool:
    """Whether the match is meant as a field. An unknown key counts only where a field would stand, not amid prose."""
    if _is_like_an_option(_key(field)):
        return not _is_a_verb(field)
    stands_alone = _DIVIDER_BEFORE.search(field.string, 0, field.start()) and _DIVIDER_AFTER.match(
        field.string, field.end()
    )
    return bool(field["key"] and (stands_alone or not in_prose))


def _is_a_verb(field: re.Match[str]) -> bool:
    """Whether "ignore" is prose here, as in "ignore: the ads". The option has backticks, or a value such as `.ad`."""
    is_the_word = (field["bare_key"] or "").lower().startswith("ignor")
    return is_the_word and not _SELECTOR_OR_PATTERN.match(field["bare_value"])


def _is_like_an_option(key: str) -> bool:
    # Short keys are too close to ordinary words to be treated as misspelt options.
    return key in OPTIONS or (len(key) > 6 and bool(get_close_matches(key, OPTIONS, cutoff=0.72)))


def _key(field: re.Match[str]) -> str:
    written = field["key"] or field["bare_key"]
    return written if written in OPTIONS else re.sub(r"[\s_]+", "-", written.strip().lower())
