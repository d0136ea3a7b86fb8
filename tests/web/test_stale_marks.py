"""A mark must not hide an item that the person did not have before them."""

import pytest
from lxml import html

from support.dashboard import ThreadedDashboard, texts
from support.items import item
from support.stories import Feeds
from watchline.app.application import Watchline
from watchline.app.inbox.selection import Selection
from watchline.app.inbox.service import Inbox
from watchline.app.people.roles import ME, Person
from watchline.events import times
from watchline.events.errors import UsageError
from watchline.events.item_events import ItemClassified

pytestmark = pytest.mark.slow

BO = Person("bo", "member")
LINK = "https://gizmo.example/p/pricing-2031"


@pytest.fixture
def app(inline):
    """Its inbox has two items alone, and a story of two copies."""
    feeds = Feeds(inline, ["one", "two"])
    feeds.publish("one", "Gardening")
    feeds.publish("two", "Cooking")
    feeds.publish("one", "First word", url=LINK)
    feeds.publish("two", "Plain copy", url=LINK)
    feeds.run()
    with Watchline.open(inline.root) as opened:
        yield opened


def ids(app, view="all", **filters):
    return {row["title"]: row["id"] for row in Inbox(app, ME).page(Selection(view, **filters), 50)["items"]}


def in_two_hours():
    return times.typed_moment("until", "2h", ahead=True)


def test_mark_all_read_leaves_an_item_that_woke_after_the_page_was_shown(inline, app, later):
    def mark_all_read(page):
        fields = dict(html.fromstring(page).get_element_by_id("marks").fields)
        ada.post("/mark", fields | {"do": "mark=read&all=1"})
        return ada.text("/")

    with ThreadedDashboard(inline) as web:
        ada = web.sign_in("ada", "viewer")
        later(hours=-3)  # Events are dated by the real clock, so the snooze must end by that too.
        ada.post("/mark", {"do": "mark=snooze&wakes=2h", "id": ids(app)["Cooking"]})
        page = ada.text("/")
        later(hours=3)
        assert texts(page := mark_all_read(page), ".unread h3") == ["Cooking"]
        assert texts(mark_all_read(page), ".unread h3") == []


@pytest.mark.parametrize("by_undo", [False, True])
def test_marking_all_leaves_what_a_colleague_brought_back_meanwhile(app, by_undo):
    mine, theirs, known = Inbox(app, ME), Inbox(app, BO), ids(app)
    done = theirs.mark("done", [known["Cooking"]])
    through = mine.page(Selection(), 50)["through"]
    theirs.undo(done.position) if by_undo else theirs.mark("reopen", [known["Cooking"]])
    theirs.mark("read", [known["Gardening"]])
    mine.mark("read", Selection(), through=through)
    assert list(ids(app, "unread")) == ["Cooking"]


@pytest.mark.parametrize("filters", [{"classification": "activity"}, {"query": "class:activity"}])
def test_marking_all_of_a_class_leaves_an_item_that_had_no_class_yet(app, filters):
    store, seen = app.writable_store, item("Late").model_copy(update={"source_id": "one"})
    store.append(seen)
    through = Inbox(app, ME).page(Selection(**filters), 50)["through"]
    shared = seen.model_dump(include={"source_id", "item_id", "hash", "title", "link", "published", "change"})
    store.append(ItemClassified(classification="activity", rationale="", cause=ids(app)["Late"], **shared))
    Inbox(app, ME).mark("read", Selection(**filters), through=through)
    assert "Late" in ids(app, "unread", **filters)


@pytest.mark.parametrize("reach", ["story", "same"])
def test_reading_a_copy_does_not_keep_a_snoozed_item_from_coming_back(app, later, reach):
    inbox, known = Inbox(app, ME), ids(app)
    inbox.mark("snooze", [known["First word"]], until=in_two_hours(), reach="item")
    inbox.mark("read", [known["Plain copy"]], reach=reach)
    later(hours=3)
    assert set(ids(app, "unread")) == {"First word", "Gardening", "Cooking"}


def test_a_snoozed_story_is_read_whole_if_it_is_named(app):
    inbox, first = Inbox(app, ME), ids(app)["First word"]
    inbox.mark("snooze", [first], until=in_two_hours())
    assert inbox.mark("read", [first]).count == 2


def test_undo_knows_of_a_merge_although_a_colleague_has_merged_since(app):
    mine, known = Inbox(app, ME), ids(app)
    mine.mark("star", [known["Cooking"]])
    mine.merge([known["Cooking"], known["Gardening"]])
    Inbox(app, BO).merge([known["Cooking"], known["First word"]])
    with pytest.raises(UsageError, match="undo does not take back"):
        mine.undo()
