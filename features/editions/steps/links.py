"""Step 11.5: checks every link in the draft. A link that fails waits for the editor, and is never dropped silently."""

import re
from collections import defaultdict

from watchline.features.editions import content
from watchline.features.editions.archive import cited_link_key
from watchline.features.editions.citations import verification
from watchline.features.editions.citations.claims import Citation, citations_in
from watchline.features.editions.citations.pages import Fetcher
from watchline.features.editions.citations.verification import NOT_MENTIONED, REFUTED, SUPPORTED, Finding
from watchline.features.editions.context import EditionContext
from watchline.features.editions.edition import Edition
from watchline.features.editions.events import NOT_RUN, EditionDecided, Verdict, Work
from watchline.features.editions.folder import live_file
from watchline.features.editions.front_matter import digest
from watchline.features.editions.questions import EDITED, EditorQuestion, choice, needed
from watchline.text.escaping import markdown_link
from watchline.text.masking import masked

GATE = "links"
HELD = "HELD"
UNRESOLVED = "UNRESOLVED (awaiting user URL)"


def step(context: EditionContext) -> Work:
    body = context.work.body
    if context.offline:
        return Work(verdicts={GATE: Verdict(verdict=NOT_RUN, note="the run was offline")})
    cited = citations_in(body, context.persona.style.take_label)
    findings = _findings(context, {_name(one): one for one in cited})
    if any(one.holds for one in findings.values()):
        context.record_verdict(GATE, _verdict(context, list(findings.values())))
    answers = context.ask_all([_query(context, name, one) for name, one in findings.items() if one.holds])
    if again := [name for name, answer in answers.items() if answer.choice in ("retry", EDITED.name)]:
        context.restart("the editor asked for another look", *again)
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
    verdict = _verdict(context, list(findings.values()))
    return Work(body=edited if edited != body else "", verdicts={GATE: verdict}, notes=tuple(notes))


def link_now(edition: Edition, link: str) -> str:
    """The link's address after the editor's replacements, or "" if they dropped the link."""
    moved = {
        cited_link_key(edition.noted[name]["url"]): answer.words.get("url", "")
        for name, answer in edition.answers.items()
        if name.startswith("link-") and name in edition.noted and answer.choice in ("replace", "drop")
    }
    while link and (key := cited_link_key(link)) in moved:
        link = moved.pop(key)
    return link


def _verdict(context: EditionContext, results: list[Finding]) -> Verdict:
    unread = [one for one in results if one.claim and one.verdict == NOT_RUN and one.transport == "live"]
    return Verdict(
        lacked=f"the text of {', '.join(masked(one.url) for one in unread)}" if context.judge and unread else "",
        verdict=HELD if any(one.holds for one in results) else "PASS",
        digest=digest(context.work.body),
        by=context.judge.model if context.judge else "rules",
        findings=tuple(
            f"{masked(one.url)}: {one.note or one.verdict}. Cited for: {one.claim}" for one in results if one.holds
        ),
        note=verification.tally(results),
        table=verification.table(results) if results else "",
    )


def _name(citation: Citation) -> str:
    return f"link-{digest(f'{citation.url} {citation.claim}')[-6:]}"


def _findings(context: EditionContext, citations: dict[str, Citation]) -> dict[str, Finding]:
    """Check the citations. A link that passed before is not fetched again, nor is one that the editor has ruled on."""
    findings = {}
    for name, citation in citations.items():
        known = context.edition.noted.get(name, {})
        if (known.get("url"), known.get("claim")) == (citation.url, citation.claim):
            finding = Finding.model_validate(known)
            awaits_judge = finding.transport == "live" and context.judge and not known["judged"]
            if not awaits_judge and (not finding.holds or name in context.edition.answers):
                findings[name] = finding
    # Links that share a claim are read together, since its figures may be in either article.
    claims = {one.claim for name, one in citations.items() if name not in findings}
    due = {name: one for name, one in citations.items() if one.claim in claims}
    judge = verification.ArticleJudge(context.consult, context.judge.settings.context_chars) if context.judge else None
    fetcher = Fetcher(context.limits, allow_private=context.allow_private)
    # A roundup only repeats its sources, so a figure that the log has is sound even if the page does not show it.
    stories = context.work.stories.values() if context.edition.is_roundup else ()
    recorded = defaultdict[str, str](str)
    for story in stories:
        recorded[cited_link_key(story.link)] += f" {story.title} {story.source} {content.current(context, story)[1]}"
    for name, finding in zip(due, verification.verify(list(due.values()), fetcher, judge, recorded), strict=True):
        # A judge's verdict against a claim stands until a judge reads it again.
        against = context.edition.noted.get(name, {}).get("against")
        if finding.verdict != NOT_RUN:
            against = finding.model_dump(include={"verdict", "note"}) if finding.verdict != SUPPORTED else None
        findings[name] = finding.model_copy(update=against if finding.transport == "live" else None)
        context.note(name, findings[name].model_dump(mode="json") | {"judged": bool(judge), "against": against})
    return {name: findings[name] for name in citations}


def _query(context: EditionContext, name: str, finding: Finding) -> EditorQuestion:
    is_live = finding.transport == "live"
    state = finding.transport if not is_live else "a figure is missing" if finding.missing_figures else finding.verdict
    lines = [f"A citation is held ({state}): {masked(finding.url)}", finding.note, f"Cited for: {finding.claim}"]
    choices = [choice("replace", "Cite another address", needed("url", "the article's own address")), EDITED]
    if not is_live:
        choices.append(choice("retry", "Fetch it again"))
    if finding.transport in ("blocked", "transient") or (is_live and finding.verdict != REFUTED):
        choices.append(choice("accept", "I have checked it myself", needed("reason", "how")))
    choices += [
        choice("drop", "Take the link out"),
        choice("later", "Save the draft with this listed; it cannot be published so"),
    ]

    def check(answer: EditionDecided) -> None:
        if answer.choice == "replace" and markdown_link(answer.words["url"]) in ("", finding.url):
            raise ValueError("give another http(s) address")
        if answer.choice in ("replace", "drop") and _relinked(context.work.body, finding.url, "") == context.work.body:
            raise ValueError("the draft spells that address in another way; edit the file")

    return EditorQuestion(name, [*lines, f"The draft is {live_file(context, 'body')}"], choices, state, check)


def _accepted(finding: Finding, reason: str) -> Finding:
    verdict = "FETCH_FAILED" if finding.transport != "live" else finding.verdict
    if verdict == NOT_MENTIONED:
        verdict += " (author-approved inference)"
    note = "; ".join(filter(None, (finding.note, f"accepted by the editor: {reason}")))
    return finding.model_copy(update={"verdict": verdict, "note": note, "accepted": True})


def _relinked(body: str, old: str, new: str) -> str:
    """Replace a link's address. If `new` is empty, keep only its words, unless they are a whole sentence or bullet."""
    address = re.escape(old)
    inline = rf"\[((?:\\.|[^\]\\])*)\]\(<?{address}>?(?: \"[^\"]*\")?\)"
    if not new:
        body = re.sub(inline, r"\1", re.sub(rf"(?m)^- {inline}\.\n|(?<=[.”]) {inline}\.(?=\s)", "", body))
    return re.sub(rf"{address}(?=[)>\s]|[.,;](?:\s|$)|$)", lambda _: new, body)
