import pytest

from watchline.events.envelope import decode, encode
from watchline.events.work import RouteClosed
from watchline.store.checksums import Verdict, audit, id_of, is_ours, reseal, seal

STAMP, SESSION = "2026-03-09T09:00:00.000Z", "watchline-5f1c02ab"
FOREIGN = b'{"type":"deploy-finished","payload":{"title":"api 2.1"}}'


def line(name):
    return encode(RouteClosed(route=name), STAMP, SESSION)


def appended(log, *names, tail=()):
    lines = [line(name) for name in names]
    after = next(filter(None, map(id_of, reversed(log))), "")
    return [*log, *lines, seal([*tail, *lines], after, STAMP, SESSION)]


LOG = appended([*appended(appended([], "aa", "bb"), "cc", "dd", "ee"), FOREIGN], "f")


def judged(lines):
    """A letter for each line's verdict, with x for a stray; where lines are missing; the forks."""
    found = audit(lines)
    return "".join("sutdxm"[verdict] for verdict in found.verdicts), found.missing, found.forks


def test_old_lines_other_tools_lines_and_a_tail_are_valid():
    assert judged(LOG) == ("sssssssuss", [], {})
    assert decode(1, LOG[-1]).payload.after == id_of(LOG[6])
    assert judged(appended([line("old")], "a")) == ("uss", [], {})
    crashed = [*LOG, line("g"), line("h")[:50], FOREIGN]
    assert judged(crashed) == ("sssssssussutu", [], {})
    assert judged(appended(crashed, "i", tail=filter(is_ours, crashed[10:]))) == ("sssssssussstuss", [], {})
    assert audit(LOG[3:], 4, LOG[2]).positions(Verdict.UNCOVERED) == [8]


def test_every_changed_byte_is_pinned_on_its_line():
    for index in (0, 2, 3, 4, 5, 6, 8, 9):
        for at, byte in enumerate(LOG[index]):
            changed = LOG[index][:at] + bytes([byte ^ 1]) + LOG[index][at + 1 :]
            found = audit([*LOG[:index], changed, *LOG[index + 1 :]])
            blamed = found.positions(Verdict.DAMAGED, Verdict.STRAY)
            assert (blamed, found.missing, found.forks) == ([index + 1], [], {}), changed


def test_a_line_that_is_cut_anywhere_is_torn():
    numbers = b'{"type":"x","payload":{"a":[true,null,-1.5e-7],"b":false}}'
    nested = line("a").replace(b'"a"', b'"a","b":{"c":{"d":1}},"e":{}')
    for whole in (line('é\N{EN DASH}"\\\x01'), LOG[2], numbers, nested):
        assert {judged([whole[:size]])[0] for size in range(1, len(whole))} == {"t"}
    assert judged([line("{").replace(b'"}}', b"}}")])[0] == "u"


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("012356789", ("ssssssuss", [5], {})),
        ("012345679", ("sssssssus", [9], {})),
        ("01233456789", ("ssssxsssuss", [], {})),
        ("01234567089", ("sssssssuxss", [], {})),
        ("0124356789", ("sssxsssuss", [6], {})),
        ("01234567890", ("sssssssussx", [], {})),
        ("012789", ("sssuss", [4], {})),
        ("012345789", ("sssuuuuss", [4], {})),
        ("012345678989", ("sssssssussxx", [], {})),
        ("012893456", ("sssssssss", [4, 6], {})),
    ],
)
def test_deleted_doubled_and_moved_lines_are_noticed(order, expected):
    verdicts, missing, forks = judged([LOG[int(digit)] for digit in order])
    assert (sorted(verdicts), len(missing), forks) == (sorted(expected[0]), len(expected[1]), expected[2])


def test_a_merge_is_a_fork():
    theirs = appended(LOG[:3], "x")[3:]
    assert judged([*LOG, *theirs]) == ("sssssssussss", [], {12: 3})
    assert judged([*LOG[:3], b"<<<<<<< HEAD", *LOG[3:7], b"=======", *theirs, b">>>>>>> main"])[0] == "sssmssssmssm"
    old = [line("old")]
    assert judged([*appended(old, "a", tail=old), *appended(old, "b", tail=old)[1:]]) == ("sssss", [], {5: 0})


def test_a_line_that_is_replaced_on_purpose_needs_only_its_own_checksum_made_again():
    erased = [*LOG[:4], line("erased"), LOG[5], reseal(LOG[6], {LOG[4]: line("erased")}), *LOG[7:]]
    assert judged(erased) == judged(LOG)
    assert reseal(LOG[6], {line("damaged"): line("erased")}) == LOG[6]
