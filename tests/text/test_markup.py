import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from watchline.text.blocks import BLOCK_CHARS
from watchline.text.markup import description_to_text, html_to_text, plain, title_to_text


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("  a \n\t b\u00a0\u2028c ", "a b c"),
        ("a\x1b[31m \x00 \x9bb\u202ec\ud800", "a[31m bc"),
        ("<dialog> &amp; a < b", "<dialog> &amp; a < b"),
        ("👩\u200d🔬", "👩\u200d🔬"),
    ],
)
def test_plain_text_loses_only_spare_space_and_controls(text, result):
    assert plain(text) == result


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>one</p><p>two<br>three</p><ul><li>four<li>five</ul>", "one two three four five"),
        ("un<B>break</B><x-y>able</x-y>", "unbreakable"),
        ("a<script>if (a<b) '</p>'</script><STYLE media=x>p{}</STYLE><!-- <p>no</p> -->b", "ab"),
        ('<script src="x"/>kept', "kept"),
        ("&amp;lt; &lt;b&gt; &#233; &#x1F600; &#146; &nbsp", "&lt; <b> é 😀 ’"),
        ("?a=1&copy=2 &notes &unknown;", "?a=1&copy=2 &notes &unknown;"),
        ('<img alt="a > b" title=\'<p>c</p>\'>d <a href="x"">e</a>', "d e"),
        ("a < b, c > d, <3", "a < b, c > d, <3"),
        ("<p>Vec<T> by <me@example.org></p>", "Vec<T> by <me@example.org>"),
        ('Read <a href="https://exa', "Read"),
        ("<p>The <script> and <STYLE media=x> tags</p>", "The <script> and <STYLE media=x> tags"),
        ("<p>Cut short</p><style>p { color", "Cut short"),
        ("<![CDATA[<p>twice</p>]]>", "twice"),
    ],
)
def test_html_becomes_what_a_reader_would_see(markup, text):
    assert html_to_text(markup) == text


def test_a_huge_text_is_read_like_a_small_one():
    markup = "<p>a &amp; <b>b</b> Vec<T></p>"
    assert html_to_text(markup * 10_000) == " ".join([html_to_text(markup)] * 10_000)


def test_a_huge_text_is_read_the_same_wherever_a_block_ends():
    for shift in range(40):
        filler = "x" * (BLOCK_CHARS - shift)
        assert html_to_text(f"{filler}&eacute; \n <![CDATA[a]]>&#233;&copy=1 ") == f"{filler}é aé&copy=1"
        assert plain(f" {filler} \0 \n a{' ' * BLOCK_CHARS}") == f"{filler} a"


@pytest.mark.parametrize(
    "title",
    ["The <dialog> element", "Vec<T>", 'Styling <input type="date">', "Why <br> and <script> differ", "a<b"],
)
def test_a_title_keeps_tags_that_are_words(title):
    assert title_to_text(title) == title


@pytest.mark.parametrize(
    ("title", "text"),
    [
        ("<b>New:</b> the <code><dialog></code> element", "New: the <dialog> element"),
        ("one<br>two <br /> three<img src='x'>", "one two three"),
        ("Q&amp;A on &lt;dialog&gt;", "Q&A on <dialog>"),
    ],
)
def test_a_title_loses_tags_that_are_markup(title, text):
    assert title_to_text(title) == text


def test_a_description_is_html_once_it_shows_real_markup():
    assert description_to_text("Use <dialog> today") == "Use <dialog> today"
    assert description_to_text("<p>Use <b>this today") == "Use this today"


@pytest.mark.parametrize("unit", ["<", "<a ", '<a x="', '<a x="<a " ', "<!--", "<script ", "&a", "&#1"])
def test_endless_unfinished_markup_is_read(unit):
    assert html_to_text("start " + unit * 50_000).startswith("start")


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(st.characters(exclude_categories=()) | st.sampled_from("<>/&#;p1 \n")))
def test_any_text_comes_out_plain_and_serialisable(text):
    for read in (plain, html_to_text, title_to_text, description_to_text):
        result = read(text)
        assert orjson.loads(orjson.dumps(result)) == plain(result) == " ".join(result.split())
