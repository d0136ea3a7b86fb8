"""Replies as servers really send them, and the connections that they come on."""

import asyncio
import logging
import socket
import ssl
import struct
import threading
from contextlib import suppress
from select import select

import httpx
import pytest
import trustme

from watchline.system.http.client import Client
from watchline.system.http.failures import in_words
from watchline.system.tls import tls_context

OK = b"HTTP/1.1 200 OK\r\n"
NOT_MODIFIED = b"HTTP/1.1 304 Not Modified\r\n"
HELLO = OK + b"Content-Length: 5\r\n\r\nhello"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
LARGE = bytes(range(256)) * 20_000

REPLIES = {
    "a stated length": (HELLO, b"hello"),
    "chunks and a trailer": (CHUNKED + b"2\r\nhe\r\n3;x=y \r\nllo\r\n0\r\nA: b\r\n\r\n", b"hello"),
    "no length": (b"HTTP/1.0 200 OK\r\n\r\nhello", b"hello"),
    "bare line feeds": (b"HTTP/1.1 200 OK\nContent-Length: 5\nA: b\n c\n\nhello", b"hello"),
    "early hints": (b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + HELLO, b"hello"),
    "an offer of HTTP/2": (OK + b"Upgrade: h2\r\nConnection: Upgrade\r\nContent-Length: 5\r\n\r\nhello", b"hello"),
    "more than it stated": (HELLO + b" and more", b"hello"),
    "a 304 in odd letters": (NOT_MODIFIED + b"ETag:\xe9 \r\n\r\n", b""),
    "a 304 with a length": (NOT_MODIFIED + b"Content-Length: 5\r\n\r\n", b""),
    "five megabytes": (OK + b"Content-Length: %d\r\n\r\n" % len(LARGE) + LARGE, LARGE),
    "a space before a colon": (OK + b"A : b\r\nContent-Length\t: 5\r\n\r\nhello and more", b"hello"),
    "a space before the colon of chunks": (CHUNKED.replace(b":", b" :") + b"3\r\na :\r\n0\r\n\r\n", b"a :"),
    "a space after early hints": (b"HTTP/1.1 103 Early Hints\r\nA : b\r\n\r\n" + OK + b"A : b\r\n\r\nhello", b"hello"),
    "lines that are no headers": (OK + b"Warning in line 3\r\nA B: c\r\n: d\r\n" + HELLO[len(OK) :], b"hello"),
    "a body that looks like a head": (OK + b"\r\n" + OK + b"A : b\r\n\r\n", OK + b"A : b\r\n\r\n"),
    "a length and chunks": (CHUNKED[:-2] + b"Content-Length: 9\r\n\r\n5\r\nhello\r\n0\r\n\r\n", b"hello"),
    "one length twice": (OK + b"Content-Length: 5\r\n" + HELLO[len(OK) :], b"hello"),
    "a long header, and many": (OK + b"A: " + b"b" * 30_000 + b"\r\nA: b" * 300 + b"\r\n\r\nhello", b"hello"),
    "a reason in Latin-1": (b"HTTP/1.1 200 Tr\xe8s bien\r\n\r\nhello", b"hello"),
    "less than it stated with a space": (OK + b"Content-Length : 5\r\n\r\nhell", httpx.RemoteProtocolError),
    "nothing": (b"", httpx.RemoteProtocolError),
    "only early hints": (b"HTTP/1.1 103 Early Hints\r\n\r\n", httpx.RemoteProtocolError),
    "half a head": (OK + b"Content-Le", httpx.RemoteProtocolError),
    "less than it stated": (HELLO[:-1], httpx.RemoteProtocolError),
    "no last chunk": (CHUNKED + b"5\r\nhello\r\n", httpx.RemoteProtocolError),
    "two lengths": (OK + b"Content-Length: 5\r\nContent-Length: 4\r\n\r\nhello", httpx.RemoteProtocolError),
    "an endless header": (OK + b"A: " + b"b" * 1_000_000, httpx.RemoteProtocolError),
    "another protocol": (b"220 mail.example ESMTP\r\n\r\n", httpx.RemoteProtocolError),
}


@pytest.fixture
def tls(monkeypatch, tmp_path, cleanup):
    authority, server = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost").configure_cert(server)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    tls_context.cache_clear()
    cleanup.callback(tls_context.cache_clear)
    return server


def raw(content, *, close=True):
    def handler(request):
        request.close_connection = close
        request.wfile.write(content)

    return handler


async def get(client, url):
    try:
        async with client.stream("GET", url, headers={}) as response:
            return await response.aread()
    except httpx.HTTPError as error:
        return type(error)


def in_turn(*steps, proxies=None):
    """A step is an address to get, or a function to call while the loop stands still."""

    async def run():
        async with Client(proxies) as client, asyncio.timeout(20):
            return [await get(client, step) if isinstance(step, str) else step() for step in steps]

    return asyncio.run(run())


@pytest.mark.parametrize(("reply", "expected"), REPLIES.values(), ids=REPLIES)
def test_a_reply_is_read_whole_or_not_at_all(site, reply, expected):
    assert in_turn(site.handle("/", raw(reply))) == [expected]


@pytest.mark.parametrize("way", ["direct", "http", "socks5"])
def test_a_secure_reply_is_mended_too_and_through_any_proxy(new_site, tls, cleanup, way):
    site, proxy = new_site(tls=tls), cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
    url = site.handle("/", raw(OK + b"Content-Length : 5\r\n\r\nhello")).replace("127.0.0.1", "localhost")
    greetings = [b"\x05\x00", b"\x05\x00\x00\x01" + bytes(6)] if way == "socks5" else [OK + b"\r\n"]

    def tunnel():
        with proxy.accept()[0] as near, socket.create_connection(("127.0.0.1", httpx.URL(url).port)) as far:
            for greeting in greetings:
                asked.append(near.recv(1000))
                near.sendall(greeting)
            with suppress(OSError):
                while (ready := select([near, far], [], [], 20)[0]) and (data := ready[0].recv(65_536)):
                    (far if ready[0] is near else near).sendall(data)

    asked = []
    if way == "direct":
        assert in_turn(url) == [b"hello"]
        return
    (thread := threading.Thread(target=tunnel, daemon=True)).start()
    assert in_turn(url, proxies={"https": f"{way}://127.0.0.1:{proxy.getsockname()[1]}"}) == [b"hello"]
    thread.join(20)
    assert b"localhost" in asked[-1]


@pytest.mark.parametrize("value", ["voilà".encode(), b"caf\xe9", "Åland…".encode()])
def test_a_cookie_goes_back_as_the_bytes_that_came(site, value):
    door = site.handle("/door", raw(OK + b"Set-Cookie: a=%b; Path=/\r\n\r\n" % value))
    assert in_turn(door, site.answer("/next", body=b"hello")) == [b"", b"hello"]
    assert site.visits[1].headers["cookie"].encode("latin-1") == b"a=" + value


def test_a_program_that_turns_logging_on_is_shown_no_address(site, caplog):
    with caplog.at_level(logging.DEBUG):
        in_turn(site.answer("/") + "?token=s3cr3t")
    assert "s3cr3t" not in caplog.text


def test_a_handshake_that_ends_early_is_named_and_one_that_hangs_is_closed(cleanup):
    server = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))

    async def run(hangs):
        async def ask():
            async with Client() as client, client.stream("GET", url, headers={}):
                pass

        asking = asyncio.create_task(ask())
        with (await asyncio.to_thread(server.accept))[0] as connection:
            await asyncio.to_thread(connection.recv, 65_536)
            asking.cancel() if hangs else connection.shutdown(socket.SHUT_WR)
            [error] = await asyncio.gather(asking, return_exceptions=True)
            connection.settimeout(20)
            return await asyncio.to_thread(connection.recv, 1) if hangs else in_words(error)

    url = f"https://127.0.0.1:{server.getsockname()[1]}/"
    assert "closed the connection during the TLS handshake" in asyncio.run(run(hangs=False))
    assert asyncio.run(run(hangs=True)) == b""


@pytest.mark.parametrize("secure", [False, True])
def test_one_connection_serves_a_host_s_requests_in_turn(new_site, tls, secure):
    site, peers = new_site(tls=tls if secure else None), set()
    url = site.handle("/", lambda request: (peers.add(request.client_address), request.reply(200, LARGE)))
    named = url.replace("127.0.0.1", "localhost")
    assert in_turn(named, named, named) == [LARGE] * 3
    assert len(peers) == 1
    if secure:
        assert in_turn(url) == [httpx.ConnectError]


def test_what_a_server_says_unasked_never_passes_for_the_next_reply(site):
    stale, was_read, was_said = OK + b"Content-Length: 5\r\n\r\nstale", threading.Event(), threading.Event()

    def talkative(request):
        request.wfile.write(HELLO)
        was_read.wait(20)
        request.wfile.write(stale)
        was_said.set()

    fresh = site.answer("/fresh", body=b"fresh")
    at_once, later = site.handle("/at-once", raw(HELLO + stale, close=False)), site.handle("/later", talkative)
    assert in_turn(at_once, fresh) == [b"hello", b"fresh"]
    assert in_turn(later, lambda: was_read.set() or was_said.wait(20), fresh) == [b"hello", True, b"fresh"]


def test_a_request_that_meets_a_closing_connection_is_made_again_on_a_new_one(site):
    def once_a_connection(request):
        raw(b"" if hasattr(request, "has_served") else HELLO, close=hasattr(request, "has_served"))(request)
        request.has_served = True

    url = site.handle("/", once_a_connection)
    assert in_turn(url, url) == [b"hello", b"hello"]
    assert len(site.visits) == 3


def test_a_body_that_trails_a_304_does_not_fail_the_next_request(site):
    def late(request):
        raw(b"not modified" + HELLO if hasattr(request, "has_served") else NOT_MODIFIED + b"\r\n", close=False)(request)
        request.has_served = True

    assert in_turn(site.handle("/", late), site.handle("/next", late)) == [b"", b""]
    assert site.paths() == ["/", "/next", "/next"]


def test_a_post_is_never_made_twice(site):
    async def run():
        async with Client() as client:
            await get(client, site.answer("/a"))
            async with client.stream("POST", site.handle("/b", raw(b"")), headers={}, content=b"once"):
                pass

    with pytest.raises(httpx.RemoteProtocolError):
        asyncio.run(run())
    assert site.paths() == ["/a", "/b"]


def test_a_reset_does_not_end_a_body_that_has_no_length(site):
    def reset(request):
        raw(b"HTTP/1.0 200 OK\r\n\r\nhalf")(request)
        request.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        request.rfile.close()
        request.connection.close()

    assert in_turn(site.handle("/", reset)) == [httpx.ReadError]


@pytest.mark.parametrize("says_it_is_done", [True, False])
def test_a_reset_spoils_a_secure_body_only_before_its_end(new_site, tls, says_it_is_done):
    def reset(request):
        raw(b"HTTP/1.0 200 OK\r\n\r\nhello")(request)
        request.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        if says_it_is_done:
            request.connection.setblocking(False)
            with suppress(ssl.SSLWantReadError):
                request.connection.unwrap()
        request.rfile.close()
        request.connection.close()
        was_reset.set()

    async def run():
        async with Client() as client, asyncio.timeout(20):
            getting = asyncio.create_task(get(client, url))
            while not site.visits:
                await asyncio.sleep(0)
            go_on.set()
            was_reset.wait(20)  # The loop stands still, so our own farewell meets the reset.
            return await getting

    site, go_on, was_reset = new_site(tls=tls), threading.Event(), threading.Event()
    url = site.handle("/", lambda request: go_on.wait(20) and reset(request)).replace("127.0.0.1", "localhost")
    assert asyncio.run(run()) == (b"hello" if says_it_is_done else httpx.ReadError)


def test_a_port_that_is_too_high_does_not_wrap_round(site):
    port = int(site.host.rpartition(":")[2])
    with pytest.raises(httpx.InvalidURL):
        in_turn(site.answer("/").replace(f":{port}", f":{port + 65536}"))
    assert not site.visits


def test_an_unread_body_is_not_taken_for_the_next_reply(site):
    refused, fresh = site.answer("/refused", 500, HELLO), site.answer("/fresh", body=b"fresh")

    async def run():
        async with Client() as client:
            async with client.stream("GET", refused, headers={}):
                pass
            return await get(client, fresh)

    assert asyncio.run(run()) == b"fresh"
