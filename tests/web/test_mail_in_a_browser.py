"""A digest's HTML, as a phone would show it."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from support.messages import HOSTILE, Outbox


@pytest.fixture
def digest(inline, site, cleanup):
    outbox = Outbox(inline, site, cleanup)
    outbox.item("Pricing", "Pro costs $20 a month")
    edit = outbox.item("Pricing", "Pro costs $35 a month", change="edited")
    story = [outbox.item(HOSTILE, "x" * 200), outbox.item("Other words", source_id="beta")]
    return outbox.mail(outbox.digest(story, [edit], missed=["Blog"], skipped=2))[2]


@pytest.mark.slow
def test_a_digest_fits_a_phone_loads_nothing_and_is_legible_in_both_schemes(digest, browser):
    backgrounds, requests = set(), []
    for scheme in ("light", "dark"):
        page = browser.new_page(viewport={"width": 320, "height": 600}, color_scheme=scheme)
        page.on("request", lambda request: requests.append(request.url))
        page.set_content(digest)
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        assert Axe().run(page, options={"runOnly": ["color-contrast"]}).violations_count == 0
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert (len(backgrounds), requests) == (2, [])
