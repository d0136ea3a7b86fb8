"""Step 2 of a roundup: picks the starred items, or a view's items, that are in no other edition."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from pyroaring import BitMap

from watchline.app.inbox.listing import completeness
from watchline.app.inbox.saved_views import feed_entries, is_built_in, selection_named
from watchline.app.inbox.selection import Scope
from watchline.app.inbox.service import Inbox
from watchline.app.ops.coverage import named
from watchline.app.people.accounts import Accounts
from watchline.events.erasures import fingerprint
from watchline.events.triage import NoteAdded
from watchline.features.editions import content
from watchline.features.editions.archive import cited_link_key
from watchline.features.editions.context import EditionContext, EditionHeldError
from watchline.features.editions.edition import Edition
from watchline.features.editions.events import EditionStarted, Picks, Story, Work
from watchline.projections.inbox import sets
from watchline.projections.inbox.queries import InboxEntry
from watchline.projections.inbox.views import Views
from watchline.projections.read_model import ReadModel
from watchline.text.links import is_web
from watchline.text.plurals import counted

MOST = 100
PICKED = "picked"


@dataclass
class Picked:
    stories: dict[str, Story] = field(default_factory=dict)
    """The stories by key, the best first."""
    twins: list[str] = field(default_factory=list)
    """The keys of the items that were left out as duplicates of another story."""
    remarks: list[str] = field(default_factory=list)


def step(context: EditionContext) -> Work:
    picked = required(context, context.edition.start)
    context.note(PICKED, {"twins": picked.twins, "remarks": picked.remarks})
    return Work(stories=picked.stories, items=tuple(picked.stories))


def required(context: EditionContext, start: EditionStarted) -> Picked:
    if not (picked := find(context, start)).stories:
        assert start.picks
        fix = "Star some with `watchline mark star ID`, or name a view with --view." if not start.picks.view else ""
        nothing = f"There is nothing for an edition: no new item is {in_words(start.picks)}."
        raise EditionHeldError(" ".join(filter(None, (nothing, *picked.remarks, fix))))
    return picked


def follow(context: EditionContext) -> None:
    """Bring a draft up to date with the stars and the notes, unless the editor has worked on its text."""
    edition, work = context.edition, context.work
    if "2" not in edition.done:
        return
    if not work.body or work.body == edition.noted.get("drafted", {}).get("body"):
        picked = required(context, edition.start)
        context.note(PICKED, {"twins": picked.twins, "remarks": picked.remarks})
        if list(picked.stories.items()) != [(key, work.stories[key]) for key in work.items]:
            context.reopen("its items have changed", steps=["2", "11b", "16", "17"])
        return
    late = len(find(context, edition.start).stories.keys() - set(work.items))
    waiting = f"Left for the next edition, since you have edited this one: {counted(late, 'item')}."
    context.note("late", {"remarks": [waiting] if late else []})


def in_words(picks: Picks) -> str:
    starred = f"starred by {picks.person or 'the team'}" if picks.starred else ""
    return " and ".join(filter(None, (starred, picks.view and f'in the view "{picks.view}"')))


def find(context: EditionContext, start: EditionStarted) -> Picked:
    assert start.picks
    app, picks = context.app, start.picks
    others = [one for one in context.journal.editions(start.persona) if one.started and one.date != start.date]
    # Read the view from the start of its first edition, so that a week with no edition loses nothing.
    since = min([start.since, *(one.start.since for one in others if one.start.picks == picks)])
    is_saved = bool(picks.view) and not is_built_in(picks.view)
    selection = selection_named(app, [picks.view], usual="all")

    def read(state: ReadModel, views: Views, scope: Scope) -> Picked:
        stars = [views.sets[sets.STARRED + picks.person]] if picks.person else views.sets.under(sets.STARRED).values()
        found = scope.entries(views)
        if picks.starred:
            found = found & views.entries_of(sets.union(stars))
        elif is_saved or selection.view == "all":
            found = _news(state, views, scope, since)
        elif selection.view != "starred":
            found = found & views.arrived_between(since, "")
        entries = state.inbox.entries(list(found))

        def interest(one: InboxEntry) -> tuple[object, ...]:
            return sum(one.id in ids for ids in stars), state.inbox.note_count(one.id), one.date, one.id

        entries.sort(key=interest, reverse=True)
        picked = _stories(state, entries, others, are_starred=picks.starred)
        if picks.view and (missing := completeness(state, scope.watched)["not_covered"]):
            names = named({one["id"]: one["why"] for one in missing})
            picked.remarks.append(f"Items may be missing from {names}; see `watchline status`.")
        return picked

    person = Accounts(app.workspace).acting_as(picks.person)
    return Inbox(app, person).read_selection(selection, read)


def _news(state: ReadModel, views: Views, scope: Scope, since: str) -> BitMap:
    """The entries of the view's feed that arrived after `since`, and baseline items that are dated after it.

    A new source has only its baseline, so its recent items would otherwise be left out.
    """
    arrived = views.arrived_between(since, "")
    baseline = state.inbox.entries(list(scope.entries(views) & arrived & views.sets[sets.BASELINE]))
    recent = sets.bitmap(one.position for one in baseline if since <= one.date != one.seen_at)
    return (feed_entries(scope) & arrived) | recent


def _stories(state: ReadModel, entries: list[InboxEntry], others: list[Edition], *, are_starred: bool) -> Picked:
    """Pick one item for each inbox story that no other edition has. A new star on a used story brings it back."""
    holders = {key: one for one in others for key in (*one.work.items, *one.noted.get(PICKED, {}).get("twins", ()))}
    story_ids, groups = state.stories.story_ids(one.id for one in entries), dict[object, dict[str, InboxEntry]]()
    firsts = {event.position: event.payload for event in state.versions.items_at([one.id for one in entries])}
    for entry in entries:
        key = fingerprint(f"{firsts[entry.id].source_id} {firsts[entry.id].item_id}")[:12]
        groups.setdefault((story_ids.get(entry.id, entry.id), are_starred and key in holders), {})[key] = entry
    cited = {
        cited_link_key(story.link): story.source_id if one.is_roundup else ""
        for one in others
        for key in (*one.work.items, *one.chosen)
        if (story := one.work.stories.get(key))
    }
    picked, drafts, waiting = Picked(), list[str](), 0
    for group in groups.values():
        if holder := next(filter(None, map(holders.get, group)), None):
            drafts += [] if holder.published else [holder.date]
        elif len(picked.stories) == MOST:
            waiting += 1
        elif found := next(filter(None, map(partial(_story, state, group), group)), None):
            key, story = found
            # The rows of one watched page share its link, so only another source's link makes a duplicate.
            if not story.link or cited.setdefault(cited_link_key(story.link), story.source_id) == story.source_id:
                picked.stories[key] = story
            picked.twins += [other for other in group if other not in picked.stories]
    for day in sorted(set(drafts)):
        picked.remarks.append(f"In the unpublished draft of {day}: {counted(drafts.count(day), 'item')}.")
    if picked.twins:
        picked.remarks.append(f"Left out as the same story as another item: {len(picked.twins)}.")
    if waiting:
        picked.remarks.append(f"An edition takes {MOST} items. Left for the next one: {waiting}.")
    return picked


def _story(state: ReadModel, group: Mapping[str, InboxEntry], key: str) -> tuple[str, Story] | None:
    entry = group[key]
    if not (item := content.latest(state, entry.id)):
        return None
    source, link = state.sources.keyed(entry.source), state.items.present_link(entry.source, item.item_id) or item.link
    actions = (one for member in group.values() for one in state.inbox.actions_on(member.id, only_for_team=True))
    notes = (one.event.payload for one in actions if not one.undone_by)
    story = Story(
        **content.story_fields(item.title, link if is_web(link) else "", content.opening(item)),
        source=(source and source.title) or item.source_id,
        source_id=item.source_id,
        tier=1,
        published=item.published,
        item=entry.id,
        why="\n".join(f"{one.person}: {' '.join(one.text.split())}" for one in notes if isinstance(one, NoteAdded)),
    )
    return key, story
