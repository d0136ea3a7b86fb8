"""Passwords, sessions, tokens and CSRF, as a browser and a program meet them."""

import re
import shutil

import pytest

from support.dashboard import Visit, texts
from support.paths import TESTS
from support.people import AS_BROWSER, WEB_TOKEN
from watchline.app.people.accounts import Accounts
from watchline.web.guard import Access

NEW = "a much longer password"


def session_cookie(response):
    return next(line for line in response.headers.get_list("set-cookie") if "session" in line)


def posting_the_form(web, name, password, expect=303, **options):
    (visit := Visit(web)).read_csrf("/sign-in")
    return visit.post("/sign-in", {"name": name, "password": password} | options.pop("fields", {}), expect, **options)


def test_once_people_exist_browsers_are_sent_to_sign_in_and_programs_get_401(start_web, monkeypatch):
    monkeypatch.setenv("WATCHLINE_WEB_TOKEN", WEB_TOKEN)
    ada = (web := start_web()).project.call("people", "add", "ada", "--json").json
    token = web.project.call("people", "token", "ada", "--json").json["token"]
    assert web.get("/?q=a%20b", 303, headers=AS_BROWSER).headers["location"] == "/sign-in?next=%2F%3Fq%3Da%2520b"
    for path in ("/metrics", "/feeds/skip.atom", "/read-only"):
        assert web.get(path, 401, headers=AS_BROWSER).headers["www-authenticate"].startswith("Basic")
    assert web.get("/", 401, headers={"sec-fetch-site": "same-origin"}).headers["www-authenticate"].startswith("Bearer")
    for path in ("/", "/metrics", "/feeds/skip.atom"):
        for auth in (("Ada", ada["password"]), ("ada", token), ("", token), ("anyone", WEB_TOKEN)):
            web.get(path, auth=auth)
        for secret in (token, WEB_TOKEN):
            web.get(path, headers={"authorization": f"Bearer {secret}"})
        for odd in ("Bearer", f"Bearer {ada['password']}", "Basic !", "Basic Og==", b"Bearer \xff"):
            web.get(path, 401, headers={"authorization": odd})
    form = web.text("/sign-in")
    assert 'href="/read-only"' in form
    for path in ("/healthz", *re.findall(r'"(/static/[^"]+)"', form)):
        web.get(path)
    Visit(web).get("/static/%2e%2e/guard.py", 404)


def test_the_api_takes_a_password_or_a_token_and_never_a_cookie(web):
    assert web.get("/v1/none", 401).json() == {"error_message": "access unauthorized"}
    web.get("/v1/none", 404, headers={"x-auth-token": web.project.call("people", "token", "me").out.strip()})
    ada = web.sign_in("ada")
    ada.get("/v1/none", 401)
    web.get("/v1/none", 404, auth=("ada", ada.password))
    web.get("/v1/none", 404, headers={"x-auth-token": ada.token()})
    web.get("/v1/none", 401, headers={"x-auth-token": ada.password})
    for headers in ({"sec-fetch-site": "cross-site"}, {"sec-fetch-site": "same-site"}, {"origin": "null"}):
        Visit(web).request("POST", "/v1/none", 403, auth=("ada", ada.password), headers=headers)


def test_the_cookie_is_hidden_from_scripts_and_secure_behind_tls(web):
    password = web.sign_in("ada").password
    plain = session_cookie(posting_the_form(web, "ADA ", password))
    assert ("HttpOnly" in plain, "SameSite=lax" in plain, "Secure" in plain) == (True, True, False)
    for headers in ({"x-forwarded-proto": "https"}, {"origin": web.url.replace("http", "https")}):
        assert "Secure" in session_cookie(posting_the_form(web, "ada", password, headers=headers))


def test_a_wrong_name_and_a_wrong_password_get_the_same_answer(web, caplog):
    web.sign_in("ada")
    pages = [posting_the_form(web, name, "a wrong secret", 400).text for name in ("ada", "typed-secret")]
    assert [texts(page, "[role=alert]") for page in pages] == [["The name or the password is wrong."]] * 2
    assert "a wrong secret" not in "".join(pages)
    assert "for ada came from 127.0.0.1" in caplog.text
    assert "secret" not in caplog.text


def test_next_leads_only_within_the_site(web):
    ada = web.sign_in("ada")
    elsewhere = ["//evil.example", "/\\evil.example", "/\t/evil.example", "https://evil.example", "javascript:1", "/\n"]
    for following, expected in (("/sources?days=7", "/sources?days=7"), *((one, "/") for one in elsewhere)):
        assert posting_the_form(web, "ada", ada.password, fields={"next": following}).headers["location"] == expected
        assert ada.get("/sign-in", 303, params={"next": following}).headers["location"] == expected


def test_a_form_needs_its_own_sessions_token_and_its_own_origin(web):
    ada, bob = web.sign_in("ada"), web.sign_in("bob")
    for csrf in ("", bob.csrf, "é", web.sign_in("ada", password=ada.password).csrf):
        ada.post("/account/tokens", {"csrf": csrf}, 403)
    for headers in ({"sec-fetch-site": "same-site"}, {"origin": "http://127.0.0.1:1"}):
        ada.post("/account/tokens", expect=403, headers=headers)
    for auth in (("ada", ada.password), ("bob", bob.token())):
        for csrf in ("", ada.csrf, bob.csrf):
            Visit(web, auth=auth).post("/account/tokens", {"csrf": csrf}, 403)
    assert Accounts(web.project.files).roster().find("ada").tokens == []
    credentials = {"name": "ada", "password": ada.password}
    Visit(web).post("/sign-in", credentials, 403)
    posting_the_form(web, "ada", ada.password, 403, fields={"csrf": bob.csrf})


def test_a_body_past_its_limit_is_refused_and_an_admin_has_room_for_a_file(web):
    ada = web.sign_in("ada")
    posting_the_form(web, "ada", "x" * 20_000, 413)
    ada.post("/note", {"text": "x" * (1 << 20)}, 413)
    assert ada.post("/rules", expect=None, files={"file": b"x" * (5 << 20)}).status_code in (200, 303, 400)
    form = {"content-type": "application/x-www-form-urlencoded"}
    Visit(web).request("POST", "/sign-in", 413, content=iter([b"name=" + b"x" * 20_000]), headers=form)


def test_signing_in_again_or_out_ends_the_old_session(web):
    ada = web.sign_in("ada")
    first = Visit(web, cookies=dict(ada.client.cookies))
    ada.post("/sign-in", {"name": "ada", "password": ada.password})
    first.get("/", 401)
    second = Visit(web, cookies=dict(ada.client.cookies))
    second.get("/")
    ada.read_csrf("/account")
    ada.post("/sign-out")
    second.get("/", 401)


@pytest.mark.parametrize(("days", "status"), [([20] * 4, 200), ([22], 401), ([20] * 4 + [11], 401)])
def test_a_session_ends_when_it_is_long_unused_or_old(web, later, days, status):
    ada = web.sign_in("ada")
    for step in days:
        ada.get("/account")
        later(days=step)
    ada.get("/account", status)


def test_a_session_outlasts_the_server_and_belongs_to_one_workspace(start_web, new_project):
    ada = start_web().sign_in("ada")
    (other := new_project()).watch()
    namesake = start_web(project=other).sign_in("ada")
    assert not set(ada.client.cookies) & set(namesake.client.cookies)
    Visit(namesake.dashboard, cookies=dict(ada.client.cookies)).get("/", 401)
    Visit(start_web(), cookies=dict(ada.client.cookies)).post("/account/tokens", {"csrf": ada.csrf}, 200)


@pytest.mark.parametrize("command", ["reset", "remove"])
def test_reset_and_remove_end_sessions_tokens_and_the_password_at_once(web, command):
    ada, bob = web.sign_in("ada"), web.sign_in("bob")
    visits = [ada, Visit(web, auth=("ada", ada.password)), Visit(web, auth=("ada", ada.token()))]
    for visit in visits:
        visit.get("/")
    web.project.call("people", command, "ada")
    if command == "remove":
        web.project.call("people", "add", "ada")
    for visit in visits:
        visit.get("/", 401)
    bob.get("/")


def test_a_person_changes_their_password_and_makes_and_revokes_a_token(web):
    ada, bob = web.sign_in("ada", "viewer"), web.sign_in("bob")
    elsewhere = web.sign_in("ada", password=ada.password)
    made = ada.post("/account/tokens", {"label": "<b>phone"}, 200)
    [token], [token_id] = texts(made.text, ".secret"), re.findall(r'name="id" value="(\w+)"', made.text)
    assert made.headers["cache-control"] == "no-store"
    assert token not in ada.text("/account")

    good = {"current": ada.password, "new": NEW, "again": NEW}
    mistakes = {"current": {"current": "no"}, "again": {"again": "no"}, "new": {"new": "short", "again": "short"}}
    for name, mistake in mistakes.items():
        assert texts(ada.post("/account/password", good | mistake, 400).text, f"#{name}-mistake")
    ada.post("/account/password", good)
    ada.read_csrf("/account")
    elsewhere.get("/", 401)
    web.get("/", 401, auth=("ada", ada.password))
    web.get("/", auth=("ada", NEW))

    bob.post("/account/tokens/revoke", {"id": token_id}, 404)
    web.get("/", auth=("ada", token))
    ada.post("/account/tokens/revoke", {"id": token_id})
    web.get("/", 401, auth=("ada", token))


@pytest.mark.parametrize("damage", [lambda path: path.write_text("{"), lambda path: (path.unlink(), path.mkdir())])
def test_a_people_file_that_cannot_be_read_lets_nobody_in(web, damage):
    ada = web.sign_in("ada")
    damage(web.project.files.private / "people.json")
    for visit in (ada, Visit(web)):
        assert "people.json" not in visit.text("/", 503)


def test_removing_the_last_person_opens_only_a_server_that_no_other_machine_reaches(start_web):
    local, proxied = start_web(), start_web("watch.example")
    proxied.get("/")
    local.sign_in("ada")
    local.project.call("people", "remove", "ada")
    local.get("/")
    proxied.get("/", 401)
    assert not Access("", names=None).is_open(Accounts(local.project.files).roster(), lambda: False)


def test_a_teams_log_without_its_people_stays_closed_behind_a_proxy(inline, start_web):
    inline.files.log.parent.mkdir(parents=True)
    shutil.copy(TESTS / "formats/1-people-and-marks/events.jsonl", inline.files.log)
    start_web("watch.example").get("/", 401)
    start_web().get("/")
