import json

import pytest

from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.producers.parsing.feeds import read_feed

ATOM = "http://www.w3.org/2005/Atom"
RDF = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
MODULES = (
    'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:m="http://search.yahoo.com/mrss/" '
    f'xmlns:content="http://purl.org/rss/1.0/modules/content/" xmlns:a10="{ATOM}" xmlns:x="urn:other"'
)


def read(text, base_url="https://example.org/news/feed"):
    return read_feed(text.encode(), base_url=base_url, charset=None, limits=Limits())


def item(fields):
    [entry] = read(f'<rss version="2.0" {MODULES}><channel><item>{fields}</item></channel></rss>')
    return entry


def atom_entry(fields):
    [entry] = read(f'<feed xmlns="{ATOM}" {MODULES}><entry>{fields}</entry></feed>')
    return entry


def json_item(**fields):
    [entry] = read(json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": [fields]}))
    return entry


@pytest.mark.parametrize(
    "document",
    [
        """<rss version="2.0"><channel><item><guid> k1 </guid><title>Tides</title><link>/t</link>
        <description>&lt;p>High water&lt;/p></description><category>sea</category>
        <pubDate>Tue, 05 Mar 2024 10:00:00 +0100</pubDate></item></channel></rss>""",
        f"""<rdf:RDF {RDF} {MODULES} xmlns="http://purl.org/rss/1.0/"><channel/><item rdf:about="k1">
        <title>Tides</title><link>/t</link><content:encoded>High water</content:encoded>
        <dc:date>2024-03-05T09:00:00Z</dc:date><dc:subject>sea</dc:subject></item></rdf:RDF>""",
        f"""<feed xmlns="{ATOM}"><entry><id>k1</id><title>Tides</title><link href="/t"/>
        <summary>High water</summary><updated>2024-03-05T09:00:00Z</updated><category term="sea"/>
        </entry></feed>""",
        f"""<a:feed xmlns:a="{ATOM}"><a:entry><a:id>k1</a:id><a:title>Tides</a:title><a:link href="/t"/>
        <a:content>High water</a:content><a:published>2024-03-05T09:00:00Z</a:published>
        <a:updated>2025-01-01T00:00:00Z</a:updated><a:category term="sea"/></a:entry></a:feed>""",
        f"""<feed version="0.3" xmlns="http://purl.org/atom/ns#" {MODULES}><entry><id>k1</id>
        <title>Tides</title><link rel="alternate" href="/t"/><issued>2024-03-05T09:00:00Z</issued>
        <content type="text/html" mode="base64">PHA+SGlnaCB3YXRlcjwvcD4=</content>
        <dc:subject>sea</dc:subject></entry></feed>""",
        """<RSS xmlns="urn:home-made"><Channel><ITEM><GUID>k1</GUID><Title>Tides</Title><Link>/t</Link>
        <Description>High water</Description><pubdate>5 March 2024 09:00 GMT</pubdate>
        <Category>sea</Category></ITEM></Channel></RSS>""",
        """{"version": "https://jsonfeed.org/version/1", "items": [{"id": "k1", "title": "Tides", "url": "/t",
        "content_html": "<p>High water</p>", "date_modified": "2024-03-05T09:00:00Z", "tags": ["sea"]}]}""",
    ],
    ids=["rss-2", "rss-1", "atom", "prefixed-atom", "atom-0.3", "odd-case-and-namespace", "json"],
)
def test_every_format_gives_the_same_entry(document):
    [entry] = read(document)
    assert (entry.id, entry.title, entry.summary) == ("k1", "Tides", "High water")
    assert (entry.link, entry.published) == ("https://example.org/t", "2024-03-05T09:00:00Z")
    assert entry.tags == ("sea",)


def test_rss_090_items_are_read():
    namespace = "http://my.netscape.com/rdf/simple/0.9/"
    [entry] = read(f'<rdf:RDF {RDF} xmlns="{namespace}"><channel/><item><title>Old</title></item></rdf:RDF>')
    assert entry.title == "Old"


@pytest.mark.parametrize(
    "document",
    [
        "<rss><channel><title>Quiet</title></channel></rss>",
        f'<feed xmlns="{ATOM}"/>',
        f'<rdf:RDF {RDF} xmlns="http://purl.org/rss/1.0/"><channel/></rdf:RDF>',
        '{"version": "https://jsonfeed.org/version/1", "items": []}',
        '{"version": "https://jsonfeed.org/version/1", "items": null}',
    ],
)
def test_a_feed_with_no_entries_is_an_empty_list(document):
    assert read(document) == []


def test_entries_are_found_wherever_they_stand_and_keep_their_order():
    entries = read(
        """<rss><item><title>1</title></item><channel><items><item><title>2</title></item></items>
        <item><title>3</title><item/><item><title>4</title></item></item></channel></rss>"""
    )
    assert [entry.title for entry in entries] == ["1", "2", "3", "4"]


def test_entries_that_share_an_id_are_all_kept():
    assert len(read("<rss><channel>" + "<item><guid>same</guid></item>" * 3 + "</channel></rss>")) == 3


def test_fields_come_from_direct_children_of_the_feeds_own_vocabulary():
    entry = atom_entry("<source><id>no</id><title>no</title></source><x:title>no</x:title><title>yes</title>")
    assert (entry.title, entry.id) == ("yes", entry.hash)


def test_empty_elements_give_way_to_the_next_choice():
    entry = item("<guid/><dc:creator/><link/><a10:link href='/a'/><description/><dc:title>T</dc:title>")
    assert (entry.id, entry.link, entry.title) == ("/a", "https://example.org/a", "T")


def test_the_summary_is_the_description_then_the_content_then_the_media_description():
    media = "<m:group><m:description>media</m:description></m:group>"
    content = "<content:encoded>content</content:encoded>"
    assert item(f"{media}{content}<description>description</description>").summary == "description"
    assert item(media + content).summary == "content"
    assert item(media).summary == "media"


def test_an_unreadable_date_gives_way_to_a_readable_one():
    entry = item("<pubDate>soon</pubDate><dc:date>2024-03-05 09:00</dc:date>")
    assert (entry.published, entry.zoned) == ("2024-03-05T09:00:00Z", False)


@pytest.mark.parametrize(
    ("title", "text"),
    [
        ("<title>The &lt;b>tag&lt;/b> &amp;amp; more</title>", "The <b>tag</b> &amp; more"),
        ('<title type="html">&lt;b>Bold&lt;/b> &amp;lt;dialog></title>', "Bold <dialog>"),
        (
            '<title type="xhtml"><h:div xmlns:h="http://www.w3.org/1999/xhtml"><h:p>a<h:b>b</h:b></h:p>'
            "<h:p>&lt;i> &amp;amp;</h:p><h:script>no</h:script><h:style/><h:g/>end</h:div></title>",
            "ab <i> &amp; end",
        ),
        ("<title>Split<!-- aside --> by a comment</title>", "Split by a comment"),
    ],
)
def test_atom_text_is_read_by_its_type(title, text):
    assert atom_entry(title).title == text


def test_a_change_of_markup_alone_keeps_the_hash():
    descriptions = [
        "One two",
        "&lt;p class='a'>One&lt;/p>&lt;p>two&lt;/p>",
        "<![CDATA[<div>One&nbsp;<b>two</b><img src='/pixel?7'></div>]]>",
        "<p>One</p>\n<p>t<i>wo</i></p>",
        "<p>One<br>two<img src=/pixel?a&b>",
    ]
    assert len({item(f"<description>{text}</description>").hash for text in descriptions}) == 1


@pytest.mark.parametrize(
    ("fields", "link"),
    [
        ("<guid>https://a.example/1</guid>", "https://a.example/1"),
        ("<guid isPermaLink='false'>https://a.example/1</guid>", ""),
        ("<guid>1234</guid>", ""),
        ("<guid>https://a.example/1</guid><link>https://a.example/2?</link>", "https://a.example/2?"),
        ("<enclosure url='/ep1.mp3'/>", "https://example.org/ep1.mp3"),
        ("<link>//[broken</link>", "//[broken"),
    ],
)
def test_an_rss_link_falls_back_to_a_permalink_and_then_an_enclosure(fields, link):
    assert item(fields).link == link


def test_the_alternate_page_outranks_an_atom_entrys_other_links():
    links = """<link rel="self" href="/self"/><link rel="replies" href="/replies"/>
        <link type="application/pdf" href="/pdf"/><link rel="alternate" type="text/html" href="/page"/>"""
    assert atom_entry(links).link == "https://example.org/page"


def test_links_resolve_against_nested_bases_and_ids_do_not():
    [entry] = read(
        f"""<feed xmlns="{ATOM}" xml:base="/a/"><entry xml:base="b/"><id>../id</id>
        <link xml:base="c/" href="d"/></entry></feed>"""
    )
    assert (entry.id, entry.link) == ("../id", "https://example.org/a/b/c/d")


def test_links_resolve_against_a_file_address():
    [entry] = read("<rss><channel><item><link>a.html</link></item></channel></rss>", "file:///feeds/f.xml")
    assert entry.link == "file:///feeds/a.html"


def test_a_json_feed_id_may_be_a_number_of_any_size():
    assert json_item(id=2**70 + 1).id == str(2**70 + 1)
    assert json_item(id=0).id == "0"


def test_json_feed_text_fields_are_plain_but_for_entities_in_a_title():
    entry = json_item(title="<b>x</b> &amp;", content_text="<rss><channel/></rss>")
    assert (entry.title, entry.summary) == ("<b>x</b> &", "<rss><channel/></rss>")


def test_json_feed_fields_of_the_wrong_type_are_passed_over():
    entry = json_item(id=None, title=["x"], url={}, tags="x", date_published=True, attachments=[1])
    assert (entry.id, entry.title, entry.link, entry.tags, entry.published) == (entry.hash, "", "", (), None)


def test_json_feed_items_that_are_not_objects_fail_the_feed():
    with pytest.raises(SourceError, match="not a list of objects"):
        read('{"version": "https://jsonfeed.org/version/1", "items": [{"id": 1}, "two"]}')


@pytest.mark.parametrize(
    "document",
    [
        "<rss><channel><item><link>/a</link></item></channel></rss>",
        '<rss><channel><item><enclosure url="/a"/></item></channel></rss>',
        f'<feed xmlns="{ATOM}"><entry xml:base="b/"><link href="/a"/></entry></feed>',
        '{"title": "No version", "items": [{"url": "/a"}]}',
    ],
)
def test_a_link_that_serves_as_an_id_is_not_resolved(document):
    for host in ("https://old.example", "https://new.example"):
        [entry] = read(document, f"{host}/feed")
        assert (entry.id, entry.link) == ("/a", f"{host}/a")


def test_rss_fields_outrank_atom_ones_in_either_order():
    own = """<guid>rss</guid><title>rss</title><description>rss</description><link>/rss</link>
        <pubDate>5 Mar 2024 09:00 GMT</pubDate>"""
    borrowed = """<a10:id>atom</a10:id><a10:title>atom</a10:title><a10:summary>atom</a10:summary>
        <a10:link href="/atom"/><a10:published>2020-01-01T00:00:00Z</a10:published>"""
    assert item(own + borrowed) == item(borrowed + own) == item(own)
    assert item(f"<content:encoded>content</content:encoded>{borrowed}").summary == "atom"


@pytest.mark.parametrize(
    ("title", "text"),
    [
        ("<title>A &lt;script&gt; b</title>", "A <script> b"),
        ("<title>A &lt;script&gt;b&lt;/script&gt; c</title>", "A <script>b</script> c"),
        ("<title>A &lt;/style&gt; b &lt;style&gt; c</title>", "A </style> b <style> c"),
        ("<title type='html'>A &lt;script&gt; b</title>", "A <script> b"),
        ("<title>A <script> b</title>", "A <script> b"),
    ],
)
def test_a_title_about_scripts_loses_nothing(title, text):
    assert item(title).title == text
