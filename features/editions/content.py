"""Reads an item's text from the log each time it is needed, so that an edit or an erasure is never missed."""

from functools import partial
from itertools import dropwhile, takewhile

from watchline.events.erasures import ERASED
from watchline.events.item_events import ItemSeen
from watchline.features.editions import briefs
from watchline.features.editions.context import EditionContext
from watchline.features.editions.events import Story
from watchline.features.editions.parts import split
from watchline.projections.read_model import ReadModel
from watchline.text.escaping import markdown_link, without_escapes
from watchline.text.headings import first_words
from watchline.text.markup import html_to_lines, plain
from watchline.text.masking import without_password

_SUMMARY_CHARS, _PROMPT_CHARS = 1500, 8000
_PROSE_CHARS = 50
"""A shorter paragraph at the top of an article is a heading, a byline or a caption."""


def latest(state: ReadModel, number: int) -> ItemSeen | None:
    """The latest version of the item with this stable id. None if it is erased."""
    first = next(state.versions.items_at([number]))
    source = state.items.owner(first)
    item = state.versions.past(source.key, first.payload.item_id, 1).recent[-1].item if source and source.key else None
    return item if item and item.title != ERASED else None


def opening(item: ItemSeen) -> str:
    """The item's first consecutive paragraphs of prose, for quoting. Failing that, its summary or whole text."""
    lines = html_to_lines(item.content_html).split("\n") if item.content_html else item.content.split("\n\n")
    prose = takewhile(
        _ends_a_sentence, dropwhile(lambda one: len(one) < _PROSE_CHARS or not _ends_a_sentence(one), lines)
    )
    return " ".join(prose) or max(item.whole_summary, _run_together(lines), key=len)


def _ends_a_sentence(line: str) -> bool:
    return line.rstrip("\"'”’) ").endswith(tuple(".?!…。？！"))


def _run_together(lines: list[str]) -> str:
    """Join lines, such as a list of changes, with semicolons where they would otherwise read as one sentence."""
    ended = (line if _ends_a_sentence(line) or line.endswith(":") else f"{line};" for line in lines[:-1] if line)
    return " ".join([*ended, lines[-1]])


def story_fields(title: str, link: str, summary: str) -> dict[str, str]:
    """Clean a title, link and summary for a `Story`. The summary is cut between words, never inside a figure."""
    return {
        "title": plain(without_escapes(title or first_words(summary)))[:300],
        "link": without_password(markdown_link(link) or link),
        "summary": _cut(summary, _SUMMARY_CHARS),
    }


def current(context: EditionContext, story: Story) -> tuple[Story, str]:
    """The story with its latest summary, and its full text. One from a note or cache file has only a summary."""
    if story.item is None:
        return story, story.summary
    if not (item := context.journal.store.read(partial(latest, number=story.item))):
        return story.model_copy(update={"summary": ""}), ""
    if not story.summary and not item.content_text:
        return story, ""  # A news search's summary only repeats its title, and was dropped.
    return story.model_copy(update={"summary": _cut(opening(item), _SUMMARY_CHARS)}), item.full_text


def brief(context: EditionContext, story: Story, among: int = 1) -> str:
    """Describe the story for the judge, in a prompt that has `among` stories.

    The stories share at most half of the judge's context, except that each may always have `_SUMMARY_CHARS`.
    """
    assert context.judge
    story, text = current(context, story)
    shown = _cut(text, max(_SUMMARY_CHARS, min(_PROMPT_CHARS, context.judge.settings.context_chars // 2) // among))
    if shown in story.summary:
        return briefs.story_text(story)
    return f"{briefs.story_text(story.model_copy(update={'summary': ''}))}\nText: {shown}"


def _cut(text: str, size: int) -> str:
    return split(plain(without_escapes(text[: 2 * size])), size)[0].rstrip()
