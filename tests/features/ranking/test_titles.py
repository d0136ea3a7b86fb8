import pytest

from watchline.features.ranking import Text, open_ranker


def pairs(*titles):
    return [pair[:2] for pair in open_ranker("terms").similar([Text(title, "") for title in titles])]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The Café Problem, Explained", "cafe problem explained!"),
        ("How we moved our queue to Postgres", "Video: How we moved our queue to Postgres"),
        ("How we moved our queue to Postgres | Pebble Tech Blog", "How we moved our queue to Postgres"),
        ("深入浅出机器学习", "深入浅出机器学习！"),
    ],
)
def test_near_identical_titles_pair(one, other):
    assert pairs(one, "Something else entirely", other) == [(0, 2)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Pebble v1.2 is out with many fixes", "Pebble v1.3 is out with many fixes"),
        ("Pebble v1.2 is out with many fixes", "Pebble v2.1 is out with many fixes"),
        ("Pebble v1.2 is out with many fixes", "Pebble v1.2 beta is out with many fixes"),
        ("Episode 11: all your questions answered", "Episode 12: all your questions answered"),
        ("How we moved our queue to Postgres", "How we moved our queue to Postgres - Part Two"),
        ("Why you should use microservices today", "Why you should not use microservices today"),
        ("Moving from Postgres to MySQL", "Moving from MySQL to Postgres"),
        ("Security update for the Linux client", "Security update for the Windows client"),
        ("Weekly links", "Weekly links"),
        ("", ""),
    ],
)
def test_series_and_short_titles_do_not(one, other):
    assert pairs(one, other) == []


def test_many_copies_each_pair_with_the_first():
    assert pairs(*["One and the same title"] * 2000) == [(0, at) for at in range(1, 2000)]
