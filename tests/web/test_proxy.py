"""Behind a reverse proxy: TLS, and sign-in through its header."""

import re
import shutil

import httpx
import pytest
from playwright.sync_api import expect

from support.dashboard import Dashboard, Visit, texts
from support.nginx import tls_proxy
from support.paths import CHECKOUT
from support.project import source
from support.site import post

SSO = '[web]\nproxy-header = "X-Forwarded-User"\nproxy-addresses = ["{}"]'


def through_proxy(web, name):
    """The proxy passes on the client's address, which must not be taken for its own."""
    return Visit(web, headers={"x-forwarded-user": name, "x-forwarded-for": "192.0.2.7"})


def test_the_proxys_header_signs_a_person_in_and_forms_still_need_their_token(web):
    bob, _ = web.sign_in("bob"), web.sign_in("ada@example.com", "viewer")
    ada = through_proxy(web, "Ada@Example.com")
    ada.get("/", 401)
    web.project.settings(SSO.format("127.0.0.0/8"))
    ada.client.cookies = bob.client.cookies
    assert texts(ada.text("/account"), ".who b") == ["ada@example.com"]
    ada.post("/account/tokens", expect=403)
    ada.read_csrf("/account")
    ada.post("/account/tokens", expect=200)
    through_proxy(web, "bob").post("/account/tokens", {"csrf": ada.csrf}, 403)
    ada.get("/v1/me", 401)

    (stranger := through_proxy(web, "eve")).get("/", 401)
    assert "<b>eve</b>" in stranger.text("/sign-in")
    web.get("/", 401, headers=[("x-forwarded-user", "bob"), ("x-forwarded-user", "eve")])
    web.project.settings("a typo")
    ada.get("/account")


def test_the_header_is_ignored_from_any_other_address_whatever_it_claims(web):
    web.project.settings(SSO.format("127.0.0.2"))
    web.sign_in("ada")
    web.get("/", 401, headers={"x-forwarded-user": "ada", "x-forwarded-for": "127.0.0.2"})
    with httpx.Client(transport=httpx.HTTPTransport(local_address="127.0.0.2", verify=False)) as proxy:
        assert proxy.get(web.url, headers={"x-forwarded-user": "ada"}).status_code == 200


def test_the_header_cannot_name_me(web):
    web.project.settings(SSO.format("127.0.0.1"))
    through_proxy(web, "me").get("/account", 403)


@pytest.mark.parametrize(
    ("table", "fix"),
    [
        ('[web]\nproxy-header = "X-User"', "add proxy-addresses"),
        (SSO.format("proxy.internal"), "is not an address"),
        (SSO.format("0.0.0.0/0"), "would let anyone"),
        ('[web]\nproxy-header = "X-User: ada"', "only the name"),
    ],
)
def test_settings_that_would_trust_the_wrong_thing_are_refused(inline, table, fix):
    inline.settings(table)
    assert re.search(rf"watchline.toml:\d+: .*{fix}", inline.call("run", expect=2).err)


@pytest.mark.slow
def test_a_team_works_in_a_browser_behind_nginx_as_the_guide_sets_it_up(inline, site, browser, tmp_path, cleanup):
    for entries in ([post("0")], [post("1"), post("0")]):
        inline.watch(source("A", site.feed("/a", *entries)))
        assert inline.finish(inline.start("run")).code == 0
    password = inline.call("people", "add", "ada", "--role", "admin", "--json").json["password"]
    dashboard = Dashboard(inline, "--allow-host", "watch.example.com", command=("serve", "--web"))
    guide = (CHECKOUT / "docs/guides/deploy.md").read_text()
    location = re.search(r"location / \{.*?\}", guide, re.DOTALL)[0].replace("http://127.0.0.1:8377", dashboard.url)
    port = cleanup.enter_context(tls_proxy(tmp_path / "nginx", "watch.example.com", location))
    url = f"https://watch.example.com:{port}"
    to_loopback = "--host-resolver-rules=MAP watch.example.com 127.0.0.1, MAP * ~NOTFOUND"
    with browser.browser_type.launch(executable_path=shutil.which("chromium"), args=[to_loopback]) as named:
        page = named.new_page(ignore_https_errors=True)
        page.goto(f"{url}/?view=all")
        page.get_by_label("Name").fill("ada")
        page.get_by_label("Password").fill(password)
        page.keyboard.press("Enter")
        expect(page).to_have_url(f"{url}/?view=all")
        cookies = page.context.cookies()
        assert {(one["secure"], one["httpOnly"], one["sameSite"]) for one in cookies} == {(True, True, "Lax")}

        with page.expect_response(f"{url}/mark") as marked:
            page.get_by_role("button", name=re.compile("^Star")).first.click()
        assert marked.value.status == 303
        assert [event["person"] for event in inline.events("items-marked", mark="star")] == ["ada"]
        assert f"{url}/feeds/" in page.evaluate("fetch('/feeds/craft-tip.atom').then(feed => feed.text())")

        page.get_by_role("link", name="Account of ada").click()
        page.get_by_role("button", name="Make a token").click()
        token = page.locator(".secret").inner_text()
        expect(page.locator("main")).to_contain_text(f"{url}/")
        page.get_by_role("button", name="Sign out").click()
        expect(page).to_have_url(f"{url}/sign-in")
        assert page.evaluate("fetch('/position').then(answer => answer.status)") == 401
    inline.stop(dashboard.process)
    logs = (tmp_path / "nginx/access.log").read_text() + dashboard.process.out() + dashboard.process.err()
    assert not any(secret in logs for secret in (password, token, *(one["value"] for one in cookies)))


def test_a_name_that_only_looks_like_a_persons_is_not_theirs(web):
    web.project.settings(SSO.format("127.0.0.1"))
    web.project.call("people", "add", "kaé")
    through_proxy(web, "KAÉ".encode()).get("/account")
    for other in ("\N{FULLWIDTH LATIN SMALL LETTER K}aé", "\N{KELVIN SIGN}aé", "kaé\N{LINE SEPARATOR}"):
        through_proxy(web, other.encode()).get("/account", 401)
