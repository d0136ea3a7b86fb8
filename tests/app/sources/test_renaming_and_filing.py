import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.project import source
from support.site import post
from watchline.app.application import Watchline
from watchline.app.config.settings import load_configuration
from watchline.app.config.whitelist.edit import Whitelist
from watchline.app.config.whitelist.entry import words
from watchline.app.sources.service import SourceService
from watchline.events.errors import NotFoundError

A, B = (f"- **[{name}](https://h.example/)** — `kind: general` · `url: {name}.xml`" for name in "AB")
WATCH = '[[watch]]  # Mine.\r\nid = "ship"\r\ntype = "approval"\r\napproval_id = "release"'
PIECES = ["`", "]", "(", ")", "[", "**", " · ", "id: x", "`url: /etc`", "\n", "<!--", "-->", "\\", "#", "|", " / ", "é"]


def listed(project):
    return {one.id: (one.title, one.folder) for one in load_configuration(project.files).sources}


def test_a_rename_keeps_the_id_history_marks_and_routes(project, site):
    project.watch(source("A", site.feed("/a", post("1"))))
    project.settings('[[route]]\nname = "out"\ncommand = ["touch", "sent"]\nsources = ["a"]')
    project.run()
    [item] = project.call("inbox", "--all", "--json").json["items"]
    project.call("mark", "star", item["id"])
    assert 'Renamed a to "Better"' in project.call("sources", "rename", "a", "Better").out
    [item] = project.call("inbox", "--all", "--json").json["items"]
    assert (item["source_id"], item["source"], item["starred"]) == ("a", "Better", True)
    site.feed("/a", post("2"), post("1"))
    assert project.surfaced() == ["2"]
    assert (project.root / "sent").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_rest_of_the_whitelist_stays_byte_for_byte(inline, encoding):
    def saved(*lines):
        return "\r\n".join(["# Café", "", *lines, "", "## Rejected kinds", "", "- spam.example"]).encode(encoding)

    renamed = A.replace("[A]", "[Zed]").replace("— ", "— `id: a` · ") + "  <!-- why -->"
    inline.files.whitelist.write_bytes(saved("## One", f"{A}  <!-- why -->", "## Two", B))
    inline.call("sources", "rename", "a", "Zed")
    assert inline.files.whitelist.read_bytes() == saved("## One", renamed, "## Two", B)
    inline.call("sources", "file", "Zed", "two")
    assert inline.files.whitelist.read_bytes() == saved("## One", "## Two", B, renamed)


def test_a_source_moves_into_a_new_folder_and_out_of_all(inline, site):
    inline.watch("## One", A, B)
    assert inline.call("sources", "file", "a", "New / Sub", "--json").json["source"]["folder"] == "New / Sub"
    inline.call("sources", "file", "b", "")
    inline.call("sources", "add", site.feed("/c"), "--title", "C")
    inline.call("sources", "add", site.feed("/d"), "--title", "D", "--folder", "ONE / More")
    assert listed(inline) == {"a": ("A", "New / Sub"), "b": ("B", ""), "c": ("C", ""), "d": ("D", "ONE / More")}


def test_a_watch_is_renamed_and_filed_in_its_own_table(inline):
    inline.files.settings.write_bytes(WATCH.encode())
    inline.call("sources", "rename", "ship", "First")
    inline.call("sources", "file", "ship", "Work")
    inline.call("sources", "rename", "ship", 'Say "go" \\')
    added = 'id = "ship"\r\nin_folder = "Work"\r\ntitle = "Say \\"go\\" \\\\"'
    assert inline.files.settings.read_bytes() == WATCH.replace('id = "ship"', added).encode()
    assert listed(inline) == {"ship": ('Say "go" \\', "Work")}


def test_a_title_that_a_checker_reads_is_not_changed(inline):
    manifest = {"schema_version": 1, "required": [["title"]], "identity": ["title"], "checker_example": {"title": "x"}}
    inline.write("checkers/book.watch.json", manifest)
    inline.write("checkers/book.sh", "#!/bin/sh\n").chmod(0o755)
    inline.settings('[[watch]]\nid = "b"\ntype = "book"\ntitle = "Emma"')
    assert "change what it watches" in inline.call("sources", "rename", "b", "Other", expect=2).err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("rename", "a", " "), "the title is empty"),
        (("rename", "a", "x" * 301), "longer than 300"),
        (("rename", "a", "Top 10"), "is a rejected source"),
        (("rename", "c", "C"), 'no source "c"'),
        (("file", "a", "Rejected kinds"), "choose another"),
        (("add", "http://127.0.0.1:1/", "--folder", "Rejected kinds"), "choose another"),
    ],
)
def test_a_refused_edit_changes_nothing(inline, arguments, said):
    inline.watch(A, "## Rejected kinds", '- "top 10"')
    before = inline.files.whitelist.read_bytes()
    assert said in inline.call("sources", *arguments, expect=2).err
    assert inline.files.whitelist.read_bytes() == before


@given(st.lists(st.sampled_from(PIECES), max_size=8).map(lambda pieces: words("".join(["T", *pieces]), 300)))
def test_a_title_stays_text(title):
    before = Whitelist("list.md", f"{A}\n{B}\n".encode(), ["general"])
    after = Whitelist("list.md", before.renaming("a", title), ["general"])
    first, second = (one.source for one in before.listed)
    assert [one.source for one in after.listed] == [first.model_copy(update={"title": title}), second]


@pytest.mark.parametrize("is_watch", [False, True])
def test_removing_the_last_source_leaves_a_workspace_that_works(inline, site, is_watch):
    if is_watch:
        inline.settings(WATCH + "\n")
    else:
        inline.files.whitelist.write_text(B, encoding="utf-8")
    inline.call("sources", "remove", "ship" if is_watch else "b")
    assert inline.call("sources", "list", "--json").json == []
    assert inline.call("status", "--json").json["problems"] == [
        "no source is listed; add one with `watchline sources add URL`"
    ]
    assert "watchline sources add" in inline.run(expect=2).err
    assert "watchline sources add" in inline.run("--dry-run", expect=2).err
    inline.call("sources", "add", site.feed("/a", post("1")))
    inline.run()


def test_several_sources_are_filed_together_or_not_at_all(inline):
    inline.watch("## Old", A, B)
    inline.settings(WATCH + "\n")
    with Watchline(inline.files) as app:
        service = SourceService(app, trusted=False)
        with pytest.raises(NotFoundError):
            service.file_all(["a", "ship", "c"], "New")
        assert service.folders() == ["Old"]
        service.file_all(["a", "ship", "b"], "New")
        assert service.folders() == ["New"]


def test_two_sources_with_one_address_each_keep_their_history_through_a_rename(inline, site):
    url = site.feed("/a", post("1"))
    inline.watch(source("A", url), source("B", url))
    inline.run()
    inline.call("sources", "pause", "a")
    inline.watch(source("C", url), source("D", url))
    site.feed("/a", post("2"), post("1"))
    done = inline.run("--json").json
    assert [(item["source_id"], item["item_id"]) for item in done["items"]] == [("d", "2")]


def test_a_new_id_does_not_take_the_history_of_a_removed_source_with_the_same_address(inline, site):
    url = site.feed("/a", post("1"))
    inline.watch(source("A", url), source("Copy", url))
    inline.run()
    inline.call("sources", "pause", "copy")
    inline.watch(source("A", url, "research", "id: mine"))
    site.feed("/a", post("2"), post("1"))
    assert inline.surfaced() == ["2"]
