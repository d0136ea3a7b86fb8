import json
import shutil

import pytest

import watchline
from support.project import source
from support.site import post
from support.waiting import until
from watchline.app.subscriptions.broadcast import Broadcast
from watchline.broker.streams import Streams
from watchline.events.work import SubscriptionMoved


@pytest.fixture
def publish(project, site):
    posts = [post("0")]
    project.watch(source("A", site.feed("/a", *posts)))
    project.run()

    def publish(*names):
        posts[:0] = [post(name, f"Pitfalls {name}") for name in reversed(names)]
        site.feed("/a", *posts)
        project.run()

    return publish


def names(out):
    return [json.loads(line)["payload"]["article_title"].split()[1] for line in out.splitlines()]


def given(project, group="g", *options):
    return names(project.call("subscribe", "kfm-candidate", "--group", group, "--no-follow", *options).out)


def subscription(project, **options):
    url = project.redis.url if project.redis else None
    return watchline.subscribe("kfm-candidate", group="g", workspace=project.root, redis=url, follow=False, **options)


def test_a_new_group_starts_at_the_beginning_and_a_known_one_resumes(project, publish):
    publish("a", "b")
    printed = project.call("subscribe", "kfm-candidate", "--group", "g", "--no-follow").out.encode().splitlines()
    assert printed == [line for line in project.lines() if b'"type":"kfm-candidate"' in line]
    publish("c")
    assert (given(project), given(project), given(project, "other")) == (["c"], [], ["a", "b", "c"])
    assert given(project, "g", "--from", project.lines().index(printed[1]) + 1) == ["b", "c"]
    assert "past the end" in project.call("subscribe", "all", "--group", "g", "--from", 5000, expect=2).err
    assert given(project) == []


def test_a_group_resumes_after_redis_and_the_index_are_lost_or_on_the_other_runner(project, publish, redis_server):
    publish("a")
    assert given(project) == ["a"]
    publish("b")
    redis_server.client.flushall()
    project.files.index.unlink()
    assert given(project) == ["b"]
    publish("c")
    project.redis = None if project.redis else redis_server
    assert given(project) == ["c"]


def test_an_event_is_acknowledged_only_after_it_was_handled(project, publish):
    publish("a", "b", "c")
    events = subscription(project)
    assert [next(events).payload["article_title"] for _ in "ab"] == ["Pitfalls a", "Pitfalls b"]
    events.close()
    assert given(project) == ["b", "c"]


def test_a_closed_pipe_loses_nothing(project, publish):
    publish("a")
    process = project.start("subscribe", "kfm-candidate", "--group", "g")
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (1, "")
    assert given(project) == ["a"]


@pytest.mark.slow
def test_members_of_a_group_share_the_work(project, publish):
    members = [project.launch("subscribe", "kfm-candidate", "--group", "g") for _ in range(2)]
    everything = []
    while not all(member.out() for member in members):
        assert len(everything) < 3000, "one member took all"
        publish(*(batch := [str(len(everything) + n) for n in range(1, 151)]))
        everything += batch
        until(lambda all_of=everything: sum(member.out().count("\n") for member in members) >= len(all_of))
    project.stop(*members)
    assert sorted(name for member in members for name in names(member.out())) == sorted(everything)


@pytest.mark.parametrize("kind", ["item-seen", "all"])
def test_any_type_can_be_read_from_behind_the_trim(project, publish, kind):
    project.settings("[redis]\nkeep-events = 2")
    publish(*map(str, range(1, 601)))
    expected = [line for line in project.event_lines() if kind == "all" or line.startswith(b'{"type":"item-seen"')]
    assert project.call("subscribe", kind, "--group", "g", "--no-follow").out.encode().splitlines() == expected
    assert project.call("subscribe", kind, "--group", "g", "--no-follow").out == ""


def test_after_a_restore_a_subscriber_is_told_and_misses_nothing(project, publish, site):
    publish("a")
    subscriber = project.launch("subscribe", "kfm-candidate", "--group", "g")
    backup = shutil.copy(project.files.log, project.root / "backup")
    publish("b", "c", "d")
    until(lambda: "Pitfalls d" in subscriber.out())
    backup.replace(project.files.log)
    site.feed("/a", post("e", "Pitfalls e"), post("0"))
    project.run()
    until(lambda: "Pitfalls e" in subscriber.out())
    assert "cut or restored" in subscriber.err()


def test_a_restore_while_an_event_is_in_hand_hides_nothing(inline, site):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    backup = shutil.copy(inline.files.log, inline.root / "backup")
    site.feed("/a", *(post(name) for name in "bcd0"), post("a", "Pitfalls a"))
    inline.run()
    events = watchline.subscribe("kfm-candidate", group="g", workspace=inline.root, follow=False)
    assert next(events).payload["article_title"] == "Pitfalls a"
    backup.replace(inline.files.log)
    site.feed("/a", post("e", "Pitfalls e"), post("0"))
    inline.run()
    assert [event.payload["article_title"] for event in events] == ["Pitfalls e"]


def test_a_checkpoint_that_lands_in_a_restored_log_hides_nothing(inline, site):
    inline.watch(source("A", site.feed("/a", post("0"))))
    inline.run()
    with inline.files.store() as store:
        store.append(SubscriptionMoved(event_type="kfm-candidate", group="g", position=500))
    site.feed("/a", post("e", "Pitfalls e"), post("0"))
    inline.run()
    events = watchline.subscribe("kfm-candidate", group="g", workspace=inline.root, follow=False)
    assert [event.payload["article_title"] for event in events] == ["Pitfalls e"]


def test_a_restore_that_the_relay_has_not_seen_yet_gets_no_old_checkpoint(on_redis, site):
    on_redis.watch(source("A", site.feed("/a", post("0"))))
    on_redis.run()
    backup = shutil.copy(on_redis.files.log, on_redis.root / "backup")
    site.feed("/a", post("a", "Pitfalls a"), post("0"))
    on_redis.run()
    on_redis.call("subscribe", "kfm-candidate", "--group", "g", "--no-follow")
    with Streams.at(on_redis.redis.url, "watchline") as streams, on_redis.files.store() as store:
        streams.redis.delete(streams.positions)  # As before the group's first checkpoint.
        backup.replace(on_redis.files.log)
        Broadcast(streams, store, 100).sync_groups(checkpoint=True)
    assert on_redis.events("subscription-moved") == []


@pytest.mark.slow
def test_another_host_needs_no_serve_until_redis_is_wiped(on_redis, site):
    on_redis.watch(source("A", site.feed("/a", post("a", "Pitfalls a"))))
    on_redis.run("--since", "2020-01-01")

    def subscribe(kind):
        process = on_redis.elsewhere("subscribe", kind, "--group", "g", "--no-follow")
        return process.wait(60), process.out().count("\n"), "start `watchline serve`" in process.err()

    assert [subscribe(kind) for kind in ("kfm-candidate", "item-seen", "item-seen")] == [(0, 1, False)] * 2 + [
        (0, 0, False)
    ]
    on_redis.redis.client.flushall()
    assert subscribe("kfm-candidate") == (1, 0, True)


def test_mistakes_are_named(inline):
    assert 'did you mean "kfm-candidate"' in inline.call("subscribe", "kfm-canidate", "--group", "g", expect=2).err
    assert "group name" in inline.call("subscribe", "all", "--group", "a b", expect=2).err
    inline.files.settings.unlink()
    assert "there is no log" in inline.call("subscribe", "all", "--group", "g", "--no-follow", expect=2).err


@pytest.mark.slow
def test_an_event_in_hand_does_not_acknowledge_the_one_that_has_its_position_after_a_restore(on_redis, site):
    def subscription():
        url = on_redis.redis.url
        return watchline.subscribe("item-classified", group="g", workspace=on_redis.root, redis=url, follow=False)

    on_redis.watch(source("A", site.feed("/a", post("0"))))
    on_redis.run()
    assert not list(subscription())
    backup = shutil.copy(on_redis.files.log, on_redis.root / "backup")
    site.feed("/a", post("lost"), post("0"))
    on_redis.run()
    in_hand = next(events := subscription())
    backup.replace(on_redis.files.log)
    site.feed("/a", post("new"), post("0"))
    on_redis.run()
    assert [(event.position, event.payload["item_id"]) for event in events] == [(in_hand.position, "new")]
