import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.producers.parsing.feeds import read_feed

WARNING = "<br />\n<b>Warning</b>: Undefined index $row[] in <b>feed.php</b> on line <b>7</b><br />\n"
DOCUMENTS = {
    "rss": """<?xml version="1.0"?><!DOCTYPE rss [<!ENTITY me "Zoë">]><rss><channel><item><title>&me;</title>
        <description><![CDATA[End with </channel></rss>]]></description></item><!-- </rss> -->
        <item><title>Two</title></item></channel></rss>""",
    "broken-rss": """<rss><channel><item><title>A & B</title><description>a<br>b</rss></description></item>
        <item><dc:title>Two</dc:title></item></channel></rss>""",
    "atom": """<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>1</id><link href="a"/></entry>
        <entry><title type="html">Two</title></entry></feed>""",
    "json": """{"version": "https://jsonfeed.org/version/1", "items": [{"id": 1.5, "x": [true, null],
        "content_html": "<rss><channel/></rss> \\u00e9"}, {"title": "Two"}]}""",
}


def read(body, charset=None):
    body = body.encode() if isinstance(body, str) else body
    return read_feed(body, base_url="https://example.org/", charset=charset, limits=Limits())


def rss(items):
    return f"<rss><channel>{items}</channel></rss>"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n", "empty"),
        (b"\xff\xfe", "empty"),
        ("<!DOCTYPE html><title>Sign in</title>", "HTML page"),
        ('<?xml version="1.0"?><html><body>Sign in</body></html>', "HTML page"),
        ("<h1>Bad gateway</h1>", "HTML page"),
        (f"<html><body><textarea>{rss('')}</textarea></body></html>", "HTML page"),
        ('<html><script>x = {"title": "t", "items": []}</script></html>', "HTML page"),
        ("Service unavailable", "not a feed"),
        ("<error><feed>gone</feed></error>", "not a feed"),
        ("<rss><error>quota</error></rss>", "not a feed"),
        ("<urlset><url/></urlset>", "not a feed"),
        ('{"error": "quota", "items": []}', "not a feed"),
        ('{"title": "Unauthorized", "items": []}', "not a feed"),
        ('{"title": "Unauthorized", "items": [{"code": 401}]}', "not a feed"),
        (b"\x1f\x8b\x08\x00\xff\xfe", "not a feed"),
    ],
)
def test_what_is_no_feed_fails_with_its_own_reason(body, reason):
    with pytest.raises(SourceError, match=reason):
        read(body)


@pytest.mark.parametrize("name", DOCUMENTS)
def test_every_proper_prefix_is_refused(name):
    body = DOCUMENTS[name].encode()
    assert len(read(body)) == 2
    for length in range(len(body)):
        with pytest.raises(SourceError, match="cut off" if length > 70 else None):
            read(body[:length])


@pytest.mark.parametrize("name", DOCUMENTS)
@pytest.mark.parametrize("around", [(WARNING, ""), ("", WARNING), ("\n\n ", "\0"), ("[notice] x\n", "3 ms")])
def test_a_servers_warning_around_a_complete_document_is_ignored(name, around):
    assert read(DOCUMENTS[name].join(around)) == read(DOCUMENTS[name])


@pytest.mark.parametrize("preamble", ["<!-- no <html> here -->", "<!DOCTYPE html>", "<html>Notice</html>"])
def test_talk_of_html_before_the_root_does_not_make_a_page(preamble):
    assert len(read(preamble + rss("<item/>"))) == 1


@pytest.mark.parametrize(
    ("title", "text"),
    [
        ("?a=1&b=2&copy=3 & R&D;", "?a=1&b=2&copy=3 & R&D;"),
        ("caf&eacute;&nbsp;&LT;3", "café <3"),
        ("a\x00b\x0cc&#1;d&#xD800;&#99999999;", "ab cd"),
        ("1 < 2 ]]> 0", "1 < 2 ]]> 0"),
        ("Vec<T> and the <link> element", "Vec<T> and the <link> element"),
        ("<b>a b</B></i> c", "a b c"),
        ("<![CDATA[a &amp; <b>b</b>]]> & c", "a & b & c"),
    ],
)
def test_ill_formed_text_is_kept(title, text):
    assert read(rss(f"<item><title>{title}</title></item>"))[0].title == text


@pytest.mark.parametrize(
    "broken",
    [
        "<item><guid>2</guid><media:thumbnail url='a' media:x='b'/></item>",
        "<item><enclosure url=a.mp3 url='b' async><guid>2</guid></item>",
        "<item><guid>2</giud><title>t</title></item>",
        "<item><guid>2</GUID></p></ITEM></item>",
        "<item><guid>2</guid>",
        "<item><guid>2</guid><description><p>a<p>Use <item> tags</description></item>",
        "<item xmlns:x='not a uri' xmlns:y=''><guid>2</guid><x:a/><y:a/></item>",
        "<item><guid>2</guid></item></channel></rss><?xml version='1.0'?><rss><channel>",
    ],
)
def test_a_broken_entry_is_read_and_changes_none_of_its_neighbours(broken):
    sound = "<item><guid>{}</guid><description>&lt;p>a &amp;amp; b\r\nc<![CDATA[<i>d]]></description></item>"
    first, second, third = read(rss(sound.format(1) + broken + sound.format(3)))
    assert second.id == "2"
    assert [first, third] == read(rss(sound.format(1) + sound.format(3)))


def test_an_undeclared_prefix_has_its_usual_meaning():
    [entry] = read(rss("<item><dc:date>2024-03-05</dc:date><content:encoded>x</content:encoded></item>"))
    assert (entry.published, entry.summary) == ("2024-03-05T00:00:00Z", "x")


@pytest.mark.parametrize(
    "items",
    [
        "<item><guid>1</guid></item><guid>2</guid></item>",
        "<item><title><![CDATA[a</title></item><item><title><![CDATA[b]]></title></item>",
    ],
)
def test_damage_that_would_hide_an_entry_fails_the_feed(items):
    with pytest.raises(SourceError, match="broken"):
        read(rss(items))


@pytest.mark.parametrize(
    ("title", "encoding", "declared", "charset"),
    [
        ("Grüße", "utf-8", "iso-8859-1", "iso-8859-1"),
        ("Grüße", "utf-8-sig", "utf-16", "bogus"),
        ("“Grüße”", "cp1252", "utf-8", "utf-8"),
        ("“Grüße”", "cp1252", "ISO8859_1", None),
        ("Grüße", "latin-1", "punycode", "zlib\0"),
        ("Новости", "cp1251", "Win-1251", "iso-8859-1"),
        ("Новости", "koi8-r", "iso-8859-1", '"KOI8-R"'),
        ("镕基", "gbk", "gb2312", "utf-8"),
        ("お知らせ", "shift_jis", "", "x-sjis"),
        ("お知らせ", "iso2022_jp", "ISO-2022-JP", None),
        ("Grüße", "utf-16", "utf-8", "utf-8"),
        ("Grüße", "utf-16-be", "utf-16", None),
        ("Grüße", "utf-32", "", None),
        ("Grüße", "utf-16-le", "", None),
        ("Grüße", "utf-8", "", "iso-8859-1"),
        ("„Schöner Gruß“", "cp1252", "", None),
        ("Grüße", "cp1252", "", "utf-16"),
        ("Grüße", "cp1252", "x-user-defined", "hz-gb-2312"),
        ("Новости", "cp1251", "cp-1251", None),
        ("Новости", "koi8-r", "koi8-r", "windows-1251"),
        ("Łódź", "cp1250", "", "windows-1250"),
        ("①お知らせ", "cp932", "Shift_JIS", None),
        ("新聞～€", "cp950", "Big5", None),
        ("我嘅新聞", "big5hkscs", "Big5-HKSCS", None),
        ("한국어", "iso2022_kr", "ISO-2022-KR", None),
        ("Café über", "cp850", "cp850", None),
        ("Café über", "cp437", "", "IBM437"),
        ("Grüße", "utf-8", "cp850", None),
        ("Grüße", "latin-1", "unicode_escape", "idna"),
    ],
)
def test_text_survives_absent_wrong_and_oddly_spelt_charsets(title, encoding, declared, charset):
    document = f'<?xml version="1.0" encoding="{declared}"?>' + rss(f"<item><title>{title}</title></item>")
    assert read(document.encode(encoding), charset)[0].title == title


@pytest.mark.parametrize(
    ("declared", "charset"), [("utf-8", None), ("", None), ("", "utf-8"), ("iso-8859-1", "iso-8859-1")]
)
def test_one_stray_byte_does_not_garble_a_utf8_feed(declared, charset):
    items = rss("<item><title>Grüße</title></item><item><title>it_s</title></item>")
    body = f'<?xml version="1.0" encoding="{declared}"?>{items}'.encode().replace(b"_", b"\x92")
    assert [entry.title for entry in read(body, charset)] == ["Grüße", "it’s"]


@pytest.mark.parametrize("before", [b"\n\n", b"<b>Warning</b>: slow\n", b"\xef\xbb\xbf"])
def test_a_declaration_counts_though_something_comes_before_it(before):
    document = '<?xml version="1.0" encoding="koi8-r"?>' + rss("<item><title>Новости</title></item>")
    assert read(before + document.encode("koi8-r"))[0].title == "Новости"


def test_a_character_far_into_a_feed_counts():
    document = rss(f"<item><description>{'x ' * 150_000}</description><title>Grüße</title></item>")
    assert read(document.encode(), "iso-8859-1")[0].title == "Grüße"


SPLINTERS = [b"<", b">", b"&", b'"', b"<![CDATA[", b"]]>", b"<!--", b"</item>", b"<a:b>", b"\xff", b"\\ud800"]
EDITS = st.tuples(st.integers(0, 300), st.integers(0, 9), st.sampled_from(SPLINTERS) | st.binary(max_size=3))


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.sampled_from(list(DOCUMENTS.values())), st.lists(EDITS, min_size=1, max_size=4))
@pytest.mark.slow
def test_any_mutation_gives_storable_entries_or_a_source_error(document, edits):
    body = document.encode()
    for start, length, insert in edits:
        body = body[:start] + insert + body[start + length :]
    try:
        entries = read(body)
    except SourceError:
        return
    for entry in entries:
        assert entry.id
        (entry.id + entry.title + entry.summary + entry.link).encode()
