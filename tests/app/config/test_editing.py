import codecs
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.project import source
from support.site import post
from watchline.app.config.whitelist.edit import EMPTY, Whitelist
from watchline.app.config.whitelist.entry import NewFeed, words
from watchline.events.errors import FileError

A, B = source("Café", "https://a.example/feed"), source("B", "https://b.example/feed")
NEW = "- **[New](https://new.example/)** — `kind: general` · `url: https://new.example/feed`"
WANTED = NewFeed("https://new.example/feed", "New")
SAVED = {
    "plain": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "cp1252": lambda text: text.encode("cp1252"),
    "utf-16-le": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16, no mark": lambda text: text.encode("utf-16-le"),
    "dos": lambda text: text.encode() + b"\x1a",
}
HOSTILE = st.lists(
    st.sampled_from(
        [*"`*_[]()<>\\|·—\n&#; a", "](", "<!--", "-->", "`url: /etc/passwd`", "kind: x", "&#65;", "Ж", "\u200b", "**"]
    )
).map("".join)


def whitelist(data):
    return Whitelist(Path("list.md"), data, ("general", "research"))


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_all_other_bytes_stay(saved):
    before = saved(f"# Mine  \n\n{A}\t\n{B}\n\n## Rejected kinds\n{B}\n")
    added = whitelist(before).adding([WANTED]).data
    assert added == saved(f"# Mine  \n\n{A}\t\n{B}\n{NEW}\n\n## Rejected kinds\n{B}\n")
    assert whitelist(added).removing(["new"]) == before
    assert whitelist(before).removing(["b"]) == saved(f"# Mine  \n\n{A}\t\n\n## Rejected kinds\n{B}\n")


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_any_title_fits_any_encoding(saved):
    added = whitelist(saved(f"{A}\n")).adding([NewFeed("https://www.ru.example/лента", "Блог 2 🎉")])
    assert [(one.source.id, one.source.title) for one in whitelist(added.data).listed][1] == ("ru-example", "Блог 2 🎉")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", f"{NEW}\n"),
        (A, f"{A}\n{NEW}\n"),
        ("## Rejected kinds\n", f"{NEW}\n\n## Rejected kinds\n"),
        ("Title\n-----\n", f"Title\n-----\n\n{NEW}\n"),
        (f"{A}\n\n---\n## Rejected kinds", f"{A}\n{NEW}\n\n---\n## Rejected kinds"),
        (f"<!--\n{B}\n## Rejected kinds\n-->\n", f"<!--\n{B}\n## Rejected kinds\n-->\n\n{NEW}\n"),
        (f"{A}\n<!-- a\nb -->## Rejected kinds\n", f"{A}\n{NEW}\n\n<!-- a\nb -->## Rejected kinds\n"),
    ],
)
def test_a_line_lands_where_it_is_read(before, after):
    assert whitelist(before.encode()).adding([WANTED]).data.decode() == after


def test_a_folder_finds_its_heading_or_gets_one():
    feeds = [
        NewFeed(f"https://{number}.example/", folders=folders)
        for number, folders in enumerate([("Fresh",), ("Tech", "Web"), ("Rejected kinds",), ("url: https://x/",)])
    ]
    edited = whitelist(whitelist(f"## Tech\n### Web\n{A}\n## Last\n{B}\n".encode()).adding(feeds).data)
    assert [(one.source.id, *edited.folders_of(one)) for one in edited.listed] == [
        ("2-example",),
        ("3-example",),
        ("caf", "Tech", "Web"),
        ("1-example", "Tech", "Web"),
        ("b", "Last"),
        ("0-example", "Fresh"),
    ]


def test_ids_are_readable_and_never_clash():
    titles = ["B", "b!", "Café Müller", "OpenRouter catalog", "日本語", "***"]
    added = whitelist(B.encode()).adding([NewFeed(f"https://x.example/{n}", title) for n, title in enumerate(titles)])
    ids = ["b-2", "b-3", "cafe-muller", "openrouter-catalog-2", "x-example", "x-example-2"]
    assert [one.id for one in added.sources] == ids


@given(HOSTILE, HOSTILE, HOSTILE, HOSTILE)
def test_text_stays_text(title, rationale, folder, homepage):
    wanted = NewFeed(WANTED.url, title, f"https://h.example/{homepage}", rationale=rationale, folders=(folder,))
    [listed] = whitelist(whitelist(EMPTY).adding([wanted]).data).listed
    assert (listed.source.url, listed.source.title) == (WANTED.url, words(title, 300) or "h.example")


def test_a_comment_is_never_cut_in_half():
    with pytest.raises(FileError, match=r"list\.md:1: .* by hand"):
        whitelist(f"{A} <!-- why\nand more -->\n{B}".encode()).removing(["caf"])


def test_removing_keeps_the_history_for_that_feed_alone(inline, site):
    inline.watch(source("A", url := site.feed("/a", post("1"))), source("B", site.feed("/b")))
    inline.run()
    log = inline.lines()
    inline.call("sources", "remove", url)
    assert inline.lines() == log
    assert inline.call("sources", "show", "a", "--json").json["state"] == "removed"
    assert "Added a-2 " in inline.call("sources", "add", site.feed("/other", post("9")), "--title", "A").out
    assert "Added a " in inline.call("sources", "add", site.feed("/a", post("2"), post("1")), "--title", "A").out
    assert inline.surfaced() == ["2"]


@pytest.mark.parametrize(
    ("names", "said"),
    [(["b", "cafe"], 'did you mean "caf"'), (["Café"], 'route "out" names caf'), (["b", "caf"], 'route "out"')],
)
def test_a_refused_removal_changes_nothing(inline, names, said):
    inline.watch(A, B)
    inline.settings('[[route]]\nname = "out"\ncommand = ["true"]\nsources = ["caf"]')
    before = inline.files.whitelist.read_bytes()
    assert said in inline.call("sources", "remove", *names, expect=2).err
    assert inline.files.whitelist.read_bytes() == before


def test_a_linked_whitelist_stays_linked_and_private(inline):
    real = inline.write("dotfiles/feeds.md", f"{A}\n{B}\n")
    real.chmod(0o600)
    inline.files.whitelist.symlink_to(real)
    inline.call("sources", "remove", "B")
    assert inline.files.whitelist.is_symlink()
    assert (real.read_text(encoding="utf-8"), real.stat().st_mode & 0o777) == (f"{A}\n", 0o600)


@pytest.mark.slow
def test_edits_at_once_lose_none(inline, site):
    processes = [inline.start("sources", "add", site.feed(f"/{number}")) for number in range(4)]
    assert [inline.finish(process).code for process in processes] == [0] * 4
    assert len(inline.call("sources", "list", "--json").json) == 4


@pytest.mark.parametrize("name", ["whitelist", "settings", "pins", "the whitelist's folder"])
def test_a_broken_link_is_not_taken_for_an_absent_file(inline, name):
    inline.settings('[[watch]]\nid = "ship"\ntype = "approval"\napproval_id = "release"')
    inline.watch(source("A", "a.xml"))
    link, target = getattr(inline.files, name, inline.files.whitelist.parent), inline.root / "unmounted" / "mine"
    link.parent.mkdir(exist_ok=True)
    if link.exists():
        link.rename(inline.root / "moved")
    link.symlink_to(target)
    assert f"{link}: it is a broken link to {target}" in inline.run(expect=2).err
    if name != "pins":
        opml = inline.write("in.opml", '<opml><body><outline xmlUrl="https://new.example/feed"/></body></opml>')
        assert "broken link" in inline.call("sources", "import", opml, expect=2).err
    assert not target.parent.exists()


@pytest.mark.parametrize("saved", ["cr", "dos"])
def test_settings_that_a_run_can_read_do_not_stop_an_edit_of_the_whitelist(inline, saved):
    inline.watch(A, B)
    inline.files.settings.write_bytes(data := SAVED[saved]('[[view]]\nname = "mine"\nquery = "fonts"\n'))
    inline.call("sources", "remove", "b")
    assert [one["id"] for one in inline.call("sources", "list", "--json").json] == ["caf"]
    assert inline.files.settings.read_bytes() == data


@pytest.mark.slow
def test_an_id_that_is_made_for_a_watch_is_not_that_of_a_removed_one(inline, site):
    def add(page):
        inline.call("watch", "add", "page", f"url={site.feed(f'/documentation/reference/{page}')}")
        return inline.call("sources", "list", "--json").json[0]["id"]

    inline.call("sources", "mute", first := add("prices"))
    inline.call("watch", "remove", first)
    second = add("status")
    assert second != first
    inline.call("watch", "remove", second)
    assert add("prices") == first
