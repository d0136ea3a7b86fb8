"""A persona file: who an edition is for, whose voice it is in, and where it goes."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from watchline.events.errors import FileError, UsageError, suggest
from watchline.features.editions import persona_values as values
from watchline.features.editions.calendar import Calendar, weekday_named, zone_named
from watchline.features.editions.front_matter import MarkdownFile
from watchline.features.editions.style import CoverDesign, Phrases, Style, phrases
from watchline.system.files import replace_file
from watchline.system.typed_files import composed, read_text

T = TypeVar("T")

TEAM = "team"
"""The built-in persona, which needs no file in the workspace."""
VOICE_GUIDE = "voice-guide"

_RUBRICS = ("voice", "risk", "critic", "editor", "skeptic", "consistency", "map-critic")
_GUIDE_KEYS = (VOICE_GUIDE, *(f"{gate}-rubric" for gate in _RUBRICS))
_REQUIRED = ("publication-name", "draft-folder", "published-folder")
_KEYS = (
    *_REQUIRED,
    *("persona", "target-reader", "publish-day", "publish-timezone", "week-ends"),
    *("author", "reading-grade", "evidence-labels", "outlets", "aggregators", "ai-disclosure"),
    *("lenses-needed", "outlets-needed", "corroboration-days", "usual-items", "headline-words"),
    *("what-label", "why-label", "angle-label", "mentions-heading", "first-person", "colon-headings"),
    *("take-label", "opener"),
    *("lint-rules", "companion-post", "post-name", "post-chars", "cover-colours", "cover-shape", "cover-logo"),
    *_GUIDE_KEYS,
)
_ONE_LENS = {"action": "it changes what the reader should do"}


@dataclass(frozen=True)
class Persona:
    name: str
    path: Path
    publication: str
    reader: str
    author: str
    drafts: Path
    published: Path
    calendar: Calendar | None
    """None until the file gives both the day and the time zone."""
    lenses: Mapping[str, str]
    """Each lens's meaning by its name, the most important first."""
    sources: tuple[tuple[str, ...], ...]
    """Names of sources, in order of preference. Those in one tuple rank equally."""
    outlets: tuple[str, ...]
    aggregators: tuple[str, ...]
    audience: str
    actions: str
    voice: str
    post: str
    map_advice: str
    subtitle: str
    questions: tuple[str, ...]
    closing_line: str
    welcome: str
    grade: float | None
    style: Style
    evidence_labels: tuple[str, ...]
    disclosure: str | None
    """The statement on the use of AI. Empty if the editor states nothing, and None if they have to be asked."""
    guides: Mapping[str, Mapping[str, str]]
    """For each field that names guides or rubrics, their texts by path."""


def persona_named(name: str, folder: Path, root: Path) -> Persona:
    files = {path.stem.lower(): path for path in sorted(folder.glob("*.[mM][dD]")) if path.stem.lower() != "readme"}
    if name.strip().lower() == TEAM:
        files.setdefault(TEAM, Path(__file__).with_name("starter_files") / "team.md")
    if not files:
        raise UsageError(f"there is no persona in {folder}; run `watchline edition init`, or name a workspace with -C")
    if not (path := files.get(name.strip().lower())):
        raise UsageError(f"unknown persona '{name}'. Valid personas: {', '.join(files)}. See {folder}")
    return _PersonaFile(path).persona(root)


def write_calendar(persona: Persona, day: str, zone: str) -> None:
    document = MarkdownFile.of(read_text(persona.path))
    kept = re.sub(r"(?im)^publish[-_ ](day|timezone)\s*:.*\n", "", document.head).rstrip().removesuffix("---")
    replace_file(persona.path, f"{kept}publish-day: {day}\npublish-timezone: {zone}\n---\n{document.body}".encode())


class _PersonaFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = composed(read_text(path))
        document = MarkdownFile.of(self.text)
        self.fields = document.fields(path)
        parts = re.split(r"(?m)^##[ \t]+(.*)$", document.body)
        self.sections = {
            values.read_key(title): text.strip() for title, text in zip(parts[1::2], parts[2::2], strict=True)
        }

    def persona(self, root: Path) -> Persona:
        for key in self.fields.keys() - _KEYS:
            raise self.error(key, f'unknown field "{key}"; {suggest(key, _KEYS)}')
        for key in _REQUIRED:
            if not self.field(key, str, ""):
                raise FileError(self.path, 1, f"the front matter has no {key}; add `{key}: …` between its --- lines")
        day, zone = self.field("publish-day", weekday_named, None), self.field("publish-timezone", zone_named, None)
        week_ends = self.field("week-ends", weekday_named, None)
        publication, cta, voice = self.field("publication-name", str, ""), self.section("cta"), self.section("voice")
        drafts, published = (root / self.field(key, str, "").replace("\\", "/") for key in _REQUIRED[1:])
        if drafts.resolve() == published.resolve():
            raise self.error("published-folder", "published-folder is the draft folder too; give each its own")
        subtitle = re.search(r"(?m)^\s*[*_](.*YYYY-MM-DD.*)[*_]\s*$", self.section("headline"))
        closing = re.search(r"(?i)closing\sline\W*?:[\s*`]*([^\s`*]+)", cta)
        opener = re.search(r'["“]From ([^"”]+)["”] opener', voice)
        implied_labels = values.EVIDENCE if all(label in voice for label in values.EVIDENCE) else ()
        welcome = self.section("welcome")
        questions = tuple(re.findall(r'(?m)^\s*[-*+]\s+["“]?(.*\?)["”]?\s*$', cta))
        return Persona(
            name=self.path.stem.lower(),
            path=self.path,
            publication=publication,
            reader=self.field("target-reader", str, "reader"),
            author=self.field("author", str, opener[1] if opener else "the editor"),
            drafts=drafts,
            published=published,
            calendar=None if day is None or zone is None else Calendar(day, zone, week_ends),
            lenses=self.lenses(),
            sources=tuple(tuple(name.strip() for name in rank.split("=")) for rank in self.order("source")),
            outlets=self.hosts("outlets"),
            aggregators=self.hosts("aggregators"),
            audience=self.section("audience"),
            actions=self.section("actions"),
            voice=voice,
            post=self.sections.get("post", ""),
            map_advice=self.sections.get("map", ""),
            subtitle=subtitle[1] if subtitle else f"{publication}, week ending YYYY-MM-DD",
            questions=questions,
            closing_line=closing[1].rstrip(".") if closing else "",
            welcome=" ".join((welcome.split("```")[1] if "```" in welcome else welcome.split("\n\n")[0]).split()),
            grade=self.field("reading-grade", values.read_grade, None),
            style=replace(self.style(root), closes_with_question=bool(questions)),
            evidence_labels=self.field("evidence-labels", values.read_evidence_labels, implied_labels),
            disclosure=self.field("ai-disclosure", values.read_statement, None),
            guides={key: self.guides(key, root) for key in _GUIDE_KEYS},
        )

    def style(self, root: Path) -> Style:
        usual = Style()
        return Style(
            lenses_needed=self.field("lenses-needed", values.read_number(len(self.lenses())), usual.lenses_needed),
            refused_actions=self.phrases("refused-actions"),
            outlets_needed=self.field("outlets-needed", values.read_number(20), usual.outlets_needed),
            corroboration_days=self.field("corroboration-days", values.read_number(365), usual.corroboration_days),
            usual_items=self.field("usual-items", values.read_number(8), usual.usual_items),
            headline_words=self.field("headline-words", values.read_span, None),
            what_label=self.field("what-label", values.read_label, usual.what_label),
            why_label=self.field("why-label", values.read_label, usual.why_label),
            angle_label=self.field("angle-label", values.read_label, usual.angle_label),
            mentions_heading=self.field("mentions-heading", values.read_label, usual.mentions_heading),
            take_label=self.field("take-label", values.read_label, usual.take_label),
            opener=self.field("opener", values.read_opener, usual.opener),
            banned=self.phrases("banned-phrases", "banned-words"),
            first_person_in_opener_only=self.field("first-person", values.read_either("opener", "anywhere"), False),
            limits_colon_headings=self.field("colon-headings", values.read_either("half", "any"), False),
            lint_rules=self.field("lint-rules", values.read_rules, usual.lint_rules),
            # Personas older than the `companion-post` field all have a three-lens section, and all had a post.
            has_post=self.field("companion-post", values.read_switch, bool(self.section("three-lens"))),
            post_name=self.field("post-name", values.read_post_name, usual.post_name),
            post_chars=self.field("post-chars", values.read_number(100_000), usual.post_chars),
            cover=self.cover(root),
        )

    def cover(self, root: Path) -> CoverDesign:
        if self.fields.get("cover-colours") == "":
            raise self.error("cover-colours", "cover-colours is empty, since # starts a comment; put quotes round it")
        design = self.field("cover-colours", values.read_colours, CoverDesign())
        logo = self.field("cover-logo", lambda name: values.read_logo(root, name), "")
        return replace(design, shape=self.field("cover-shape", values.read_path_data, ""), logo=logo)

    def phrases(self, *titles: str) -> tuple[Phrases, ...]:
        """The phrases that are listed under any of these headings."""
        found, is_inside = [], False
        for number, line in enumerate(self.text.split("\n"), 1):
            if heading := re.match(r"##[ \t]+(.*)", line):
                is_inside = values.read_key(heading[1]) in titles
            elif is_inside and (entry := re.match(r"\s*(?:[-*+]|\d+[.)])\s+(\S.*)", line)):
                try:
                    found.append(phrases(entry[1].strip(), (self.path, number)))
                except ValueError as error:
                    raise FileError(self.path, number, str(error)) from None
        return tuple(found)

    def guides(self, key: str, root: Path) -> dict[str, str]:
        written = self.fields.get(key) or []
        names = written if isinstance(written, list) else [written]
        if not all(isinstance(name, str) for name in names):
            raise self.error(key, f"{key}: write a file's path, or a list of them")
        texts = {}
        for name in names:
            try:
                texts[name] = values.read_guide(root, name)
            except ValueError as error:
                raise self.error(key, f'{key}: "{name}" {error}', name) from None
            except OSError as error:
                raise self.error(key, f'{key}: "{name}" cannot be read: {error.strerror}', name) from None
        return texts

    def field(self, key: str, read: Callable[[str], T], default: T) -> T:
        written: Any = self.fields.get(key, "")
        if not isinstance(written, str):
            raise self.error(key, f"{key} is not plain text; put quotes round it")
        try:
            return read(" ".join(written.split())) if written.strip() else default
        except ValueError as error:
            raise self.error(key, f"{key}: {error}") from None

    def hosts(self, key: str) -> tuple[str, ...]:
        written = self.fields.get(key, "")
        words = re.findall(r"[^\s,;]+", " ".join(map(str, written)) if isinstance(written, list) else str(written))
        hosts = tuple(re.sub(r"^(https?://)?(www\.)?|/.*", "", word.lower()) for word in words)
        if odd := next((host for host in hosts if not re.fullmatch(r"[\w-]+(\.[\w-]+)*\.[\w-]+|localhost", host)), ""):
            raise self.error(key, f'{key}: "{odd}" is not a domain; write ones such as example.com')
        return hosts

    def section(self, start: str) -> str:
        return next((text for title, text in self.sections.items() if title.startswith(start)), "")

    def order(self, section: str) -> list[str]:
        """The parts of the section's sentence of the form `a > b > c`."""
        clauses = re.split(r"[.:](?:\s|$)|\n\s*\n", self.section(section))
        sentence = next((" ".join(one.split()) for one in clauses if ">" in one.strip()[1:]), "")
        return [part.strip(" `*") for part in sentence.split(">") if part.strip()]

    def lenses(self) -> dict[str, str]:
        own = re.findall(r"(?m)^\s*[-*+]\s+\**([\w -]+?)\**\s*:\**\s*(.+)$", self.section("lenses"))
        order = [values.read_key(name) for name in self.order("three-lens") or self.order("lens-weighting")]
        meanings = (
            {values.read_key(name): meaning.strip() for name, meaning in own} or dict.fromkeys(order, "") or _ONE_LENS
        )
        if sorted(order := order or list(meanings)) != sorted(meanings):
            problem = f"the weighting must rank each lens once, as in: {' > '.join(meanings)}"
            raise self.error("##[ \t]+(three.lens|lens.weighting)", problem)
        return {name: meanings[name] for name in order}

    def error(self, start: str, problem: str, value: str = "") -> FileError:
        """An error at the line of a field or heading, or of `value` in the list under it."""
        pattern = start if start.startswith("##") else ".".join(map(re.escape, start.split("-")))
        found = re.search(f"(?im)^{pattern}", self.text)
        at = max(found.start(), self.text.find(value, found.start())) if found else 0
        return FileError(self.path, self.text.count("\n", 0, at) + 1, problem)
