import json

import pytest

from support.project import source
from watchline.producers.attempt import Attempt


def model(name, price="1", **fields):
    return {"id": name, "name": name.title(), "pricing": {"prompt": price, "completion": "2"}, **fields}


@pytest.fixture
def catalog(project, site):
    project.watch(source("A", site.feed("/a")))
    project.settings(f'[openrouter]\nurl = "{site.url("/models")}"')
    return lambda *models, **rest: site.serve("/models", json.dumps({"data": models, **rest}).encode())


def pin(project, *models):
    pins = dict(zip(("opus", "sonnet", "haiku"), models, strict=False))
    project.write(".design/config.json", {"other": 1, "openrouter_tier_overrides": pins})


def drift(project, *flags):
    return [item["title"] for item in project.run("--json", *flags).json["items"]]


def test_with_no_pin_the_catalog_is_skipped_without_a_word(project, site, catalog):
    pin(project)
    done = project.run()
    assert site.paths() == ["/a"]
    assert "openrouter" not in (done.out + done.err + project.report).lower()


def test_only_pinned_models_that_are_going_away_are_surfaced_and_only_once(project, catalog):
    pin(project, "gone", "expiring", "dearer")
    catalog(*map(model, ["gone", "expiring", "dearer", "unpinned"]))
    project.run()
    catalog(model("expiring", expiration_date="2031-01-01"), model("dearer", "9"), model("fresh"))
    done = project.run("--json").json
    assert sorted(item["title"] for item in done["items"]) == [
        "expiring is deprecated and expires on 2031-01-01",
        "gone is withdrawn",
    ]
    assert "## model-drift (2)" in project.report
    assert [tuple(row.values()) for row in done["catalog_drift"]] == [
        ("dearer", "pricing-change", False),
        ("expiring", "deprecated", True),
        ("fresh", "new-model", False),
        ("gone", "withdrawn", True),
        ("unpinned", "withdrawn", False),
    ]
    assert drift(project) == []


def test_a_pin_on_a_model_that_is_already_deprecated_is_surfaced(project, catalog):
    pin(project, "fine")
    catalog(model("fine"), model("old", status="Deprecating"))
    project.run()
    pin(project, "old")
    assert drift(project) == ["old is deprecated"]


def test_each_withdrawal_is_news_and_refresh_hides_none(project, catalog):
    pin(project, "flaky")
    for _ in range(2):
        catalog(model("flaky"), model("other"))
        assert drift(project) == []
        catalog(model("other"))
        assert drift(project, "--refresh") == []
        assert drift(project) == ["flaky is withdrawn"]


def test_an_empty_or_partial_catalog_withdraws_nothing(project, catalog):
    pin(project, "mine")
    catalog(model("mine"))
    project.run()
    catalog()
    assert (drift(project), project.notes) == ([], ["- openrouter-catalog: the catalog is empty"])
    catalog(model("other"), links={"next": "/models?offset=1"})
    assert drift(project) == []
    assert "only one page" in project.notes[0]


def test_an_existing_cache_is_the_first_prior_catalog(project, catalog):
    pin(project, "mine")
    project.write(".design/cache/openrouter-models.json", {"models": [model("mine"), model("other")]})
    catalog(model("other"))
    assert drift(project) == ["mine is withdrawn"]


def test_the_catalog_is_not_a_feed_that_was_read(project, site, catalog):
    pin(project, "a/one")
    catalog(model("a/one"))
    assert "for 1 feeds" in project.run().out
    site.answer("/a", 500)
    assert "no source could be read" in project.run(expect=1).err


@pytest.mark.parametrize("placeholder", ["2098-12-31", "2099-12-31T00:00:00Z", "9999-12-31", ""])
def test_a_placeholder_date_is_no_deprecation_and_a_real_one_after_it_is(project, catalog, placeholder):
    pin(project, "mine")
    catalog(model("mine"))
    project.run()
    catalog(model("mine", expiration_date=placeholder))
    done = project.run("--json").json
    assert (done["items"], done["catalog_drift"]) == ([], [])
    catalog(model("mine", expiration_date="2031-01-01"))
    assert drift(project) == ["mine is deprecated and expires on 2031-01-01"]


def test_a_catalog_from_a_worker_that_drops_the_pins_loses_no_withdrawal(inline, site, monkeypatch):
    inline.watch(source("A", site.feed("/a")))
    inline.settings(f'[openrouter]\nurl = "{site.url("/models")}"')
    pin(inline, "gone")
    site.serve("/models", json.dumps({"data": [model("gone"), model("kept")]}).encode())
    inline.run()
    site.serve("/models", json.dumps({"data": [model("kept")]}).encode())
    with monkeypatch.context() as older:
        check = Attempt.check
        older.setattr(Attempt, "check", lambda attempt: check(attempt).model_copy(update={"pins": ()}))
        assert drift(inline) == []
    assert "upgrade it" in inline.call("sources", "show", "openrouter-catalog").out
    assert drift(inline) == ["gone is withdrawn"]
