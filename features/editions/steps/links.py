"""Step 11.5: every link of the draft. One that fails is held for the editor, and never dropped unasked."""

import re

from watchline.events.editions import NOT_RUN, EditionDecided, Verdict, Work
from watchline.features.editions.citations import verifying
from watchline.features.editions.citations.claims import Citation, citations_in
from watchline.features.editions.citations.pages import Fetcher
from watchline.features.editions.citations.verifying import NOT_MENTIONED, REFUTED, SUPPORTED, Finding
from watchline.features.editions.desk import EditionContext
from watchline.features.editions.folder import live_file
from watchline.features.editions.front_matter import digest
from watchline.features.editions.questions import Query, choice, needed
from watchline.features.editions.steps.reviewing import EDITED
from watchline.text.escaping import markdown_link
from watchline.text.masking import masked

GATE = "links"
HELD = "HELD"
UNRESOLVED = "UNRESOLVED (awaiting user URL)"


def step(desk: EditionContext) -> Work:
    body = desk.work.body
    if desk.offline:
        return Work(verdicts={GATE: Verdict(verdict=NOT_RUN, note="the run was offline")})
    findings = _findings(desk, {_name(one): one for one in citations_in(body)})
    if any(one.holds for one in findings.values()):
        desk.show(GATE, _verdict(desk, list(findings.values())))
    answers = desk.ask_all([_query(desk, name, one) for name, one in findings.items() if one.holds])
    if again := [name for name, answer in answers.items() if answer.choice in ("retry", EDITED.name)]:
        desk.again("the editor asked for another look", *again)
    edited, notes = body, []
    for name, answer in answers.items():
        finding = findings[name]
        if answer.choice == "replace":
            edited = _relinked(edited, finding.url, markdown_link(answer.words["url"]))
        elif answer.choice == "drop":
            edited = _relinked(edited, finding.url, "")
            notes.append(f"The editor dropped the citation of {masked(finding.url)}.")
        elif answer.choice == "accept":
            findings[name] = _accepted(finding, answer.words["reason"])
        elif finding.transport != "live":
            findings[name] = finding.model_copy(update={"verdict": UNRESOLVED})
    verdict = _verdict(desk, list(findings.values()))
    return Work(body=edited if edited != body else "", verdicts={GATE: verdict}, notes=tuple(notes))


def _verdict(desk: EditionContext, results: list[Finding]) -> Verdict:
    unread = [one for one in results if one.claim and one.verdict == NOT_RUN and one.transport == "live"]
    return Verdict(
        lacked=f"the text of {', '.join(masked(one.url) for one in unread)}" if desk.judge and unread else "",
        verdict=HELD if any(one.holds for one in results) else "PASS",
        digest=digest(desk.work.body),
        by=desk.judge.model if desk.judge else "rules",
        findings=tuple(
            f"{masked(one.url)}: {one.note or one.verdict}. Cited for: {one.claim}" for one in results if one.holds
        ),
        note=verifying.tally(results),
        table=verifying.table(results) if results else "",
    )


def _name(citation: Citation) -> str:
    return f"link-{digest(f'{citation.url} {citation.claim}')[-6:]}"


def _findings(desk: EditionContext, citations: dict[str, Citation]) -> dict[str, Finding]:
    """A link that was sound is not fetched again, nor is one that the editor has ruled on."""
    findings = {}
    for name, citation in citations.items():
        known = desk.edition.noted.get(name, {})
        if (known.get("url"), known.get("claim")) == (citation.url, citation.claim):
            finding = Finding.model_validate(known)
            awaits_judge = finding.transport == "live" and desk.judge and not known["judged"]
            if not awaits_judge and (not finding.holds or name in desk.edition.answers):
                findings[name] = finding
    # Links that share a claim are read together, since its figures may be in either article.
    claims = {one.claim for name, one in citations.items() if name not in findings}
    due = {name: one for name, one in citations.items() if one.claim in claims}
    reader = verifying.Reader(desk.consult, desk.judge.settings.context_chars) if desk.judge else None
    fetcher = Fetcher(desk.limits, allow_private=desk.allow_private)
    for name, finding in zip(due, verifying.verify(list(due.values()), fetcher, reader), strict=True):
        # A judge's verdict against a claim stands until a judge reads it again.
        against = desk.edition.noted.get(name, {}).get("against")
        if finding.verdict != NOT_RUN:
            against = finding.model_dump(include={"verdict", "note"}) if finding.verdict != SUPPORTED else None
        findings[name] = finding.model_copy(update=against if finding.transport == "live" else None)
        desk.note(name, findings[name].model_dump(mode="json") | {"judged": bool(reader), "against": against})
    return {name: findings[name] for name in citations}


def _query(desk: EditionContext, name: str, finding: Finding) -> Query:
    is_live = finding.transport == "live"
    may_accept = finding.transport in ("blocked", "transient") or (is_live and finding.verdict != REFUTED)
    state = finding.transport if not is_live else "a figure is missing" if finding.missing_figures else finding.verdict
    lines = [f"A citation is held ({state}): {masked(finding.url)}", finding.note, f"Cited for: {finding.claim}"]
    choices = [
        choice("replace", "Cite another address", needed("url", "the article's own address")),
        EDITED,
        *[choice("retry", "Fetch it again")] * (not is_live),
        *[choice("accept", "I have checked it myself", needed("reason", "how"))] * may_accept,
        choice("drop", "Take the link out"),
        choice("later", "Save the draft with this listed; it cannot be published so"),
    ]

    def check(answer: EditionDecided) -> None:
        if answer.choice == "replace" and markdown_link(answer.words["url"]) in ("", finding.url):
            raise ValueError("give another http(s) address")
        if answer.choice in ("replace", "drop") and _relinked(desk.work.body, finding.url, "") == desk.work.body:
            raise ValueError("the draft spells that address in another way; edit the file")

    return Query(name, [*lines, f"The draft is {live_file(desk, 'body')}"], choices, state, check)


def _accepted(finding: Finding, reason: str) -> Finding:
    verdict = "FETCH_FAILED" if finding.transport != "live" else finding.verdict
    verdict += " (author-approved inference)" * (verdict == NOT_MENTIONED)
    note = "; ".join(filter(None, (finding.note, f"accepted by the editor: {reason}")))
    return finding.model_copy(update={"verdict": verdict, "note": note, "accepted": True})


def _relinked(body: str, old: str, new: str) -> str:
    """With no new address, a link's words stay, unless the link was a whole sentence or bullet by itself."""
    address = re.escape(old)
    inline = rf"\[((?:\\.|[^\]\\])*)\]\(<?{address}>?(?: \"[^\"]*\")?\)"
    if not new:
        body = re.sub(inline, r"\1", re.sub(rf"(?m)^- {inline}\.\n|(?<=[.”]) {inline}\.(?=\s)", "", body))
    return re.sub(rf"{address}(?=[)>\s]|[.,;](?:\s|$)|$)", lambda _: new, body)
