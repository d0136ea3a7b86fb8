import zlib
from base64 import b64encode

import pytest

from support.project import source
from support.site import post, rss
from support.waiting import until

TOKEN = "s3cret/t0ken"
BASIC = b64encode(f"me@mail.example:{TOKEN}".encode()).decode()
LOGINS = [
    ("auth-header: Authorization: Bearer ${KEY}", "authorization", f"Bearer {TOKEN}"),
    ("Auth_Header = Cookie: a=1; session=${KEY}", "cookie", f"a=1; session={TOKEN}"),
    ("basic-auth: me@mail.example:${KEY}", "authorization", f"Basic {BASIC}"),
]


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("KEY", TOKEN)


def echo(request):
    sent = " ".join(request.visit.headers.values())
    request.reply(200, rss(post("1", description=sent)), etag=f'"{sent}"')


@pytest.mark.parametrize(("option", "header", "sent"), LOGINS)
def test_the_secret_is_sent_and_appears_nowhere_else(project, site, option, header, sent):
    project.watch(source("A", site.handle("/a", echo), "general", option))
    runs = [project.run("--json", "--since", "2000-01-01"), project.call("sources", "show", "a")]
    assert site.visits[0].headers[header] == sent
    assert "Watchline (feed watcher)" in project.events("item-seen")[0]["summary"]
    written = project.everything_written().decode("latin-1") + "".join(run.out + run.err for run in runs)
    assert TOKEN not in written
    assert BASIC not in written


def test_a_login_in_the_url_is_scrubbed_in_its_encoded_form(inline, site):
    inline.watch(source("A", site.handle("/a", echo).replace("//", "//me%40mail.example:${KEY}@")))
    inline.run()
    assert "Basic ***" in inline.events("item-seen")[0]["summary"]


@pytest.mark.parametrize(("option", "header", "sent"), LOGINS)
def test_a_redirect_takes_it_to_the_same_host_only(inline, site, new_site, option, header, sent):
    other = new_site()
    site.answer("/b", 302, location=other.feed("/c", post("1")))
    inline.watch(source("A", site.answer("/a", 301, location="/b"), "general", option, f"redirect-host: {other.host}"))
    inline.run("--strict")
    assert [visit.headers.get(header) for visit in (*site.visits, *other.visits)] == [sent, sent, None]


def test_several_headers(inline, site):
    inline.watch(source("A", site.feed("/a"), "general", "auth-header: X-Id: ${KEY}", "auth-header: X-Key: k ${KEY}"))
    inline.run()
    assert [site.visits[0].headers[name] for name in ("x-id", "x-key")] == [TOKEN, f"k {TOKEN}"]


@pytest.mark.parametrize(
    ("option", "value", "said"),
    [
        ("auth-header: X-Key: ${KEY}", "", "KEY is not set"),
        ("basic-auth: me:${KEY}", "", "KEY is not set"),
        ("auth-header: X-Key: ${KEY}", "hunter2\r\nX-More: 1", "KEY cannot go in a header"),
        ("auth-header: X-Key: ${KEY}", "hunter2é", "KEY cannot go in a header"),
    ],
)
def test_an_unusable_variable_sends_nothing(inline, site, monkeypatch, option, value, said):
    monkeypatch.setenv("KEY", value)
    inline.watch(source("A", site.feed("/a"), "general", option))
    error = inline.run(expect=1).err
    assert said in error
    assert "hunter2" not in error
    assert site.visits == []


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["auth-header: Authorization: Bearer hunter2"], "put the secret in that variable"),
        (["auth-header: hunter2"], "put the secret in that variable"),
        (["auth-header: X-Key: ${KEY} ${hunter2"], "put the secret in that variable"),
        (["auth-header:"], "put the secret in that variable"),
        (["auth-header: Host: ${KEY}"], "cannot set Host"),
        (["auth-header: X-Key: ${KEY}", "auth-header: x-key: ${KEY}"], "one header twice"),
        (["basic-auth: me:hunter2"], "put the password in that variable"),
        (["basic-auth: ${KEY}:hunter2"], "put the password in that variable"),
        (["basic-auth: me:${KEY}", "auth-header: Authorization: ${KEY}"], "logs in twice"),
        (["header: X-Key: hunter2"], 'did you mean "auth-header"'),
    ],
)
def test_a_mistake_is_named_and_never_quoted(inline, site, options, said):
    inline.watch(source("A", site.feed("/a"), "general", *options))
    error = inline.run(expect=2).err
    assert said in error
    assert "authority-feeds.md:3" in error
    assert "hunter2" not in error


@pytest.mark.slow
def test_a_job_carries_only_the_name(on_redis, site):
    on_redis.watch(source("A", site.feed("/a"), "general", "auth-header: X-Key: ${KEY}"))
    on_redis.start("serve", "--interval", "1h")
    client = on_redis.redis.client
    until(lambda: client.llen("rq:queue:watchline-fetch"))
    [job] = client.lrange("rq:queue:watchline-fetch", 0, -1)
    data = zlib.decompress(client.hget(b"rq:job:" + job, "data")).decode()
    assert "${KEY}" in data
    assert TOKEN not in data
