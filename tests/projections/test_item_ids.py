"""An item has one id over all its versions, and `explain` tells links apart as every other part does."""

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
