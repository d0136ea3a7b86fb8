"""The classifier: it applies the rules to an item, and returns a class, the reason for it, and labels.

It is pure, apart from the time limits on patterns.
"""

import re
from functools import cached_property
from time import monotonic
from typing import NamedTuple, cast
from urllib.parse import urlsplit

from watchline.consumers.classifier.rules import Conditions, Rules
from watchline.events.envelope import Event
from watchline.events.item_events import MODEL_DRIFT, SKIP, ItemClassified, ItemSeen
from watchline.events.kfm import candidacy
from watchline.events.payloads import Payload
from watchline.events.sources import CATALOG_KIND
from watchline.system.typed_files import composed
from watchline.text.escaping import markdown_title, web_uri
from watchline.text.headings import first_words
from watchline.text.patterns import GIVEN_UP, compiled
from watchline.text.versions import version_label

_CHARACTERS_A_SECOND = 1_000_000
_SECONDS, _SECONDS_WHEN_SLOW = 1.0, 0.01
_TIME_OUTS_A_MINUTE = 3
_timed_out_at: dict[str, tuple[float, ...]] = {}
"""For each pattern, the times of its latest time-outs. A search blocks all other work, so at a second
for each item, one pattern could stop `serve` for an hour."""


class RuleVerdict(NamedTuple):
    classification: str
    reason: str
    """Why the item has that class. This is Markdown, so no fetched text goes into it."""
    labels: tuple[str, ...]
    candidate: str
    """Why the item is a `kfm-candidate`, in the same form as `reason`. Empty if it is not a candidate."""


def classify(rules: Rules, event: Event[Payload]) -> ItemClassified | None:
    item = event.payload
    if not isinstance(item, ItemSeen) or item.change == "baseline":
        return None
    classification, reason, labels, chosen = decide(rules, item)
    return ItemClassified(
        source_id=item.source_id,
        item_id=item.item_id,
        classification=classification,
        rationale=f"{'edited; ' if item.change == 'edited' else ''}{reason} → {classification}",
        cause=event.position,
        hash=item.hash,
        title=item.title,
        link=item.link,
        published=item.published,
        change=item.change,
        first_words="" if item.title else first_words(item.summary),
        labels=labels,
        candidate=candidacy(cast(Event[ItemSeen], event), chosen) if chosen and not item.muted else None,
        muted=item.muted,
    )


def decide(rules: Rules, item: ItemSeen) -> RuleVerdict:
    """Apply the rules to an item.

    A matching skip gives the class, or else the first matching rule that has one. Every matching rule adds its labels.
    """
    texts = _ItemTexts(item, item.source_id in rules.with_versions)
    decided: tuple[str, str] | None
    if item.kind == CATALOG_KIND:
        decided = MODEL_DRIFT, f"pinned model is {'withdrawn' if 'withdrawn' in item.tags else 'deprecated'}"
    else:
        decided = next(((SKIP, why) for skip in rules.skip if (why := _why(rules, skip, item, texts))), None)
    labels = [texts.version] if texts.version else []
    for rule in rules.rule:
        if (rule.labels or not decided) and (why := _why(rules, rule, item, texts)):
            labels += rule.labels
            if rule.classification and not decided:
                decided = rule.classification, why
    classification, reason = decided or _by_kind(rules, item.kind)
    candidate = _why_candidate(rules, item, texts, classification)
    slow = (f"{_quoted(pattern)} timed out" for pattern in texts.timed_out)
    return RuleVerdict(classification, "; ".join([reason, *slow]), tuple(dict.fromkeys(labels)), candidate)


class _ItemTexts:
    """An item's texts, as patterns search them."""

    def __init__(self, item: ItemSeen, has_version: bool) -> None:
        self._item = item
        self.title = composed(item.title)
        self.version = version_label(item.title) if has_version else None
        self.timed_out: list[str] = []

    @cached_property
    def summary(self) -> str:
        return composed(self._item.whole_summary)

    @cached_property
    def text(self) -> str:
        return composed(self._item.full_text)

    def matched(self, pattern: str, **fields: str) -> str:
        """Say which field the pattern matches, or return "".

        A search that times out counts as no match, so that the item still gets a class and is reported.
        """
        for name, text in fields.items():
            recent = tuple(at for at in _timed_out_at.get(pattern, ()) if monotonic() - at < 60)
            is_slow = len(recent) >= _TIME_OUTS_A_MINUTE
            seconds = (_SECONDS_WHEN_SLOW if is_slow else _SECONDS) + len(text) / _CHARACTERS_A_SECOND
            try:
                if compiled(pattern).search(text, timeout=seconds):
                    return f"{name} matched {_quoted(pattern)}"
            except GIVEN_UP:
                if not is_slow:
                    _timed_out_at[pattern] = (*recent, monotonic())
                self.timed_out.append(pattern)
                break
        return ""


def _by_kind(rules: Rules, kind: str) -> tuple[str, str]:
    if kind in rules.kinds:
        return rules.kinds[kind], f"{kind} default"
    return rules.classes[-1], "its kind is not in the rules"


def _why_candidate(rules: Rules, item: ItemSeen, texts: _ItemTexts, classification: str) -> str:
    for rule in rules.candidate_rules:
        why = (classification != SKIP or rule.include_skipped) and _why(rules, rule, item, texts)
        if why and not (rule.except_title and texts.matched(rule.except_title, title=texts.title)):
            return why
    return ""


def _why(rules: Rules, conditions: Conditions, item: ItemSeen, texts: _ItemTexts) -> str | None:
    """Describe the conditions in words if the item meets all of them. Otherwise return None."""
    if (conditions.kinds and item.kind not in conditions.kinds) or item.kind in conditions.except_kinds:
        return None
    held = []
    if conditions.sources:
        held.append(f'source is "{markdown_title(item.source_id)}"' if item.source_id in conditions.sources else "")
    if conditions.folders:
        folders = (folder for folder in conditions.folders if item.source_id in rules.in_folder.get(folder, ()))
        held.append(next((f'folder is "{markdown_title(folder)}"' for folder in folders), ""))
    if conditions.versions:
        held.append(f'version is "{texts.version}"' if texts.version in conditions.versions else "")
    if not all(held):
        return None
    if conditions.title:
        held.append(texts.matched(conditions.title, title=texts.title))
    if conditions.title_or_summary:
        held.append(texts.matched(conditions.title_or_summary, title=texts.title, summary=texts.summary))
    if conditions.title_nouns and all(held):
        held.append(_noun_in_title(conditions, texts.title))
    if conditions.link_hosts:
        host = (urlsplit(web_uri(item.link)).hostname or "").removesuffix(".")
        names = (name for name in conditions.link_hosts if host == name or host.endswith(f".{name}"))
        held.append(next((f"link points to {markdown_title(name)}" for name in names), ""))
    if conditions.tags:
        tags = {composed(tag).lower() for tag in item.tags}
        held.append(next((f'flagged "{markdown_title(tag)}"' for tag in conditions.tags if tag in tags), ""))
    # Searched last, and only if all else holds: the content is long, and may have to be read from its HTML.
    if conditions.text and all(held):
        held.append(texts.matched(conditions.text, title=texts.title, text=texts.text))
    return (" and ".join(held) or f'kind is "{item.kind}"') if all(held) else None


def _quoted(pattern: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", pattern)), default=0))
    return f"{fence}/{pattern}/i{fence}"


def _noun_in_title(conditions: Conditions, title: str) -> str:
    # Component names are often written in CamelCase, and each hump is a word.
    text = (re.sub("(?<=[a-z])(?=[A-Z])", " ", title) + " " + title if conditions.whole_nouns else title).lower()
    for noun in conditions.title_nouns:
        if re.search(rf"\b{re.escape(noun)}(e?s)?\b", text) if conditions.whole_nouns else noun in text:
            return f'title names "{markdown_title(noun)}"'
    return ""
