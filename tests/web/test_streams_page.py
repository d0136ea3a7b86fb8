"""The page of routes and queues, beside what `status` says."""

import shutil

import pytest
from lxml import html

from support.dashboard import Dashboard, texts
from support.project import source
from support.site import post
from support.waiting import until


def test_a_route_that_status_calls_failing_is_marked(troubled):
    problems = troubled.project.call("status", "--json").json["problems"]
    assert [one.partition(":")[0] for one in problems if one.startswith("route ")] == ["route team"]
    page = troubled.text("/streams")
    assert texts(page, "[aria-label=Routes] :is(.lead, .tag)") == ["team", "failing", "digest", "parked"]
    [told] = texts(page, ".trouble")
    assert all(words in told for words in ("team is failing", "1 message waits", "Failing since", "routes test team"))
    assert [row["state"] for row in troubled.project.call("routes", "list", "--json").json] == ["failing", "parked"]


def test_no_next_try_is_in_the_past(troubled):
    assert texts(troubled.text("/streams"), "[data-label='Next try']") == ["at the next run"]
    listed = troubled.project.call("streams", "pending").out
    assert ("at the next run" in listed, "ago" in listed) == (True, False)


def test_parked_and_pending_rows_say_what_the_event_is_and_link_to_it(troubled):
    page = html.fromstring(troubled.text("/streams"))
    [pending], [*_, parked] = (page.cssselect(f"[aria-label={name}] a") for name in ("Pending", "Parked"))
    assert pending.text == "kfm-candidate: Pitfalls of tabs"
    assert "Pitfalls of tabs" in texts(troubled.text(pending.get("href")), "h1")[0]
    report_id = troubled.project.call("report", "--json").json["id"]
    assert parked.text == f"report-published: {report_id}: 62 surfaced, 1 skipped"
    assert parked.get("href") == f"/reports/{report_id}"
    assert all(parked.text in troubled.project.call(*command).out for command in (["status"], ["streams", "parked"]))


def test_a_typo_in_the_settings_is_named_and_the_routes_of_the_log_still_show(troubled, inline):
    shutil.copytree(troubled.project.root, inline.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.sqlite*"))
    inline.settings('[[route]]\nname = "team"\nevnts = ["kfm-candidate"]\ncommand = ["false"]')
    page = Dashboard(inline).text("/streams")
    assert "evnts" in texts(page, ".notice.bad")[0]
    assert sorted(texts(page, "[aria-label=Routes] .lead")) == ["digest", "team"]
    assert "no route" not in page


@pytest.mark.slow
def test_pages_that_were_given_no_redis_do_not_deny_a_live_fleet(on_redis, site):
    on_redis.watch(source("A", site.feed("/a", post("0"))))
    on_redis.serve(roles=("worker",))
    on_redis.redis, address = None, on_redis.redis.url
    dashboard = Dashboard(on_redis)
    until(lambda: f"serve works through {address}" in texts(dashboard.text("/streams"), "main")[0])
    assert f"serve works through {address}; give --redis" in on_redis.call("status").out
