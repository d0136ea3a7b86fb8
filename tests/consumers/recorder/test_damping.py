"""Which words are noise, on a text that changes at every check."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from watchline.consumers.recorder.damping import verdict
from watchline.consumers.recorder.words import words_of


def told_at(*texts):
    """The checks at which a text is told, where the first is the baseline."""
    told, found = texts[0], []
    for number, text in enumerate(texts[1:], 1):
        if verdict(told, texts[:number], text) == "tell":
            told = text
            found.append(number)
    return found


def beside_a_clock(*forms):
    return told_at(*(form.format(f"12:{number:02}") for number, form in enumerate(forms)))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Pro costs $20. {}", "Pro costs $35. {}"),
        ("Pro costs 20 {}", "Pro costs 35 {}"),
        ("Updated {}", "Updated {} The bridge is closed."),
        ("{} All is well.", "{} 3 All is well."),
        ("Updated {} The bridge is closed.", "Updated {}"),
        ("It is safe at {}", "It is not safe at {}"),
        ("It is safe, at {}", "It is safe? at {}"),
        ("价格20元。时间{}", "价格35元。时间{}"),
        ("价格很低。时间{}", "价格很高。时间{}"),
        ("price=20;time={}", "price=35;time={}"),
    ],
)
def test_a_change_beside_a_clock_is_told_at_once_and_only_once(before, after):
    assert beside_a_clock(*[before] * 6, *[after] * 4) == [1, 2, 6]


@pytest.mark.parametrize("form", ["kettle,{},{}", "[{},{}]", "Version {}.{}"])
def test_a_number_is_not_damped_with_the_one_that_it_is_joined_to(form):
    assert told_at(*(form.format(20 if n < 6 else 35, 100 + n) for n in range(9))) == [1, 2, 6]


def test_words_in_place_of_a_restless_number_are_told_at_once():
    assert told_at(*(f"Seats left: {n}" for n in (9, 8, 7, 6, "none"))) == [1, 2, 4]


def test_a_value_that_settles_is_told_while_a_clock_goes_on():
    prices = (50, 45, 40, 35, 30, 30, 30, 30, 9, 9)
    assert beside_a_clock(*(f"Kettle {price} EUR at {{}}" for price in prices)) == [1, 2, 5, 8]


def test_a_count_that_pauses_for_one_check_is_told_once_and_stays_damped():
    assert told_at(*(f"{n} people are online" for n in (1, 2, 3, 4, 4, 5, 6, 7))) == [1, 2, 4]


def test_a_date_and_time_are_one_word():
    assert told_at(*(f"Built 2031-01-0{1 + n // 5} {n:02}:00:00 by the robot" for n in range(8))) == [1, 2]


ADVERTS = ["Buy the kettle today", "Try the new toaster", "Visit Acme", "Win the grand prize now", "Eat more soup"]
ARTICLE = "Our service keeps your files safe, and costs {} dollars each month. Sponsor: {}."


def test_a_rotating_advert_is_damped_and_hides_nothing_else():
    texts = [ARTICLE.format(20 if n < 7 else 35, ADVERTS[n % 5]) for n in range(10)]
    assert told_at(*texts) == [1, 2, 7]


def test_a_sentence_that_comes_within_an_advert_is_told_when_it_stays():
    texts = [ARTICLE.format(20, "We close soon " * (n >= 5) + ADVERTS[n % 5]) for n in range(8)]
    assert told_at(*texts) == [1, 2, 6]


def test_a_text_that_is_new_at_each_check_is_never_damped():
    assert told_at(*ADVERTS) == [1, 2, 3, 4]


def test_a_list_that_grows_at_each_check_is_never_damped():
    assert told_at(*("Releases: " + " ".join(f"1.{n}" for n in range(size)) for size in range(1, 7))) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "form",
    [
        "Points: {} # Comments: 3",
        "A heap overflow in libfoo ({} points)",
        "▲ {} A heap overflow in libfoo",
        "Comments URL: https://news.example/item?id=7 Points: 4 # Comments: {}",
        "{} comments",
        "Hello. {} comments",
        "A story about kettles {} comments",
        "Kettles ({} comments)",
        "{} points by ada 2 hours ago | 5 comments",
        "Kettles [{} points, 5 comments]",
        "Posted {} minutes ago | 5 comments",
        "Comments URL: https://news.example/item?id=38812345 Points: {} # Comments: 0",
        "submitted by bob to tech {} points | 3 comments https://x.example",
        "Some words {} comments.",
        "Comments ({})",
        "{} comments on this post",
        "{0} posts - {0} participants Read full topic",
        "Kettles · 1,{}00 views",
    ],
)
def test_an_aggregators_counter_is_never_told(form):
    assert told_at(*map(form.format, (2, 3, 3, 3, 3, 9))) == []


def test_a_counter_may_appear_and_change_its_noun():
    assert told_at("Kettles.", "Kettles. No comments", "Kettles. 1 comment", "Kettles. 2 comments") == []


@pytest.mark.parametrize(
    "form",
    [
        "The Dow fell {} points",
        "The agency received {} comments.",
        "The bill passed with {} votes",
        "CVSS Score: {}.8",
        "Basis points: {}.5",
        "Only {} views are allowed",
        "It costs ${} likes or not",
        "x{}1",
        "Free flight to Paris: {}0,000 points",
        "Senate passes bill: 5{} votes",
        "Last incident: {} days ago",
        "Refunds for orders placed up to {} days ago. 5 comments",
        "The Dow fell {} points on Monday. 5 comments",
        "Officers charged KARE 1{} View Full Coverage",
        "It began {} years ago",
    ],
)
def test_a_number_in_prose_is_no_counter(form):
    assert told_at(form.format(2), form.format(3)) == [1]


def test_spacing_alone_is_told():
    assert told_at("rm -rf ./x", "rm -rf . /x") == [1]


@given(st.lists(st.lists(st.sampled_from(["1", "2", "3", "up", "down", "the", ",", "."]), max_size=6), min_size=2))
def test_whatever_stands_still_has_been_told(versions):
    texts = [" ".join(words) for words in (*versions, versions[-1])]
    assert words_of(texts[max(told_at(*texts), default=0)]) == words_of(texts[-1])
