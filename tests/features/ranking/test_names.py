import pytest

from watchline.features.ranking import Text, mentions, open_ranker, phrases_in


@pytest.mark.parametrize(
    ("interest", "title", "matches"),
    [
        ("postgres", "PostgreSQL security release", True),
        ("PostgreSQL", "Postgres 17 is out", True),
        ("postgres security", "PostgreSQL security release", True),
        ("mongo", "MongoDB 8", True),
        ("node", "NodeJS 22", True),
        ("node", "Node.js 22", True),
        ("go", "Golang generics", True),
        ("tailwind", "TailwindCSS 4", True),
        ("python", "Moving to Python3.12", True),
        ("k8s", "Kubernetes 1.31", True),
        ("java", "JavaScript dates", False),
        ("rust", "Zero trust", False),
        ("rust", "A rustic table", False),
        ("post", "PostgreSQL security release", False),
        ("graph", "GraphQL errors", False),
        ("web", "Web3 is over", False),
        ("nextjs", "What comes next", False),
    ],
)
def test_a_name_is_found_as_products_spell_it_and_in_no_other_word(interest, title, matches):
    assert bool(open_ranker("terms").relevance([interest], [Text(title, "")])[0]) == matches


def test_an_exclusion_takes_a_spelling_but_no_ending():
    assert (mentions("postgres", Text("PostgreSQL", "")), mentions("duck", Text("DuckDB", ""))) == (True, False)


def test_a_whole_text_needs_the_whole_interest_side_by_side():
    assert phrases_in(["grid layout news"], "On grid layouts.").interests == ("grid layout news",)
    assert phrases_in(["grid layout"], "The power grid changed its layout.") is None
