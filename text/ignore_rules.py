"""The values of a source's `ignore`: each is a CSS selector or a pattern."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from watchline.text.markup import ELEMENTS
from watchline.text.patterns import compiled

MAX_CHARS = 1000

_BETWEEN_SLASHES = re.compile(r"/(.+)/[gimu]*")
_CHARACTER_CLASS = re.compile(r"\\[dwsbDWS]|\[(?:\w-\w)+\]")
"""CSS would read `\\d` as an escape, and `[a-z]` as an attribute."""
_REPEAT = re.compile(r"\.[*+?]|\{\d")
_ESCAPE_OR_SPACE = re.compile(r"\\[^ ]|(\\? )")


def checked_rule(written: str) -> str:
    """Normalise a rule to a pattern between slashes or a selector. Raise ValueError if it can be neither."""
    rule = written.strip()
    if not (rule.strip("/") and rule.isprintable() and len(rule) <= MAX_CHARS):
        fix = "; in TOML, put it between 'single quotes', in which \\b stays \\b" * ("\b" in rule)
        raise ValueError(f"write one selector or /pattern/, of up to {MAX_CHARS:,} characters on one line{fix}")
    if slashed := _BETWEEN_SLASHES.fullmatch(rule):
        rule = f"/{slashed[1]}/"
    elif not _CHARACTER_CLASS.search(rule) and _is_a_selector(rule):
        return rule
    elif not rule.startswith("/") and (_CHARACTER_CLASS.search(rule) or _REPEAT.search(rule)):
        rule = f"/{rule}/"
    else:
        fix = "end a pattern with a slash too" if rule.startswith("/") else f"for these words, write /{rule}/"
        raise ValueError(f'"{rule}" is neither a CSS selector for HTML, such as .ad, nor a /pattern/; {fix}')
    try:
        pattern_of(rule)
    except ValueError as error:
        raise ValueError(f"{rule} is {error}") from None
    return rule


def selectors_in(rules: Iterable[str]) -> list[str]:
    return [rule for rule in rules if not rule.startswith("/")]


@lru_cache(256)
def pattern_of(rule: str) -> Any:
    """Compile a /pattern/ rule for a text that has one line for each block.

    So `.*` stops at the end of a block. A space in the pattern also matches that line end.
    """
    return compiled("(?m)" + _ESCAPE_OR_SPACE.sub(lambda found: r"\s" if found[1] else found[0], rule[1:-1]))


def _is_a_selector(rule: str) -> bool:
    """Whether the rule is meant as a selector. To CSS, even "Last updated" is one: `updated` within `Last`."""
    from watchline.text.selectors import compiled_selector, element_names  # Here, so that few commands load lxml.

    with suppress(ValueError):
        compiled_selector(rule)
        return all(
            (name.lower() in ELEMENTS and not name.istitle()) or re.fullmatch("[a-z][a-z0-9]*-[a-z0-9-]+|H[1-6]", name)
            for name in element_names(rule)
        )
    return False
