"""Commands and pages speak of the sources and the times that were asked for, and of no others."""

import pytest

from support.dashboard import Dashboard
from support.project import source
from support.site import post


@pytest.mark.parametrize("more", [[], ["--dry-run"]])
def test_run_checks_each_source_that_is_named(project, site, more):
    project.watch(*(source(name, site.feed(f"/{name}", post("1"))) for name in "abc"))
    checks = project.run("--source", "c", "--feed", "a", "--source", "A", "--json", *more).json["checks"]
    assert [check["source_id"] for check in checks] == ["a", "c"]
    assert "nope" in project.run("--source", "nope", "--source", "a", *more, expect=2).err


@pytest.mark.slow
def test_a_removed_source_is_no_warning_on_the_news_page(inline, site):
    inline.watch(*(source(name, site.feed(f"/{name}", post("1"))) for name in "ab"))
    inline.run()
    inline.call("sources", "remove", "b")
    assert "not covered" not in Dashboard(inline).text("/")
    assert inline.call("coverage", "b", "--json").json[0]["not_covered"] == ["removed"]


@pytest.mark.parametrize(
    ("span", "problem"),
    [(["--since", "2999-01-01"], "in the future"), (["--since", "2021-01-01", "--until", "2020-01-01"], "swap")],
)
def test_coverage_refuses_a_span_that_holds_no_past_time(inline, site, span, problem):
    inline.watch(source("A", site.feed("/a", post("1"))))
    inline.run()
    assert problem in inline.call("coverage", "a", *span, expect=2).err
