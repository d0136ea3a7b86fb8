import asyncio
import socket
import ssl
import struct
import threading
from contextlib import aclosing, suppress

import aiohappyeyeballs
import h11
import httpx
import pytest
import trustme

from watchline.producers import wire
from watchline.producers.address import address_of
from watchline.producers.transport import Transport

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
    "more than is read ahead": (OK + b"Content-Length: %d\r\n\r\n" % len(LARGE) + LARGE, LARGE),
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
def tls():
    authority, server, client = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("localhost").configure_cert(server)
    authority.configure_trust(client)
    return server, client


def raw(content, *, close=True):
    def handler(request):
        request.close_connection = close
        request.wfile.write(content)

    return handler


async def send(transport, url):
    if not isinstance(transport, Transport):
        return await transport.handle_async_request(httpx.Request("GET", url))
    address = address_of(url)
    return await transport.get(address, [(b"Host", address.netloc)])


async def get(transport, url):
    try:
        return await (await send(transport, url)).aread()
    except httpx.HTTPError as error:
        return type(error)


def in_turn(*steps, transport=None):
    """A step is an address to get, or a function to call while the loop stands still."""

    async def run():
        async with aclosing(transport or Transport(ssl.create_default_context)) as opened, asyncio.timeout(20):
            return [await get(opened, step) if isinstance(step, str) else step() for step in steps]

    return asyncio.run(run())


@pytest.mark.parametrize(("reply", "expected"), REPLIES.values(), ids=REPLIES)
def test_it_reads_a_reply_as_the_transport_of_httpx_does(site, reply, expected):
    url = site.handle("/", raw(reply))
    assert in_turn(url) == in_turn(url, transport=httpx.AsyncHTTPTransport()) == [expected]


@pytest.mark.parametrize("secure", [False, True])
def test_one_connection_serves_a_host_s_requests_in_turn(new_site, tls, secure):
    server, client = tls
    site, peers = new_site(tls=server if secure else None), set()
    url = site.handle("/", lambda request: (peers.add(request.client_address), request.reply(200, LARGE)))
    named = url.replace("127.0.0.1", "localhost")
    assert in_turn(named, named, named, transport=Transport(lambda: client)) == [LARGE] * 3
    assert len(peers) == 1
    if secure:
        assert in_turn(url, transport=Transport(lambda: client)) == [httpx.ConnectError]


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


def test_a_closed_socket_is_given_back_before_the_next_is_opened(site, monkeypatch):
    sockets, open_before, connect = [], [], aiohappyeyeballs.start_connection

    async def counting(*arguments, **options):
        open_before.append(sum(one.fileno() != -1 for one in sockets))
        sockets.append(await connect(*arguments, **options))
        return sockets[-1]

    async def run():
        async with aclosing(Transport(ssl.create_default_context)) as transport:
            for _ in range(3):
                await (await send(transport, url)).aclose()

    monkeypatch.setattr(aiohappyeyeballs, "start_connection", counting)
    url = site.handle("/", raw(HELLO, close=False))
    asyncio.run(run())
    assert open_before == [0, 0, 0]


def test_a_request_is_not_made_again_once_its_reply_has_begun(site):
    assert in_turn(site.answer("/a"), site.handle("/b", raw(OK))) == [b"", httpx.RemoteProtocolError]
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
        async with aclosing(Transport(lambda: tls[1])) as transport, asyncio.timeout(20):
            getting = asyncio.create_task(get(transport, url))
            while not site.visits:
                await asyncio.sleep(0)
            go_on.set()
            was_reset.wait(20)  # The loop stands still, so our own farewell meets the reset.
            return await getting

    site, go_on, was_reset = new_site(tls=tls[0]), threading.Event(), threading.Event()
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
        async with aclosing(Transport(ssl.create_default_context)) as transport:
            await (await send(transport, refused)).aclose()
            return await get(transport, fresh)

    assert asyncio.run(run()) == b"fresh"


@pytest.mark.parametrize(
    ("rest", "is_kept"),
    [
        (b'ETag: "a: b"\r\nVary: A\r\nVary: B\r\n\r\n', True),
        (b"Connection: Close\r\n\r\n", False),
        (b"\r\nbody", False),
    ],
)
def test_a_304_reads_the_same_in_one_piece_as_through_the_parser(rest, is_kept):
    whole, in_pieces = wire.Incoming(), wire.Incoming()
    whole.receive(NOT_MODIFIED + rest)
    in_pieces.receive(NOT_MODIFIED)
    assert in_pieces.head() is None
    in_pieces.receive(rest)
    assert (head := whole.head()) == in_pieces.head()
    assert head.status == 304
    assert [(one.chunk(), one.frees_connection) for one in (whole, in_pieces)] == [(b"", is_kept)] * 2


@pytest.mark.parametrize("value", [b'"a"', b"\xe9", b"", b"a\r\nB: c", b"a\nb", b"a\0", b" a", b"a "])
def test_a_header_is_sent_or_refused_as_h11_would(value):
    target, headers = b"/a%20b?c=%0D", [(b"Host", b"host.example"), (b"If-None-Match", value)]
    try:
        head = h11.Request(method="GET", target=target, headers=headers)
    except h11.LocalProtocolError:
        with pytest.raises(httpx.LocalProtocolError):
            wire.encoded(target, headers)
    else:
        assert wire.encoded(target, headers) == h11.Connection(h11.CLIENT).send(head)
