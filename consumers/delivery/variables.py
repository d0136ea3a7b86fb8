"""The variables of a route's template. They are plain data, and every message has all of them."""

from collections.abc import Callable

from watchline.consumers.delivery.content import Paragraph


class Address(str):
    """A validated http(s) link. Receivers escape it as a link and not as text, so that it still works."""


Values = dict[str, object]

Wording = Callable[[Paragraph, Callable[[], Values]], Paragraph]
"""Gives the lines to send for one item or event, from its usual lines and its values."""

ALSO_IN = ("source", "title", "link")
"""The fields of each member of `also_in`."""

EMPTY: Values = {
    **dict.fromkeys(("route", "type", "text", "title", "link", "summary", "source", "author", "published"), ""),
    **dict.fromkeys(("change", "diff", "class", "reason"), ""),
    "labels": [],
    "also_in": [],
}

SAMPLE: Values = {
    "title": "A test item",
    "link": Address("https://example.org/test"),
    "summary": "This is a test of the route's template.",
    "source": "Watchline",
    "change": "new",
    "class": "test",
    "reason": "You ran `watchline routes test`.",
}


def as_usual(usual: Paragraph, values: Callable[[], Values]) -> Paragraph:
    return usual
