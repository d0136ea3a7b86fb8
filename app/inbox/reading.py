"""One item as a person reads it: its whole text, why it has its class, what changed, and what the team did."""

from watchline.app.inbox.rows import edit_of, entry_rows, version_of
from watchline.app.ops import Row
from watchline.app.ops.actions import action_row
from watchline.consumers.classifier.reasons import reason_in_words
from watchline.events.errors import NotFoundError
from watchline.events.item_events import ItemClassified
from watchline.projections.inbox.queries import InboxEntry
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel


def entries_named(state: ReadModel, number: int) -> list[InboxEntry]:
    """The entries of the item with this stable id, or with a version at this position. Oldest first."""
    if 0 < number <= state.log.position and (entries := state.inbox.entries_of(state.items.stable_id(number))):
        return entries
    raise NotFoundError(f"there is no item {number}; `watchline inbox --all` shows each item's id")


def item(state: ReadModel, views: Views, number: int) -> Row:
    entry = entries_named(state, number)[-1]
    [row] = entry_rows(state, views, [entry])
    told = version_of(state, entry)
    latest = state.versions.past(entry.source, told.item_id, 1).recent[-1].item
    results = (result.payload for result in state.work.results(entry.position))
    ruled = next((result for result in results if isinstance(result, ItemClassified)), None)
    return row | {
        "summary": latest.whole_summary,
        "item_id": told.item_id,
        "text": latest.full_text,
        "html": latest.content_html,
        "article_problem": latest.article_problem,
        "enclosures": latest.model_dump(include={"enclosures"})["enclosures"],
        "tags": latest.tags,
        "rules_class": ruled and ruled.classification,
        "rationale": ruled and ruled.rationale,
        "rationale_in_words": ruled and reason_in_words(ruled.rationale, told),
        "edit": edit_of(state, views, entry, told),
        "actions": [action_row(action) for action in state.inbox.actions_on(entry.id, only_for_team=True)],
        "through": state.log.position,
    }
