import pytest

from watchline.app.config.whitelist.reader import read_whitelist
from watchline.events.errors import FileError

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
        LINE + " <!-- `id: old` -->",
        "> " + LINE,
        "> > " + LINE[2:].replace("**", ""),
        "| Source | Fields |\n|---|---|\n| " + LINE[2:].replace("·", "|") + " |",
        LINE.replace("and more.", "and `min-delay-ms: 5`, kind: of."),
        LINE.replace("*On", "Grids, `display: flex`, note: see [this](https://x.example/a_b). On").removesuffix("*"),
        LINE + "\n  More on `display: grid`,\n  `width: 0`\n\nSet `min-delay-ms: 1000` on a slow host.",
        "Use `kind: arena` for [Are.na](https://are.na).\n- `kind: arena` is for channels\n> A quote.\n" + LINE,
        f"Write ``<!--`` or `` `<!--` ``.\n{LINE}\n<!-- end -->",
        f"<!-- {LINE}\n{LINE} -->\n- <!-- {LINE} -->\n{LINE}\n## Rejected kinds\na <!--\n{LINE}\n-->",
    ],
)
def test_a_line_is_read_as_people_type_it(read, typed):
    assert read(typed) == read(LINE)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_file_is_read_as_people_save_it(read, encoding, newline):
    assert read(f"{LINE}{newline}{newline}# End{newline}", encoding) == read(LINE)


@pytest.mark.parametrize("end", ["", "\n"])
def test_a_stray_nul_does_not_make_a_file_utf_16(read, end):
    assert read(f"# Feeds\0\n{LINE}{end}") == read(LINE)


def test_prose_comments_and_rejected_kinds_are_not_read(read):
    other = LINE.replace("Café", "Other")
    prose = "Start a comment with `<!--`.\n- **Note** see [the guide](https://x.example), not dribbble.com\n- [ ] tidy"
    assert read(f"{prose}\n<!--\n{other}\n-->\n{LINE}\n## rejected KINDS\n{other}\n- [x](y)") == read(LINE)


@pytest.mark.parametrize(
    "prose", ["has a free tier: 100 calls", "a top tier: worth it", "their free tier: 3.", "paid (support tier: 2)"]
)
def test_a_tier_of_something_else_is_prose(read, prose):
    assert read(f"{LINE} · {prose}") == read(LINE)


def test_options(read):
    options = "`min-delay-ms: 1,000` · `redirect-host: A.example, https://b.example/x` · `id: Mine`"
    [source] = read(f"{LINE} · {options}")
    assert (source.min_delay_ms, source.redirect_hosts, source.id) == (1000, ("a.example", "b.example"), "mine")
    assert (source.allow_http, source.user_agent) == (False, "")
    [source] = read(f"{LINE} · `allow-http: true` · `user-agent: Mozilla/5.0 (X11; like Gecko, too)`")
    assert (source.allow_http, source.user_agent) == (True, "Mozilla/5.0 (X11; like Gecko, too)")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (LINE.replace("spec-source", "reserch"), 'did you mean "research"'),
        (LINE.replace("Café Lab — Notes", "First"), "taken by line 1"),
        (LINE.replace("Café Lab — Notes", "設計"), "add `id: some-name`"),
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
        (LINE + " · `allow-http: sometimes`", "true or false"),
        (LINE + " · `user-agent: Café/1.0`", "ASCII characters"),
        (LINE + " · `user-agent: ${AGENT}`", "takes no ${NAME}"),
        (LINE + " · user-agent: My Reader", "with the backticks"),
        (LINE + " · `url: https://b.example/`", "given twice"),
        (LINE.replace("`cadence-hint: weekly`", "`min-delay-ms 5`"), "cannot be read"),
        (LINE + " " + LINE, "two entries"),
        ("<!-- " + LINE, "close it with -->"),
        ("- Lab — `kind: research`", "no [title](homepage)"),
        ("- Lab kind: research", "no [title](homepage)"),
        ("Lab — kind: research — weekly", "no [title](homepage)"),
        ("[Lab](https://lab.example) `kind: research` weekly", "no `url: …`"),
        ("Lab `url: feeds/lab.xml` `kind: research` weekly", "no [title](homepage)"),
        ("Lab `url: feeds/lab.xml`", "no [title](homepage)"),
        ("| Lab | research | https://lab.example/feed |", "no [title](homepage)"),
        ("| [Lab](https://lab.example) | research | feeds/lab.xml |", "no `kind: …`"),
        ("> - https://lab.example/feed", "no [title](homepage)"),
        (LINE + " " + LINE.replace("`", ""), "two entries"),
        (LINE + " - **[Other](https://b.example)**", "two entries"),
        (LINE + " Other, kind: research, url: b.xml", "given twice"),
        (LINE.replace("more.", "<!-- marks") + f"\n{LINE}\n<!-- note -->", "up to the --> on line 6"),
        (f"Prose <!-- marks\n{LINE}\n-->", "up to the --> on line 6"),
        (f"<!-- note\n{LINE}\n<!-- another -->", "up to the --> on line 6"),
        (f"<!-- note\n{LINE} a --> b", "up to the --> on line 5"),
        (f"<!--\n```\n{LINE}\n-->", "up to the --> on line 7"),
        (LINE + " slow `min-delay-ms: 1000`", "cannot be read here"),
        (LINE + " · good blog `tier: 1`", "cannot be read here"),
        (LINE + " · good blog (tier: 2)", "cannot be read here"),
        (LINE + " (id: mine)", "cannot be read here"),
        (LINE + " · min-delay-ms 1000", "cannot be read here"),
        (LINE + " · min-delay-ms: 2 s", "whole milliseconds"),
        (LINE + " · min-delay: 1000", 'did you mean "min-delay-ms"'),
        (LINE + " · `colour: red`.", 'unknown option "colour"'),
    ],
)
def test_a_bad_line_is_named_with_its_fix(read, line, said):
    first = "- **[First](https://a.example)** — `kind: arena` · `url: ./a.json`"
    with pytest.raises(FileError) as refused:
        read(f"{first}\n<!--\n-->\n{line}\n")
    assert "feeds.md:4: " in str(refused.value)
    assert said in str(refused.value)


@pytest.mark.parametrize(
    "typed",
    [
        LINE.replace("*On", "slow · `min-delay-ms: 1000` · *On"),
        LINE.replace("more.*", "more · `min-delay-ms: 1000`*"),
        LINE + " · `min-delay-ms: 1000`.",
        LINE + " · `min-delay-ms: 1000` · it is slow",
        LINE + " · min-delay-ms: 1000.",
        LINE + " min-delay-ms: 1 000 ms",
        LINE + " · *min-delay-ms: 1000*",
        LINE + " · **`min-delay-ms: 1000`**",
        LINE.replace("*On", "On").removesuffix("*") + " `min-delay-ms: 1000`",
    ],
)
def test_an_option_is_read_wherever_it_is_set_off(read, typed):
    assert read(typed)[0].min_delay_ms == 1000


def test_a_bare_list_of_hosts_is_read_whole(read):
    assert read(f"{LINE} · redirect-host: a.example, b.example.")[0].redirect_hosts == ("a.example", "b.example")


@pytest.mark.parametrize(
    "wrapped",
    ["  `min-delay-ms: 1000` · *Slow.*", "and so on · id: mine", "  - redirect-host: a.example", "\n· `id: mine`"],
)
def test_an_option_on_a_later_line_is_an_error(read, wrapped):
    text = f"{LINE}\n{wrapped}"
    with pytest.raises(FileError, match=rf"feeds.md:{len(text.splitlines())}: .*entry's line"):
        read(text)


@pytest.mark.parametrize("place", ["https://lab.example/f?a=1&b=2", "https://hosts.example"])
@pytest.mark.parametrize(
    "url",
    [
        "ftp://me:hunter2@a.example/",
        "me:hunter2@a.example/feed",
        "me:my hunter2@a.example/feed",
        "my_name@mail.example:hunter2@a.example/feed",
        "//me:hunter2@a.example/",
        "https:/me:hunter2@a.example",
        "https//me:hunter2@a.example",
        "https:///me:hunter2@a.example",
        "https://me:hunter2/x@a.example/",
        "https://me:#hunter2@a.example/",
        "https://me:12/hunter2@a.example/",
        "https://me:x@y/hunter2@a.example/",
        "a.example?password=hunter2",
    ],
)
def test_a_mistyped_url_is_an_error_that_does_not_repeat_its_password(read, url, place):
    with pytest.raises(FileError) as refused:
        read(f"{LINE} · `redirect-host: https://hosts.example`".replace(place, url))
    assert "hunter2" not in str(refused.value)


def test_a_secret_in_an_ipv6_host_is_refused_before_it_can_stop_a_run(read):
    with pytest.raises(FileError, match="not a valid address"):
        read(LINE.replace("url: https://lab.example", "url: https://[::${HOST}]"))


def test_an_unclosed_field_full_of_spaces_is_refused_without_backtracking(read):
    with pytest.raises(FileError, match="cannot be read here"):
        read("- [A](https://a.example/) `url:" + " " * 5000 + "x")
