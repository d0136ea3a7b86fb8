"""A draft's name and text: how they are made from a candidate, and read back after a person's edits."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from textwrap import dedent

from watchline.events.report_events import KfmCandidate
from watchline.features.kfm import blocks
from watchline.text.escaping import markdown_title, web_uri
from watchline.text.masking import without_password

PREFIX = "kfm-"
_REQUIRED = ("pattern", "diagnosis", "remedy", "severity")
_OPTIONAL_PROSE = ("symptom", "root_cause", "fix")
_HINTS = {
    "pattern": "<regex against error.message + error.stack>",
    "remedy": "<user-runnable one-liner>",
    "root_cause": "<technical explanation>",
    "fix": "<step-by-step user-runnable remedy>",
}
_DEFERRAL = re.compile(r"(?i)(?<![^\r\n])deferred_until[ \t]*:([^\r\n]*)")


def slug(symptom: str) -> str:
    printable = re.sub("[^ -~]", "", symptom.lower())
    return re.sub("[^a-z0-9]+", "-", printable).strip("-")[:40].rstrip("-") or "unnamed"


def symptom_of(candidate: KfmCandidate) -> str:
    return candidate.suggested_symptom.strip() or "untitled"


def render(candidate: KfmCandidate, kfm_id: str, today: date, cycle: str = "") -> str:
    symptom = symptom_of(candidate)
    about = {
        "Source": candidate.source,
        "Via": candidate.type,
        "Article URL": _shown_url(without_password(candidate.article_url)),
        "Article title": _shown(candidate.article_title),
        "Excerpt": _shown(candidate.raw_excerpt),
    }
    entry = {
        "id": kfm_id,
        "pattern": blocks.scalar(f"TODO: {_HINTS['pattern']}"),
        "diagnosis": blocks.scalar(symptom.splitlines()[0][:240]),
        "remedy": blocks.scalar(f"TODO: {_HINTS['remedy']}"),
        "severity": "medium",
        "propose_report": "false",
        "symptom": blocks.scalar(symptom),
        "root_cause": blocks.scalar(candidate.suggested_pattern_hint or f"TODO: {_HINTS['root_cause']}"),
        "fix": blocks.scalar(f"TODO: {_HINTS['fix']}"),
        "related_phases": "[]",
        "first_observed_cycle": blocks.scalar(cycle or f"cycle-{today:%Y-%m}"),
    }
    paragraphs = [
        f"# KFM proposal — {kfm_id}",
        "\n".join(f"**{label}:** {value}" for label, value in about.items() if value),
        f"Drafted {today}. Fill in the `TODO` values below, then run `watchline kfm accept`.",
        "## Proposed YAML",
        blocks.fenced("\n".join(f"{key}: {value}" for key, value in entry.items())),
    ]
    return "\n\n".join(paragraphs) + "\n"


def with_deferral(text: str, until: date, newline: str) -> str:
    line = f"deferred_until: {until}"
    if _DEFERRAL.search(text):
        return _DEFERRAL.sub(line, text)
    return text + newline * (1 if text.endswith(newline) else 2) + line + newline


@dataclass(frozen=True)
class Draft:
    """A draft as it is on disk, whoever wrote it."""

    text: str
    problem: str = ""
    """Why the file could not be read."""

    @cached_property
    def block(self) -> str:
        """The first YAML block under "Proposed YAML". A person's notes above that heading may quote other YAML."""
        below = re.split(r"(?im)^#+[ \t]*Proposed YAML[ \t]*$", self.text, maxsplit=1)[-1]
        return dedent(next(iter(blocks.blocks(below)), ""))

    @cached_property
    def fields(self) -> dict[str, str]:
        return blocks.fields(self.block)

    @property
    def symptom(self) -> str:
        return self.fields.get("symptom") or self.fields.get("diagnosis", "")

    @property
    def url(self) -> str:
        return self.about("Article URL")

    @property
    def unfinished(self) -> list[str]:
        """The fields that are still placeholders or blank, and the required ones that are gone."""
        unwritten = [key for key, value in self.fields.items() if _is_unwritten(key, value)]
        return unwritten + [key for key in _REQUIRED if key not in self.fields]

    @property
    def to_write(self) -> dict[str, str]:
        """The fields that a person fills in, with their values so far. Empty if the draft has no YAML block."""
        unfinished = self.unfinished
        keys = (*_REQUIRED, *(key for key in _OPTIONAL_PROSE if key in self.fields), *unfinished) if self.fields else ()
        return {key: "" if key in unfinished else self.fields[key] for key in keys}

    def filled_in(self, values: Mapping[str, str]) -> "Draft":
        """A draft with these field values, and with only the parts that a catalogue entry is made from."""
        block = blocks.fenced(blocks.with_fields(self.block, values))
        return Draft(f"**Article URL:** {self.url}\n\n## Proposed YAML\n\n{block}\n")

    @property
    def deferred_until(self) -> date | None:
        found = _DEFERRAL.search(self.text)
        try:
            return date.fromisoformat(found[1].strip(" \t'\"")) if found else None
        except ValueError:
            return None

    def about(self, label: str) -> str:
        found = re.search(rf"(?m)^\*\*{label}:\*\*(.*)", self.text)
        return found[1].strip() if found else ""

    def is_of(self, candidate: KfmCandidate) -> bool:
        return self._has_url(candidate) and (self._has_title(candidate) or self.symptom == symptom_of(candidate))

    def is_of_another(self, candidate: KfmCandidate) -> bool:
        """Whether another tool overwrote this draft with another article.

        A person seldom edits both the URL and the title.
        """
        return bool(self.about("Via")) and not self._has_url(candidate) and not self._has_title(candidate)

    def _has_url(self, candidate: KfmCandidate) -> bool:
        url = candidate.article_url
        return self.url in (url, _shown_url(url), _shown_url(without_password(url)))

    def _has_title(self, candidate: KfmCandidate) -> bool:
        # The upstream tool does not escape the title.
        return self.about("Article title") in (candidate.article_title.strip(), _shown(candidate.article_title))


def _is_unwritten(key: str, value: str) -> bool:
    if key == "id":
        return False  # The id is assigned when the draft is accepted.
    is_blank = key in (*_REQUIRED, *_OPTIONAL_PROSE) and blocks.is_blank(value)
    return is_blank or blocks.is_placeholder(value) or any(hint in value for hint in _HINTS.values())


def _shown(text: str) -> str:
    return markdown_title(blocks.printable(text)).strip()


def _shown_url(url: str) -> str:
    return web_uri(url) or _shown(url)
