import pytest

from watchline.text.masking import without_login, without_logins


@pytest.mark.parametrize(
    ("link", "bare"),
    [
        ("https://me:hunter2@a.example/x?pass=season#me@top", "https://a.example/x?pass=season#me@top"),
        ("HTTP://me@mail.example:p@ss@a.example:8080/@me", "HTTP://a.example:8080/@me"),
        ("https://t0ken@a.example/", "https://a.example/"),
        ("https://me:***@a.example/", "https://a.example/"),
        ("https://me:${PASSWORD}@[::1]/", "https://[::1]/"),
        ("ftp://me:it's@a.example/x", "ftp://a.example/x"),
    ],
)
def test_a_login_is_removed(link, bare):
    assert without_login(link) == bare
    for around in ("See {} and {}.", '<a href="{}">{}</a>', "[{}]({})"):
        assert without_logins(around.format(link, link)) == around.format(bare, bare)


@pytest.mark.parametrize(
    "text",
    [
        "https://a.example:8080/@me",
        "https://a.example/x?pass=season&to=me@mail.example",
        "https://a.example?to=me:you@mail.example",
        "mailto:me@mail.example",
        "tag:me@mail.example,2026:1",
        "ssh://git@a.example/repo",
    ],
)
def test_nothing_else_is_touched(text):
    assert without_login(text) == without_logins(text) == text


@pytest.mark.parametrize(
    "prose", ["[https://a.example](mailto:me@mail.example)", "https://a.example,me@mail.example", "x //todo:ask@noon"]
)
def test_a_mail_address_after_a_host_is_no_login(prose):
    assert without_logins(prose) == prose


def test_a_link_with_no_scheme_loses_its_login():
    assert without_logins('<img src="//me:hunter2@a.example/x.png">') == '<img src="//a.example/x.png">'
