import pytest
from lxml import html

from support.dashboard import texts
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
