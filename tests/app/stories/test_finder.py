"""What is recorded, and when."""

from watchline.app.config.stories import StorySettings
from watchline.app.stories.finder import StoryFinder
from watchline.consumers.stories import matcher
from watchline.events.stories import StoriesMatched, StoriesMerged, StorySplit

CVE = "CVE-2031-4242"


def matched(wire):
    return wire.store.read(lambda state: [event.payload for event in state.log.events(StoriesMatched)])


def test_a_baseline_old_items_and_a_quiet_log_append_nothing(wire, later):
    wire.add("a1", CVE)
    wire.add("b1", CVE)
    later(days=10)
    wire.add("c1", CVE, change="baseline")
    assert (wire.stories(), matched(wire)) == ([], [])
    wire.add("d1", CVE)
    wire.add("e1", CVE, change="backlog")
    assert wire.stories() == wire.stories() == ["d1 e1"]
    assert len(matched(wire)) == 1


def before_the_write(wire, monkeypatch, step):
    write = wire.store.write

    def once(decide):
        monkeypatch.setattr(wire.store, "write", write)
        step()
        return write(decide)

    monkeypatch.setattr(wire.store, "write", once)


def test_a_decision_that_another_process_overtook_is_dropped(wire, monkeypatch):
    wire.add("a1", CVE)
    wire.add("b1", CVE)
    before_the_write(wire, monkeypatch, StoryFinder(wire.store, StorySettings()).catch_up)
    assert wire.stories() == ["a1 b1"]
    assert len(matched(wire)) == 1


def test_a_restored_log_is_judged_as_it_is_now(wire, monkeypatch):
    wire.add("a1", "IBM to acquire HashiCorp")
    backup = wire.store.log.path.read_bytes()
    wire.add("b1", "IBM is to acquire HashiCorp")

    def restore():
        wire.store.log.path.write_bytes(backup)
        wire.add("b1", "Gardening")

    before_the_write(wire, monkeypatch, restore)
    assert wire.stories() == []
    wire.add("c1", "IBM will acquire HashiCorp")
    assert wire.stories() == ["a1 c1"]


def test_a_flood_is_judged_without_the_model(wire, monkeypatch, caplog, tmp_path):
    monkeypatch.setattr("watchline.app.stories.finder.FLOOD", 1)
    wire.finder.settings = StorySettings(model=str(tmp_path))  # It holds no model, which would cost a warning.
    wire.add("a1", "IBM to acquire HashiCorp for $6.4 billion")
    wire.add("b1", "HashiCorp shareholders weigh takeover bid from IBM")
    assert (wire.stories(), caplog.messages) == (["a1 b1"], [])


def test_a_fault_in_the_matcher_leaves_the_items_alone(wire, monkeypatch, caplog):
    wire.add("a1", CVE)
    wire.add("b1", CVE)
    monkeypatch.setattr(matcher, "clues_of", lambda *_: 1 / 0)
    assert wire.stories() == wire.stories() == []
    assert caplog.messages == ["2 items are left out of stories: ZeroDivisionError: division by zero"]


def test_a_split_ends_both_ties_for_good_and_a_merge_is_soft(wire):
    for name in ("a1", "b1", "c1"):
        wire.add(name, f"{CVE} in libfoo")
    assert wire.hard_groups() == ["a1 b1 c1"]
    wire.store.append(StorySplit(person="ada", item=wire.ids["a1"]))
    wire.add("a1", f"{CVE} in libfoo, again", change="edited")
    assert wire.stories() == wire.hard_groups() == ["b1 c1"]
    wire.add("d1", f"{CVE} in libfoo")
    assert wire.stories() == ["b1 c1 d1"]
    wire.store.append(StoriesMerged(person="bo", items=(wire.ids["b1"], wire.ids["a1"])))
    assert (wire.stories(), wire.hard_groups()) == (["a1 b1 c1 d1"], ["b1 c1 d1"])
    assert wire.reason("a1") == f"It was merged with item {wire.ids['b1']} by bo."


def test_replay_gives_the_same_stories_without_the_matcher(wire, monkeypatch):
    for name in ("a1", "b1", "c1"):
        wire.add(name, "IBM to acquire HashiCorp")
        wire.stories()
    wire.store.append(StorySplit(person="ada", item=wire.ids["a1"]))
    assert wire.stories() == ["b1 c1"]
    monkeypatch.delattr(matcher.StoryMatcher, "match")
    with wire.store.private_view() as replayed:
        assert replayed.read(lambda state: state.log.digest()) == wire.store.read(lambda state: state.log.digest())
