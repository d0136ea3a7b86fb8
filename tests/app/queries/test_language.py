"""How a text is read, what it may name, and what can be said of it with no log."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from watchline.app.queries.names import Names, checked
from watchline.app.queries.query import And, Filter, Or, Words, as_text
from watchline.consumers.classifier.rules import Rules
from watchline.events.errors import UsageError
from watchline.events.sources import Source

SOURCES = [
    Source(id="hn", title="Hacker News", kind="blog", url="https://hn.example/rss?token=s3cret-s3cret", folder="News"),
    Source(id="aws", title="Updates", kind="spec", url="https://aws.example/feed", folder="Platform / Cloud"),
    Source(id="k8s", title="Updates", kind="blog", url="https://k8s.example/feed", folder="Platform"),
    Source(id="ui", title="UI", kind="blog", url="https://ui.example/feed", folder="Design systems"),
]
RULES = Rules(classes=("spec-change", "tip"), kinds={"blog": "tip", "spec": "spec-change"})
NAMES = Names(SOURCES, RULES)


def shown(node):
    match node:
        case And(parts) | Or(parts):
            return f"({(' & ' if isinstance(node, And) else ' | ').join(map(shown, parts))})"
        case Filter(field, value, negated):
            return f"{'-' * negated}{field}={value}"
        case Words(term, _, negated):
            place = f"{term.place}=" if term.place in ("title", "author") else ""
            return f"{'-' * negated}{place}{' '.join(term.words)}{'*' * term.prefix}"


@pytest.mark.parametrize(
    ("text", "read_as"),
    [
        ("a b OR c", "((a & b) | c)"),
        ("a (b OR c)", "(a & (b | c))"),
        ("(a)OR(b)", "(a | b)"),
        ('"a"OR"b"', "(a | b)"),
        ("-(a OR b c)", "(-a & (-b | -c))"),
        ("x -(a -b)", "(x & (-a | b))"),
        ("-a OR -b", "(-a | -b)"),
        ("-(sponsored)", "-sponsored"),
        ("folder:platform OR TITLE:CVE*", "(folder=Platform | title=cve*)"),
        ('author:“Ada L” -title:"a b"*', "(author=ada l & -title=a b*)"),
        ("title:(a OR -b author:c)", "(title=a | (-title=b & author=c))"),
        ('folder:"design  SYSTEMS" folder:platform/cloud', "(folder=Design systems & folder=Platform / Cloud)"),
        ("-source:(hn OR UI)", "(-source=hn & -source=ui)"),
        ('source:"Hacker News" OR (source:https://ui.example/feed)', "(source=hn | source=ui)"),
        ("source:updates", "(source=aws | source=k8s)"),
        ("class:Spec_Change is:NEW kind:Blog", "(class=spec-change & is=new & kind=blog)"),
        # What was text stays text.
        ("a or b AND c", "(a & or & b & and & c)"),
        ('a "OR" "is:new"', "(a & or & is new)"),
        ("OR", "or"),
        ("Portland OR", "(portland & or)"),
        ("OR a (b OR)", "(or & a & b)"),
        ("foo:bar subtitle:x class::new", "(foo bar & subtitle x & class new)"),
        ("title: grid", "(title & grid)"),
        ("(foo() OR bar(x))", "(foo | bar x)"),
        ("(see this", "(see & this)"),
        ("1) a OR b :-(", "((1 & a) | b)"),
        ("(pre)-release", "(pre & release)"),
        ("(https://w.example/Grid_(CSS)) x", "(w example grid css & x)"),
        ("-webkit-box", "webkit box"),
        ("() ?! title:*", "()"),
    ],
)
def test_a_text_is_read(text, read_as):
    assert shown(NAMES.query(text).root) == read_as


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source:hnn", 'there is no source "hnn"; did you mean "hn"?'),
        ("a OR -class:spec-chang", 'did you mean "spec-change"?'),
        ("folder:cloud", 'did you mean "Platform / Cloud"?'),
        ("folder:PLATFROM", 'did you mean "Platform"?'),
        ("folder:Design systems", 'did you mean folder:"Design systems"?'),
        ("kind:blgo", 'did you mean "blog"?'),
        ("label:hot", "`labels` in a rule gives one"),
        ("is:stared", 'there is no "is:stared"; did you mean "starred"?'),
        ("is:read", 'did you mean "-is:unread"?'),
        ('source:""', "use one of: hn, aws"),
        ("?!", "no letter or digit"),
        ("", "no letter or digit"),
        ("-sponsored", "write -(sponsored) to exclude"),
        ("-sponsored -webinar", "write -(sponsored OR webinar) to exclude"),
        pytest.param("a" * 10_001, "keep it to 10,000", id="long"),
        pytest.param("a " * 201, "keep it to 200", id="many"),
        pytest.param("(" * 21 + "a", "more than 20 deep", id="deep"),
    ],
)
def test_a_mistake_is_refused_with_its_fix(text, message):
    with pytest.raises(UsageError) as refusal:
        checked(text, SOURCES, RULES)
    assert message in str(refusal.value)


def test_a_sources_secret_is_in_no_reason_and_no_error():
    assert as_text(checked(f"source:{SOURCES[0].url}", SOURCES, RULES).leaves) == "source:hn"
    with pytest.raises(UsageError) as refusal:
        checked(f"source:{SOURCES[0].url}x", SOURCES, RULES)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(("text", "note"), [("a NOT b", "NOT is"), ("a OR", "OR is"), ("source: hn", "the space")])
def test_what_may_have_been_meant_otherwise_gets_a_note(text, note):
    [given_note] = NAMES.query(text).notes
    assert note in given_note


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("folder:platform is:new", "aws k8s"),
        ("folder:platform OR title:CVE*", "hn aws k8s ui"),
        ("grid -(folder:platform kind:blog)", "hn aws ui"),
        ("-(source:hn grid)", "hn aws k8s ui"),
        ("source:hn kind:spec", ""),
    ],
)
def test_the_sources_that_it_could_match(text, ids):
    assert [source.id for source in NAMES.query(text).possible_sources(SOURCES)] == ids.split()


@pytest.mark.parametrize(
    ("text", "skipped", "marks", "on_arrival"),
    [
        ("a is:new", False, False, True),
        ("a OR class:skip", True, False, True),
        ("-(a OR class:skip)", False, False, True),
        ("is:unread -is:done", False, True, True),
        ("is:starred OR a", False, True, True),
        ("is:starred a", False, True, False),
        ("-is:unread OR class:baseline", False, True, False),
    ],
)
def test_what_it_asks_for(text, skipped, marks, on_arrival):
    query = NAMES.query(text)
    assert (query.asks_for_skipped, query.uses_marks, query.can_match_on_arrival) == (skipped, marks, on_arrival)


def test_the_values_that_it_names():
    query = NAMES.query('source:"hacker news" -(source:ui OR folder:news) source:hn')
    assert (query.values("source"), query.values("folder"), query.values("kind")) == (["hn", "ui"], ["News"], [])


PIECES = st.sampled_from(
    [*'"“-*()<: ', " ", " OR ", "title:", "is:new", "source:hn", "a", "b", "c++", "/", "%41", "\udcff"]
)


@given(st.lists(PIECES, max_size=14).map("".join))
def test_any_text_is_read_or_refused_and_each_leaf_can_be_typed_again(text):
    try:
        leaves = NAMES.query(text).leaves
    except UsageError as error:
        assert "there is no" in str(error)  # noqa: PT017
        return
    for leaf in leaves:
        assert shown(NAMES.query(as_text([leaf])).root) == shown(leaf)
