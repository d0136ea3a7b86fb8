from concurrent.futures import ThreadPoolExecutor

import pytest
from lxml import html

from support.dashboard import ThreadedDashboard, texts
from support.people import use_cheap_hashes
from support.repository import Repository, junit
from support.troubles import OVERRIDE


@pytest.mark.slow
def test_a_claim_shows_the_reason_for_an_override_and_the_evidence_that_the_reviewer_saw(troubled):
    [path] = html.fromstring(troubled.text("/claims")).xpath("//h2/a/@href")
    page = troubled.text(path)
    assert OVERRIDE in texts(page, ".review .trouble")[0]
    checked, reviewed = (
        dict(zip(texts(page, f"{table} .lead"), texts(page, f"{table} .tag"), strict=True))
        for table in ("[aria-label=Evidence]", "[aria-label='Evidence of review 1']")
    )
    assert (checked["notes.txt"], reviewed["notes.txt"]) == ("noted", "unchecked")
    assert "It had changed since the policy checked it." in page


@pytest.mark.slow
def test_a_person_gives_one_verdict_as_themselves_on_the_evidence_that_they_saw(inline, monkeypatch):
    use_cheap_hashes(monkeypatch)
    repo = Repository(inline.root)
    repo.commit({"cart.py": "total = '<b>'\n"}, "Speed up")  # Its author is A <a@example.org>.
    repo.write("report.xml", junit(""))
    report, commit = (
        f"/claims/{one['position']}"
        for one in inline.call("claims", "from", "HEAD", "--report", inline.root / "report.xml", "--json").json
    )

    def form(visit, path, **typed):
        return dict(html.fromstring(visit.text(path)).cssselect("#verdict form")[0].form_values()) | typed

    with ThreadedDashboard(inline) as web:
        author, grace, viewer = web.sign_in("a", "member"), web.sign_in("grace", "member"), web.sign_in("v", "viewer")
        assert texts(grace.text(commit), "pre ins") == ["+total = '<b>'"]
        assert not texts(viewer.text(commit), "#verdict")
        late = form(author, commit, verdict="PASS", reasoning="It is mine.")
        given = form(grace, commit, verdict="FAIL", reasoning="No faster.", agent="eve", name="eve")
        grace.post(f"{commit}/review", given | {"reasoning": " "}, 400)
        grace.post(f"{commit}/review", given | {"verdict": "MAYBE"}, 400)
        with ThreadPoolExecutor(2) as clicks:
            list(clicks.map(grace.post, [f"{commit}/review"] * 2, [given] * 2))
        assert "`grace`: `No faster.`" in inline.call("claims", "from", "HEAD", expect=3).out
        refused = author.post(f"{commit}/review", late, 409).text
        assert "grace reviewed it meanwhile" in refused
        assert texts(refused, "[name=reasoning]") == ["It is mine."]
        author.post(f"{commit}/review", late | {"reviews": "1"})
        author.post(f"{commit}/review", late | {"reviews": "2", "override": "Nobody else is here.", "unsure": "1"})
        unseen = form(grace, report, verdict="PASS", reasoning="Green.")
        repo.write("report.xml", junit("<failure/>"))
        assert "the evidence changed meanwhile" in grace.post(f"{report}/review", unseen, 409).text
    assert [(one["watcher_agent"], one["trust_level"], one["advice"]) for one in inline.events("claim-reviewed")] == [
        ("grace", "independent", "block"),
        ("a", "self_review", "warn"),
        ("a", "override", "warn"),
    ]
