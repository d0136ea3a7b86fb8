"""One rule or skip as a person types it: lists of words, with no TOML and no regular expressions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from watchline.app.config.rules.names import source_fix
from watchline.consumers.classifier.rules import Conditions, Rule, checked_name, checked_pattern, checked_version
from watchline.consumers.classifier.word_lists import pattern_for, words_in
from watchline.events.errors import UsageError
from watchline.events.sources import Source
from watchline.system.typed_files import composed

PATTERNS = ("title", "text", "title_or_summary")
LISTS = ("title_nouns", "link_hosts", "tags", "versions", "sources")

Values = dict[str, str | list[str]]
"""New values for a rule's table, by key. An empty value removes the key."""

_AS_PATTERN = re.compile("/(.+)/", re.DOTALL)
_HOST = re.compile(r"(?:https?://)?(?:\*\.)?([a-z0-9_-]+(?:\.[a-z0-9_-]+)*)/?")


class FieldError(UsageError):
    def __init__(self, name: str, problem: str) -> None:
        super().__init__(problem)
        self.field = name


@dataclass(frozen=True)
class RuleForm:
    words: dict[str, str] = field(default_factory=lambda: dict.fromkeys(PATTERNS + LISTS, ""))
    """The text typed for each condition: comma-separated words, or a pattern between slashes."""
    kinds: frozenset[str] = frozenset()
    all_but: bool = False
    """If true, the rule applies to every kind except `kinds`."""
    classification: str = ""
    new_class: str = ""
    """If not empty, it replaces `classification`."""
    folders: frozenset[str] = frozenset()
    labels: str = ""
    """Comma-separated label names."""

    @classmethod
    def of(cls, rule: Conditions) -> Self:
        words = {name: _typed(getattr(rule, name)) for name in PATTERNS}
        words |= {name: ", ".join(getattr(rule, name)) for name in LISTS}
        kinds = frozenset(rule.kinds).difference(rule.except_kinds) if rule.kinds else frozenset(rule.except_kinds)
        all_but = bool(rule.except_kinds and not rule.kinds)
        classification, labels = (rule.classification, rule.labels) if isinstance(rule, Rule) else ("", ())
        return cls(words, kinds, all_but, classification, folders=frozenset(rule.folders), labels=", ".join(labels))

    def changes_from(self, before: "RuleForm", sources: Sequence[Source] = ()) -> Values:
        """Return the values that differ from `before`. Other fields are left out, so their lines stay as written."""
        if not (any(map(_listed, self.words.values())) or self.folders or (self.kinds and _listed(self.labels))):
            raise FieldError("title", "Give at least one word to look for, or a source or a folder.")
        values: Values = {}
        if (self.kinds, self.all_but) != (before.kinds, before.all_but):
            values |= {"kinds": [], "except_kinds": [], "except_kinds" if self.all_but else "kinds": sorted(self.kinds)}
        if self.folders != before.folders:
            values["folders"] = sorted(self.folders)
        name = ""
        try:
            for name, typed in self.words.items():
                if typed.strip() != before.words[name]:
                    values[name] = _pattern(typed) if name in PATTERNS else _list(name, _listed(typed), sources)
            name = "labels"
            if self.labels.strip() != before.labels:
                values[name] = list(dict.fromkeys(map(_name, _listed(self.labels))))
            name = "new_class"
            chosen = _name(self.new_class) if self.new_class.strip() else self.classification
        except ValueError as error:
            problem = str(error)
            raise FieldError(name, f"{problem[0].upper()}{problem[1:]}{'.' * (problem[-1] != '?')}") from None
        return values if chosen == before.classification else values | {"class": chosen}

    def check_gives(self) -> None:
        """Refuse a rule that gives neither a class nor a label. A skip needs neither."""
        if not (self.classification or self.new_class.strip() or _listed(self.labels)):
            raise FieldError("labels", "Give a label, or choose a class.")


def _name(typed: str) -> str:
    return checked_name("-".join(typed.split()))


def _typed(pattern: str) -> str:
    listed = ", ".join(words_in(pattern) or ())
    return f"/{pattern}/" if pattern and (not listed or _AS_PATTERN.fullmatch(listed)) else listed


def _listed(typed: str) -> list[str]:
    """Split a comma-separated list. Quotes are stripped, since people put them around phrases as in a search."""
    words = (" ".join(word.strip().strip('"“”').split()) for word in re.split("[,、，\n]", composed(typed)))
    return list(dict.fromkeys(filter(None, words)))


def _pattern(typed: str) -> str:
    written = _AS_PATTERN.fullmatch(typed.strip())
    return checked_pattern(written[1] if written else pattern_for(_listed(typed)))


def _list(name: str, words: Sequence[str], sources: Sequence[Source]) -> list[str]:
    if name == "sources":
        return list(dict.fromkeys(_source_id(word, sources) for word in words))
    if name == "versions":
        return list(dict.fromkeys(map(checked_version, words)))
    return [_host(word) if name == "link_hosts" else word for word in words]


def _source_id(word: str, sources: Sequence[Source]) -> str:
    """Return the id for a typed id or title. Rules store ids, which survive a change of title."""
    ids = [one.id for one in sources if one.id == word.lower()]
    if len(ids := ids or [one.id for one in sources if one.title.casefold() == word.casefold()]) != 1:
        raise ValueError(f'"{word}" is not the id of a source; {source_fix(word, sources)}')
    return ids[0]


def _host(word: str) -> str:
    if not (found := _HOST.fullmatch(word.lower())):
        raise ValueError(f'"{word}" is not a host; write one such as example.org, with no path')
    return found[1]
