import pytest

from watchline.features.editions import prose, prose_names
from watchline.features.editions.front_matter import digest
from watchline.features.editions.persona import persona_named

BODY = """# Issue 09: A title

**From Sam**

*AI helped to draft this.*

### Item 1: Gemma 4 12B is out

**What happened:** [It shipped](https://www.ft.com/a).

The FT liked it.

### Also worth noting

[More](https://b.example/).

---

What do you think?

letter.example
"""
POST = "Gemma 4 12B is out.\n"


@pytest.fixture
def lint(inline):
    def run(body=BODY, post=POST, *options, expect=None, read=None):
        draft = inline.write("drafts/leader/2026-05-25/2026-05-25.md", f"---\nedition: 9\n---\n{body}")
        inline.write(draft.with_suffix(".linkedin.md"), post)
        inline.write(
            draft.with_suffix(".reviews.md"),
            f"## Voice Review\n\nVERDICT: PASS\nscored-digest: {digest(read or body)}\n",
        )
        for day in ("2026-05-11", "2026-05-18"):
            inline.write(f"published/leader/{day}/{day}.linkedin.md", "x" * 20)
        return inline.call("edition", "lint", draft, *options, expect=expect)

    return run


@pytest.mark.parametrize(
    ("rule", "old", "passing", "failing", "line"),
    [
        ("a", "The FT liked it.", "Source: none.", "**Source:** x", 14),
        ("a", "[More](https://b.example/).", "**Source.** A friend.", "**Sources:** [More](https://b.example/).", 18),
        ("b", "The FT liked it.", "It is 6 ft. The Financial Times liked it.", "REUTERS liked it.", 14),
        ("b", "www.ft.com/a", "on.ft.com/a", "microsoft.com/ft.com", 14),
        ("c", "### Also worth noting", "### Also worth noting, briefly", "### Also", None),
        ("d", "# Issue 09: ", "# Issue 9: ", "# Issue 09 ", None),
        ("e", "\n---\n", "\n---\n\n", "\n***\n", None),
        ("f", "Gemma 4 12B is out", "Gemma 4 12B, or GPT-5.", "Gemma 4 is out", None),
        ("g", "letter.example", "[Us](https://letter.example)\nother.example", "Hire us.", 24),
        ("h", "*AI helped to draft this.*", "*A review by AI.*", "*RAIN wrote the draft.*", None),
        ("i", "**From Sam**", "**From Alex** today", "From Sam", None),
        ("j", "What do you think?", "Well? Tell us.", "Tell us.", None),
        (
            "k",
            "[More](https://b.example/)",
            "[Again](https://www.ft.com/a)",
            "[It shipped](https://www.ft.com/a)",
            None,
        ),
    ],
)
def test_each_rule_of_the_body(lint, rule, old, passing, failing, line):
    assert old in BODY
    passed = lint(BODY.replace(old, passing), POST, "--all", expect=0)
    assert (passed.out.startswith("OK: newsletter structure lint passed ("), passed.err) == (True, "")
    failed = lint(BODY.replace(old, failing), POST, "--all", expect=1)
    [message] = failed.err.splitlines()
    assert message.startswith(f"FAIL [{rule}] ")
    assert f"2026-05-25.md{f':{line}' if line else ''}: " in message
    assert (lint(BODY.replace(old, failing)).code, failed.out) == (int(rule <= "g"), "")


def test_the_front_matter_may_name_the_rules(inline):
    def run(head, expect):
        draft = inline.write("a.md", f"---\n{head}\n---\n### In brief\n")
        return inline.call("edition", "lint", draft, expect=expect).err

    run("lint-rules: c\nmentions-heading: In brief", 0)
    assert "FAIL [c]" in run("persona: leader", 1)
    assert "FAIL [c]" in run("not: [YAML", 1)
    assert "a.md: lint-rules in the front matter: write letters" in run("lint-rules: xyz", 2)


def test_rule_l_counts_bytes_without_newlines(lint):
    lint(BODY, "é\n" * 15, "--check", "l", expect=0)
    assert "FAIL [l]" in lint(BODY, "é\n" * 15 + "x", "--check", "l", expect=1).err


def test_rule_m_ties_a_verdict_to_the_body(lint):
    lint(BODY, POST, "--check", "m", expect=0)
    assert "FAIL [m]" in lint(BODY, POST, "--check", "m", read="Another.", expect=1).err


@pytest.mark.parametrize("saved", [lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\r\n")])
def test_a_file_as_people_save_it_gives_the_same_lines(inline, saved):
    draft = inline.root / "a.md"
    draft.write_bytes(saved(f"---\nedition: 9\n---\n{BODY.replace('The FT', 'Axios')}").encode())
    assert "a.md:14: Axios" in inline.call("edition", "lint", draft, expect=1).err


def test_a_file_that_is_not_there_is_a_usage_error(inline):
    inline.call("edition", "lint", "none.md", expect=2)
    inline.call("edition", "lint", inline.write("a.md", BODY), "none.md", expect=2)


def test_the_voice_rules_spare_the_opener_and_quotations(room):
    style = persona_named("leader", room.root / "personas", room.root).style
    text = (
        '**From Sam**\n\nI think so.\n\n### Item 1: X\n\nThey said "I win — amazing". [Amazing](http://a.example).\n\n'
    )
    assert prose.voice_findings(text, "Sam", style) == []
    assert len(prose.voice_findings(f"{text}I say it is amazing — corroborated across three.", "Sam", style)) == 4


def test_the_grade_tells_plain_from_dense():
    assert prose.grade("The cat sat on the mat. It was warm.") < 2
    assert prose.grade("Institutional interoperability necessitates considerable organisational standardisation.") > 20


def test_a_name_or_figure_of_the_editors_must_be_whole():
    take = "We moved to GPT-5 on 3 March and saved 40%."
    assert prose_names.missing_names(take, take) == []
    assert prose_names.missing_names(take, "We moved to GPT-5.5 in March and saved 140%.") == [
        "GPT-5",
        "3 March",
        "40%",
    ]
