"""What the contract suite does not ask of `email`, against a real Dovecot."""

import socket
from base64 import encodebytes
from ipaddress import ip_address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.services.bench import SECOND, START
from support.services.mail import Gmail, Imap, message
from support.services.service import SECRET
from watchline.events import times
from watchline.producers.types import mail as mail_type
from watchline.producers.types.mail import imap
from watchline.producers.types.mail.message import MESSAGE_BYTES, read_message
from watchline.text.markup import CONTROLS

YEAR = 365 * times.DAY * SECOND


def recorded(bench):
    return [name for name, _ in bench.seen]


def arrive(service, count=1):
    names = [service.add(service.bench.now + (number + 1) * SECOND) for number in range(count)]
    service.bench.wait(count + 600)
    return names


def test_the_backlog_does_not_fire_but_old_mail_that_is_moved_in_does(bench, start):
    service = start(Imap)
    for at in (START - YEAR, START - 60 * SECOND):
        service.add(at)
    assert [bench.check().outcome for _ in range(2)] == ["clean", "clean"]
    moved = service.add(START - YEAR)
    assert (bench.check().outcome, recorded(bench)) == ("dirty", [moved])


def test_old_mail_that_is_moved_in_fires_though_the_query_is_edited(bench, start):
    service = start(Imap)
    service.add(START - YEAR)
    bench.check()
    moved = service.add(START - YEAR)
    bench.watch(service, query="from:watched.example subject:news")
    assert (bench.check(look_back=True).outcome, recorded(bench)) == ("dirty", [moved])


def test_another_account_is_read_by_date_though_its_uidvalidity_is_the_same(bench, start, monkeypatch):
    monkeypatch.setattr(imap.Mailbox, "validity", property(lambda _: 1, lambda *_: None), raising=False)
    start(Imap).deliver(message("Old"), START - YEAR)
    bench.check()
    name = start(Imap).deliver(message("New"), START + SECOND)
    bench.wait(60)
    assert (bench.check().outcome, recorded(bench)) == ("dirty", [name])


def test_the_last_message_is_not_asked_for_again_and_none_is_marked_as_read(bench, start):
    service = start(Imap)
    arrive(service)
    bench.check()
    service.requests.clear()
    assert (bench.check().outcome, service.sent("UID")) == ("clean", [])
    assert len(list((service.maildir / "new").iterdir())) == 2


def test_mail_in_the_second_of_the_first_watermark_fires(bench, start):
    bench.wait(0.5)
    service = start(Imap)
    name = service.add(START + 900_000)
    bench.wait(1)
    assert (bench.check().outcome, recorded(bench)) == ("dirty", [name])


def test_a_change_of_uidvalidity_is_a_gap_and_nothing_is_lost_or_doubled(bench, start):
    service = start(Imap)
    service.add(START - YEAR)
    names = [*arrive(service, 2), service.add(bench.now)]
    bench.check()
    # The mail that follows gets UIDs below the old cursor.
    for path in sorted((service.maildir / "new").iterdir())[2:6]:
        path.unlink()
    names += arrive(service)
    service.renumber()
    assert [bench.check().outcome for _ in range(2)] == ["dirty", "clean"]
    assert bench.seen == [(name, "new") for name in names]
    (gap,) = bench.project.events("coverage-gap")
    assert "UIDVALIDITY changed" in gap["reason"]

    service.renumber()
    bench.check()
    assert (len(bench.project.events("coverage-gap")), recorded(bench)) == (2, names)


def test_a_change_of_uidvalidity_in_a_backlog_loses_nothing(bench, start):
    service = start(Imap)
    names = [service.add(START + (20 - number) * SECOND) for number in range(20)]
    bench.wait(600)
    assert "backlog" in bench.check().reason
    service.renumber()
    assert not [bench.check().reason for _ in range(3)][-1]
    assert recorded(bench) == names


def test_checks_progress_through_more_old_mail_than_one_can_date(bench, start, monkeypatch):
    monkeypatch.setattr(mail_type, "_DATED", 3)
    service = start(Imap)
    for _ in range(7):
        service.add(START - SECOND)
    names = arrive(service)
    assert [(bench.check().outcome, bench.watermark > START) for _ in range(3)] == [
        ("clean", False),
        ("clean", False),
        ("dirty", True),
    ]
    assert recorded(bench) == names


def test_a_slow_server_gives_part_of_a_batch(bench, start, monkeypatch):
    monkeypatch.setattr(imap.Mailbox, "is_late", True)
    names = arrive(start(Imap), 3)
    assert ("backlog of up to 1 " in bench.check().reason, recorded(bench)) == (True, names[:2])
    assert (bench.check().reason, recorded(bench)) == ("", names)


def test_gmails_cursor_waits_for_its_index_and_then_passes_a_burst(bench, start):
    service = start(Gmail, query="has:attachment label:bills")
    bench.check()
    names = [service.add(bench.now, visible_at=bench.now + (number % 2) * 100 * SECOND) for number in range(20)]
    for _ in range(6):
        bench.check()
        bench.wait(60)
    assert service.sent("SEARCH")[0] == 'SEARCH UID 1:40 X-GM-RAW "has:attachment label:bills"'
    assert sorted(recorded(bench)) == sorted(names)
    service.requests.clear()
    assert (bench.check().reason, service.sent("SEARCH")) == ("", [])


def test_since_reaches_behind_the_cursor(bench, start):
    service = start(Imap)
    service.add(START - YEAR)
    older = service.add(START - 60 * SECOND)
    bench.check()
    (newer,) = arrive(service)
    bench.check(since="2026-08-05T08:00:00Z")
    assert bench.seen == [(older, "backlog"), (newer, "new")]


MAILBOX = {
    "a": message("Invoice (March)", "ada@one.example", "To: me@home.example\nList-Id: <bills.example>\n"),
    "b": message("=?utf-8?q?Gr=C3=BC=C3=9Fe?=", "bob@two.example", "Cc: me@home.example\n", "the invoice is late"),
    "c": message('Say "hi"', "ada@two.example", body="x" * 3000),
}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("From:ada subject:invoice", "a"),
        ("from:ada -subject:invoice", "c"),
        ('"invoice is late"', "b"),
        ("from:two.example invoice OR cc:nobody", "b"),
        ("from:(bob OR one.example) in:inbox is:unread", "ab"),
        ("{list:bills larger:2K}", "ac"),
        ("-(from:ada from:two) AND -subject:Grüße", "a"),
        ("(from:ada from:two) OR subject:Grüße", "bc"),
        ('subject:"(March)"', "a"),
        ("is:starred", ""),
        ("ALL", "abc"),
        (r'OR SUBJECT "\"hi\"" CC me@home.example UNSEEN', "bc"),
    ],
)
def test_a_query_selects_what_it_says(query, expected, bench, start):
    service = start(Imap, query=query)
    names = {name: service.deliver(raw, START + SECOND) for name, raw in MAILBOX.items()}
    bench.wait(600)
    assert bench.check().succeeded
    assert recorded(bench) == [names[name] for name in expected]


@pytest.mark.parametrize("query", ["has:attachment", "label:bills", "from:me", "from:*@a.example", "a AROUND 3 b"])
def test_what_only_gmail_can_search_for_is_refused_elsewhere(query, bench, start):
    start(Imap, query=query)
    result = bench.check()
    assert (result.outcome, "only Gmail" in result.reason) == ("misconfig", True)


def test_a_mailbox_that_does_not_exist_is_named(bench, start):
    start(Imap, mailbox="Büro")
    result = bench.check()
    assert (result.outcome, 'the mailbox "Büro"' in result.reason) == ("misconfig", True)


@pytest.mark.parametrize("scheme", ["imaps", "imap"])
def test_tls_is_verified(scheme, bench, monkeypatch):
    server = (service := Imap(bench)).server
    bench.watch(service, base_url=f"{scheme}://127.0.0.1:{server.tls_port if scheme == 'imaps' else server.port}")
    names = arrive(service)
    assert "certificate was refused" in bench.check().reason
    monkeypatch.setenv("SSL_CERT_FILE", str(server.authority))
    assert (bench.check().outcome, recorded(bench)) == ("dirty", names)


def test_no_password_goes_in_the_clear_beyond_loopback(bench, start, monkeypatch):
    service = start(Imap)
    monkeypatch.setattr(imap, "ip_address", lambda peer: ip_address("192.0.2.1"))
    result = bench.check()
    assert (result.outcome, "STARTTLS" in result.reason) == ("misconfig", True)
    assert SECRET not in "".join(service.requests)


def test_a_user_name_may_be_any_text(bench):
    service = Imap(bench)
    service.maildir = service.server.maildir(user := f"zoë {service.user}")
    bench.watch(service, user=user)
    names = arrive(service)
    assert (bench.check().outcome, recorded(bench)) == ("dirty", names)


def test_a_silent_server_times_out(inline, monkeypatch):
    monkeypatch.setenv("PASSWORD", SECRET)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        inline.settings(
            f'[[watch]]\nid = "m"\ntype = "email"\nbase_url = "imap://127.0.0.1:{silent.getsockname()[1]}"\n'
            'user = "a"\ncredential = "PASSWORD"\nquery = "ALL"\n[limits]\nfetch-seconds = 0.1'
        )
        inline.run(expect=None)
    (checked,) = inline.events("source-checked", source_id="m")
    assert (checked["outcome"], "limits.fetch-seconds" in checked["reason"]) == ("ratelimited", True)


def test_an_item_is_decoded_and_bounded(bench, start):
    service = start(Imap)
    headers = (
        "Message-ID: <1@mail.example>\nContent-Type: text/html; charset=koi8-r\nContent-Transfer-Encoding: base64\n"
    )
    body = encodebytes(f"<style>p {{}}</style><p>Привет{'<p>мир' * MESSAGE_BYTES}".encode("koi8-r")).decode()
    subject = f"=?iso-8859-1?q?Caf=E9?=\n =?utf-8?b?4piV?= \x1b[2J{SECRET}"
    service.deliver(message(subject, "Zoë <z@watched.example>", headers, body), START + SECOND)
    bench.wait(600)
    bench.check()
    (item,) = bench.project.events("item-seen")
    assert (item["title"], item["published"]) == ("Café☕ [2J${SERVICE_TOKEN}", "2026-08-05T09:00:01Z")
    assert item["item_id"].startswith("1@mail.example#")
    assert item["summary"].startswith("From Zoë <z@watched.example> — Привет мир мир")
    assert len(item["summary"]) == 16_000


def test_the_summary_is_the_plain_part_and_no_attachment():
    parts = ["Content-Disposition: attachment\n\nattached", "Content-Type: text/html\n\n<b>rich</b>", "\nplain <b>"]
    body = "".join(f"--x\n{part}\n" for part in parts) + "--x--"
    raw = message("", "a", "Content-Type: multipart/mixed; boundary=x\n", body)
    assert read_message(raw)[1:] == ("(no subject)", "From a — plain <b>")


def test_different_messages_get_different_ids_whatever_their_message_id():
    shared = "Message-ID: <same@mail.example>\n"
    raws = [message("a", headers=shared), message("b", headers=shared), message("a"), message("a", body="other")]
    assert len({read_message(raw).id for raw in raws}) == 4
    assert read_message(b"Received: by relay\r\n" + raws[0].replace(b"\n", b"\r\n")) == read_message(raws[0])


PIECES = [
    *(b"\n", b" ", b'"', b"\xff", b"\0", b"--x\n", b"=?utf-8?b?", b"=?idna?q?", b"=?utf-7?q?+2AA-", b"=E9", b"?="),
    *(b"\nSubject: ", b"\nFrom: ", b"\nMessage-ID: <", b"\nContent-Transfer-Encoding: base64", b"; charset*=\0''"),
    *(b"\nContent-Type: multipart/mixed; boundary=x", b"\nContent-Type: text/html; charset=", b"; boundary*0*="),
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_no_message_is_refused(pieces):
    mail = read_message(b"X: y" + b"".join(pieces))
    assert mail.subject
    assert not CONTROLS.search("".join(mail))
