"""An item has one id over all its versions, and `explain` tells links apart as every other part does."""

import json
import re

import pytest

from support.dashboard import Dashboard
from support.project import source
from support.site import post

LOG = "https://blog.example/changelog"


def explained(project, query):
    finished = project.call("explain", str(query), "--json", expect=None)
    return [item["item_id"] for item in finished.json["items"]]


def test_links_that_differ_in_a_fragment_are_different_items(inline, site):
    posts = post("v1", link=f"{LOG}#v1"), post("v2", link=f"{LOG}#v2"), post("page", link="https://blog.example/café")
    inline.watch(source("Lab", site.feed("/lab", *posts)))
    inline.run()
    assert explained(inline, "http://WWW.blog.example/changelog/?utm_source=mail#v2") == ["v2"]
    assert explained(inline, f"{LOG}#v3") == []
    assert sorted(explained(inline, LOG)) == ["v1", "v2"]
    assert explained(inline, "https://blog.example/caf%C3%A9/#comments") == ["page"]


def ids_found(project, words):
    return [hit["id"] for hit in project.call("search", words, "--json").json["hits"]]


@pytest.mark.slow
def test_the_id_outlives_edits_a_rename_and_a_replay(inline, site):
    inline.watch(source("Lab", site.feed("/lab", post("a", "Kettle one"), post("b"))))
    inline.run()
    [first] = ids_found(inline, "kettle")
    for name, title in (("Lab", "Kettle withdrawn"), ("Lab Notes", "Kettle is back on sale")):
        inline.watch(source(name, site.feed("/lab", post("a", title), post("b"))))
        assert inline.surfaced() == ["a"]
        assert ids_found(inline, "kettle") == [first]
    inline.call("replay")
    [hit] = inline.call("search", "kettle", "--json").json["hits"]
    assert hit["id"] == first < hit["position"]
    assert explained(inline, first) == explained(inline, f"/items/{first}") == ["a"]
    assert explained(inline, f"/items/{hit['position']}") == []
    assert inline.call("explain", "kettle", "--json").json["items"][0]["id"] == first
    dashboard = Dashboard(inline)
    for path in ("/", "/?q=kettle"):
        assert set(re.findall(r"/items/(\d+)", dashboard.text(path))) == {str(first)}
    for number in (first, hit["position"]):
        assert "Kettle is back on sale" in dashboard.text(f"/items/{number}")


def test_a_damped_change_names_its_item_by_that_id(inline, site):
    for title, likes in (("Kettle", 10), ("Kettle withdrawn", 10), ("Kettle withdrawn", 11)):
        inline.watch(source("Lab", site.feed("/lab", post("a", title, description=f"It boils. {likes} likes"))))
        inline.run()
    [change] = inline.call("damped", "--json").json["changes"]
    assert ids_found(inline, "kettle") == [change["id"]] != [change["item_position"]]


def test_an_imported_item_gets_its_id_with_its_first_version(inline, site):
    inline.watch(source("Lab", site.feed("/lab", post("a", "Kettle"))))
    feed = {"last_fetched_at": "2020-03-02T00:00:00Z", "entries": [{"id": "a", "hash": "0" * 64}]}
    inline.files.output.mkdir(exist_ok=True)
    inline.files.snapshot.write_text(
        json.dumps({"version": 1, "generated_at": "2020-03-02T00:00:00Z", "feeds": {"lab": feed}})
    )
    inline.run()
    assert inline.events("source-imported")
    [hit] = inline.call("search", "kettle", "--json").json["hits"]
    site.feed("/lab", post("a", "Kettle withdrawn"))
    inline.run()
    assert ids_found(inline, "withdrawn") == [hit["id"]] == [hit["position"]]
    assert explained(inline, hit["id"]) == ["a"]


def test_a_number_that_is_also_a_publishers_id_means_both_items(inline, site):
    inline.watch(source("Lab", site.feed("/lab", post("a", "Kettle"))))
    inline.run()
    [number] = ids_found(inline, "kettle")
    site.feed("/lab", post(str(number), "Teapot"), post("a", "Kettle"))
    inline.run()
    assert explained(inline, number) == [str(number), "a"]
    assert explained(inline, f"/items/{number}") == ["a"]


def test_search_finds_a_link_in_any_spelling_and_a_text_that_quotes_it(inline, site):
    link = "https://blog.example/caf%C3%A9"
    posts = post("a", link=f"{link}#v1"), post("b", link=f"{link}#v2"), post("c", description=f"See {link}#v2 today.")
    inline.watch(source("Lab", site.feed("/lab", *posts)))
    inline.run()
    for typed in (f"{link}#v2", "http://www.blog.example:80/café/?mc_cid=1#v2", "blog.example/caf%c3%a9#v2"):
        assert {hit["item_id"] for hit in inline.call("search", typed, "--json").json["hits"]} >= {"b"}
    assert {hit["item_id"] for hit in inline.call("search", f"{link}#v2", "--json").json["hits"]} == {"b", "c"}
