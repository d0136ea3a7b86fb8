"""Checks that as many tests passed as a claim says. A skipped test does not count as passed."""

import re

from watchline.text.plurals import counted

_COUNT = re.compile(
    r"(?i)(?<![\w.#-])(\d{1,3}(?:,\d{3}){1,3}|\d{1,12})(?:/\d+)? "
    r"(?:(?!skip|pending|ignored|of )[a-z][\w-]{0,30} ){0,3}?"
    r"(?:tests?|specs?|cases?|checks?|examples?|pass(?:ed|ing)?)\b"
    r"(?! (?:\w+ )?(?:skipped|pending|ignored))"
)
_ALL = re.compile(r"(?i)\b(?:all|every|everything|each|whole|entire|full|complete)\b|100 ?%")
_SKIPS = re.compile(r"(?i)\b(\d{1,12}) (?:[a-z]{1,30} ){0,3}?(?:skip(?:ped|s)?|pending|ignored)\b")

_NO_SKIPS = re.compile(
    r"(?i)\b(?:0|no|none|nothing|zero|without) (?:(?:tests?|was|were|is|are|any) ){0,2}(?:skip|pending|ignored)"
)


def tests_claimed(description: str) -> int | None:
    """The largest number of tests that the description gives."""
    return max((int(found.replace(",", "")) for found in _COUNT.findall(description)), default=None)


def shortfall(description: str, test_count: int | None, passed: int | None, skipped: int) -> str:
    """Why the run's counts do not clearly support the claim, or empty. `passed` is None if the run gives no count."""
    said = tests_claimed(description)
    ran = f"{passed or 'none is known to have'} passed and {skipped} did not run"
    if said and said > (passed or 0):
        return f"the description has {counted(said, 'test')}, but {ran}"
    if not skipped:
        return ""
    if not passed:
        return ran
    if test_count and test_count > passed:
        return f"test_count is {test_count}, but {ran}"
    if str(skipped) in (said_skipped := _SKIPS.findall(description)):
        return ""
    if said_skipped or _NO_SKIPS.search(description):
        return f"the description has another number of skipped tests: {ran}"
    if said == passed:
        return ""
    if _ALL.search(description):
        return f"the description speaks of all tests, but {ran}"
    # Most suites skip a few tests, such as those for another platform.
    return f"{ran}, which the description does not say" if 3 * skipped > passed else ""
