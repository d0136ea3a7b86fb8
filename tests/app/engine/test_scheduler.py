"""The scheduler's one policy for lost jobs, under the plans of `run` and `serve`."""

import threading
from datetime import timedelta

import pytest

from support.project import source
from support.site import post
from watchline.app.application import Watchline
from watchline.app.engine.local_checks import LocalChecks
from watchline.app.engine.local_queue import LocalQueue
from watchline.app.engine.run_plan import RunPlan
from watchline.app.engine.scheduler import Finished, Scheduler
from watchline.app.engine.serve_plan import ServePlan
from watchline.app.run import sync_configuration
from watchline.events import times
from watchline.events.checks import RunOptions
from watchline.producers.http.spacing import LocalSpacing


class LosingQueue(LocalQueue):
    """Loses its first jobs, as dying workers would."""

    to_lose = 0

    def submit(self, requests):
        self.lost = requests if self.to_lose else []
        self.to_lose -= bool(self.lost)
        super().submit([] if self.lost else requests)

    def poll(self):
        yield Finished(lost=self.lost)
        yield from super().poll()


@pytest.fixture
def parts(inline, site, cleanup):
    inline.watch(source("A", site.feed("/a", post("1"))))
    app = cleanup.enter_context(Watchline(inline.files))
    sync_configuration(app, config := app.configuration)
    checks = LocalChecks(inline.files, app.recorder, LocalSpacing())
    return config, app.writable_store, LosingQueue(config, app.recorder, checks)


@pytest.mark.parametrize(("losses", "succeeded"), [(4, True), (5, False)])
def test_a_run_makes_a_lost_check_again_and_fails_it_at_the_fifth_loss(parts, site, losses, succeeded):
    config, store, queue = parts
    queue.to_lose = losses
    scheduler = Scheduler(store, plan := RunPlan(config, config.sources[:1], RunOptions()), queue)
    while not plan.is_done:
        scheduler.step()
    [result] = plan.results()
    assert (result.succeeded, "lost 5 times" in result.reason) == (succeeded, not succeeded)
    assert len(site.visits) == succeeded


def test_serve_names_a_source_whose_checks_keep_being_lost_and_goes_on_trying(parts, site, monkeypatch):
    config, store, queue = parts
    queue.to_lose, warned, now = 5, [], times.now()
    monkeypatch.setattr("watchline.app.engine.serve_plan.logger.warning", lambda *said: warned.append(said[1:]))
    scheduler = Scheduler(store, planner := ServePlan(config, config.settings.schedule), queue)
    for attempt in range(6):
        assert (site.visits, planner.checked, len(warned)) == ([], {}, attempt == 5)
        monkeypatch.setattr(times, "now", lambda at=now + timedelta(seconds=2 * attempt): at)
        scheduler.step()
    [(name, reason)] = warned
    assert (name, "lost 5 times" in reason, len(site.visits)) == ("a", True, 1)


def test_a_run_without_redis_checks_in_one_step_on_the_callers_thread(parts):
    config, store, queue = parts
    progress = []
    plan = RunPlan(config, config.sources[:1], RunOptions(), lambda *done: progress.append(threading.current_thread()))
    Scheduler(store, plan, queue).step()
    assert plan.is_done
    assert set(progress) == {threading.current_thread()}
