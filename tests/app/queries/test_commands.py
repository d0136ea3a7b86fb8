"""Queries in `inbox`, `search`, `mark` and `whats_new`, on a workspace that real runs wrote."""

import pytest

from support.project import source
from support.site import post
from watchline.app.application import Watchline
from watchline.app.inbox.selection import Selection
from watchline.app.inbox.service import Inbox
from watchline.app.people.roles import ME
from watchline.app.queries.arriving import ArrivingItems
from watchline.app.queries.names import checked
from watchline.events.item_events import ItemSeen
from watchline.mcp_server import tools
from watchline.projections.search import texts

OLD, RUNTIME = post("old", "Grid basics"), post("runtime", "A new runtime", day=3)
ADVISORIES = (post("ad", "Sponsored: our webinar", day=5), post("patch", "Patch now", day=4), post("s0"))


@pytest.fixture
def watched(inline, site):
    cloud, sec = source("Cloud", site.feed("/cloud", OLD)), source("Sec", site.feed("/sec", post("s0")))
    inline.watch("## Platform", "### Cloud", cloud, "", "## Advisories", sec)
    inline.run()
    site.feed("/cloud", post("cve", "CVE-2026-1 in the grid", day=6), RUNTIME, OLD | {"title": "Flex primer"})
    site.feed("/sec", *ADVISORIES)
    inline.run()
    return inline


def names(rows):
    return [row["link"].rpartition("/")[2] for row in rows]


def inbox(project, *arguments):
    return sorted(names(project.call("inbox", "--json", *arguments).json["items"]))


def search(project, *arguments):
    return names(project.call("search", "--json", *arguments).json["hits"])


def test_the_inbox_filters_without_the_search_index_and_counts_what_is_skipped(watched):
    assert inbox(watched, "folder:platform is:new") == ["cve", "runtime"]
    assert inbox(watched, "-source:cloud") == ["patch"]
    assert "The rules skipped 1 more" in watched.call("inbox", "-source:cloud").out
    assert inbox(watched, "is:edited OR class:skip") == ["ad", "old"]
    assert "skipped" not in watched.call("inbox", "class:skip").out
    assert inbox(watched, "--all", "class:baseline") == ["s0"]
    assert not watched.files.search_index().path.exists()
    assert inbox(watched, "folder:advisories OR title:CVE*") == ["cve", "patch"]
    assert 'did you mean "cloud"' in watched.call("inbox", "source:clod", expect=2).err
    assert "NOT is an ordinary word" in watched.call("inbox", "grid NOT flex").err


@pytest.mark.parametrize("most_sorted", [0, 100])
def test_a_search_for_no_words_gives_the_newest_first(watched, monkeypatch, most_sorted):
    monkeypatch.setattr("watchline.projections.search.ranking.MOST_SORTED", most_sorted)
    assert search(watched, "is:new") == ["cve", "ad", "patch", "runtime"]
    assert search(watched, "is:new -grid", "-n2", "--offset", "1") == ["patch", "runtime"]
    assert search(watched, "-source:sec", "--since", "2020-03-02") == ["cve", "runtime"]


def test_search_puts_words_before_fields_and_says_when_only_an_earlier_version_matches(watched):
    hits = watched.call("search", "--json", "grid OR source:sec is:new").json["hits"]
    assert [(hit["item_id"], hit["earlier"]) for hit in hits] == [
        ("cve", False),
        ("old", True),
        ("ad", False),
        ("patch", False),
    ]
    assert search(watched, "title:grid") == ["cve"]


def test_marks_and_corrections_count_and_a_query_can_mark(watched):
    watched.call("people", "add", "ada")
    watched.call("mark", "read", "--all", "--as", "ada", "--query", "(folder:platform -is:edited) OR title:patch")
    assert inbox(watched, "--as", "ada") == ["old"]
    assert search(watched, "is:unread -class:skip", "--as", "ada") == ["old"]
    assert "--as NAME" in watched.call("search", "is:unread").err
    [ad] = watched.call("search", "class:skip", "--json").json["hits"]
    with Watchline(watched.files) as app:
        Inbox(app, ME).mark("classify", [ad["id"]], classification="spec-change")
    assert search(watched, "class:skip") == []
    assert "· spec-change" in watched.call("search", "webinar class:spec-change").out


def test_a_typed_query_may_name_a_former_id_and_a_removed_source(watched, site):
    watched.watch(source("Sky", site.url("/cloud")))
    watched.run()
    assert search(watched, "source:cloud") == search(watched, "source:sky") == ["cve", "runtime", "old"]
    assert search(watched, "source:sec kind:research patch") == ["patch"]


def test_arriving_items_give_the_part_that_matched_and_need_no_search_index(watched):
    with Watchline(watched.files) as app:
        config = app.configuration

        def reasons(state):
            seen = {one.position: one.payload for one in state.log.events(ItemSeen) if one.payload.change != "baseline"}
            typed = ("folder:advisories OR title:CVE*", "(runtime OR basics OR grid) -source:sec", "-(about)")
            queries = [checked(text, config.sources, config.rules) for text in typed]
            found = ArrivingItems(state, config.sources, seen, "", "2030-01-01T00:00:00.000Z").matches(queries)
            return [{why: sorted(seen[at].item_id for at in one[why]) for why in one} for one in found]

        assert app.read(reasons) == [
            {"folder:Advisories": ["ad", "patch"], "title:CVE*": ["cve"]},
            {"runtime -source:sec": ["runtime"], "basics -source:sec": ["old"], "grid -source:sec": ["cve"]},
            {},
        ]
    assert not watched.files.search_index().path.exists()


@pytest.mark.parametrize("scanned", [1, 100])
def test_whats_new_pages_through_a_querys_matches(watched, monkeypatch, scanned):
    monkeypatch.setattr("watchline.app.ops.news.SCANNED", scanned)

    def news(query):
        items, page = [], {"has_more": True, "bookmark": 0}
        while page["has_more"]:
            page = tools.whats_new(app, page["bookmark"], 1, query=query)
            items += page["items"]
        return sorted(names(items))

    with Watchline(watched.files) as app:
        assert news("folder:advisories OR title:CVE*") == ["cve", "patch"]
        assert news("class:skip OR is:edited") == ["ad", "old"]
        assert [hit["title"] for hit in tools.search(app, "is:edited is:unread")["hits"]] == ["Flex primer"]


def test_counting_again_looks_only_at_what_has_arrived_and_notices_a_restore(watched, site, monkeypatch):
    before, looks, matching = watched.files.log.read_bytes(), [], texts.matching
    monkeypatch.setattr(texts, "matching", lambda db, term, *span: looks.append(span) or matching(db, term, *span))

    def count():
        with Watchline(watched.files) as app:
            return Inbox(app, ME).read_selection(Selection(), lambda state, views, scope: len(scope.matching("patch")))

    assert (count(), count(), looks) == (1, 1, [(0,)])
    site.feed("/sec", post("again", "Patch again", day=9), *ADVISORIES)
    watched.run()
    assert (count(), looks[1][0]) == (2, before.count(b"\n") + 1)
    watched.files.log.write_bytes(before)
    site.feed("/sec", post("other", "Something else", day=9), *ADVISORIES)
    watched.run()
    assert count() == 1


def test_an_item_that_is_edited_during_a_search_is_still_found(watched, site):
    titles = ["A newer runtime", "The newest runtime"]

    def searching(work):
        if len(titles) > edits_left:
            site.feed("/cloud", RUNTIME | {"title": titles.pop(0)})
            watched.run()
        return work(watched.files.search_index())

    with Watchline(watched.files) as app:
        edits_left, mine = 1, Inbox(app, ME, searching)
        assert names(mine.page(Selection(query="title:runtime"), 9)["items"]) == ["runtime"]
        edits_left = 0
        assert [hit.title.text for hit in mine.search(Selection(query="runtime")).hits] == ["The newest runtime"]
