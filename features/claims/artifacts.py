"""The artifacts that a claim names, with the hashes and counts that it gives for them."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from watchline.features.claims import logs
from watchline.features.claims.citations import Citations, UncheckableError, row, unchecked
from watchline.features.claims.events import ClaimType, Finding, Reference
from watchline.features.claims.folder import EvidenceFolder
from watchline.features.claims.junit import Tally, read_report, total
from watchline.features.claims.skips import shortfall
from watchline.text.charsets import detect
from watchline.text.plurals import counted

READ_AT_MOST = 20_000_000
_HASHED_AT_MOST = 2_000_000_000
_TEST_HASH, _BUILD_HASH = "test_output_hash", "build_log_hash"
_TESTS: dict[ClaimType, logs.Outcome] = {
    "TEST_PASSED": "success",
    "INTEGRATION_VERIFIED": "success",
    "TEST_FAILED": "failure",
}
_BUILDS: dict[ClaimType, logs.Outcome] = {"BUILD_SUCCEEDED": "success", "BUILD_FAILED": "failure"}
_CLAIMED = _TESTS | _BUILDS
_SAYS_TESTS_PASS = re.compile(
    r"(?i)\b(?:tests?|suite) (?:are |is |all |now |still ){0,2}(?:pass(?:es|ed|ing)?|green)\b"
)
_CONTROL = re.compile(r"[\x01-\x06\x10-\x19\x1c-\x1f]")  # Control characters that terminal output does not use.


class _Artifact(NamedTuple):
    typed: str
    digest: str
    text: str
    """Empty if the file is not text."""
    tally: Tally | None
    problem: str


def decoded(data: bytes) -> str | None:
    """Decode the bytes, or return None if they are binary. UTF-16 is accepted, as PowerShell saves output in it."""
    encoding = detect(data, "utf-8") or "utf-8"
    text = data.decode(encoding, "replace")
    if encoding in ("utf-16-le", "utf-16-be"):
        # Almost any bytes decode as UTF-16, so with no byte order mark the text must be mostly ASCII.
        start = text[:4096]
        if 2 * len(start.encode("ascii", "ignore")) <= len(start):
            return None
    binary = "\0" in text or ("\ufffd" in text and _CONTROL.search(text))
    return None if binary else text.removeprefix("\ufeff")


def artifact_rows(cited: Citations, folder: EvidenceFolder) -> Iterator[Reference]:
    named, artifacts = cited.texts("artifact_paths"), []
    for typed in named:
        try:
            artifacts.append(_read(typed, folder))
        except UncheckableError as error:
            yield unchecked("artifact", typed, error)
    hashes = {key: cited.texts(key) for key in (_TEST_HASH, _BUILD_HASH)}
    digests = {key: {_digest(typed) for typed in given} for key, given in hashes.items()}
    reports = [one.tally for one in artifacts if one.tally]
    tally = total(reports) if reports and not any(one.problem for one in artifacts) else None
    whole = tally if len(artifacts) == len(named) else None
    # Green reports disprove a failure only if no other artifact could show one.
    are_reports_complete = all(one.tally or (one.text and not logs.mentions_failure(one.text)) for one in artifacts)
    for one in artifacts:
        if one.problem:
            yield row("artifact", one.typed, "unchecked", one.problem)
        elif one.tally:
            found = _report_finding(cited.type, one.tally, whole if are_reports_complete else None)
            yield row("report", one.typed, found, f"JUnit: {one.tally}")
        else:
            keys = {key for key, given in digests.items() if one.digest in given}
            yield row("artifact", one.typed, *_log_finding(cited.type, one.text, keys, has_report=bool(reports)))
    unhashed = [one for one in artifacts if not any(one.digest in given for given in digests.values())]
    # A hash that matches no artifact may belong to one that could not be read, so then it contradicts nothing.
    meant = unhashed if len(artifacts) == len(named) else []
    for key, given in hashes.items():
        yield from (_hash_row(key, typed, artifacts, meant) for typed in given)
    for key, finding in (("test_count", _test_count), ("error_count", _error_count)):
        try:
            if (count := cited.count(key)) is not None:
                yield row(key, count, *finding(cited.type, count, whole, artifacts), None)
        except UncheckableError as error:
            yield unchecked(key, cited.value(key), error)
    yield from _shortfall_rows(cited, tally, artifacts)
    yield from (row("report", "", "unchecked", why) for why in cited.texts("stale_report"))
    for name in cited.texts("failed_tests"):
        yield row("test", name, "unchecked" if _CLAIMED.get(cited.type) == "success" else "noted", "it failed")
    for key, doubts in (("command_outputs", logs.mentions_failure), ("verification_summaries", logs.admits_failure)):
        for text in cited.texts(key):
            doubt = _CLAIMED.get(cited.type) == "success" and doubts(text)
            notes = "it mentions a failure" if doubt else "the claimant's word"
            yield row("output", text, "unchecked" if doubt else "noted", notes, None)


def _shortfall_rows(cited: Citations, tally: Tally | None, artifacts: Sequence[_Artifact]) -> Iterator[Reference]:
    """Yield a row if the evidence does not show as many passing tests as the claim says."""
    if _TESTS.get(cited.type) != "success":
        if not _SAYS_TESTS_PASS.search(cited.description) or cited.type == "TEST_FAILED":
            return
        if not artifacts and cited.texts("described_commit"):
            yield row("test", "", "noted", "it says that tests pass, which is left to the claim about a test report")
            return
        if not tally or tally.broken or not tally.passed:
            yield row("description", "", "unchecked", "it says that tests pass, which no JUnit report shows")
            return
    outputs = [one.text for one in artifacts if not one.tally] + cited.texts("command_outputs")
    runs = [logs.passed_and_skipped(text) for text in outputs]
    passed, skipped = [one for one, _ in runs if one is not None], sum(one for _, one in runs)
    if tally:
        # The output may be of the same run as the reports, so the two are not added.
        passed, skipped = [tally.passed], max(skipped, tally.skipped)
    elif not any(one.text for one in artifacts):
        return
    if lack := shortfall(cited.description, cited.valid_count("test_count"), sum(passed) if passed else None, skipped):
        yield row("tests", "", "unchecked", lack)


def _read(typed: str, folder: EvidenceFolder) -> _Artifact:
    with folder.open(typed) as file:
        if (size := file.seek(0, 2)) > _HASHED_AT_MOST:
            raise UncheckableError(f"it is over {_HASHED_AT_MOST // 10**9} GB, and was not read", True)
        file.seek(0)
        digest = hashlib.sha256(data := file.read(READ_AT_MOST))
        while file.tell() < size and (more := file.read(1 << 20)):
            digest.update(more)
    content = decoded(data)
    text, tally, problem = content or "", None, ""
    if text and size > READ_AT_MOST:
        problem = f"it is over {READ_AT_MOST // 10**6} MB, so only its hash was taken"
    elif content is not None and not content.strip():
        problem = "it is blank"
    else:
        try:
            tally = read_report(text)
        except UncheckableError as error:
            problem = str(error)
    return _Artifact(typed, digest.hexdigest(), text, tally, problem)


def _report_finding(kind: ClaimType, tally: Tally, whole: Tally | None) -> Finding:
    """What one JUnit report shows. `whole` is the total of all reports, or None if a failure may be elsewhere."""
    if _TESTS.get(kind) == "success":
        return "contradicts" if tally.broken else "supports" if tally.passed else "noted"
    if kind == "TEST_FAILED":
        return "supports" if tally.broken else "contradicts" if whole and whole.passed and not whole.broken else "noted"
    return "unchecked" if tally.broken and kind == "BUILD_SUCCEEDED" else "noted"


def _log_finding(kind: ClaimType, text: str, keys: set[str], *, has_report: bool) -> tuple[Finding, str]:
    """What a plain log shows. `keys` are the claim's evidence keys whose value is this log's hash."""
    if not (claimed := _CLAIMED.get(kind)):
        return "noted", "it exists"
    hashed = (_TEST_HASH if kind in _TESTS else _BUILD_HASH) in keys
    if kind in _TESTS and claimed == "success":
        if not text:
            return "unchecked", "it is not text, so it may hold a failure"
        if keys == {_BUILD_HASH}:
            if logs.outcome_of_build(text) == "success":
                return "noted", "it is the build's log, and reports success"
            return "unchecked", "it is the build's log, and does not clearly end in success"
    outcome = (logs.outcome_of_tests if kind in _TESTS else logs.outcome_of_build)(text)
    if outcome == claimed and hashed:
        return "supports", f"it has the claimed hash, and reports {outcome}"
    if outcome == claimed:
        return "noted", f"it seems to report {outcome}, but the claim has no hash for it"
    if outcome != "unclear":
        return "unchecked", f"it seems to report {outcome}"
    if claimed == "success" and logs.mentions_failure(text):
        return "unchecked", "it mentions a failure"
    # An unclear log is a doubt, except beside a report for TEST_FAILED: one failure there proves that claim.
    # A green report settles nothing, since the log may be of another run.
    doubt = hashed and not (has_report and kind == "TEST_FAILED")
    return "unchecked" if doubt else "noted", "it is no JUnit report, and states no clear outcome"


def _digest(typed: str) -> str | None:
    found = re.fullmatch(r"(?:sha-?256:)?([0-9a-f]{64})", typed.strip().lower())
    return found and found[1]


def _hash_row(key: str, typed: str, artifacts: Sequence[_Artifact], meant: Sequence[_Artifact]) -> Reference:
    if not (digest := _digest(typed)):
        return unchecked(key, typed, UncheckableError("it is not sha256: and 64 hex digits"))
    if same := next((one for one in artifacts if one.digest == digest), None):
        return row(key, typed, "noted", f"it is that of {same.typed}")
    if meant:
        notes = f"it differs from that of {meant[0].typed}, sha256:{meant[0].digest}"
        return row(key, typed, "contradicts", notes, exists=False)
    lack = "it is that of no artifact that was read" if artifacts else "no artifact was read to compare it with"
    return row(key, typed, "unchecked", f"{lack}; name its file in artifact_paths", None)


def _test_count(
    kind: ClaimType, count: int, tally: Tally | None, artifacts: Sequence[_Artifact]
) -> tuple[Finding, str]:
    if kind not in _TESTS:
        return "noted", "the claimant's word"
    if tally:
        # People count with or without the skipped tests, and for a failure may count only those that failed.
        # A count that includes skipped tests is therefore no contradiction; `_shortfall_rows` questions it.
        failing = (tally.broken,) if kind == "TEST_FAILED" else ()
        agrees = count in (tally.tests, tally.tests - tally.skipped, *failing)
        if not agrees and count == tally.declared:
            return "unchecked", f"the report declares that many tests, but lists {tally.tests}"
        return "noted" if agrees else "contradicts", f"the report has {counted(tally.tests, 'test')}"
    if count and any(count in logs.counts_of_tests(one.text) for one in artifacts):
        return "noted", "the output has that count"
    return "unchecked", "no report or output shows that count"


def _error_count(kind: ClaimType, count: int, tally: Tally | None, _: Sequence[_Artifact]) -> tuple[Finding, str]:
    if count and _CLAIMED.get(kind) == "success":
        return "contradicts", f"a {kind} claim cannot have errors"
    if kind == "TEST_FAILED" and tally:
        agrees = count in (tally.errors, tally.broken) or (count and count == tally.failures)
        notes = f"the report has {counted(tally.failures, 'failure')} and {counted(tally.errors, 'error')}"
        return "noted" if agrees else "contradicts", notes
    if kind == "BUILD_FAILED" and not count:
        return "unchecked", "the build is said to have failed with no errors"
    return "noted", "the claimant's word"
