"""The pages that say how things stand, in a browser."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from lxml import html

_OFF_THE_SCREEN = """() => [...document.querySelectorAll("main :is(td, .trouble, .tag, dd)")]
    .filter(one => one.getBoundingClientRect().right > innerWidth || one.scrollWidth > one.clientWidth + 1)
    .map(one => one.textContent)"""


@pytest.mark.slow
@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_no_reason_is_off_the_screen_and_axe_finds_nothing(troubled, request, scheme, width):
    paths = ["/sources", "/sources/field-notes", "/sources/usability-lab", "/sources/pebble-components", "/sources/x"]
    paths += ["/streams", "/damped", "/feeds"]
    for path in ("/reports", "/claims", "/kfm"):
        paths += [path, html.fromstring(troubled.text(path)).xpath("//h2/a/@href")[0]]
    page = request.getfixturevalue("browser").new_page(color_scheme=scheme, viewport={"width": width, "height": 800})
    for path in paths:
        page.goto(troubled.url + path)
        assert page.evaluate(_OFF_THE_SCREEN) == [], path
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        violations = Axe().run(page).response["violations"]
        assert [(one["id"], one["nodes"][0]["html"]) for one in violations] == [], path
