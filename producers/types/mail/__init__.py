"""`email`: messages that arrive in an IMAP mailbox and match a query.

The cursor is a UID, so mail that is moved in fires whatever its date. Dates decide only where there is no UID
to go by: among the mail that is there at the first check, or when the server has renumbered the mailbox.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from hashlib import sha256
from urllib.parse import urlsplit

from imapclient.datetime_util import format_criteria_date
from pydantic import BaseModel

from watchline.events import times
from watchline.events.entries import Entry
from watchline.events.errors import SourceError
from watchline.events.source_events import ACCOUNT, LOOK_BACK_FROM
from watchline.producers.look_back import UNFINISHED, kept_mark, look_back_from
from watchline.producers.source_type import Fields, Increment, Manifest, SourceQuery, SourceType
from watchline.producers.types.mail.imap import Mailbox
from watchline.producers.types.mail.message import LONG_MESSAGE_BYTES, MESSAGE_BYTES, read_content, read_message
from watchline.producers.types.mail.search import search_keys, vet_query
from watchline.producers.types.mail.uid_sets import read_uids, write_uids
from watchline.text.plurals import counted

BATCH = 100
_DATED = 1000
"""How many messages' dates one check reads."""
_AT_ONCE = 10


class EmailFields(Fields, frozen=True):
    query: str
    # A watch that was written for Gmail's own API has no server or user, and must still load.
    base_url: str = ""
    user: str = ""
    mailbox: str = "INBOX"


class _MailCursor(BaseModel):
    mailbox: str
    uidvalidity: int
    uid: int
    dated_to: int = 0
    """Messages up to this UID were there before the cursor, and count only if they arrived after `dated_after`."""
    dated_after: int = 0
    young_uid: int = 0
    """Gmail's index lags, so the cursor passes this UID only once the watch's lag has elapsed since `young_at`."""
    young_at: int = 0
    fetched: str | None = None
    """The UIDs of recent messages that are recorded, so that a look-back does not download them again.

    None in a cursor from a release that kept none.
    """


def vet(fields: EmailFields) -> None:
    for key, value in fields:
        if any(character < " " or character == "\x7f" for character in value):
            raise SourceError(f"{key} has a line break or a control character; remove it", "misconfig")
        if key != "query" and value.lstrip().startswith("-"):
            raise SourceError(f'{key} starts with "-", as a flag does; correct it', "misconfig")
    vet_query(fields.query)
    if not _is_server(fields.base_url):
        raise SourceError(
            'set base_url to the server alone, such as "imaps://imap.gmail.com"; user and credential log in',
            "misconfig",
        )
    if not fields.user:
        raise SourceError("set user to the name that the mailbox logs in with", "misconfig")


def _is_server(written: str) -> bool:
    with suppress(ValueError):
        url = urlsplit(written)
        is_bare = url.path in ("", "/") and not url.query and "@" not in url.netloc
        return url.scheme in ("imap", "imaps") and bool(url.hostname) and url.port != 0 and is_bare
    return False


async def check(query: SourceQuery[EmailFields]) -> Increment:
    fields, password = query.fields, query.credential()
    if not password:
        raise SourceError("set credential to the environment variable that holds the password", "misconfig")
    if not password.isprintable():
        raise SourceError("its credential cannot be a password; set the variable to one line of text", "misconfig")
    mailbox = Mailbox(fields.base_url, fields.user, password, fields.mailbox, query.request.limits.fetch_seconds)
    return await mailbox.visit(partial(_read, query))


def _read(query: SourceQuery[EmailFields], mailbox: Mailbox) -> Increment:
    watermark = max(query.since, query.request.watermark or 0)
    marks, gap = _resume(query, mailbox, watermark)
    keys = search_keys(query.fields.query, query.fields.mailbox, is_gmail=mailbox.is_gmail)
    uids = [
        *_matching(mailbox, keys, marks.uid, marks.dated_to, marks.dated_after),
        *_matching(mailbox, keys, max(marks.uid, marks.dated_to), mailbox.last_uid),
    ]
    dates = mailbox.dates(uids[:_DATED])
    wanted = [uid for uid in uids[:_DATED] if uid > marks.dated_to or _is_after(dates[uid], marks.dated_after)]
    entries = _entries(query, mailbox, wanted[:BATCH], dates)
    left = wanted[len(entries) :] + uids[_DATED:]
    notes = [f"a backlog of up to {counted(len(left), 'more message', commas=True)} remains"] if left else []
    start, pending = look_back_from(query), kept_mark(query)
    if marks.fetched is None:
        # An earlier release recorded these UIDs. It decoded headers differently, so a new fetch could give other ids.
        day_before = watermark - times.DAY * times.MICROS
        marks.fetched = write_uids(_matching(mailbox, keys, 0, marks.uid, day_before))
    fetched = read_uids(marks.fetched) | set(wanted[: len(entries)])
    if start is not None:
        late, fetched, is_done = _look_back(query, mailbox, keys, marks, fetched, start)
        entries[:0], pending = late, {} if is_done else {LOOK_BACK_FROM: start}
        notes += [] if is_done else [UNFINISHED]
    marks.fetched = write_uids(fetched)
    if query.since < watermark:
        older = _matching(mailbox, keys, 0, max(marks.uid, marks.dated_to), query.since)
        dated = mailbox.dates(older[-_DATED:])
        asked = [uid for uid in reversed(older[-_DATED:]) if _is_after(dated[uid], query.since)]
        entries[:0] = reversed(read := _entries(query, mailbox, asked, dated))
        if len(read) < len(asked) or len(older) > _DATED:
            notes.append(f"--since gave only the latest {counted(len(read), 'older message', commas=True)}")
    marks = _advanced(query, mailbox, marks, left[0] - 1 if left else mailbox.last_uid)
    return Increment(
        entries,
        # If the UIDs are lost, only the watermark remains, so it must stay before every unread message.
        advance_to=min(dates.get(uid, watermark) for uid in left) - 1 if left else None,
        note="; ".join(notes),
        marks=marks.model_dump(exclude_defaults=True) | pending | {ACCOUNT: _account(query.fields)},
        gap=gap,
    )


def _look_back(
    query: SourceQuery[EmailFields],
    mailbox: Mailbox,
    keys: Sequence[str],
    marks: _MailCursor,
    fetched: set[int],
    start: int,
) -> tuple[list[Entry], set[int], bool]:
    """Find older mail that was indexed late or has come to match.

    Returns its entries, the updated `fetched`, and whether the look-back is done.
    """
    matching = _matching(mailbox, keys, 0, max(marks.uid, marks.dated_to), start)
    unknown = [uid for uid in matching if uid not in fetched]
    dates = mailbox.dates(unknown[-_DATED:])
    late = [uid for uid in unknown[-_DATED:] if _is_after(dates[uid], start)]
    entries = _entries(query, mailbox, late[:BATCH], dates)
    fetched = fetched | set(late[: len(entries)])
    # Drop a few old UIDs only when the cursor changes anyway, so that a quiet check adds nothing to the log.
    old = {uid for uid in fetched if uid <= marks.uid}.difference(matching)
    if len(old) > BATCH or write_uids(fetched) != marks.fetched:
        fetched -= old
    return entries, fetched, not late or (len(entries) == len(late) and len(unknown) <= _DATED)


def _account(fields: EmailFields) -> str:
    """Whose UIDs the cursor holds. They stay valid when the query is edited, and dates could not replace them."""
    return sha256(f"{fields.base_url} {fields.user}".encode()).hexdigest()[:12]


def _resume(query: SourceQuery[EmailFields], mailbox: Mailbox, watermark: int) -> tuple[_MailCursor, str]:
    name, account = query.fields.mailbox, _account(query.fields)
    fresh = _MailCursor(
        mailbox=name, uidvalidity=mailbox.validity, uid=0, dated_to=mailbox.last_uid, dated_after=watermark, fetched=""
    )
    if query.marks.get("mailbox") != name or query.marks.get(ACCOUNT, account) != account:
        return fresh, ""
    marks = _MailCursor.model_validate(query.marks)
    # Either time may come from a clock that was ahead.
    marks.young_at, marks.dated_after = min(marks.young_at, query.now), min(marks.dated_after, watermark)
    if marks.uidvalidity != mailbox.validity:
        change = f"its UIDVALIDITY changed from {marks.uidvalidity} to {mailbox.validity}"
    elif mailbox.last_uid < max(marks.uid, marks.dated_to, marks.young_uid):
        change = "its UIDs went back"
    else:
        return marks, ""
    return fresh, f"{change}, so the mailbox was read again by date; older mail that was moved in may be missed"


def _advanced(query: SourceQuery[EmailFields], mailbox: Mailbox, marks: _MailCursor, reached: int) -> _MailCursor:
    new = marks.model_copy()
    if mailbox.is_gmail and query.lag:
        has_settled = marks.young_at + query.lag * times.MICROS <= query.now
        reached = min(reached, marks.young_uid if has_settled else 0)
        if marks.young_uid <= max(reached, marks.uid) < mailbox.last_uid:
            new.young_uid, new.young_at = mailbox.last_uid, query.now
    new.uid = max(reached, marks.uid)
    if new.uid >= new.dated_to:
        new.dated_to = new.dated_after = 0
    if new.uid >= new.young_uid:
        new.young_uid = new.young_at = 0
    return new


def _matching(mailbox: Mailbox, keys: Sequence[str], above: int, top: int, after: int = 0) -> list[int]:
    """The UIDs above `above`, up to `top`, that match. `after` leaves out mail from clearly before that time."""
    # An IMAP range is the same either way round, and `n:*` always holds the last message.
    if above >= top:
        return []
    # SINCE compares days in whatever zone each message's date has.
    day = after - times.DAY * times.MICROS
    since = ["SINCE", format_criteria_date(times.parse(times.from_micros(day))).decode()] if day > 0 else []
    return [uid for uid in mailbox.search(["UID", f"{above + 1}:{top}", *since, *keys]) if above < uid <= top]


def _is_after(arrived: int, moment: int) -> bool:
    """Whether a message may have arrived after `moment`. A date is a whole second, so it may stand for a later time."""
    return arrived > moment or arrived < moment < arrived + times.MICROS


def _entries(
    query: SourceQuery[EmailFields], mailbox: Mailbox, uids: Sequence[int], dates: dict[int, int]
) -> list[Entry]:
    """Download the messages in order, as many as there is time for."""
    entries: list[Entry] = []
    while (some := uids[len(entries) : len(entries) + _AT_ONCE]) and not (entries and mailbox.is_late):
        starts = mailbox.first_bytes(some, MESSAGE_BYTES)
        for uid in some:
            mail, whole = read_message(starts[uid]), read_content(starts[uid])
            if whole.is_cut:
                if entries and mailbox.is_late:
                    return entries
                whole = read_content(mailbox.first_bytes([uid], LONG_MESSAGE_BYTES)[uid], LONG_MESSAGE_BYTES)
            entry = query.entry(
                mail.id,
                mail.subject,
                dates[uid],
                summary=mail.summary,
                html=whole.html,
                content="" if whole.html else whole.text_beyond(mail.summary),
                author=whole.sender,
            )
            entries.append(entry)
    return entries


TYPE = SourceType(
    about="mail that arrives in an IMAP mailbox and matches a query",
    manifest=Manifest(
        required=[["query"]],
        identity=["query", "base_url", "user", "mailbox"],
        checker_example={"query": "from:billing@shop.example"},
        open_loop=True,
        upstream="imap",
    ),
    fields=EmailFields,
    check=check,
    vet=vet,
    lag=120,
    has_edits=False,
)
