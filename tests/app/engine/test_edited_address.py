"""A source whose address was edited while `serve` was not running."""

import pytest

from support.project import source
from support.site import post, rss
from watchline.app.application import Watchline
from watchline.app.engine.serve_plan import ServePlan
from watchline.consumers.recorder.recorder import Recorder
from watchline.events import times


@pytest.mark.slow
@pytest.mark.parametrize("status", [200, 404])
def test_it_is_due_at_once_until_the_new_address_has_been_tried(status, inline, site):
    def due():
        with Watchline(inline.files) as app:
            Recorder(app.store).list_sources(app.configuration.sources)
            plan = ServePlan(app.configuration, app.settings.schedule)
            return [one.source.id for one in app.read(lambda state: plan.take_due(times.now(), state))]

    # With the same entries and no validators, the check of the new address changes nothing else.
    feed = rss(post("0"))
    site.answer("/old", 200, feed)
    site.answer("/new", status, feed)
    inline.watch(source("A", site.url("/old")))
    inline.run()
    assert due() == []
    inline.watch(source("A", site.url("/new")))
    assert due() == ["a"]
    inline.run(expect=None)
    assert due() == []
