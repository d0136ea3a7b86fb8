import email
import email.policy
import json
import sys

import pytest
from aiosmtpd.controller import Controller
from standardwebhooks import Webhook, WebhookVerificationError

from support.project import source
from support.redis_server import free_port
from support.routes import KEY, bodies, posted, publish, route, start
from support.site import post
from support.waiting import until
from watchline.consumers.delivery.retries import after_failure
from watchline.consumers.delivery.routes import Route
from watchline.events import times
from watchline.events.errors import DeliveryError


def test_a_webhook_is_signed_sent_once_and_never_by_replay(project, site):
    start(project, site, route(webhook=site.answer("/hook", 204)))
    publish(project, site, post("1", "Café"), post("2", "Our webinar"))
    project.files.index.unlink()
    project.call("replay")
    project.run()
    [visit] = posted(site)
    message = Webhook(KEY).verify(visit.body, visit.headers)
    assert (message["type"], message["payload"]["title"]) == ("item-classified", "Café")
    with pytest.raises(WebhookVerificationError):
        Webhook(KEY).verify(visit.body + b" ", visit.headers)
    assert [made["delivery_id"] for made in project.events("delivery-made")] == [visit.headers["webhook-id"]]
    assert KEY[6:].encode() not in project.everything_written()


def test_a_new_route_starts_from_now(inline, site):
    start(inline, site)
    publish(inline, site, post("before"))
    inline.settings(route(webhook=site.answer("/hook")))
    publish(inline, site, post("after"))
    assert [body["payload"]["item_id"] for body in bodies(site)] == ["after"]


def test_routes_choose_by_type_class_and_source(inline, site):
    choices = {
        "spec": {"classes": ["spec-change"]},
        "a": {"sources": ["a"], "events": ["kfm-candidate", "item-classified"]},
        "health": {"events": ["source-broke", "source-recovered", "coverage-gap"]},
    }
    start(inline, site, *(route(name, webhook=site.answer(f"/to-{name}"), **rest) for name, rest in choices.items()))
    site.feed("/b", post("b", "New rule", pubDate="01 Jan 2099"))
    publish(inline, site, post("1", "Pitfalls"))
    site.answer("/b", 500)
    inline.run()
    inline.run()
    site.feed("/b", post("b"))
    inline.run()
    assert [body["payload"]["item_id"] for body in bodies(site, "/to-spec")] == ["b"]
    assert [body["type"] for body in bodies(site, "/to-a")] == ["item-classified", "kfm-candidate"]
    assert [body["type"] for body in bodies(site, "/to-health")] == ["coverage-gap", "source-broke", "source-recovered"]


def test_a_candidate_s_headline_links_to_its_article(inline, site):
    start(inline, site, route(slack=site.answer("/hook"), events=["kfm-candidate"]))
    publish(inline, site, post("1", "Pitfalls"))
    [body] = bodies(site)
    assert body["text"] == "Possible failure mode: Pitfalls\nhttps://blog.example/1\nAbout 1."


def test_a_delivery_keeps_its_id_ends_parked_and_can_be_retried(project, site):
    start(project, site, route(webhook=site.answer("/hook", 503), attempts=3))
    publish(project, site, post("1"))
    project.run()
    assert len(posted(site)) == 3
    [parked] = project.call("streams", "parked", "--json").json
    assert (parked["group"], parked["error"]) == ("route:hook", "HTTP 503 Service Unavailable (attempt 3)")
    assert "is parked" in project.call("status", "--check", expect=3).out
    site.answer("/hook")
    project.call("streams", "retry", parked["id"])
    project.run()
    assert len({visit.headers["webhook-id"] for visit in posted(site)}) == len(project.events("delivery-made")) == 1
    project.call("status", "--check")


def test_retry_after_outlasts_the_process_and_delays_no_other_route(project, site):
    start(
        project,
        site,
        route(webhook=site.answer("/hook", 429, retry_after=3600)),
        route("b", webhook=site.answer("/ok")),
    )
    assert "route hook: 2 deliveries wait" in publish(project, site, post("1"), post("2")).err
    project.run()
    assert (len(posted(site)), len(posted(site, "/ok"))) == (1, 2)
    assert [row["attempts"] for row in project.call("streams", "pending", "--json").json] == [1, 0]


def test_a_message_that_is_refused_blocks_none_after_it(inline, site):
    site.handle("/hook", lambda request: request.reply(400 if b"Bad" in request.visit.body else 200))
    start(inline, site, route(webhook=site.url("/hook")))
    publish(inline, site, post("2"), post("1", "Bad"))
    assert [body["payload"]["item_id"] for body in bodies(site)] == ["1", "2"]
    inline.call("streams", "retry", "--discard", expect=2)
    assert inline.call("streams", "retry", "--discard", "--all").out == "Discarded 1.\n"
    inline.run()
    assert (len(posted(site)), inline.call("streams", "parked", "--json").json) == (2, [])


@pytest.mark.slow
def test_a_receiver_that_hangs_delays_no_other_and_its_message_survives_a_kill(project, site):
    start(
        project, site, route(webhook=site.answer("/hook"), timeout_seconds=600), route("b", webhook=site.answer("/ok"))
    )
    holding, _ = site.hold("/hook")
    fleet = project.serve(roles=("worker", "consume classifier", "consume delivery"))
    site.feed("/a", post("1"), post("0"))
    until(holding.is_set)
    site.feed("/a", post("2"), post("1"))
    until(lambda: len(project.events("delivery-made", route="b")) == 2)
    sender = fleet.get("consume delivery", fleet["serve"])
    sender.kill()
    sender.wait()
    project.launch("consume", "delivery") if project.redis else project.serve()
    until(lambda: len(project.events("delivery-made", route="hook")) == 2)
    first, again, second = (visit.headers["webhook-id"] for visit in posted(site))
    assert first == again != second


def test_slack_gets_text_as_text_and_a_digest_that_fits(project, site, monkeypatch):
    monkeypatch.setenv("SLACK", site.answer("/services/T0KEN"))
    start(project, site, route(slack="${SLACK}", events=["report-published"]))
    site.feed("/b", post("b", "&lt;!channel&gt; a & b"))
    publish(project, site, *(post(str(n), f"Post {n} " + "😀" * 50) for n in range(1, 200)))
    text = bodies(site, "/services/T0KEN")[-1]["text"]
    assert 3500 < len(text.encode("utf-16-le")) // 2 <= 4000
    assert "&lt;!channel&gt; a &amp; b" in text
    assert "more stories: watchline routes show" in text
    assert text.splitlines()[-1].startswith("All 2 sources were covered")
    assert b"T0KEN" not in project.everything_written()


def test_mail_has_a_text_part_and_a_title_adds_no_header(inline, site, cleanup):
    letters = []

    class Mailbox:
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            letters.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default)))
            return "250 OK"

    server = Controller(Mailbox(), hostname="127.0.0.1", port=free_port(), server_hostname="localhost")
    server.start()
    cleanup.callback(server.stop)
    fields = {
        "email": ["a@example.org", "b@example.org"],
        "from": "w@example.org",
        "smtp": f"smtp://127.0.0.1:{server.port}",
    }
    start(inline, site, route(**fields))
    publish(inline, site, post("1", "Ünï =?utf-8?q?=0D=0ABcc:_x@example.org?="))
    [(recipients, letter)] = letters
    assert (recipients, letter["Bcc"], letter.get_content_type()) == (fields["email"], None, "multipart/alternative")
    assert letter["Subject"].startswith("Ünï ")
    assert "https://blog.example/1" in letter.get_body(["plain"]).get_content()


@pytest.mark.slow
def test_a_command_gets_the_event_on_stdin_and_runs_only_on_the_logs_host(project, site, tmp_path):
    start(project, site, route(command=[sys.executable, "-c", "open('got', 'a').write(input())"]))
    project.serve(roles=("worker", "consume classifier", "consume delivery"))
    site.feed("/a", post("1", "$(touch made); `touch made`"), post("0"))
    until(lambda: project.events("delivery-made"))
    assert json.loads((project.root / "got").read_text())["payload"]["title"] == "$(touch made); `touch made`"
    assert [path.parent for path in (*tmp_path.rglob("got"), *tmp_path.rglob("made"))] == [project.root]


def test_routes_test_tries_one_and_records_nothing(inline, site):
    inline.settings(route(webhook=site.answer("/hook")) + route("dead", webhook=site.url("/gone")))
    inline.call("routes", "test", "hook")
    assert Webhook(KEY).verify(posted(site)[0].body, posted(site)[0].headers)["type"] == "route-tested"
    assert "HTTP 404" in inline.call("routes", "test", "dead", expect=1).err
    assert 'did you mean "hook"' in inline.call("routes", "test", "hok", expect=2).err
    assert [row["name"] for row in inline.call("routes", "list", "--json").json] == ["hook", "dead"]
    assert not inline.files.output.exists()


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({}, "exactly one of"),
        ({"slack": "${S}", "classes": ["spec-chnage"]}, 'did you mean "spec-change"'),
        ({"slack": "${S}", "events": ["gap"]}, "cannot be sent"),
        ({"webhook": "https://h.example", "secret": "whsec_abcd"}, "keep the key out of this file"),
    ],
)
def test_a_bad_route_is_named_with_its_line(inline, fields, said):
    inline.watch(source("A", "a.xml"))
    inline.settings(route(**fields))
    error = inline.run(expect=2).err
    assert ("watchline.toml:" in error, said in error, "whsec_abcd" in error) == (True, True, False)


@pytest.mark.parametrize("command", [("list",), ("test", "hook")])
@pytest.mark.parametrize(
    ("fields", "meant"),
    [({"classes": "spec-chnage"}, "spec-change"), ({"sources": "nwes"}, "news"), ({"events": "item-sen"}, "item-seen")],
)
def test_the_routes_commands_refuse_a_misspelt_name(inline, site, command, fields, meant):
    if "sources" in fields:
        inline.watch(source("News", "a.xml"))
    inline.settings(route(webhook=site.answer("/hook"), **fields))
    assert f'did you mean "{meant}"' in inline.call("routes", *command, expect=2).err
    assert not site.visits


def test_what_a_removed_route_was_owed_is_parked_and_sent_when_it_comes_back(inline, site):
    hook = route(webhook=site.answer("/hook", 429, retry_after=3600))
    start(inline, site, hook)
    publish(inline, site, post("1"), post("2"))
    inline.settings("")
    assert "2 unsent events are parked" in inline.run().err
    assert "put it back" in inline.call("streams", "retry", expect=2).err
    assert 'did you mean "hook"' in inline.call("streams", "retry", "--group", "hok", expect=2).err
    site.answer("/hook")
    inline.settings(hook)
    inline.run()
    assert len(inline.events("delivery-made")) == 2
    inline.call("status", "--check")


@pytest.mark.slow
def test_a_batch_that_waits_in_redis_goes_to_the_routes_new_address(on_redis, site):
    start(on_redis, site, route(webhook=site.answer("/hook")))
    on_redis.serve()
    site.feed("/a", post("1"), post("0"))
    until(lambda: on_redis.redis.client.xlen("watchline:deliveries:hook"))
    on_redis.settings(route(webhook=site.answer("/new")))
    until(lambda: b"/new" in on_redis.redis.client.hget("watchline:routes", "hook"))
    on_redis.launch("consume", "delivery")
    until(lambda: on_redis.events("delivery-made"))
    assert (len(posted(site)), len(posted(site, "/new"))) == (0, 1)


def test_a_route_that_keeps_failing_is_an_alarm_before_anything_is_parked(inline, site):
    start(inline, site, route(webhook=site.answer("/hook", 503)))
    publish(inline, site, post("1"), post("2"))
    assert "attempts in a row have failed" in inline.call("status", "--check", expect=3).out


@pytest.mark.parametrize(("attempt", "streak", "pause"), [(1, 1, 1), (6, 6, 1), (1, 2, 4), (1, 50, 16)])
def test_one_messages_failures_do_not_lengthen_the_routes_pause(attempt, streak, pause):
    now = times.parse("2030-01-01")
    failed = after_failure(Route(name="r", command="true"), 1, attempt, streak, DeliveryError("no"), now)
    waits = [(times.parse(moment) - now).total_seconds() for moment in (failed.paused_until, failed.retry_at)]
    assert waits == [pause, 4 ** (attempt - 1)]


def test_a_login_goes_over_plain_http_only_where_the_route_allows_it(inline, site, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", site.url(""))
    site.answer("/hook")
    address = "http://me:hunter2@hooks.example/hook"
    inline.settings(route(webhook=address) + route("trusting", webhook=address, allow_http=True))
    assert "allow-http = true" in inline.call("routes", "test", "hook", expect=1).err
    assert not site.visits
    inline.call("routes", "test", "trusting")
    assert posted(site)[0].headers["authorization"].startswith("Basic ")
