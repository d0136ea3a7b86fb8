from watchline.events.counting import counted


def test_only_one_is_singular():
    assert [counted(number, "item") for number in (0, 1, 2)] == ["0 items", "1 item", "2 items"]
    assert [counted(number, "entry", "entries") for number in (1, 11)] == ["1 entry", "11 entries"]
