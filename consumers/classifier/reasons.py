"""Put a recorded rationale into words for people. This needs only the item, so it works after the rules change."""

import re
from contextlib import suppress

from watchline.events.item_events import ItemClassified, ItemSeen
from watchline.events.kfm import PHRASES, is_candidate_by_phrase
from watchline.system.typed_files import composed
from watchline.text.headings import cut
from watchline.text.masking import tokens_masked
from watchline.text.patterns import GIVEN_UP, compiled
from watchline.text.versions import PRERELEASE

_SEARCH_SECONDS = 0.02
"""The limit is short because a page waits for the search, and can do without the matched words."""
_QUOTED_CHARS = 60

_RATIONALE = re.compile(r"(?:edited; )?(.*?)(?: → [a-z0-9-]+)?\Z", re.DOTALL)
_CLAUSE = re.compile(
    r"""(?:
        (?P<field>title|summary|text)\ matched\ (?P<fence>`+)/(?P<pattern>.*?)/i(?P=fence)
      | title\ names\ "(?P<noun>.*?)"
      | link\ points\ to\ (?P<host>.*?)
      | (?P<origin>source|folder|kind)\ is\ "(?P<name>.*?)"
      | version\ is\ "(?P<version>\w+)"
      | flagged\ "(?P<tag>.*?)"
      | (?P<kind>[a-z0-9-]+)\ default
      | (?P<unknown_kind>its\ kind\ is\ not\ in\ the\ rules)
      | pinned\ model\ is\ (?P<model>\w+)
      | (?P<slow>`+)/.*?/i(?P=slow)\ timed\ out
    )(?:\ and\ (?=title\ |summary\ |text\ |link\ |flagged\ |folder\ |version\ )|;\ (?=`)|\Z)""",
    re.VERBOSE | re.DOTALL,
)


def reason_in_words(rationale: str, item: ItemSeen) -> str:
    """Turn a rationale, or the reason that `decide` gives, into a sentence such as `The title has "deprecated".`

    `item` is the version that was classified. The result is plain text that quotes it, and is never Markdown.
    """
    rest, clauses = _RATIONALE.sub(r"\1", rationale, count=1), []
    while clause := _CLAUSE.match(rest):
        clauses.append(clause)
        rest = rest[clause.end() :]
    facts: dict[str, list[str]] = {}
    for subject, detail in (_fact(clause, item) for clause in clauses if not clause["slow"]):
        facts.setdefault(subject, []).append(detail)
    if rest or not facts:
        return rationale  # Another tool wrote it, in words of its own.
    said = ", and ".join(f"{subject} {' and '.join(dict.fromkeys(details))}" for subject, details in facts.items())
    slow = " A rule's pattern took too long to search, and counted as no match." if clauses[-1]["slow"] else ""
    return f"{said[0].upper()}{said[1:]}.{slow}"


def candidate_reason(item: ItemSeen, classified: ItemClassified | None) -> str:
    """Why this version is a `kfm-candidate`, as input for `reason_in_words`. Empty if it is not a candidate."""
    if is_candidate_by_phrase(item):
        return f"title matched `/{PHRASES.pattern}/i`"
    return classified.candidate.reason if classified and classified.candidate else ""


def _fact(clause: re.Match[str], item: ItemSeen) -> tuple[str, str]:
    """One clause as the start and the end of a sentence. Clauses with the same start are merged by the caller."""
    if field := clause["field"]:
        text = item.title if field == "title" else item.whole_summary if field == "summary" else item.full_text
        found = _found(clause["pattern"], composed(text))
        return (f"the {field} has", f'"{found}"') if found else (f"the {field} fits", "a rule's pattern")
    if clause["noun"]:
        return "the title has", f'"{_unescaped(clause["noun"])}"'
    if version := clause["version"]:
        return "the title names", f"a {version}" if version == PRERELEASE else f"a {version} release"
    if clause["host"]:
        return "the link points to", _unescaped(clause["host"])
    if clause["tag"]:
        return "its source tagged it", f'"{_unescaped(clause["tag"])}"'
    if clause["origin"]:
        return f"its {clause['origin']} is", f'"{_unescaped(clause["name"])}"'
    if clause["kind"]:
        return "no rule matched, so it has the usual class for its kind of source,", clause["kind"]
    if clause["model"]:
        return "a model that you pinned is", clause["model"]
    return "no rule matched, and the rules have no class for", "this kind of source"


def _found(pattern: str, text: str) -> str:
    """The text that the pattern matches, in lower case if that is how the rule spells it."""
    with suppress(*GIVEN_UP, ValueError):
        if found := compiled(pattern).search(text, timeout=_SEARCH_SECONDS):
            words = cut(" ".join(tokens_masked(found[0][: 10 * _QUOTED_CHARS]).split()), _QUOTED_CHARS)
            return words.lower() if words.lower() in pattern else words
    return ""


def _unescaped(markdown: str) -> str:
    return re.sub(r"\\(.)", r"\1", markdown)
