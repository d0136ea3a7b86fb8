import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.items import item, recorded
from watchline import schemas
from watchline.features.kfm.consumers import detect


def test_the_payload_has_exactly_its_seven_fields():
    seen = item("EACCES pitfalls in API use", summary="éENOENT, EACCES, A_VERY_LONG_CONSTANT_NAME, ERR_2 or EPIPE")
    assert detect(recorded(seen)).model_dump() == {
        "event_id": "kfm-cand-blog-6b86b273ff34-1583064000123",
        "source": "authority_watcher",
        "article_url": "https://blog.example/1",
        "article_title": seen.title,
        "suggested_symptom": seen.title,
        "suggested_pattern_hint": "EACCES|ENOENT|ERR_2",
        "raw_excerpt": seen.summary,
    }


@pytest.mark.parametrize("title", ["COMMON ERRORS", "On failure modes", "Troubleshooting", "Known Issues", "pitfalls"])
def test_only_the_title_of_an_item_outside_the_baseline_counts(title):
    assert detect(recorded(item(title)))
    assert detect(recorded(item(title, change="baseline"))) is None
    assert detect(recorded(item("Other", summary=title))) is None


def test_long_text_is_cut():
    assert detect(recorded(item("Pitfalls", summary="x" * 500))).raw_excerpt == "x" * 500
    long = detect(recorded(item("Pitfalls" * 30, summary="😀" * 501)))
    assert (long.raw_excerpt, len(long.suggested_symptom), len(long.article_title)) == ("😀" * 499 + "…", 180, 240)


@pytest.mark.parametrize("link", ["", "javascript:alert(1)"])
def test_with_no_web_link_the_homepage_stands_in(link):
    assert (
        detect(recorded(item("Pitfalls", link=link, homepage="https://h.example/"))).article_url == "https://h.example/"
    )


@pytest.mark.slow
@given(st.text(), st.sampled_from(["", "http://", "https://a.example", "https://é.example/", "http://[::1]/"]))
def test_any_link_gives_a_valid_candidate(text, start):
    candidate = detect(recorded(item("Pitfalls", link=start + text, summary=text, homepage="https://h.example")))
    assert schemas.first_problem("kfm-candidate", candidate.model_dump()) is None
