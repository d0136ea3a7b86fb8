import feedparser
import pytest

from support.project import source
from support.site import post


@pytest.mark.slow
def test_a_link_with_a_password_gives_way_to_the_items_page_in_every_feed(inline, site, start_web):
    inline.watch(source("A", site.feed("/a", post("old"))))
    inline.run()
    site.feed("/a", post("new", day=2, link="https://a.example/new?password=hunter2"), post("old"))
    inline.run()
    [item], web = inline.call("inbox", "--json").json["items"], start_web(project=inline)
    for path in (f"/feeds/{item['classification']}.atom", "/feeds/-/search.atom"):
        [entry] = feedparser.parse(web.text(path)).entries
        assert entry.link.endswith(f"/items/{item['id']}"), path
