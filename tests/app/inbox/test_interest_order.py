"""The inbox by interest: what it learns, from whom, and that it hides nothing."""

import pytest

from support.project import source
from support.site import post
from watchline.app.application import Watchline
from watchline.app.inbox import ordering
from watchline.app.inbox.selection import Selection
from watchline.app.inbox.service import Inbox
from watchline.app.people.roles import ME, Person
from watchline.events.errors import UsageError
from watchline.mcp_server import inbox_tools

TITLES = {
    "pg1": "Postgres vacuum: not a second late",
    "font1": "Kerning in variable fonts",
    "pg2": "Tuning Postgres for writes",
    "font2": "Better kerning tables",
    "bread": "Sourdough at altitude",
    "pg3": "Why vacuum stalls in Postgres",
    "bike": "Cargo bikes are not second best",
    "tea": "Oolong harvests",
}
NEWEST = list(TITLES)[::-1]
BY_INTEREST = Selection(order="interest")


@pytest.fixture
def app(inline, site):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    posts = [post(name, title, day) for day, (name, title) in enumerate(TITLES.items(), 2)]
    site.feed("/a", *reversed(posts), post("0"))
    inline.run()
    with Watchline.open(inline.root, redis="") as opened:
        yield opened


def by_name(page, field="reason"):
    return {item["link"].rpartition("/")[2]: item[field] for item in page["items"]}


def explained(inbox):
    return {name: reason for name, reason in by_name(inbox.page(BY_INTEREST, 50)).items() if reason}


def test_it_learns_from_a_persons_own_stars_and_openings_and_undo_unlearns(app, inline):
    me, ada = Inbox(app, ME), Inbox(app, Person("ada", "viewer"))
    ids = by_name(page := me.page(BY_INTEREST, 50), "id")
    assert (list(ids), page["order_in_words"][:16]) == (NEWEST, "Nothing is known")

    me.mark("read", Selection())
    me.undo()
    me.mark("read", [ids["pg1"]])
    assert explained(me) == {}

    me.mark("star", [ids["pg1"]])
    inline.call("mark", "opened", ids["font1"])
    starred, opened = f'like "{TITLES["pg1"]}", which you starred', f'like "{TITLES["font1"]}", which you opened'
    assert list(explained(me).items()) == [("pg3", starred), ("pg2", starred), ("font2", opened)]
    assert list(by_name(me.page(BY_INTEREST, 50)))[3:] == ["tea", "bike", "bread"]
    assert by_name(me.page(Selection(), 1)) == {"tea": None}
    assert list(by_name(ada.page(BY_INTEREST, 50)).items()) == [(name, None) for name in NEWEST]
    assert by_name(inbox_tools.inbox(app, order="interest", limit=1)) == {"pg3": starred}

    me.undo()
    assert set(explained(me)) == {"pg2", "pg3"}
    me.mark("unstar", [ids["pg1"]])
    assert explained(me) == {}
    me.undo()
    assert set(explained(me)) == {"pg2", "pg3"}

    me.merge([ids["pg1"], ids["pg3"]])
    assert by_name(me.page(BY_INTEREST, 2, by_story=True)) == {"pg3": "in a story that you starred", "pg2": starred}

    # The choice is kept for a person to read, and a script's JSON stays as it was.
    assert starred in inline.call("inbox", "--order", "Interest", "--keep").out
    assert "1 item that you starred" in inline.call("inbox").out
    assert inline.call("inbox", "--json").json["order"] == "newest"


def test_one_word_of_a_long_title_moves_a_row_up_but_is_no_reason(app, inline, site):
    site.feed("/a", post("trip", "Lisbon diary: trams, tiles, custard tarts, fado and oolong", 20), post("0"))
    inline.run()
    me = Inbox(app, ME)
    ids = by_name(me.page(Selection(), 50), "id")
    me.mark("star", [ids["trip"]])
    assert by_name(me.page(BY_INTEREST, 2)) == {"tea": None, "trip": None}


def test_stated_interests_are_those_of_the_persons_audience_and_a_broken_profile_hides_nothing(app, inline):
    table = '[[interest]]\ntopic = "{}"\nconfirmed = true\naudiences = ["{}"]\n'
    inline.write("profile.toml", table.format("sourdough", "self") + table.format("bikes", "Ada@example.com"))
    bread, bike = {"bread": 'matches your interest "sourdough"'}, {"bike": 'matches your interest "bikes"'}
    for name, expected in {"me": bread | bike, "ada@example.com": bike, "bo": {}, "self": {}, "": {}}.items():
        assert explained(Inbox(app, Person(name, "viewer"))) == expected

    before = Inbox(app, ME).page(BY_INTEREST, 3)["before"]
    inline.write("profile.toml", table.format("oolong", "no name"))
    own, other = (Inbox(app, person).page(BY_INTEREST, 50, before) for person in (ME, Person("bo", "viewer")))
    assert list(by_name(own)) == list(by_name(other)) == NEWEST
    assert "starts again" in own["order_in_words"]
    assert ["no name" in page["order_in_words"] for page in (own, other)] == [True, False]


@pytest.mark.parametrize("by_story", [False, True])
def test_each_item_is_on_one_page_though_marks_change_the_ranking_meanwhile(app, monkeypatch, by_story):
    monkeypatch.setattr(ordering, "MOST_RANKED", 5)
    me = Inbox(app, ME)
    ids = by_name(me.page(Selection(), 50), "id")
    me.mark("star", [ids["pg1"]])
    me.mark("star", [ids["font1"]])
    whole = me.page(BY_INTEREST, 50, by_story=by_story)
    # pg2 is like a starred item, but is not among the latest five.
    assert list(by_name(whole)) == ["pg3", "font2", "tea", "bike", "bread", "pg2", "font1", "pg1"]
    assert "among the latest 5 items" in whole["order_in_words"]

    seen, before = [], None
    for name in by_name(whole):
        page = me.page(BY_INTEREST, 1, before, by_story=by_story)
        seen, before = [*seen, *by_name(page)], page["before"]
        assert page["total"] == len(TITLES) - len(seen) + 1
        me.mark("read", [ids[name]], opened=True)
        me.mark("unstar", [ids["font1"]])
    assert (seen, before) == (list(by_name(whole)), None)
    with pytest.raises(UsageError, match="names no page"):
        me.page(BY_INTEREST, 1, "interest-7")
