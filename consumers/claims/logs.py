"""What the plain output of a test run or a build seems to say. It is a guess, so it never fails a claim."""

import re
from typing import Literal

Outcome = Literal["success", "failure", "unclear"]

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_NONE_BAD = re.compile(
    r"(?i)\b(?:0|no|zero|without) (?:tests? )?(?:errors?|fail(?:ed|ing|ures?)?)\b(?![:=] ?\d)"
    r"|\b(?:errors?|fail(?:ed|ures?)?)[:= ] ?0\b"
)
# Not inside a name, such as errors.py or test_failed_login.
_BAD = re.compile(
    r"(?i)(?<![\w./-])(?:errors?|fail(?:s|ed|ing|ures?)?|fatal|traceback|panic(?:ked)?|abort(?:ed)?|killed|interrupted"
    r"|not ok|unsuccessful|segmentation fault|timed out|(?:not|n't) (?:be )?(?:succe|compile|complete|pass|buil)\w*"
    r"|exit(?:ed)?(?: with)?(?: code| status)?[:= ]+-?[1-9]\d*)(?![\w/-]|\.\w)|\bERR!|\w(?:Error|Exception):"
)
_NOTHING_RAN = re.compile(r"(?i)\b(?:ran|running|collected|tests run:) 0\b|\bno tests?\b|(?<![\w.])0 pass")
_TESTS_PASSED = re.compile(
    r"(?im)\b[1-9]\d* (?:tests? )?pass(?:ed|ing)\b|^OK$|^ok[ \t]+\S|^\W{0,3}pass [1-9]|\bpassed: +[1-9]"
    r"|\btests run: [1-9]\d*, .{0,40}skipped: 0|\b[1-9]\d* examples?,"
)
_BUILT = re.compile(
    r"(?i)(?<![\w./-])(?:success(?:ful(?:ly)?)?|succeeded|built|compiled|finished|completed?|done|ok|passed"
    r"|0 errors?|exit(?:ed)?(?: with)?(?: code| status)?[:= ]+0)(?![\w/-]|\.\w)"
)
_BUILT_FOR_SURE = re.compile(r"(?i)\bbuild succe|\bsuccessfully\b|\bexit(?:ed)?(?: with)?(?: code| status)?[:= ]+0\b")
_TESTS_FAILED = re.compile(r"(?m)\b[1-9]\d* (?:tests? )?fail(?:ed|ing|ures?)\b|^(?:--- )?FAIL(?:ED)?\b|Failures: [1-9]")
_BUILD_FAILED = re.compile(
    r"(?i)\b(?:build|compilation) fail|\berror(?: \w+|\[\w+\])?:|\bERR!|\b[1-9]\d* errors?\b|\*\*\* .{0,200}Error \d"
)
_TEST_COUNT = re.compile(r"(?i)\b(\d{1,12}) (?:tests?|pass(?:ed|ing)|fail(?:ed|ing)|total|items|examples?)\b")


def _plain(text: str) -> str:
    return _COLOUR.sub("", text).replace("\r", "")


def mentions_failure(text: str) -> bool:
    return bool(_BAD.search(_NONE_BAD.sub("", _plain(text))))


def outcome_of_tests(text: str) -> Outcome:
    if _TESTS_FAILED.search(text := _plain(text)):
        return "failure"
    passed = _TESTS_PASSED.search(text) and not _NOTHING_RAN.search(text) and not mentions_failure(text)
    return "success" if passed else "unclear"


def outcome_of_build(text: str) -> Outcome:
    if mentions_failure(text := _plain(text)):
        return "failure" if _BUILD_FAILED.search(text) and not _BUILT_FOR_SURE.search(text) else "unclear"
    return "success" if _BUILT.search(text) else "unclear"


def counts_of_tests(text: str) -> set[int]:
    return {int(count) for count in _TEST_COUNT.findall(_plain(text))}
