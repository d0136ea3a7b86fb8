"""The inbox's pages, as a visitor reads them."""

from datetime import timedelta

from support.dashboard import texts
from watchline.events import times


def test_the_inbox_has_its_counts_and_says_when_it_may_not_be_all(full):
    page = full.text("/")
    counts = {text.rstrip("0123456789"): text[-1] for text in texts(page, "#places a:has(.count)")}
    assert counts.items() >= {"Inbox": "8", "spec-change": "3", "skipped": "1", "Usability Lab": "4"}.items()
    assert "2 of 5 sources are not covered" in (line := texts(page, ".coverage")[0])
    assert "Usability Lab (possible gap), Field Notes (failing)" in line
    assert ("Webinar" in page, texts(page, ".held-back a")) == (False, ["1 item that the rules skipped"])
    assert texts(full.text("/?class=skip"), "h3 a") == ["Webinar: join us"]
    assert texts(full.text("/?source=open-standards"), ".coverage")[0].startswith("Covered until")


def test_dates_narrow_it_by_when_an_item_was_recorded(full):
    def titles(**days_ago):
        bounds = "&".join(
            f"{name}={times.stamp(times.now() - timedelta(days=days))}" for name, days in days_ago.items()
        )
        return texts(full.text(f"/?view=open&{bounds}"), "h3 a")

    assert titles(since=4, until=3) == ["Introducing a new Dialog"]
    assert titles(until=4) == []
    assert titles(since=-1) == []
