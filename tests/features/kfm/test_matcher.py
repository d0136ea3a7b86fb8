import pytest

from watchline.events.kfm import PHRASES
from watchline.features.kfm.matcher import SymptomMatcher


def match(symptom, *entries):
    return SymptomMatcher({"id": f"KFM-{number}", **entry} for number, entry in enumerate(entries, 1)).match(symptom)


@pytest.mark.parametrize(
    "phrase", [*PHRASES.pattern.split("|"), "How to avoid common pitfalls", "Troubleshooting guide"]
)
def test_a_shared_trigger_phrase_is_no_match(phrase):
    assert match(f"{phrase}: Vite", {"symptom": f"{phrase.upper()}: Figma"}) is None
    assert match(phrase, {"symptom": phrase}) is None
    assert match(f"{phrase}: Vite", {"symptom": "Vite"}) == ("KFM-1", 1)


def test_the_threshold_itself_matches():
    entry = {"symptom": "one two three", "root_cause": "four", "pattern": "(five).*"}
    assert match("one two red green blue", entry) == ("KFM-1", 0.4)
    assert match("one two red green blue pink", entry) is None


def test_the_closest_entry_wins_and_an_older_entry_counts():
    older = {"diagnosis": "Lockfile is stale", "remedy": "npm install"}
    assert match("Stale npm lockfile pitfalls", {"symptom": "npm lockfile merge conflict"}, older).kfm_id == "KFM-2"


def test_placeholders_neither_match_nor_dilute():
    entry = {"symptom": "Webpack", "fix": "TODO: <step-by-step user-runnable remedy>"}
    assert match("Step-by-step user troubleshooting", entry) is None
    assert match("Webpack pitfalls", entry).confidence == 1
