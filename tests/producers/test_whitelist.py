import pytest

from watchline.events.errors import FileError
from watchline.producers.whitelist import read_whitelist

KINDS = ("research", "spec-source", "arena")
LINE = (
    "- **[Café Lab — Notes](https://lab.example/)** — `kind: spec-source` · `url: https://lab.example/f?a=1&b=2` · "
    "`cadence-hint: weekly` · *On `display: grid` and more.*"
)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "feeds.md").write_bytes(text.encode(encoding))
        return read_whitelist(tmp_path / "feeds.md", KINDS)

    return read


def test_a_line_becomes_a_source(read):
    [source] = read(LINE)
    assert (source.id, source.title, source.homepage) == ("caf-lab-notes", "Café Lab — Notes", "https://lab.example/")
    assert (source.kind, source.url, source.cadence_hint) == ("spec-source", "https://lab.example/f?a=1&b=2", "weekly")


@pytest.mark.parametrize(
    "typed",
    [
        LINE.replace("** —", "** -").replace("·", "|"),
        LINE.replace("** —", "**:").replace(" ·", ","),
        "  * " + LINE[2:] + "  ",
        "1. " + LINE[2:],
        "- [x] " + LINE[2:],
        LINE[2:],
        LINE.replace("**", ""),
        LINE.replace("**[Café Lab — Notes](https://lab.example/)**", "[**Café Lab — Notes**](https://lab.example/)"),
        LINE.replace("kind: spec-source", "Kind:SPEC_Source").replace("url:", "URL :").replace("weekly", "Weekly"),
        LINE.replace("`", ""),
        LINE.replace("`kind: ", "kind: `"),
        LINE.replace(" ", "\u00a0").replace("Café\u00a0Lab", "Café Lab"),
        LINE.replace(" · `cadence-hint: weekly`", "") + " · `cadence-hint: weekly`",
        LINE.replace("and more.*", "or `url: /x`").replace("*On", "On"),
        LINE + " <!-- checked -->",
    ],
)
def test_a_line_is_read_as_people_type_it(read, typed):
    assert read(typed) == read(LINE)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_file_is_read_as_people_save_it(read, encoding, newline):
    assert read(f"{LINE}{newline}{newline}# End{newline}", encoding) == read(LINE)


def test_prose_comments_and_rejected_kinds_are_not_read(read):
    other = LINE.replace("Café", "Other")
    prose = "Start a comment with `<!--`.\n- **Note** see [the guide](https://x.example), not dribbble.com\n- [ ] tidy"
    assert read(f"{prose}\n<!--\n{other}\n-->\n{LINE}\n## rejected KINDS\n{other}\n- [x](y)") == read(LINE)


def test_options(read):
    options = "`min-delay-ms: 1,000` · `redirect-host: A.example, https://b.example/x` · `id: Mine`"
    [source] = read(f"{LINE} · {options}")
    assert (source.min_delay_ms, source.redirect_hosts, source.id) == (1000, ("a.example", "b.example"), "mine")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (LINE.replace("spec-source", "reserch"), 'did you mean "research"'),
        (LINE.replace("Café Lab — Notes", "First"), "taken by line 1"),
        (LINE.replace("Café Lab — Notes", "設計"), "add `id: some-name`"),
        (LINE.replace("lab.example/f", "DRIBBBLE.com/f"), "rejected"),
        (LINE.replace("Notes", "Top 10 UI"), "rejected"),
        (LINE.replace("`kind: spec-source` · ", ""), "no `kind: …`"),
        (LINE.partition(" · ")[0], "no `url: …`"),
        (LINE.replace("](", "] "), "no [title](homepage)"),
        ("- https://lab.example/feed", "no [title](homepage)"),
        ("- Lab — `kind: research` · `url: feeds/lab.xml`", "no [title](homepage)"),
        (LINE.replace("url: https://", "url: "), "start it with https://"),
        (LINE.replace("url: https", "url: feed"), "start it with https://"),
        (LINE.replace("example/f", "example:port/f"), "not a valid address"),
        (LINE.replace("a=1", "a=${MY-KEY}"), "${NAME}"),
        (LINE.replace("cadence-hint", "cadence"), 'did you mean "cadence-hint"'),
        (LINE + " · `min-delay-ms: soon`", "whole milliseconds"),
        (LINE + " · `url: https://b.example/`", "given twice"),
        (LINE.replace("`cadence-hint: weekly`", "`min-delay-ms 5`"), "cannot be read"),
        (LINE + " " + LINE, "two entries"),
        ("<!-- " + LINE, "close it with -->"),
    ],
)
def test_a_bad_line_is_named_with_its_fix(read, line, said):
    first = "- **[First](https://a.example)** — `kind: arena` · `url: ./a.json`"
    with pytest.raises(FileError) as refused:
        read(f"{first}\n<!--\n-->\n{line}\n")
    assert "feeds.md:4: " in str(refused.value)
    assert said in str(refused.value)


@pytest.mark.parametrize("url", ["ftp://me:hunter2@a.example/", "https://me:hunter2/x@a.example/"])
def test_an_error_does_not_repeat_a_password(read, url):
    with pytest.raises(FileError) as refused:
        read(LINE.replace("https://lab.example/f?a=1&b=2", url))
    assert "hunter2" not in str(refused.value)
