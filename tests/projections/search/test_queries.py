"""What typed text finds, and where it is said to match."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.items import item
from support.searching import search
from watchline.app.queries import search as searching
from watchline.app.workspace import Workspace
from watchline.events.errors import UsageError
from watchline.projections.search.snippets import SNIPPET_CHARS, marked, snippet
from watchline.projections.search.terms import Term

ITEMS = {
    "ring": ("Focus rings", "Accessibility of outlines."),
    "apart": ("A ring of keys", "Keep your focus while running."),
    "cpp": ("Modern C++20", "Templates."),
    "sharp": ("C# records", "Drag AND drop, NEAR(by)."),
    "c": ("Plain C", "Set foo:bar and -webkit-box; don't use --force."),
    "fr": ("Café à Łódź", "Straße, ﬁnal, hy\u00adphen, ＦＵＬＬ."),
    "nfd": ("Re\u0301sume\u0301", "Привет, МИР"),
    "zh": ("中国的设计系统", "使用React开发。デザインシステム"),
    "ko": ("디자인을 배우다", "हिन्दी भाषा 🚀"),
    "redis": ("Redis", "A server."),
    "redirect": ("Redirects", "A reply."),
}


def index_of(root, texts):
    with Workspace(root).store() as store:
        items = (
            item(title, summary=summary, link=f"https://www.blog.example/p/{number}0").model_copy(
                update={"item_id": name}
            )
            for number, (name, (title, summary)) in enumerate(texts.items())
        )
        store.append(*items)
    return Workspace(root)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return index_of(tmp_path_factory.mktemp("search"), ITEMS)


def matched(hit):
    return [part.text[start:end] for part in (hit.title, hit.snippet) for start, end in part.matches]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("FOCUS ring", {"ring": ["Focus", "rings"], "apart": ["ring", "focus"]}),
        ('"focus ring"', {"ring": ["Focus rings"]}),
        ("“focus ring”", {"ring": ["Focus rings"]}),
        ('"outline focus', {"ring": ["Focus", "outlines"]}),
        ("focus -keys", {"ring": ["Focus"]}),
        ('focus -"focus rings"', {"apart": ["focus"]}),
        ("focus -outl*", {"apart": ["focus"]}),
        ("focus - keys", {"apart": ["keys", "focus"]}),
        ("runs", {"apart": ["running"]}),
        ("accessib*", {"ring": ["Accessibility"]}),
        ("runn*", {"apart": ["running"]}),
        ("redis*", {"redis": ["Redis"]}),
        ("redi*", {"redis": ["Redis"], "redirect": ["Redirects"]}),
        ('"focus ri"*', {"ring": ["Focus rings"]}),
        ("*templ*", {}),
        ("c++", {"cpp": ["C++"]}),
        ("C#", {"sharp": ["C#"]}),
        ("c", {"c": ["C"]}),
        ("drag AND drop", {"sharp": ["Drag", "AND", "drop"]}),
        ("NEAR(", {"sharp": ["NEAR"]}),
        ("foo:bar", {"c": ["foo:bar"]}),
        ("title:focus", {"ring": ["Focus"]}),
        ("-webkit-box", {"c": ["webkit-box"]}),
        ("plain --force", {"c": ["Plain", "force"]}),
        ("don’t", {"c": ["don't"]}),
        ("http://blog.example/p/20/?utm_source=mail", {"cpp": []}),
        ("cafe lodz strasse final hyphen full", {"fr": ["Café", "Łódź", "Straße", "ﬁnal", "hy\u00adphen", "ＦＵＬＬ"]}),
        ("cafe\u0301", {"fr": ["Café"]}),
        ("résumé мир", {"nfd": ["Résumé", "МИР"]}),
        ("设计 react システム", {"zh": ["设计", "React", "システム"]}),
        ("计设", {}),
        ("디자인 हिन्दी 🚀", {"ko": ["디자인", "हिन्दी", "🚀"]}),
        ("modern\0templates\udcff", {}),
        ("\0modern \udcfftemplates", {"cpp": ["Modern", "Templates"]}),
        *((nothing, {}) for nothing in ("", " ", "*", "-", '"', '""', "?!(", "\ue000s310")),
    ],
)
def test_a_query_finds_and_marks(index, query, expected):
    assert {hit.item_id: matched(hit) for hit in search(index, query).hits} == expected


PIECES = st.sampled_from([*"\"-*() ^:+{}'\0", "AND", "NOT", "NEAR(", "focus", "c", "\udcff", "设"]) | st.text(
    max_size=3
)


@pytest.mark.slow
@given(st.lists(PIECES, max_size=12).map("".join))
def test_any_text_is_a_valid_query(index, text):
    path = index.search_index().path
    search(index, "word")  # So that the index exists.
    before = path.stat().st_mtime_ns
    page = search(index, text, limit=20)
    assert page.total == len(page.hits)
    assert path.stat().st_mtime_ns == before, "a syntax error was taken for damage"


@given(st.text(max_size=300), st.text(max_size=300))
def test_a_match_is_where_it_is_said_to_be_in_any_text(before, after):
    shown = snippet(*marked([f"{before} Needles {after}"], [Term(("needle",))]))
    assert [shown.text[start:end] for start, end in shown.matches] == ["Needles"]
    assert len(shown.text) <= SNIPPET_CHARS + 2


def test_the_snippet_shows_the_stretch_with_most_of_the_words(tmp_path):
    filler = "and so on " * 60
    [hit] = search(index_of(tmp_path, {"1": ("T", f"grid {filler} a grid with gaps {filler}")}), "grid gap").hits
    assert matched(hit) == ["grid", "gaps"]
    assert hit.snippet.text[0] == hit.snippet.text[-1] == "…"
    assert set(hit.snippet.text.strip("…").split()) == {"and", "so", "on", "a", "grid", "with", "gaps"}


def test_a_prefix_of_very_many_words_finds_them_all(tmp_path):
    texts = {str(number): (f"runn{number}", "") for number in range(60)} | {"stemmed": ("Running", "")}
    assert search(index_of(tmp_path, texts), "runn*").total == 61


def test_the_title_of_a_long_article_outweighs_a_short_note(tmp_path):
    texts = {"title": ("Subgrid", "word " * 2000), "note": ("Note", "Subgrid, subgrid.")}
    others = {str(number): ("Other", "word " * 200) for number in range(10)}
    assert [hit.item_id for hit in search(index_of(tmp_path, texts | others), "subgrid").hits] == ["title", "note"]


@pytest.mark.parametrize("limit", [1, 4, 5, 7, 23])
def test_pages_give_each_match_once_across_ranked_batches(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(searching, "RANKED", 5)
    index = index_of(tmp_path, {str(n): ("Grid" if n % 5 == 0 else "Post", "A grid.") for n in range(20)})
    pages = [search(index, "grid", limit=limit)]
    while pages[-1].next_offset:
        pages.append(search(index, "grid", limit=limit, offset=pages[-1].next_offset))
    expected = [str(first + n) for first in (15, 10, 5, 0) for n in (0, 4, 3, 2, 1)]
    assert [hit.item_id for page in pages for hit in page.hits] == expected
    assert pages[0].total_is_exact == (limit > 15)
    past = search(index, "grid", offset=99)
    assert [(page.total, page.total_is_exact) for page in (pages[-1], past)] == [(20, True)] * 2
    with pytest.raises(UsageError):
        search(index, "grid", offset=-1)


def test_a_prefix_matches_words_as_they_were_written_whatever_other_items_say(tmp_path):
    texts = {"long": ("Accessibility", ""), "stem": ("Access", ""), "short": ("Us and red results", "")}
    index = index_of(tmp_path, texts)
    assert [hit.item_id for hit in search(index, "accessib* OR use* OR redi*").hits] == ["long"]


def test_a_very_common_word_leaves_the_ranking_to_a_rare_one(tmp_path, monkeypatch):
    monkeypatch.setattr("watchline.projections.search.ranking.MOST_COUNTED", 3)
    texts = {"rare": ("Grid", "the"), "common": ("The", "grid"), "text": ("A", "the grid")}
    index = index_of(tmp_path, texts | {str(number): ("The", "rest") for number in range(5)})
    assert [hit.item_id for hit in search(index, "the grid").hits] == ["rare", "common", "text"]
    assert [hit.item_id for hit in search(index, "the OR grid").hits][:4] == ["rare", "common", "text", "4"]


def test_a_phrase_of_very_common_words_is_ranked_by_title_and_then_by_age(tmp_path, monkeypatch):
    monkeypatch.setattr("watchline.projections.search.ranking.MOST_COMPARED", 2)
    texts = {"title": ("Of the", ""), "old": ("", "of the of the"), "apart": ("", "the of"), "new": ("", "a b of the")}
    assert [hit.item_id for hit in search(index_of(tmp_path, texts), '"of the"').hits] == ["title", "new", "old"]
