"""Builds and edits an edition's Markdown, escaping the text that goes into it. Pure."""

import re
from collections.abc import Sequence

from watchline.features.editions.events import EditionStarted, Theme
from watchline.features.editions.persona import Persona
from watchline.features.editions.rendered import blocks, without_addresses
from watchline.features.editions.style import Style
from watchline.text.escaping import markdown_link, markdown_prose, one_line

NOTHING_ELSE = "This edition has no other stories."

# Earlier releases put these lines in drafts. They are not the editor's own statement.
STOCK_DISCLOSURES = (
    "*AI helped to draft and review this edition. A person chose its stories and answers for it.*",
    "*No AI was used to draft this edition. Its words are those of its sources and its editor.*",
)
_EMPTY_CODAS = (NOTHING_ELSE, "Nothing else met the bar this week.")
_OWN_MARKUP = re.compile(r"(`[^`]+`|\[[^\[\]]+\]\(https?://[^\s()]+\))")
_ITEM = re.compile(r"(?ms)^### Item (\d+):.*?(?=^### |^---[ \t]*$|\Z)")


def text(words: str) -> str:
    """Words escaped as Markdown text, safe even at the start of a line."""
    escaped = re.sub(r"&(?=#?\w+;)|~(?=~)", r"\\\g<0>", markdown_prose(" ".join(words.split())))
    return re.sub(r"^(\d+)(?=[.)](?: |$))|^(?=[#+=|-])", r"\1\\", escaped)


def link(words: str, url: str) -> str:
    return f"[{text(words)}]({markdown_link(url)})"


def own_words(words: str) -> str:
    """Escape the editor's words as `text` does, but keep their web links and code spans as markup."""
    parts = _OWN_MARKUP.split(" ".join(words.split()))
    kept = [one_line(one) if one[0] == "`" else link(*one[1:-1].split("](", 1)) for one in parts[1::2]]
    return around(parts[0::2], kept)


def around(texts: Sequence[str], markup: Sequence[str]) -> str:
    """Escape the texts and put the markup between them. A "!" before a link is escaped, or it would be an image."""
    # The texts are escaped as one, with a placeholder for each piece of markup, so that the spaces beside it stay.
    whole = text("\ufffc".join(one.replace("\ufffc", "") for one in texts)).replace("!\ufffc", "\\!\ufffc")
    between = iter(markup)
    return re.sub("\ufffc", lambda _: next(between), whole)


def heading(title: str, style: Style) -> str:
    """A source's title as a heading: with no addresses, and with no dashes if the persona bans them."""
    title = without_addresses(title)
    if style.bans(" — "):
        title = re.sub(r"\s*[—―]\s*|\s(?:–|--)\s", ", ", title)
    return title.strip(" ,#") or "Untitled"


def item(style: Style, number: int, headline: str, happened: Sequence[str], why: str, human: str, evidence: str) -> str:
    """One item's Markdown. `headline` is plain text; the other texts are Markdown already."""
    events = f" {happened[0]}" if len(happened) == 1 else "\n" + "".join(f"\n- {event}" for event in happened)
    parts = [
        f"### Item {number}: {text(headline)}",
        f"**{text(style.what_label)}:**{events}",
        evidence and f"**Evidence:** {evidence}.",
        why and f"**{text(style.why_label)}:** {why}",
        style.angle_label and human and f"**{text(style.angle_label)}:** {human}",
    ]
    return "\n\n".join(filter(None, parts))


def body(persona: Persona, start: EditionStarted, theme: Theme, items: Sequence[str], notes: Sequence[str]) -> str:
    rules, closing = persona.style.lint_rules, [text(theme.closing), persona.closing_line]
    parts = [
        _title(start.number, theme.headline),
        f"*{persona.subtitle.replace('YYYY-MM-DD', start.week_ending)}*",
        persona.welcome if start.number == 1 else "",
        f"**From {text(persona.author)}**" if theme.opener or "i" in rules else "",
        *(text(theme.opener), text(theme.statement)),
        *items,
        *((_coda(persona.style), *(notes or [NOTHING_ELSE])) if notes or "c" in rules else ()),
        *(("---", *closing) if any(closing) or "e" in rules else ()),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def disclosure(statement: str) -> str:
    words = re.sub(r"(?s)^([*_])(.*)\1$", r"\2", statement.strip()).strip()
    return words and f"*{own_words(words)}*"


def disclosure_in(draft: str, known: str = "") -> str:
    """The draft's AI disclosure: the `known` line, or else an italic paragraph about AI just before the items."""
    last = draft[: _items_start(draft)].rstrip().rpartition("\n\n")[2]
    is_one = re.fullmatch(r"(?s)([*_])(?!\1).*\bAI\b.*\1", last) and not re.search(r"\d{4}-\d\d-\d\d\W*$", last)
    return next((line for line in (known, *STOCK_DISCLOSURES) if line and line in draft), last if is_one else "")


def with_disclosure(draft: str, old: str, new: str) -> str:
    """The draft with its disclosure replaced. An empty `old` adds one, and an empty `new` removes it."""
    if old:
        before, _, after = draft.partition(old)
        return before + (new + after if new else after.lstrip("\n"))
    at = _items_start(draft)
    return f"{draft[:at].rstrip()}\n\n{new}\n\n{draft[at:]}" if new else draft


def headline_in(draft: str) -> str:
    return re.sub(r"^Issue \d+: ", "", next((block.text for block in blocks(draft) if block.tag == "h1"), ""))


def thesis_in(draft: str) -> str:
    """The last plain paragraph before the items."""
    opening = re.split(r"(?m)^### ", draft)[0]
    paragraphs = (part for part in reversed(re.split(r"\n\s*\n", opening)) if re.match(r"\s*[^\s*_#]", part))
    return " ".join(block.text for block in blocks(next(paragraphs, "")))


def question_in(draft: str) -> str:
    return next((block.text for block in blocks(draft.rpartition("\n---")[2]) if "?" in block.text), "")


def item_headlines(draft: str) -> list[str]:
    headings = (re.fullmatch(r"Item \d+: (.+)", block.text) for block in blocks(draft) if block.tag == "h3")
    return [found[1] for found in headings if found]


def rethemed(draft: str, number: int, old: Theme, new: Theme) -> tuple[str, list[str]]:
    """The draft with the new theme, and the parts that could not be replaced because the editor rewrote them."""
    if new.headline != headline_in(draft):
        draft = re.sub(r"(?m)^# .*$", lambda _: _title(number, new.headline), draft, count=1)
    lost = []
    for name in ("opener", "statement", "closing"):
        before, after = (f"\n{text(getattr(theme, name))}\n" for theme in (old, new))
        if before.strip() and before in draft:
            draft = draft.replace(before, after, 1)
        elif before != after and after not in draft:
            lost.append(name)
    return draft, lost


def with_item(draft: str, block: str, place: int) -> str:
    """The draft with a new item at `place`, or at the end. The other items and their mentions are renumbered."""
    items = list(_ITEM.finditer(draft))
    place = min(place, len(items) + 1)
    at = items[place - 1].start() if place <= len(items) else items[-1].end() if items else _items_start(draft)

    def renumbered(part: str) -> str:
        return re.sub(
            r"\bItem (\d\d?)\b", lambda one: f"Item {int(one[1]) + (place <= int(one[1]) <= len(items))}", part
        )

    block = re.sub(r"^### Item \d+", f"### Item {place}", block)
    return f"{renumbered(draft[:at])}{block}\n\n{renumbered(draft[at:])}"


def with_note(draft: str, note: str, style: Style) -> str:
    if empty := next((line for line in _EMPTY_CODAS if line in draft), ""):
        return draft.replace(empty, note, 1)
    start = draft.find(f"\n{_coda(style)}") + 1 or _closing_start(draft)
    end = found.start() if (found := re.compile(r"(?m)^### |^---[ \t]*$").search(draft, start + 1)) else len(draft)
    if not draft.startswith(_coda(style), start):
        end, note = start, f"{_coda(style)}\n\n{note}"
    return f"{draft[:end].rstrip()}\n\n{note}\n\n{draft[end:]}"


def _items_start(draft: str) -> int:
    return draft.find("\n### ") + 1 or _closing_start(draft)


def _closing_start(draft: str) -> int:
    return draft.rfind("\n---") + 1 or len(draft)


def _coda(style: Style) -> str:
    return f"### {text(style.mentions_heading)}"


def _title(number: int, headline: str) -> str:
    return f"# Issue {number:02}: {text(headline)}"
