"""Guessing is slowed, without locking a person out or making a feed reader slow."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from support.dashboard import Visit
from support.waiting import until
from watchline.app.people import authenticator
from watchline.app.people.authenticator import Authenticator, ThrottledError
from watchline.app.people.throttle import Throttle


def coming_from(address):
    return {"x-forwarded-for": address}


@pytest.fixture
def hashed(monkeypatch):
    """The passwords that argon2 was given."""
    real, given = authenticator.password_matches, []
    monkeypatch.setattr(authenticator, "password_matches", lambda *pair: given.append(pair[1]) or real(*pair))
    return given


@pytest.fixture
def still_clock(monkeypatch):
    monkeypatch.setattr(authenticator, "monotonic", lambda: 1000.0)


@pytest.mark.parametrize("name", ["ada", "nobody"])
def test_guesses_at_a_name_are_slowed_on_every_way_in_but_its_owner_is_not(web, still_clock, hashed, name):
    ada = web.sign_in("ada")
    for number in range(5):
        web.get("/", 401, auth=(name, "guess"), headers=coming_from(f"192.0.2.{number}"))
    (stranger := Visit(web, headers=coming_from("192.0.2.9"))).read_csrf("/sign-in")
    refused = stranger.post("/sign-in", {"name": name, "password": ada.password}, 429)
    assert (refused.headers["retry-after"], "Try again in 2 seconds" in refused.text) == ("2", True)
    assert "error_message" in stranger.get("/v1/me", 429, auth=(name, ada.password)).json()
    assert hashed == [ada.password, *["guess"] * 5]
    stranger.get("/", auth=(name, ada.token()))
    ada.get("/")
    web.sign_in("ada", password=ada.password)


def test_a_right_password_is_hashed_once(web, hashed):
    password = web.project.call("people", "add", "ada", "--json").json["password"]
    with ThreadPoolExecutor(10) as pool:
        list(pool.map(lambda _: web.get("/v1/none", 404, auth=("ada", password)), range(20)))
    assert hashed == [password]


def test_one_hash_runs_at_a_time_and_only_a_few_wait_for_it(inline, cheap_hashes, monkeypatch):
    release, started, checker = Event(), [], Authenticator(inline.files)
    monkeypatch.setattr(authenticator, "password_matches", lambda *pair: started.append(pair) or not release.wait(60))
    with ThreadPoolExecutor(20) as pool:
        tries = [pool.submit(checker.with_password, f"p{number}", "guess", f"192.0.2.{number}") for number in range(20)]
        until(lambda: started and sum(one.done() for one in tries) == 4)
        assert len(started) == 1
        release.set()
    assert sum(isinstance(one.exception(), ThrottledError) for one in tries) == 4


def guesses_in_a_day(throttle, attempt):
    """Each is made the moment that it is allowed."""
    now, count = 0.0, 0
    while (now := now + throttle.wait(*attempt(count), now)) < 86_400:
        throttle.failed(*attempt(count), now)
        assert throttle.wait("ada", "203.0.113.1", now) <= 30
        count += 1
    return count


def test_how_many_guesses_a_day_allows():
    assert guesses_in_a_day(Throttle(), lambda number: ("ada", "192.0.2.1")) < 310
    assert guesses_in_a_day(Throttle(), lambda number: (f"p{number}", f"2001:db8::{number:x}")) < 310
    assert guesses_in_a_day(Throttle(), lambda number: ("ada", f"client {number}")) < 2_900


def test_failures_are_forgiven_in_time_and_take_bounded_memory():
    throttle = Throttle()
    for number in range(6_000):
        throttle.failed(f"p{number}", f"client {number}", 0)
        throttle.failed("ada", "192.0.2.1", 0)
    assert len(throttle._failures) == 10_000
    throttle.failed("ada", "192.0.2.1", 86_400)
    assert throttle.wait("ada", "192.0.2.1", 86_400) == 0
