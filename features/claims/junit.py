"""Reads JUnit reports. If a report's attributes and its test cases disagree, the worse result counts."""

import re
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from lxml import etree

from watchline.features.claims.citations import UncheckableError

_ROOTS = ("testsuites", "testsuite")
_EMBEDDED = "it has a JUnit report inside other text; save the report by itself"
_NOT_RUN = {"skipped", "disabled", "notrun", "suppressed", "ignored", "pending", "skip", "todo"}


class Tally(NamedTuple):
    tests: int = 0
    failures: int = 0
    errors: int = 0
    skipped: int = 0
    declared: int = 0
    """The number of tests that the attributes give. Some tools include subtests in it."""

    @property
    def broken(self) -> int:
        return self.failures + self.errors

    @property
    def passed(self) -> int:
        return max(0, self.tests - self.broken - self.skipped)

    def __str__(self) -> str:
        return f"{self.passed} passed, {self.failures} failed, {self.errors} with errors, {self.skipped} skipped"


class JunitRun(NamedTuple):
    failed: tuple[str, ...] = ()
    """The names of the tests that failed."""
    skipped: int = 0
    started: datetime | None = None


def total(tallies: list[Tally]) -> Tally:
    return Tally(*map(sum, zip(*tallies, strict=True)))


def read_report(text: str) -> Tally | None:
    """Count a report's tests, or return None if the text is not a JUnit report."""
    return None if (root := _root(text)) is None else _suite(root)


def read_run(text: str) -> JunitRun:
    """Read a report's failed tests, skips and start time. Empty for a bad report; `read_report` says what is wrong."""
    try:
        if (root := _root(text)) is None:
            return JunitRun()
        skipped = _suite(root).skipped
    except UncheckableError:
        return JunitRun()
    cases = (one for one in root.iter("{*}testcase") if _case(one).broken)
    failed = tuple(".".join(filter(None, (one.get("classname"), one.get("name")))) for one in cases)
    started = None
    with suppress(ValueError):
        started = datetime.fromisoformat(next(filter(None, (one.get("timestamp") for one in root.iter("{*}*"))), ""))
    # Tools with reproducible output write 1970 instead of the real time.
    return JunitRun(failed, skipped, started if started and 1970 < started.year < 9999 else None)


def _root(text: str) -> etree._Element | None:
    if not re.search(r"<(\w+:)?testsuites?[\s/>]", text := text.lstrip()):
        return None
    if not text.startswith("<"):
        raise UncheckableError(_EMBEDDED, True)
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, load_dtd=False, no_network=True)
    try:
        root = etree.fromstring(text.encode(), parser)
    except etree.XMLSyntaxError as error:
        raise UncheckableError(f"the JUnit report is damaged or cut off at line {error.lineno}", True) from None
    if root.getroottree().docinfo.internalDTD is not None:
        raise UncheckableError("the JUnit report has a DOCTYPE, whose entities are not expanded", True)
    if _name(root) not in _ROOTS:
        raise UncheckableError(_EMBEDDED, True)
    return root


def _name(element: etree._Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def _suite(suite: etree._Element) -> Tally:
    parts = [
        _case(one) if _name(one) == "testcase" else _suite(one) for one in suite if _name(one) in (*_ROOTS, "testcase")
    ]
    found = total(parts)
    # A suite that could not be set up has its error outside any case.
    loose = sum(_name(one) in ("failure", "error") for one in suite)
    said = Tally(*(_number(suite, name) for name in ("tests", "failures", "errors", "skipped")))
    broken = found if found.broken >= said.broken else said
    skipped = max(
        found.skipped, said.skipped, *(_number(suite, name) for name in ("disabled", "ignored", "skips", "skip"))
    )
    tests, errors = found.tests if parts else said.tests, max(broken.errors, loose)
    return Tally(tests, broken.failures, errors, skipped, max(found.declared, said.tests))


def _case(case: etree._Element) -> Tally:
    marks = {_name(one) for one in case} | {case.get(name, "").lower() for name in ("status", "result")}
    if marks & {"failure", "failed", "fail"}:
        return Tally(1, failures=1)
    if marks & {"error", "errored"}:
        return Tally(1, errors=1)
    return Tally(1, skipped=int(bool(marks & _NOT_RUN)))


def _number(suite: etree._Element, name: str) -> int:
    if not re.fullmatch(r"[0-9]{0,12}", written := suite.get(name, "").strip()):
        raise UncheckableError(f'the JUnit report has a "{name}" that is not a count', True)
    return int(written or 0)
