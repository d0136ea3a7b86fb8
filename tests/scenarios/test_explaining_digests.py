from support.routes import route, start
from support.site import post


def test_explain_names_only_the_digests_that_had_the_item_and_gives_its_present_link(inline, site):
    start(inline, site, *(route(name, command="true", events="report-published", sources=name) for name in "ab"))
    for link in ("https://blog.example/1", "https://blog.example/moved"):
        site.feed("/a", post("1", "A law", link=link), post("0"))
        inline.run()
    [item] = inline.call("explain", "A law", "--json").json["items"]
    assert [one["route"] for one in item["versions"][0]["deliveries"]] == ["a"]
    assert item["link"] == "https://blog.example/moved"
