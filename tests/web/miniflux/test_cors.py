"""An app in a browser may use /v1/ from another origin, but only with a credential that its own script sends."""

import pytest

from support.dashboard import ThreadedDashboard, Visit

ELSEWHERE = {"origin": "https://app.example", "sec-fetch-site": "cross-site"}


@pytest.fixture
def web(inline):
    inline.watch()
    with ThreadedDashboard(inline) as dashboard:
        yield dashboard


def cors(response):
    prefix = "access-control-"
    return {name.removeprefix(prefix): value for name, value in response.headers.items() if name.startswith(prefix)}


def test_an_app_on_another_origin_reads_and_writes_with_a_token(web):
    token, app = web.project.call("people", "token", "me", "--json").json["token"], Visit(web, headers=ELSEWHERE)
    assert cors(app.request("OPTIONS", "/v1/entries", 204, headers={"access-control-request-method": "PUT"})) == {
        "allow-origin": "*",
        "allow-methods": "GET, POST, PUT, DELETE",
        "allow-headers": "X-Auth-Token, Authorization, Content-Type, Accept",
        "max-age": "3600",
    }
    for name, login in {"Header": {"headers": {"x-auth-token": token}}, "Basic": {"auth": ("me", token)}}.items():
        assert cors(app.get("/v1/me", **login)) == {"allow-origin": "*"}
        made = app.request("POST", "/v1/categories", 201, json={"title": name}, **login)
        assert cors(app.request("DELETE", f"/v1/categories/{made.json()['id']}", 204, **login)) == {"allow-origin": "*"}

    # A browser sends these with no preflight, and may add a password that it remembers.
    for kind in ("", "text/plain; application/json", "application/x-www-form-urlencoded", "multipart/form-data"):
        headers = {"content-type": kind} if kind else {}
        app.request("POST", "/v1/categories", 403, content='{"title": "No"}', headers=headers, auth=("me", token))


def test_what_needs_no_credential_or_only_a_cookie_is_not_shared(web):
    stranger = Visit(web, headers=ELSEWHERE)
    assert cors(stranger.get("/")) == cors(stranger.request("OPTIONS", "/", 403)) == {}
    assert cors(stranger.get("/v1/me", 401)) == {"allow-origin": "*"}
    ada = web.sign_in("ada")
    assert cors(ada.get("/", headers=ELSEWHERE)) == {}
    ada.get("/v1/me", 401, headers=ELSEWHERE)
    ada.request("PUT", "/order", 403, headers=ELSEWHERE)
