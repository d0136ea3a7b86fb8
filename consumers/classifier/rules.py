"""The rules file: kinds, classes, and the conditions that lead from one to the other."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, ValidationInfo, field_validator, model_validator

from watchline.events.errors import UsageError, suggest
from watchline.events.item_events import MODEL_DRIFT, SKIP
from watchline.events.kfm import PHRASES
from watchline.events.lists import ONE_OR_MANY
from watchline.events.report_events import DEFAULT_TITLE
from watchline.events.sources import CATALOG_KIND
from watchline.system.typed_files import TomlFile, composed
from watchline.text.patterns import compiled
from watchline.text.versions import VERSION_LABELS

FIELDS = ("software", "security", "research", "design")
PRESETS = {name: Path(__file__).with_name("presets") / f"{name}.toml" for name in FIELDS}
PRESETS |= dict.fromkeys(("default", "whole-words"), PRESETS["design"])


def preset_named(typed: str) -> Path:
    if not (path := PRESETS.get(typed.strip().lower())):
        raise UsageError(f'there is no preset "{typed}"; {suggest(typed, PRESETS)}')
    return path


def checked_pattern(text: str) -> str:
    if text:
        compiled(text)
    if re.search("[\b\n]", text):
        raise ValueError("write the pattern on one line between 'single quotes', in which \\b stays \\b")
    return text


def _pattern(text: str, validation: ValidationInfo) -> str:
    return text if validation.context in PRESETS.values() else checked_pattern(text)  # Presets always compile.


def checked_name(text: str) -> str:
    name = text.strip().lower().replace("_", "-")
    if not re.fullmatch("[a-z0-9][a-z0-9-]*", name):
        raise ValueError(f'"{text}" is not a name; use ASCII letters, digits and dashes')
    return name


def checked_version(text: str) -> str:
    if (name := text.strip().lower()) not in VERSION_LABELS:
        raise ValueError(f'"{text}" is not a type of version; {suggest(name, VERSION_LABELS)}')
    return name


Name = Annotated[str, AfterValidator(checked_name)]
Names = Annotated[tuple[Name, ...], ONE_OR_MANY]
Word = Annotated[str, Field(min_length=1), AfterValidator(lambda word: composed(word).lower())]
Words = Annotated[tuple[Word, ...], ONE_OR_MANY]
Folder = Annotated[str, Field(min_length=1), AfterValidator(lambda folder: " ".join(composed(folder).split()))]
Pattern = Annotated[str, AfterValidator(composed), AfterValidator(_pattern)]


class Conditions(BaseModel, frozen=True, extra="forbid"):
    kinds: Names = ()
    except_kinds: Names = ()
    sources: Words = ()
    folders: Annotated[tuple[Folder, ...], ONE_OR_MANY] = ()
    versions: Annotated[tuple[Annotated[str, AfterValidator(checked_version)], ...], ONE_OR_MANY] = ()
    title: Pattern = ""
    title_or_summary: Pattern = ""
    text: Pattern = ""
    title_nouns: Words = ()
    whole_nouns: bool = False
    link_hosts: Words = ()
    tags: Words = ()

    @property
    def _is_narrow(self) -> bool:
        patterns = self.title or self.title_or_summary or self.text
        lists = self.title_nouns or self.link_hosts or self.tags or self.versions or self.sources or self.folders
        return bool(patterns or lists)

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if not self._is_narrow:
            keys = "title, title-or-summary, text, title-nouns, link-hosts, tags, versions, sources or folders"
            raise ValueError(f"it has no condition; add {keys}")
        return self


class Rule(Conditions, frozen=True, serialize_by_alias=True):
    classification: Name = Field(default="", alias="class")
    labels: Names = ()

    @property
    def _is_narrow(self) -> bool:
        """`[kinds]` gives a whole kind its class, but only a rule can give it labels."""
        return super()._is_narrow or bool((self.kinds or self.except_kinds) and self.labels)

    @model_validator(mode="after")
    def _gives_something(self) -> Self:
        if not (self.classification or self.labels):
            raise ValueError("it gives nothing; add class, labels or both")
        return self


class CandidateRule(Conditions, frozen=True):
    except_title: Pattern = ""
    include_skipped: bool = False


_BY_PHRASE = (CandidateRule.model_construct(title=PHRASES.pattern, include_skipped=True),)


def _one_line(text: str) -> str:
    if not text.split():
        raise ValueError("it is empty; write a title, or remove the line")
    return " ".join(text.split())


class _WrittenRules(BaseModel, frozen=True, extra="forbid"):
    report_title: Annotated[str, Field(max_length=200), AfterValidator(_one_line)] = DEFAULT_TITLE
    classes: Names
    kinds: dict[Name, Name]
    rule: tuple[Rule, ...] = ()
    skip: tuple[Conditions, ...] = ()
    candidate: tuple[CandidateRule, ...] | None = None

    @field_validator("classes")
    @classmethod
    def _not_built_in(cls, classes: tuple[str, ...]) -> tuple[str, ...]:
        if not (own := tuple(dict.fromkeys(name for name in classes if name not in (SKIP, MODEL_DRIFT)))):
            raise ValueError("name at least one class")
        return own


class Rules(_WrittenRules, frozen=True):
    in_folder: dict[str, frozenset[str]] = {}
    """The source ids in each folder that a rule names. A fleet host has no whitelist to look them up in."""
    with_versions: frozenset[str] = frozenset()
    """The ids of the sources whose titles are read as versions."""

    def tables(self) -> Iterator[tuple[str, int, Conditions]]:
        """Each rule, skip and candidate, with its place in the file."""
        for table, rows in (("rule", self.rule), ("skip", self.skip), ("candidate", self.candidate or ())):
            yield from ((table, number, row) for number, row in enumerate(rows))

    @property
    def candidate_rules(self) -> tuple[CandidateRule, ...]:
        """The file's candidate rules. If it does not mention candidates, one rule that matches the five kfm phrases."""
        return _BY_PHRASE if self.candidate is None else self.candidate

    @property
    def sections(self) -> list[str]:
        return [MODEL_DRIFT, *self.classes]

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys([*(label for rule in self.rule for label in rule.labels), *VERSION_LABELS]))


def load_rules(path: Path, text: str | None = None) -> Rules:
    file = TomlFile(path, text)
    rules = Rules.model_construct(**dict(file.load(_WrittenRules, context=path)))

    def must_be_among(known: tuple[str, ...], what: str, name: str, *place: str | int) -> None:
        if name not in known:
            raise file.error(place, f'unknown {what} "{name}"; {suggest(name, known)}')

    if CATALOG_KIND in rules.kinds:
        raise file.error(("kinds", CATALOG_KIND), f'the kind "{CATALOG_KIND}" is built in; choose another name')
    for kind, default in rules.kinds.items():
        must_be_among((*rules.classes, SKIP), "class", default, "kinds", kind)
    for table, number, row in rules.tables():
        for key in ("kinds", "except_kinds"):
            for kind in getattr(row, key):
                must_be_among(tuple(rules.kinds), "kind", kind, table, number, key)
        if isinstance(row, Rule) and row.classification:
            must_be_among((*rules.classes, SKIP), "class", row.classification, table, number, "class")
    return rules
