"""How a page is asked for, and which redirects lead to it."""

import pytest

from support.services.page import ListPage, html, showing
from support.services.service import SECRET

FORM = '<form><input name="user"><input type="PASSWORD"></form>'


@pytest.fixture
def redirected(bench):
    """Checks a page, and again once it redirects to another that has the same selector."""

    def check(to, more="", status=302, path="/latest", was_at=None, text="New"):
        site = bench.site
        site.serve(path.partition("?")[0], html("<main>Old</main>").encode())
        if was_at:
            site.answer(path, 302, location=site.serve(was_at, html("<main>Old</main>").encode()))
        bench.watch(ListPage(bench), url=site.url(path), items=None, text="main")
        bench.check()
        site.serve(to.partition("?")[0], html(f"<main>{text}</main>{more}").encode())
        site.answer(path.partition("?")[0], status, location=to)
        bench.wait(60)
        return bench.check()

    return check


@pytest.mark.parametrize(
    ("to", "more", "status"),
    [
        ("/login", "", 302),
        ("/users/sign_in", "", 303),
        ("/wp-login.php", "", 307),
        ("/latest/login", "", 302),
        ("/login", "", 301),
        ("/maintenance.html", "", 302),
        ("/gate?next=%2Flatest", "", 302),
        ("/gate", FORM, 302),
        ("/gate", "<h1>Sign in to Lab</h1>", 302),
        ("/", "", 302),
    ],
)
def test_a_redirect_to_a_stand_in_fails_the_check(to, more, status, bench, redirected):
    result = redirected(to, more, status)
    assert (result.outcome, "looks like a sign-in page" in result.reason, bench.seen) == ("error", True, [])
    bench.site.serve("/latest", html("<main>Old</main>").encode())
    bench.wait(60)
    assert (bench.check().outcome, bench.seen) == ("clean", [])


@pytest.mark.parametrize(
    ("to", "more", "status"),
    [
        ("/latest/", FORM, 302),
        ("/en-GB/latest", FORM, 307),
        ("/latest/index.html?lang=en", "", 302),
        ("/blog", FORM, 301),
        ("/docs/oauth/v2", "", 301),
        ("/docs/sso", "", 308),
    ],
)
def test_a_harmless_redirect_is_followed(to, more, status, redirected):
    assert redirected(to, more, status).outcome == "dirty"


@pytest.mark.parametrize("was_at", [None, "/en/latest"])
def test_a_page_that_answered_itself_fails_while_it_redirects_elsewhere(was_at, bench, redirected):
    result = redirected("/members", was_at=was_at)
    assert (result.outcome, bench.site.url("/members") in result.reason, bench.seen) == ("error", True, [])
    bench.wait(60)
    assert bench.check().outcome == "error"
    bench.watch(ListPage(bench), url=bench.site.url("/members"), items=None, text="main")
    bench.wait(60)
    assert bench.check().succeeded


@pytest.mark.parametrize(
    ("to", "more"),
    [
        ("/v2", f"<header>{FORM}<h2>Sign in</h2></header>"),
        ("/v2?from=/latest&next=http://[", ""),
        ("/v2.1", '<form action="/search"><input name="q"></form>'),
    ],
)
def test_a_page_that_has_always_redirected_is_followed(to, more, redirected):
    assert redirected(to, more, was_at="/v1").outcome == "dirty"


@pytest.mark.parametrize(
    ("was_at", "to", "more", "text"),
    [
        ("/blog/first", "/blog/our-new-login", "<h1>Sign in with passkeys</h1>", "New"),
        ("/docs/oauth/v1", "/docs/oauth/v2", "", "New"),
        ("/2030/12/last", "/2031/01/first", "", "New"),
        ("/v1", "/blog/our-new-login", "<h1>Sign in with passkeys</h1>", "An article. " * 50),
        ("/v1", "/docs/oauth/v2", "", "An article. " * 50),
    ],
)
def test_it_is_followed_within_its_section_and_to_an_article_anywhere(was_at, to, more, text, redirected):
    assert redirected(to, more, was_at=was_at, text=text).outcome == "dirty"


@pytest.mark.parametrize("text", ["Tunnistaudu", "Loading", f"Members only<footer>{'Small print. ' * 50}</footer>"])
def test_it_fails_while_it_redirects_to_a_short_page_in_another_section(text, bench, redirected):
    result = redirected("/members", text=text, was_at="/news/today")
    assert (result.outcome, "another part of the site" in result.reason, bench.seen) == ("error", True, [])
    bench.wait(60)
    assert bench.check().outcome == "error"
    bench.site.answer("/latest", 302, location="/news/today")
    bench.wait(60)
    assert (bench.check().outcome, bench.seen) == ("clean", [])


@pytest.mark.parametrize(
    "body",
    [
        '<form><input name="j_username"></form>',
        '<form><input name="x" autocomplete="username"></form>',
        '<form action="/saml/post"><button>Jatka</button></form>',
        '<a href="/oauth/authorize?client=1">Jatka</a>',
    ],
)
def test_a_sign_in_page_in_any_language_is_no_baseline(body, bench):
    site = bench.site
    site.answer("/latest", 302, location=site.serve("/portti", html(f"<main>Tunnistaudu{body}</main>").encode()))
    bench.watch(ListPage(bench), url=site.url("/latest"), items=None, text="main")
    assert "looks like a sign-in page" in bench.check().reason


@pytest.mark.parametrize(
    ("to", "text"),
    [
        ("/users/auth", "Who is there?"),
        ("/gate", "<h2>Sign in</h2>"),
        ("/gate", "You must be logged in"),
        ("/members", "Please sign in to continue"),
        ("/account", 'Welcome back<form><input type="email"></form>'),
    ],
)
def test_a_page_that_has_always_redirected_fails_by_the_signs(to, text, redirected):
    assert "looks like a sign-in page" in redirected(to, text=text, was_at="/v1").reason


def test_a_sign_in_page_can_itself_be_watched(redirected):
    assert redirected("/en/login", f"<h1>Sign in</h1>{FORM}", path="/login").outcome == "dirty"


def test_the_failure_does_not_repeat_a_secret(bench, redirected):
    result = redirected(f"/login?state=abc{SECRET[::-1]}", path="/latest?key=${SERVICE_TOKEN}")
    assert f"redirects to {bench.site.url('/login')} which" in result.reason


def test_a_sign_in_page_is_not_recorded(project, site):
    url = site.serve("/news", html("<main>Ten</main>").encode())
    project.settings(f'[[watch]]\nid = "news"\ntype = "page"\nurl = "{url}"\ntext = "main"\n')
    project.run()
    site.answer("/news", 302, location=site.serve("/login", html("<main>Please sign in</main>").encode()))
    assert "sign-in page" in project.run(expect=1).err
    assert [item["summary"] for item in project.events("item-seen")] == ["Ten"]


def test_a_sign_in_page_that_says_not_modified_is_not_believed(bench):
    def sign_in(request):
        if "if-modified-since" in request.visit.headers:
            return request.reply(304, content_length=None)
        return request.reply(200, html("<main>Who?</main>").encode())

    site = bench.site
    bench.watch(ListPage(bench), items=None, text="main")
    site.answer("/news", 200, html("<main>Old</main>").encode(), last_modified="Mon, 02 Mar 2020 12:00:00 GMT")
    bench.check()
    site.answer("/news", 302, location=site.handle("/login", sign_in))
    bench.wait(60)
    assert bench.check().outcome == "error"


@pytest.mark.parametrize(("to", "outcome", "said"), [("/v2", "clean", ""), ("/login", "error", "/login which")])
def test_a_page_that_is_only_a_refresh_is_a_redirect(to, outcome, said, bench):
    bench.site.serve(to, html("<p>Here").encode())
    result = showing(bench)(html("<p>Moved", f'<meta http-equiv="refresh" content="0; url={to}">'), text="p")
    assert (result.outcome, said in (result.reason or "")) == (outcome, True)
    assert b"Moved" not in bench.project.everything_written()


def test_a_refresh_to_another_host_is_named_and_not_followed(bench, new_site):
    url = (other := new_site()).url("/new")
    result = showing(bench)(html("<p>Moved", f'<meta http-equiv="refresh" content="0; url={url}">'), text="p")
    assert (result.outcome, url in result.reason, other.visits) == ("misconfig", True, [])


def test_html_is_asked_for_under_the_watchs_own_name(bench):
    showing(bench)(html("<p>One"), text="p", user_agent="Lab reader/2", allow_http=True)
    headers = bench.site.visits[0].headers
    assert (headers["accept"].startswith("text/html"), "json" in headers["accept"]) == (True, False)
    assert (headers["user-agent"], bench.source.allow_http) == ("Lab reader/2", True)
