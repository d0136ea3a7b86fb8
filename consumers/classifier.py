"""The classifier: an item and the rules in, a class and the reason for it out. Pure."""

import re
from urllib.parse import urlsplit

from watchline.consumers.rules import Conditions, Rules
from watchline.events.envelope import Event
from watchline.events.escaping import markdown_title, web_uri
from watchline.events.payloads import MODEL_DRIFT, SKIP, ItemClassified, ItemSeen, Payload
from watchline.events.sources import CATALOG_KIND
from watchline.events.typed_files import composed


def classify(rules: Rules, event: Event[Payload]) -> ItemClassified | None:
    item = event.payload
    if not isinstance(item, ItemSeen) or item.change == "baseline":
        return None
    classification, reason = decide(rules, item)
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
    )


def decide(rules: Rules, item: ItemSeen) -> tuple[str, str]:
    """The reason is Markdown made from the rules alone: no fetched text goes into it."""
    if item.kind == CATALOG_KIND:
        return MODEL_DRIFT, f"pinned model is {'withdrawn' if 'withdrawn' in item.tags else 'deprecated'}"
    for skip in rules.skip:
        if reason := _why(skip, item):
            return SKIP, reason
    for rule in rules.rule:
        if reason := _why(rule, item):
            return rule.classification, reason
    if item.kind in rules.kinds:
        return rules.kinds[item.kind], f"{item.kind} default"
    return rules.classes[-1], "its kind is not in the rules"


def _why(conditions: Conditions, item: ItemSeen) -> str | None:
    """What held, in words, if all of them do."""
    if (conditions.kinds and item.kind not in conditions.kinds) or item.kind in conditions.except_kinds:
        return None
    held = []
    if conditions.title:
        held.append(_matched(conditions.title, title=item.title))
    if conditions.title_or_summary:
        held.append(_matched(conditions.title_or_summary, title=item.title, summary=item.summary))
    if conditions.title_nouns:
        held.append(_named(conditions, composed(item.title)))
    if conditions.link_hosts:
        host = (urlsplit(web_uri(item.link)).hostname or "").removesuffix(".")
        names = (name for name in conditions.link_hosts if host == name or host.endswith(f".{name}"))
        held.append(next((f"link points to {markdown_title(name)}" for name in names), ""))
    if conditions.tags:
        tags = {composed(tag).lower() for tag in item.tags}
        held.append(next((f'flagged "{markdown_title(tag)}"' for tag in conditions.tags if tag in tags), ""))
    return " and ".join(held) if all(held) else None


def _matched(pattern: str, **fields: str) -> str:
    for name, text in fields.items():
        if re.search(pattern, composed(text), re.IGNORECASE):
            fence = "`" * (1 + max(map(len, re.findall("`+", pattern)), default=0))
            return f"{name} matched {fence}/{pattern}/i{fence}"
    return ""


def _named(conditions: Conditions, title: str) -> str:
    # Component names are often written in CamelCase, and each hump is a word.
    text = (re.sub("(?<=[a-z])(?=[A-Z])", " ", title) + " " + title if conditions.whole_nouns else title).lower()
    for noun in conditions.title_nouns:
        if re.search(rf"\b{re.escape(noun)}(e?s)?\b", text) if conditions.whole_nouns else noun in text:
            return f'title names "{markdown_title(noun)}"'
    return ""
