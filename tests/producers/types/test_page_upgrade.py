"""Page watches that the first release recorded. It read every body as HTML, and knew a row by its whole link."""

import pytest

from support.paths import TESTS
from support.services.page import html

OLD = TESTS / "fixtures" / "old-pages"
"""What that release made of two runs, after `arrange` with visits 0 and 1."""
WHOLE = 'text = "body"\nopen_ended = true'


def arrange(project, site, visit, price=10, title="A"):
    site.serve("/plain", f"price is {price}".encode(), content_type="text/plain")
    site.serve("/angled", f"needs <b> &amp;\n  {price}".encode(), content_type="text/plain")
    site.serve("/xml", f'<lab><door open="1">{price}</door></lab>'.encode(), content_type="application/xml")
    rows = {
        f"/a?utm_source={visit}": title,
        f"/b?z=1&_ga={visit}&a=2": "B",
        f"/c?t=169999999{visit}": "C",
        f"/d?cb=1{visit}": "D",
        f"/d?cb=2{visit}": "E",
    }
    site.serve("/rows", html("".join(f'<li><a href="{link}">{text}</a>' for link, text in rows.items())).encode())
    site.answer("/latest", 302, location=site.serve(f"/v{visit}", html("<p>Notes").encode()))
    watches = {"plain": WHOLE, "angled": WHOLE, "xml": WHOLE, "rows": 'items = "li"', "latest": 'text = "p"'}
    project.settings(
        "".join(
            f'[[watch]]\nid = "{name}"\ntype = "page"\nurl = "{site.url("/" + name)}"\n{keys}\n'
            for name, keys in watches.items()
        )
    )


@pytest.fixture
def told(project, site):
    """Runs, and gives each source's news and gaps since the upgrade."""
    project.write(project.files.log, (OLD / "events.jsonl").read_text().replace("feeds.example", site.host))
    items, gaps = len(project.events("item-seen")), len(project.events("coverage-gap"))

    def run(visit, **changes):
        arrange(project, site, visit, **changes)
        project.run()
        assert project.events("coverage-gap")[gaps:] == []
        seen = project.events("item-seen")[items:]
        return sorted((one["source_id"], one["change"]) for one in seen if one["change"] != "baseline")

    return run


def test_nothing_looks_new_or_edited_until_it_is(told):
    assert told(2) == []
    assert told(3, title="Changed") == [("rows", "edited")]


def test_a_change_across_the_upgrade_is_told(told):
    assert told(2, price=99, title="Changed") == [(name, "edited") for name in ("angled", "plain", "rows", "xml")]
