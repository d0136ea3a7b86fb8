"""Guesses the outcome of a test run or a build from its plain output. A guess never fails a claim."""

import re
from typing import Literal

from watchline.text.escaping import without_escapes

Outcome = Literal["success", "failure", "unclear"]

_NONE_BAD = re.compile(
    r"(?i)\b(?:0|no|zero|without) (?:tests? )?(?:errors?|fail(?:ed|ing|ures?)?)\b(?![:=] ?\d)"
    r"|\b(?:errors?|fail(?:ed|ures?)?)[:= ] ?0\b"
)
# Signs of failure, but not inside a name such as errors.py or test_failed_login.
_BAD = re.compile(
    r"(?i)(?<![\w./-])(?:errors?|fail(?:s|ed|ing|ures?)?|fatal|traceback|panic(?:ked)?|abort(?:ed)?|killed|interrupted"
    r"|not ok|unsuccessful|segmentation fault|timed out|(?:not|n't) (?:be )?(?:succe|compile|complete|pass|buil)\w*"
    r"|exit(?:ed)?(?: with)?(?: code| status)?[:= ]+-?[1-9]\d*)(?![\w/-]|\.\w)|\bERR!|\w(?:Error|Exception):"
    r"|(?::|\bcommand) not found\b|\bis not recognized as\b|\bno such file\b|\bpermission denied\b|\bno space left\b"
    r"|make(?:\[\d+\])?: \*\*\*|\bbuild (?:stopped|cancell?ed)\b|\bundefined reference\b|\bout of memory\b"
    r"|\bcore dumped\b|\bcrashed\b|(?m:^terminated\b)|\bunhandled exception\b"
    r'|"(?:success|passed|ok)": ?false|fail\w{0,20}": ?[1-9]'
)
# A passed test's title says what it tried, such as "returns an error", and not how the run went.
_PASSED_TITLE = re.compile(
    r"(?m)^(?:[ \t]*(?:[✓✔√]|--- PASS:|=== (?:RUN|PAUSE|CONT)) (?!.*\d pass).*|test .* \.\.\. ok)$"
)
# Cargo and Go report on each target, and most projects have some with no tests.
_EMPTY_TARGET = re.compile(
    r"(?m)^running 0 tests\n+test result: ok\. 0 passed; 0 failed.*|^(?:\?|ok)[ \t].*\[no test(?: files|s to run)\]$"
)
_FAILURE_AS_TOPIC = re.compile(
    r"(?i)(?<!\d )\b(?:error|failure)[ -](?:paths?|handling|handlers?|cases?|messages?|modes?|branch(?:es)?|pages?)\b"
    r"|\b(?:cover(?:s|ed|ing)?|handl(?:es|ing)|exercis(?:es|ing)) (?:the |an? )?(?:errors?|failures?|failed)\b"
)
_NOTHING_RAN = re.compile(r"(?i)\b(?:ran|running|collected|tests run:) 0\b|\bno tests?\b|(?<![\w.])0 pass")
_TESTS_PASSED = re.compile(
    r"(?im)\b[1-9]\d* (?:tests? )?pass(?:ed|ing)\b|^OK$|^ok[ \t]+\S|^\W{0,3}pass [1-9]|\bpassed: +[1-9]"
    r"|\btests run: [1-9]\d*, .{0,40}skipped: 0|\b[1-9]\d* examples?,"
)
# The build itself succeeded. "Configuring done" and "Successfully installed" end only an earlier step.
_BUILT = re.compile(
    r"(?i)\b(?:build|compilation)(?: was| has)?:? (?:succe\w+|completed?|finished|done|ok|passed)\b"
    r"|\bsuccessfully (?:built|compiled|tagged)\b|\b(?:built|compiled) successfully\b"
    r"|\bbuilt in \d|\[100%\] built target\b|^\W*finished\b.* in \d|^\W*(?:done|success|ok)(?: in \d.*|\W*)$"
    r"|(?<![\w.])0 errors?\b|\bexit(?:ed)?(?: with)?(?: code| status)?[:= ]+0\b"
)
# What Maven, Gradle, MSBuild and make print after the outcome.
_FOOTER = re.compile(
    r"(?i)(?:\[info\])?(?:\W*|\s*(?:total time|finished at|time elapsed|\d+ actionable tasks?|\d+ warning\(s\)"
    r"|make(?:\[\d+\])?: leaving directory).*)"
)
_BUILT_FOR_SURE = re.compile(r"(?i)\bbuild succe|\bsuccessfully\b|\bexit(?:ed)?(?: with)?(?: code| status)?[:= ]+0\b")
_TESTS_FAILED = re.compile(r"(?m)\b[1-9]\d* (?:tests? )?fail(?:ed|ing|ures?)\b|^(?:--- )?FAIL(?:ED)?\b|Failures: [1-9]")
_BUILD_FAILED = re.compile(
    r"(?i)\b(?:build|compilation) fail|\berror(?: \w+|\[\w+\])?:|\bERR!|\b[1-9]\d* errors?\b|\*\*\* .{0,200}Error \d"
)
_TEST_COUNT = re.compile(r"(?i)\b(\d{1,12}) (?:tests?|pass(?:ed|ing)|fail(?:ed|ing)|total|items|examples?)\b")
_NOT_RUN = re.compile(
    r"(?im)\b(\d{1,12}) (?:tests? |specs? )?(?:skip(?:ped|s)?|pending|ignored|todo|disabled|xfailed|deselected|excluded"
    r"|filtered out|did not run|not run)\b(?![:=] ?\d)"
    r"|(?:\b(?:skipped|pending|ignored)[:=] *|^\W{0,3}(?:skip|skipped|todo) )(\d{1,12})\b"
)
_ONE_NOT_RUN = re.compile(r"(?m)^[ \t]*--- SKIP:|^[ \t]*ok \d.*# (?i:skip|todo)|\S SKIPPED\b")
_PASSED_COUNT = re.compile(r"(?im)\b(\d{1,12}) (?:tests? )?pass(?:ed|ing)\b|(?:\bpassed: +|^\W{0,3}pass )(\d{1,12})\b")
_RAN_COUNT = re.compile(r"(?im)(?:^Ran |\btests run: )(\d{1,12})\b|\b(\d{1,12}) examples?,")
_ONE_PASSED = re.compile(r"(?m)^[ \t]*(?:--- PASS:|ok \d(?!.*# (?i:skip|todo)))")
# Jest and Vitest count files and snapshots too.
_NOT_TESTS = re.compile(r"(?m)^[ \t]*(?:Test Suites|Test Files|Snapshots)\b.*")


def _plain(text: str) -> str:
    return without_escapes(text).replace("\r", "")


def mentions_failure(text: str) -> bool:
    return bool(_BAD.search(_NONE_BAD.sub("", _PASSED_TITLE.sub("", _plain(text)))))


def admits_failure(prose: str) -> bool:
    """Like `mentions_failure`, but for a written summary, where "error handling" may just be what was tested."""
    return bool(_BAD.search(_NONE_BAD.sub("", _FAILURE_AS_TOPIC.sub("", _plain(prose)))))


def outcome_of_tests(text: str) -> Outcome:
    if _TESTS_FAILED.search(text := _EMPTY_TARGET.sub("", _PASSED_TITLE.sub("", _plain(text)))):
        return "failure"
    passed = _TESTS_PASSED.search(text) and not _NOTHING_RAN.search(text) and not mentions_failure(text)
    return "success" if passed else "unclear"


def outcome_of_build(text: str) -> Outcome:
    if mentions_failure(text := _plain(text)):
        return "failure" if _BUILD_FAILED.search(text) and not _BUILT_FOR_SURE.search(text) else "unclear"
    last = next((line for line in reversed(text.splitlines()) if not _FOOTER.fullmatch(line)), "")
    return "success" if _BUILT.search(last[:1000]) else "unclear"


def passed_and_skipped(text: str) -> tuple[int | None, int]:
    """How many tests passed (None if the output does not say), and how many were skipped."""
    whole = _plain(text)
    text = _NOT_TESTS.sub("", _PASSED_TITLE.sub("", whole))
    skipped = sum(_numbers(_NOT_RUN, text)) or len(_ONE_NOT_RUN.findall(text))
    if passed := _numbers(_PASSED_COUNT, text):
        return sum(passed), skipped
    if ran := _numbers(_RAN_COUNT, text):
        # Maven gives each class's count before the total.
        return max(0, max(ran) - skipped), skipped
    return len(_ONE_PASSED.findall(whole)) or None, skipped


def _numbers(pattern: re.Pattern[str], text: str) -> list[int]:
    return [int("".join(groups)) for groups in pattern.findall(text)]


def counts_of_tests(text: str) -> set[int]:
    return {int(count) for count in _TEST_COUNT.findall(_plain(text))}
