import pytest

from watchline.text.safe_html import safe_html

LINK = "https://blog.example/posts/1"


def shown(html, link=LINK, with_images=False):
    cleaned = safe_html(html, "", link, with_images=with_images).html
    return cleaned.replace(' rel="noopener noreferrer nofollow"', "").replace(' loading="lazy"', "")


@pytest.mark.parametrize(
    ("html", "safe"),
    [
        ('<p id="marks" class="toast" style="x" data-key="m" onclick="x">a</p>', "<p>a</p>"),
        ('<script>x</script><style>x</style><iframe src="https://x.example"></iframe>a', "a"),
        ('<form action="/mark"><button>a</button></form><svg><use href="#x"/></svg>', "a"),
        ('<a href=" JavaScript:x">a</a><a href="data:text/html,x">b</a>', "<a>a</a><a>b</a>"),
        ('<a href="../2">a</a>', '<a href="https://blog.example/2">a</a>'),
        ('<a href="https://me:hunter2@x.example/">a</a><a href="http://[">b</a>', "<a>a</a><a>b</a>"),
        ('<img src="a.png" srcset="b.png 2x" alt="A">', '<img alt="A">'),
        ("a\u202eb", "ab"),
    ],
)
def test_only_words_and_links_are_left(html, safe):
    assert shown(html) == safe


def test_a_relative_address_never_leads_into_watchline():
    assert shown('<a href="/sign-out">a</a><img src="/x">', "", True) == "<a>a</a><img>"
    assert 'src="https://blog.example/x"' in shown('<img src="/x">', with_images=True)


def test_text_stands_in_for_missing_or_enormous_markup():
    for html in ("", "<div>" * 100_000):
        assert safe_html(html, "a < b", LINK, with_images=False).html == "<p>a &lt; b</p>"


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ('<div class="a"> <p>One</p><script>x</script> </div>', "<div> <p>One</p> </div>"),
        ("<p> is closed by </p> or by a block", "<p>&lt;p&gt; is closed by &lt;/p&gt; or by a block</p>"),
        ("<price>3</price>", "<p>&lt;price&gt;3&lt;/price&gt;</p>"),
    ],
)
def test_a_text_that_is_an_html_article_from_end_to_end_is_shown_as_one(text, safe):
    assert safe_html("", text, LINK, with_images=False).html == safe
