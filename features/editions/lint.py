"""The structure of an edition, checked line by line. Rules a to g run unless a persona chooses others."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from watchline.features.editions import layout
from watchline.features.editions import lint_outlets as outlets
from watchline.features.editions.front_matter import MarkdownFile
from watchline.features.editions.lint_reviews import has_digests, void_verdicts
from watchline.features.editions.persona import Persona
from watchline.system.typed_files import composed
from watchline.text.escaping import one_line

STANDARD = "abcdefg"
OPTIONAL = "hijklm"

_MODEL = re.compile(
    r"GPT-[0-9][0-9A-Za-z.-]*"
    r"|Claude (?:Fable|Mythos|Opus|Sonnet|Haiku)(?: [0-9][0-9A-Za-z.]*)*"
    r"|(?:Gemma|Llama|Gemini|Mistral|Qwen|DeepSeek|Grok|Phi)(?: [0-9][0-9A-Za-z.]*)+"
)
_CITATION = re.compile(r"(?<!\\)\[((?:\\.|[^\[\]\\])*+)\]\((https?://(?:[^\s()]|\([^\s()]*\))++)")
_LONE_LINK = re.compile(r"\s*\[([^\[\]]*)\]\([^()]*\)\s*")


@dataclass(frozen=True)
class LintedText:
    path: Path | str
    content: str


@dataclass(frozen=True)
class LintOptions:
    extra: Collection[str] = ""
    author: str = ""
    """The name that the opener's "From" line must have. If empty, any name passes."""
    domain: str = ""
    """The publisher's domain. If empty, it is taken from the closing line."""
    other_posts: Sequence[str] = ()
    """The bodies of earlier posts, newest first."""
    reviews: str | None = None
    standard: str = STANDARD
    mentions_heading: str = "Also worth noting"

    @classmethod
    def of(cls, persona: Persona) -> "LintOptions":
        style, heading = persona.style, layout.text(persona.style.mentions_heading)
        return cls(
            author=persona.author, domain=persona.closing_line, standard=style.lint_rules, mentions_heading=heading
        )

    @property
    def rules(self) -> set[str]:
        return {*self.standard, *self.extra}


@dataclass(frozen=True)
class Violation:
    rule: str
    file: str
    line: int | None
    message: str

    def __str__(self) -> str:
        return one_line(f"FAIL [{self.rule}] {self.file}{f':{self.line}' if self.line else ''}: {self.message}")


@dataclass(frozen=True)
class _Line:
    number: int
    text: str

    @property
    def has_link(self) -> bool:
        return "](" in self.text

    @property
    def is_rule(self) -> bool:
        return self.text.rstrip() == "---"


class _LintInput:
    def __init__(self, draft: LintedText, post: LintedText | None, options: LintOptions) -> None:
        document = MarkdownFile.of(draft.content)
        self.options = options
        self.body = document.body
        self.post = MarkdownFile.of(post.content).body if post else ""
        self.has_post = post is not None
        self.lines = [_Line(*one) for one in enumerate(composed(self.body).split("\n"), document.first_line)]
        self.sections: list[list[_Line]] = [[]]
        for line in self.lines:
            if line.text.startswith("### "):
                self.sections.append([])
            self.sections[-1].append(line)
        rule = max((line.number for line in self.lines if line.is_rule), default=None)
        self.has_rule = rule is not None
        closing = [line for line in self.lines if rule and line.number > rule and line.text.strip()]
        signed = (link[1] if (link := _LONE_LINK.fullmatch(line.text)) else line.text for line in reversed(closing))
        self.domain = outlets.bare_host(options.domain) or next(filter(None, map(outlets.bare_host, signed)), "")
        self.invitation = [line for line in closing if not line.has_link and not self._signs_off(line.text)]

    def first(self, start: str) -> _Line | None:
        return next((line for line in self.lines if line.text.startswith(start)), None)

    def _signs_off(self, text: str) -> bool:
        return bool(outlets.bare_host(text)) or outlets.leads_to(text, self.domain)


_Found = Iterator[tuple[int | None, str]]


def lint(draft: LintedText, post: LintedText | None, options: LintOptions = LintOptions()) -> list[Violation]:
    """The violations, in the order of the rules."""
    edition, idle = _LintInput(draft, post, options), skipped(post, options)
    return [
        Violation(rule, str(post.path if post and rule == "l" else draft.path), line, message)
        for rule, check in _RULES.items()
        if rule in options.rules and rule not in idle
        for line, message in check(edition)
    ]


def skipped(post: LintedText | None, options: LintOptions) -> dict[str, str]:
    """The selected rules that cannot run because their input is missing, each with the reason."""
    reasons = {}
    if post is None:
        reasons["f"] = reasons["l"] = "there is no post"
    elif len(options.other_posts) < 2:
        reasons["l"] = f"it needs two other published posts and found {len(options.other_posts)}"
    if options.reviews is None:
        reasons["m"] = "there is no reviews file"
    elif not has_digests(options.reviews):
        reasons["m"] = "the reviews file has no digests"
    return {rule: reason for rule, reason in reasons.items() if rule in options.rules}


def _source_lines(edition: _LintInput) -> _Found:
    for section in edition.sections:
        linked = False
        for line in section:
            linked = linked or line.has_link
            if linked and re.match(r"\*\*Sources?[.:]", line.text):
                yield line.number, "a **Source** line in a section that has links; link the claim and delete this line"


def _unlinked_outlets(edition: _LintInput) -> _Found:
    for section in edition.sections:
        covered = {outlet for line in section if line.has_link for outlet in outlets.covered_by(line.text)}
        for line in section:
            if not line.has_link and (bare := [one for one in outlets.named_in(line.text) if one not in covered]):
                yield line.number, f"{', '.join(bare)} named without a link in this section; link the article"


def _coda(edition: _LintInput) -> _Found:
    if not edition.first(heading := f"### {edition.options.mentions_heading}"):
        yield None, f"there is no '{heading}' section; add it after the items"


def _title(edition: _LintInput) -> _Found:
    if not (title := edition.first("# ")):
        yield None, "there is no title; start with '# Issue NN: <title>'"
    elif not re.match(r"# Issue [0-9]+: ", title.text):
        yield None, f"the title is '{title.text.strip()}'; start it with '# Issue NN: '"


def _closing_rule(edition: _LintInput) -> _Found:
    if not any(line.is_rule for line in edition.sections[-1]):
        yield None, "no '---' line follows the last section; put one before the closing question"


def _model_names(edition: _LintInput) -> _Found:
    in_draft, in_post = _models(edition.body), _models(edition.post)
    for family in sorted(in_draft.keys() & in_post.keys()):
        if in_draft[family] != in_post[family]:
            here, there = (", ".join(sorted(names[family])) for names in (in_draft, in_post))
            yield None, f"the edition names {here} but the post names {there}; use the same {family} names in both"


def _models(text: str) -> dict[str, set[str]]:
    families: dict[str, set[str]] = {}
    for found in _MODEL.findall(composed(text)):
        name = found.rstrip(".")
        families.setdefault(re.sub(r"[ -][0-9].*", "", name), set()).add(name)
    return families


def _pitch(edition: _LintInput) -> _Found:
    if len(edition.invitation) > 1:
        fix = "keep one question and the closing line"
        yield edition.invitation[1].number, f"a second line of prose after the last '---'; {fix}"


def _provenance(edition: _LintInput) -> _Found:
    if not (item := edition.first("### Item ")):
        yield None, "there is no item for a provenance line to precede; head each one '### Item N: <headline>'"
        return
    italic = (line.text for line in edition.lines if line.number < item.number and line.text.startswith("*"))
    if not any(
        re.search(r"(?<![A-Za-z])AI(?![A-Za-z])", text) and re.search("draft|writ|review", text) for text in italic
    ):
        yield None, "no provenance line precedes the first item; say in italics how AI helped to draft, write or review"


def _opener(edition: _LintInput) -> _Found:
    author = composed(edition.options.author).strip()
    opener = re.compile(rf"\*\*From {re.escape(author) or '[^*]+'}\*\*")
    if not any(opener.match(re.sub(r"\\(\W|_)", r"\1", line.text)) for line in edition.lines):
        yield None, f"there is no opener; start a line with '**From {author or '<author>'}**'"


def _question(edition: _LintInput) -> _Found:
    if edition.has_rule and not any("?" in line.text for line in edition.invitation):
        yield None, "the closing asks no question; put one after the last '---', on a line without a link"


def _repeated_links(edition: _LintInput) -> _Found:
    places: dict[tuple[str, str], list[str]] = {}
    for index, section in enumerate(edition.sections):
        for link in dict.fromkeys(link for line in section for link in _CITATION.findall(line.text)):
            places.setdefault(link, []).append(f"'{section[0].text[4:].strip()}'" if index else "the opener")
    for (words, url), sections in places.items():
        if len(sections) > 1 and not outlets.leads_to(url, edition.domain):
            yield None, f"[{words}]({url}) is cited in {' and in '.join(sections)}; cite it once"


def _post_length(edition: _LintInput) -> _Found:
    posts = (edition.post, *edition.options.other_posts[:2])
    size, *others = (len(body.replace("\n", "").encode(errors="replace")) for body in posts)
    if 0 < (limit := sum(others) * 3 // 4) < size:
        basis = f"1.5 times the mean of the two newest others ({others[0]} and {others[1]})"
        yield None, f"the post is {size} bytes; cut it to {limit}, which is {basis}"


def _verdicts(edition: _LintInput) -> _Found:
    post = edition.post if edition.has_post else None
    for problem in void_verdicts(edition.options.reviews or "", edition.body, post):
        yield None, problem


_RULES: dict[str, Callable[[_LintInput], _Found]] = {
    "a": _source_lines,
    "b": _unlinked_outlets,
    "c": _coda,
    "d": _title,
    "e": _closing_rule,
    "f": _model_names,
    "g": _pitch,
    "h": _provenance,
    "i": _opener,
    "j": _question,
    "k": _repeated_links,
    "l": _post_length,
    "m": _verdicts,
}
