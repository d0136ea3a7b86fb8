from datetime import UTC, timedelta, timezone
from email.utils import format_datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from watchline.producers.parsing.dates import parse_date


@pytest.mark.parametrize(
    "text",
    [
        "Tue, 05 Mar 2024 14:30:00 GMT",
        " Tuesday,  5 March 2024 16:30 CEST\n",
        "Tue, 05 Mar 24 10:30:00 EDT",
        "Tue, 05 Mar 2024 20:00:00 +05:30",
        "Tue, 05 Mar 2024 14:30:00 0000",
        "05-Mar-2024 06:30:00 PST",
        "March 5th, 2024 at 2:30 p.m. UTC",
        "Mar 6, 2024 12:30 AM AEST",
        "Mar 5, 2024 12:30 PM -0200",
        "Tue Mar 5 09:30:00 EST 2024",
        "Tue Mar 05 07:30:00 -0700 2024",
        "Tue Mar 05 2024 15:30:00 GMT+0100 (Central European Time)",
        "Di, 05 Mär 2024 15:30:00 MEZ",
        "mardi 5 mars 2024 15h30 +0100",
        "5 de marzo de 2024, 15:30 GMT+1",
        "Вт, 05 марта 2024 17:30:00 MSK",
        "2024-03-05T14:30:00.123456789Z",
        "2024-03-05T09:30-05",
        "2024-03-05 15:30:00 +0100",
        "20240305T143000Z",
        "2024年3月5日 23:30 JST",
        "05.03.2024 15:30 CET",
    ],
)
def test_one_moment_in_many_spellings(text):
    assert parse_date(text) == ("2024-03-05T14:30:00Z", True)


@pytest.mark.parametrize("zone", ["", "XYZT", "IST", "+9900"])
def test_a_missing_unknown_or_ambiguous_zone_reads_as_utc_and_says_so(zone):
    assert parse_date(f"Tue, 05 Mar 2024 14:30:00 {zone}") == ("2024-03-05T14:30:00Z", False)


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2024-03-05", "2024-03-05T00:00:00Z"),
        ("13/03/2024", "2024-03-13T00:00:00Z"),
        ("3/13/2024 2 PM", "2024-03-13T14:00:00Z"),
        ("mar, 12 nov 2024", "2024-11-12T00:00:00Z"),
        ("1 Jan 99", "1999-01-01T00:00:00Z"),
        ("2016-12-31T23:59:60Z", "2016-12-31T23:59:59Z"),
        ("2024-12-31T24:00:00Z", "2025-01-01T00:00:00Z"),
    ],
)
def test_edge_spellings_are_read(text, moment):
    assert parse_date(text)[0] == moment


@pytest.mark.parametrize(
    "text",
    [
        *("", "yesterday", "03/05/2024", "03/05/24", "5 March", "March 2024", "14:30", "2024-02-30"),
        *("0001-01-01T00:00:00Z", "9999-12-31T23:59:59-10:00", "2024-03-05T25:00:00Z"),
    ],
)
def test_an_ambiguous_partial_or_impossible_date_is_none(text):
    assert parse_date(text) is None


@settings(derandomize=True, database=None, deadline=None)
@given(st.datetimes().filter(lambda moment: 1000 < moment.year < 9999), st.integers(-720, 840))
def test_the_standard_spellings_round_trip(moment, minutes):
    moment = moment.replace(tzinfo=timezone(timedelta(minutes=minutes)))
    expected = (moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), True)
    assert parse_date(moment.isoformat()) == parse_date(format_datetime(moment)) == expected


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(["2024", "5", "mar", "14:30", "pm", *"-+/.: T²٣"])).map("".join))
def test_any_text_gives_a_timestamp_or_none(text):
    result = parse_date(text)
    assert result is None or len(result[0]) == 20
