"""With the real model, which the first run downloads."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.waiting import missing
from watchline.events.errors import WatchlineError
from watchline.features.ranking import Text, open_ranker
from watchline.features.ranking.factory import DEFAULT_MODEL

pytestmark = pytest.mark.slow

INTERESTS = ["self-driving cars", "baking bread"]
TEXTS = [
    Text("Autonomous vehicles take to city streets", "Robotaxis now carry passengers with nobody at the wheel."),
    Text("A sourdough loaf for beginners", "Flour, water, salt and a hot oven."),
    Text("Quarterly tax deadlines", "What freelancers owe, and when. " * 200),
    Text("", ""),
    Text("Self-driving cars are late again", "Half a pair: \ud83d"),
]


@pytest.fixture(scope="module")
def ranker():
    try:
        ranker = open_ranker("semantic")
        ranker.relevance(INTERESTS, TEXTS)
    except WatchlineError as error:
        missing(str(error))
    return ranker


def test_meaning_finds_what_terms_miss(ranker):
    cars, bread, tax, empty, both = ranker.relevance(INTERESTS, TEXTS)
    assert cars.reasons == ('it is close in meaning to your interest "self-driving cars"',)
    assert bread.interests == ("baking bread",)
    assert tax is empty is None
    assert both.score > cars.score
    assert (both.confidence, both.reasons[0][:13]) == ("high", "its title has")
    assert open_ranker("terms").relevance(INTERESTS, TEXTS[:2]) == [None, None]


def test_an_unrelated_text_needs_all_the_words(ranker):
    texts = [Text("Bank holidays delay payments", "Transfers abroad take a day longer.", ("SWIFT",))]
    assert open_ranker("terms").relevance(["Swift generics"], texts)[0]
    assert ranker.relevance(["Swift generics"], texts) == [None]
    assert ranker.relevance(["Swift"], texts)[0]


def test_a_result_is_the_same_alone_as_in_company(ranker):
    fresh = open_ranker("auto")
    assert [fresh.relevance(INTERESTS, [text])[0] for text in TEXTS] == ranker.relevance(INTERESTS, TEXTS)
    assert fresh.name == "semantic"


def test_other_scripts_are_matched_by_terms_alone(ranker):
    texts = [Text("Погода в Москве на выходные", ""), Text("Новости футбола за неделю", "")]
    assert [bool(result) for result in ranker.relevance(["футбола"], texts)] == [False, True]
    urdu = [Text("آج شہر میں تیز بارش کا امکان ہے", ""), Text("کرکٹ ٹیم نے آخری میچ جیت لیا ہے", "")]
    assert ranker.similar(urdu) == []


def test_a_retitled_copy_is_similar_but_a_series_is_not(ranker):
    story = "The central bank raised its main rate again on Wednesday, saying that prices still climb too fast."
    blurb = "Each week two friends sit down to talk about life, work and whatever else comes up on the show. " * 6
    texts = [
        Text("Central bank raises rates to fight inflation", story),
        Text("Pebble v1.2 is released", "Fixes and improvements."),
        Text("Pebble v1.3 is released", "Fixes and improvements."),
        Text("Moving to a new house", blurb),
        Text("Our favourite old films", blurb),
        Text("Central bank raises rates to curb inflation", story),
    ]
    assert ranker.similar(texts) == [(0, 5, "they say nearly the same thing")]


def test_copies_far_apart_each_pair_with_the_first(ranker):
    texts = [Text("One and the same title", "")] * 600 + [Text("One and the very same title", "")]
    assert [pair[:2] for pair in ranker.similar(texts)] == [(0, at) for at in range(1, 601)]


def test_a_folder_gives_the_same_results(ranker):
    from huggingface_hub import try_to_load_from_cache

    folder = Path(try_to_load_from_cache(DEFAULT_MODEL, "tokenizer.json")).parent
    assert open_ranker("semantic", str(folder)).relevance(INTERESTS, TEXTS) == ranker.relevance(INTERESTS, TEXTS)


def test_a_cached_model_needs_no_hub(ranker, site):
    code = "from watchline.features.ranking import *; open_ranker('semantic').relevance(['a'], [Text('a', '')])"
    environment = os.environ | {"HF_ENDPOINT": site.url("").rstrip("/")}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr, site.paths()) == (0, "", "", [])
