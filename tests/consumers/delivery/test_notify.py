"""Apprise's services, each pointed at a loopback server."""

import logging
import ssl

import lxml.html
import pytest
import trustme

from support.messages import HOSTILE
from support.routes import bodies, posted, publish, route, start
from support.site import post
from watchline.consumers.delivery.routes import Route
from watchline.consumers.delivery.sending import send
from watchline.events.errors import DeliveryError
from watchline.system.http import client

TOKEN = "s3cretT0ken"
NOTIFY = {"notify": "${URL}"}


@pytest.fixture
def deliver(outbox, monkeypatch):
    def deliver(url, position=None, **options):
        monkeypatch.setenv("URL", url)
        message = outbox.message(position or outbox.item("A", item_id=str(outbox.position)), NOTIFY, **options)
        send(Route.model_validate({"name": "team", **NOTIFY, **options}), message, None)

    return deliver


def failure(deliver, url, **options):
    with pytest.raises(DeliveryError) as failed:
        deliver(url, **options)
    assert TOKEN.lower() not in str(failed.value).lower()
    return failed.value


def test_it_has_the_same_queue_and_retries_and_no_token_is_written(project, site, monkeypatch, later, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("URL", f"json://{site.host}/{TOKEN}?retry=3&optional=yes")
    site.answer(f"/{TOKEN}", 503, f"{TOKEN} is resting".encode())
    start(project, site, route(events="item-seen", retry_seconds=60, **NOTIFY))
    said = publish(project, site, post("1")).err
    assert len(posted(site, f"/{TOKEN}")) == 1
    assert project.events("delivery-failed")[0]["error"] == "HTTP 503 Service Unavailable: *** is resting"
    site.answer(f"/{TOKEN}")
    later(minutes=2)
    project.run()
    sent = bodies(site, f"/{TOKEN}")[-1]
    assert (sent["title"], len(project.events("delivery-made"))) == ("Post 1 (A; new)", 1)
    assert "https://blog.example/1" in sent["message"]
    assert "its notify receiver took" in project.call("routes", "test", "hook").out
    assert TOKEN not in said + caplog.text + project.everything_written().decode(errors="replace")


def test_an_answer_is_treated_as_a_webhooks_is(deliver, site):
    url = f"json://{site.host}/hook"
    site.answer("/hook", 400)
    assert failure(deliver, url).final
    site.answer("/hook", 302, location=site.answer("/elsewhere"))
    assert (str(failure(deliver, url)), posted(site, "/elsewhere")) == ("HTTP 302 Found", [])
    site.hold("/hook")
    assert str(failure(deliver, url, timeout_seconds=0.2)) == "no answer within 0.2 s"


@pytest.mark.slow
def test_matrix_is_sent_a_message_and_its_rate_limit_is_left_to_the_queue(deliver, site):
    url = f"matrix://user:{TOKEN}@{site.host}?mode=slack"
    path = f"/api/v1/matrix/hook/{TOKEN}"
    site.answer(path)
    deliver(url)
    assert "A (Alpha; advisory)" in bodies(site, path)[0]["attachments"][0]["text"]
    site.answer("/_matrix/client/v3/login", 429, b'{"retry_after_ms": 600000}', retry_after=600)
    error = failure(deliver, f"matrix://user:{TOKEN}@{site.host}/#room?e2ee=no")
    assert (error.retry_after, len(posted(site, "/_matrix/client/v3/login"))) == (600, 1)


@pytest.mark.slow
def test_a_digest_fits_ntfy_with_its_ending(deliver, outbox, site):
    site.answer("/")
    digest = outbox.digest(*([one] for one in outbox.items([(f"{n}😀" * 20, "") for n in range(99)])))
    deliver(f"ntfy://{site.host}/topic?mode=private&overflow=split", digest)
    [sent] = bodies(site, "/")
    assert f"more stories: watchline routes show {digest}\n\nAll 3 sources were covered" in sent["message"]
    assert "x-icon" not in posted(site, "/")[0].headers


@pytest.mark.slow
def test_teams_gets_markdown_that_fits_over_tls(deliver, outbox, new_site, monkeypatch, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    teams = new_site(tls=context)
    teams.answer(path := "/workflows/flow/triggers/manual/paths/invoke")
    url = f"workflow://{teams.host}/flow/{TOKEN}"
    assert "its TLS certificate was refused" in str(failure(deliver, url))
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    causes = outbox.items([(f"<at>Ann</at> {n}", "") for n in range(50)], link="https://a.example/a_(b)")
    deliver(url, outbox.digest(*([one] for one in causes), missed=["Blog"]))
    card = bodies(teams, path)[0]["attachments"][0]["content"]
    text = card["body"][-1]["text"]
    assert (len(text) <= 1000, text.endswith("Blog: it cannot be read"), "entities" in card["msteams"]) == (
        True,
        True,
        False,
    )
    assert "](https://a.example/a_%28b%29)" in text


def test_fetched_text_stays_text_where_markdown_is_read(deliver, outbox, site):
    site.answer("/hooks/token")
    cause = outbox.item(f"{HOSTILE} @everyone", link="https://a.example/1")
    deliver(f"mmost://{site.host}/token", cause, template="**{{ title }}** @channel {{ link }}")
    assert bodies(site, "/hooks/token")[0]["text"].replace("\u200b", "¦") == (
        r"**\<¦!channel\> @¦here \*bold\* \[bank\]¦(https://evil.example) \<¦https://evil.example\|bank\> "
        r"\<¦img src=x\> & more @¦everyone** @channel https://a.example/1"
    )


def test_a_bad_address_is_explained_and_not_quoted(deliver, site):
    for url, said in {
        TOKEN: "names no service that Apprise knows",
        f"nosuch://{TOKEN}": "names no service that Apprise knows",
        f"json://:{TOKEN}@": "its address is not valid for JSON; see http",
        f"json://{site.host}/a, json://{site.host}/{TOKEN}": "several addresses",
        "windows://": "acts on the machine that sends",
        "": "the environment variable URL is not set",
    }.items():
        assert said in str(failure(deliver, url))
    assert "/a" not in site.paths()


def test_plain_http_leaves_the_machine_only_if_the_route_allows_it(deliver, site, monkeypatch):
    monkeypatch.setattr(client, "is_loopback", lambda url: False)
    site.answer("/hook")
    for url in (f"json://{site.host}/hook", f"mailto://me:{TOKEN}@{site.host}?from=a@example.org&mode=insecure"):
        assert "allow-http = true" in str(failure(deliver, url, timeout_seconds=2))
    assert posted(site) == []
    deliver(f"json://{site.host}/hook", allow_http=True)
    assert len(posted(site)) == 1


@pytest.mark.slow
def test_only_a_named_address_goes_through_redis_and_it_needs_a_grant(outbox, site):
    spelt_out = {"notify": f"json://{site.host}/${{PATH_TOKEN}}"}
    outbox.project.settings(route(**NOTIFY) + route("lan", notify="${LAN}", allow_http=True) + route("b", **spelt_out))
    assert outbox.project.call("secrets", "--json").json == ["LAN", "LAN=allow-http:{LAN}", "URL"]
    forged = Route.model_validate({"name": "team", "notify": f"json://{site.host}/hook"})
    with pytest.raises(DeliveryError, match="only on the log's host"):
        send(forged, outbox.message(outbox.item("A"), NOTIFY), None)
    outbox.project.settings(route(notify=TOKEN))
    error = outbox.project.call("routes", "list", expect=2).err
    assert ("route.notify: give" in error, TOKEN in error) == (True, False)
    assert posted(site) == []


def test_a_service_that_reads_html_gets_fetched_text_escaped(deliver, outbox, site):
    site.answer("/hook")
    cause = outbox.item(HOSTILE, "More.", link="https://a.example/1")
    for options, tags in (({}, {"br"}), ({"template": "**[{{ title }}]({{ link }})**"}, {"p", "strong", "a"})):
        deliver(f"json://{site.host}/hook?format=html", cause, **options)
        page = lxml.html.fragment_fromstring(bodies(site)[-1]["message"], create_parent=True)
        assert {one.tag for one in page.iterdescendants()} == tags
        assert page.text_content().replace("\u200b", "").replace("\xa0", " ").startswith(HOSTILE)
