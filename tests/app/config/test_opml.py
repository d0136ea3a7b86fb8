import shutil

import pytest
from lxml import etree

from support.project import source
from support.site import post
from watchline.app.config.settings import load_configuration

FEEDS = """<outline text="Café" xmlUrl="https://a.example/feed?a=1&amp;b=2"/>
<outline text="Tech"><outline text="Web"><outline type="rss" text="B" xmlUrl="https://b.example/rss"/></outline></outline>"""


def opml(body):
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<opml version="2.0">\n<head/><body>\n{body}\n</body></opml>\n'


def imported(project, document, *options, expect=0):
    (path := project.root / "in.opml").write_bytes(document.encode() if isinstance(document, str) else document)
    return project.call("sources", "import", path, "--json", *options, expect=expect)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: ("\n " + text).replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("&amp;", "&").replace("é", "&eacute;"),
        lambda text: text.replace("outline", "OUTLINE").replace("opml", "Opml").replace("xmlUrl=", "XMLURL = "),
        lambda text: text.replace('"', "'").replace("xmlUrl='", "url=' "),
        lambda text: text.replace("<opml ", '<!-- <opml> --><opml xmlns="http://opml.org/spec2" '),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(inline, saved):
    assert imported(inline, saved(opml(FEEDS))).json == {
        "added": [
            {"id": "cafe", "title": "Café", "kind": "general", "url": "https://a.example/feed?a=1&b=2"},
            {"id": "b", "title": "B", "kind": "general", "url": "https://b.example/rss"},
        ],
        "left_out": [],
    }
    assert "\n## Tech / Web\n\n- **[B]" in inline.files.whitelist.read_text(encoding="utf-8")


def test_importing_into_an_empty_folder_is_enough_to_run(inline, site):
    shutil.rmtree(inline.files.whitelist.parent)
    deep = '<outline text="f">' * 1000 + f'<outline xmlUrl="{site.feed("/a", post("1"))}"/>' + "</outline>" * 1000
    assert imported(inline, opml(deep), "--dry-run").json["added"]
    assert not inline.files.whitelist.exists()
    assert imported(inline, opml(deep), "--kind", "Research").json["added"][0]["kind"] == "research"
    assert site.visits == []
    assert "Seeded snapshot for 1 feed" in inline.run("--strict").out


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ('xmlUrl="file:///etc/hostname"', "does not start with http"),
        ('xmlUrl="feed:file:///etc/hostname"', "does not start with http"),
        ('xmlUrl="../notes.xml"', "does not start with http"),
        ('xmlUrl="https://x.example/?k=${HOME}"', "environment variable"),
        ('xmlUrl="https://x.example/?k=&#36;{HOME}"', "environment variable"),
        ('xmlUrl="https://x.example:port/"', "not a valid address"),
        ('xmlUrl="http://WWW.b.example/rss/#top"', "already watched as b"),
        ('xmlUrl="https://x.example/" isComment="true"', "comment"),
        ('xmlUrl="https://x.example/" watchline-kind="novel"', "give --kind"),
        ('xmlUrl="https://x.example/" watchline-cadence-hint="a` · `auth-header: K: ${HOME}"', "cannot"),
        ('type="include" url="https://x.example/more.opml"', "another OPML file"),
        ('type="link" url="https://x.example/"', "sources add"),
        ('text="An empty folder"', "no feed address"),
    ],
)
def test_what_is_left_out_is_listed(inline, attributes, reason):
    result = imported(inline, opml(f"{FEEDS}<outline {attributes}/>")).json
    assert [reason in one["reason"] for one in result["left_out"]] == [True]
    assert [one.id for one in load_configuration(inline.files).sources] == ["cafe", "b"]


def test_nothing_in_a_file_can_send_the_environment(inline, site, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    url = site.feed("/a")
    outlines = f"""<outline xmlUrl="{url}?1=$&#x200b;{{KEY}}"/> <outline xmlUrl="{url}?2` · `basic-auth: me:$KEY"/>
        <outline xmlUrl="{url}?3" watchline-auth-header="K: ${{KEY}}" watchline-url="{url}?${{KEY}}"
          text="x](http://x/)** `auth-header: K: ${{KEY}}`" description="a* · `auth-header: K: ${{KEY}}` · *b"/>"""
    imported(inline, opml(outlines))
    inline.run("--strict")
    assert len(site.visits) == 3
    assert "hunter2" not in repr(site.visits)


@pytest.mark.parametrize(
    ("document", "said"),
    [
        ("", "it is empty"),
        ("<rss><channel/></rss>", "not OPML"),
        (b"PK\3\4", "unpack it"),
        (opml(""), "lists no feeds"),
        (opml(FEEDS)[:-30], "cut off"),
        (opml(FEEDS) * 2, "hides 4 of 8 outlines"),
        (opml("<outline>" * 5000 + "</outline>" * 5000), "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_named_and_adds_nothing(inline, document, said):
    error = imported(inline, document, expect=2).err
    assert "in.opml: " in error
    assert said in error
    assert not inline.files.whitelist.exists()


def test_export_then_import_gives_the_same_sources(new_project):
    old, new = new_project(), new_project()
    old.call("init")
    text = old.files.whitelist.read_text(encoding="utf-8")
    options = (
        "id: mine",
        "watch-body: true",
        "min-delay-ms: 1,000",
        "redirect-host: a.example",
        "redirect-host: b.example:81",
    )
    extra = source(r"R&D \[日本\] \<b\>", "https://c.example/ü?a[]=1&b=2", "research", *options)
    old.files.whitelist.write_text(text.replace("## Rejected", f"{extra}\n\n## Rejected"), encoding="utf-8")
    document = old.call("sources", "export").out
    assert imported(new, document).json["left_out"] == []
    assert load_configuration(new.files).sources == load_configuration(old.files).sources
    assert new.call("sources", "export").out == document
    assert 'description="Long tutorials on layout and motion."' in document
    before = old.files.whitelist.read_bytes()
    assert imported(old, document).json["added"] == []
    assert old.files.whitelist.read_bytes() == before


def test_an_export_holds_no_secret_or_path(new_project, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    (old := new_project()).watch(
        source("A", "https://a.example/?key=${KEY}"),
        source("B", "https://me:hunter2@b.example/"),
        source("C", "https://c.example/", "general", "auth-header: X-Key: ${KEY}"),
        source("D", "./d.xml"),
    )
    notes = old.call("sources", "export", path := old.root / "out.opml").err
    urls = etree.parse(path).xpath("//@xmlUrl")
    assert urls == ["https://a.example/?key=${KEY}", "https://me:***@b.example/", "https://c.example/"]
    assert notes.count("without its secret") == 3
    assert "d is a local file" in notes
    assert ["private" in one["reason"] for one in imported(new_project(), path.read_bytes()).json["left_out"]] == [
        True
    ] * 3
    assert "not overwritten" in old.call("sources", "export", old.files.whitelist, expect=2).err
