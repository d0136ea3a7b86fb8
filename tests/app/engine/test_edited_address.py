"""A source whose address was edited while `serve` was not running."""

import pytest

from support.project import source
from support.site import post, rss
from watchline.app.application import Watchline
from watchline.app.engine.serve_plan import ServePlan
from watchline.consumers.recorder.recorder import Recorder
from watchline.events import times


@pytest.mark.slow
@pytest.mark.parametrize("before", [200, 404])
@pytest.mark.parametrize("status", [200, 404])
def test_it_is_due_at_once_until_the_new_address_has_been_tried(before, status, inline, site):
    def due():
        with Watchline(inline.files) as app:
            Recorder(app.store).list_sources(app.configuration.sources)
            plan = ServePlan(app.configuration, app.settings.schedule)
            return [one.source.id for one in app.read(lambda state: plan.take_due(times.now(), state))]

    def shown():
        [row] = inline.call("status", "--json").json["sources"]
        return row["state"], row["failures"]

    # With the same entries and no validators, the check of the new address changes nothing else.
    feed = rss(post("0"))
    site.answer("/old", before, feed)
    site.answer("/new", status, feed)
    inline.watch(source("A", site.url("/old")))
    inline.run(expect=None)
    assert due() == []
    inline.watch(source("A", site.url("/new")))
    assert shown() == ("overdue", 0), "the log does not have the new address yet"
    assert due() == ["a"]
    assert "not checked yet" in (said := inline.call("status").out)
    assert "HTTP 404" not in said
    inline.run(expect=None)
    assert due() == []
    assert shown()[0] == ("ok" if status == 200 else "failing")
