import pytest
from hypothesis import given
from hypothesis import strategies as st

from watchline.features.ranking import Text, mentions, open_ranker

ranker = open_ranker("terms")


def judged(interest, title, summary="", tags=()):
    return ranker.relevance([interest], [Text(title, summary, tags)])[0]


def order(interests, texts):
    results = ranker.relevance(interests, texts)
    return sorted((at for at, result in enumerate(results) if result), key=lambda at: -results[at].score)


def test_a_reason_quotes_each_word_as_written_and_says_where():
    result = judged("css grid layout", "Grid layouts", "All in CSS.")
    assert result.interests == ("css grid layout",)
    assert result.reasons == (
        'its title has "grid" and "layouts" and its summary has "css", for your interest "css grid layout"',
    )


@pytest.mark.parametrize(
    ("interest", "title"),
    [
        ("C++", "Modules in C++20"),
        ("c#", "What's new in C#?"),
        (".NET", "Announcing .NET 9"),
        (".NET", "ASP.NET Core"),
        ("cafe", "Les CAFÉS de Paris"),
        ("café", "A cafe\u0301 opens"),
        ("Łódź", "Trams of Lodz"),
        ("straße", "STRASSE"),
        ("机器学习", "深入浅出机器学习入门"),
        ("猫", "吾輩は猫である"),
        ("Rust", "用Rust写编译器"),
        ("인공지능", "인공지능의 미래"),
        ("हिन्दी", "हिन्दी समाचार"),
        ("python", "Ｐｙｔｈｏｎ’s future"),
        ("LLM", "Small LLMs"),
        ("The Who", "The Who on tour"),
        ("anything about rust news", "Rust 1.80"),
        ("python 3.12", "Python 3.12 is out"),
    ],
)
def test_matches(interest, title):
    assert judged(interest, title).confidence == "high"
    assert judged(interest, "Gardening in winter") is None


@pytest.mark.parametrize(
    ("interest", "title"),
    [
        ("C++", "Pointers in C"),
        ("C", "C# and C++"),
        ("C#", "C++ modules"),
        (".NET", "Net profits at example.net"),
        ("java", "JavaScript"),
        ("iOS", "Async IO"),
        ("github", "See https://github.com/a/b"),
        ("machine learning", "Learning to swim"),
        ("rust news", "News of the week"),
        ("web accessibility", "The web is big"),
        ("The Who", "News of the week"),
        ("The Who", "Who broke the build"),
        ("history of the Roman empire", "The state of the art"),
        ("机器学习", "学习英语"),
        ("", "Anything"),
        ("?!", "Anything?!"),
    ],
)
def test_does_not_match(interest, title):
    assert judged(interest, title) is None


def test_a_title_outranks_tags_and_tags_a_summary():
    texts = [Text("Notes", "On sqlite"), Text("Notes", "", ("SQLite",)), Text("SQLite notes", "")]
    assert order(["sqlite"], texts) == [2, 1, 0]


def test_a_phrase_outranks_its_words_apart():
    assert order(["type checking"], [Text("Check your blood type", ""), Text("Type checking at scale", "")]) == [1, 0]


def test_a_rare_word_outranks_a_frequent_one():
    texts = [Text("Python", "")] * 5 + [Text("Asyncio", "")]
    assert order(["python asyncio"], texts)[0] == 5


def test_interests_come_best_first_and_once():
    (result,) = ranker.relevance(["redis", "jazz", "sqlite", "redis"], [Text("SQLite", "Unlike Redis")])
    assert result.interests == ("sqlite", "redis")
    assert len(result.reasons) == 2


phrases = st.lists(st.sampled_from(["rust", "web", "news", "the", "C++", "机器", "grid"]) | st.text(max_size=4)).map(
    " ".join
)


@given(st.lists(phrases, max_size=3), st.lists(st.builds(Text, phrases, phrases), max_size=5))
@pytest.mark.slow
def test_other_texts_change_only_the_order(interests, texts):
    for text, together in zip(texts, ranker.relevance(interests, texts), strict=True):
        (alone,) = ranker.relevance(interests, [text])
        assert (alone and set(alone.reasons)) == (together and set(together.reasons))


def test_a_topic_is_mentioned_when_all_its_words_are_anywhere():
    text = Text("Elections", "filler " * 1000 + "in France", ("Polls",))
    assert mentions("the election polls of france", text)
    assert not mentions("election fraud", text)
    assert not mentions("", text)
