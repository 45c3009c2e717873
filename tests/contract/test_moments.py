from datetime import datetime, timedelta, timezone

from roger_contract import moments

ZONE = timezone(timedelta(hours=2))
NOW = datetime(2026, 3, 4, 12, 0, tzinfo=ZONE)  # a Wednesday
MEANT = {
    "90": "03-04 11:58:30",
    "10m": "03-04 11:50",
    "1h30m": "03-04 10:30",
    "1.5 Hours": "03-04 10:30",
    "3 days ago": "03-01 12:00",
    "1w": "02-25 12:00",
    "today": "03-04 00:00",
    "Yesterday": "03-03 00:00",
    "yesterday 14:30": "03-03 14:30",
    "monday": "03-02 00:00",
    "thu": "02-26 00:00",
    "9:15": "03-04 09:15",
    "14:30": "03-03 14:30",
    "9am": "03-04 09:00",
    "12am": "03-04 00:00",
    "2026-03-01": "03-01 00:00",
    "2026/03/01": "03-01 00:00",
    "20260301": "03-01 00:00",
    "2026-03-01 14:30:05": "03-01 14:30:05",
    "2026-03-01T14:30:00.000Z": "03-01 16:30",
    "2026-03-01 14:30 UTC": "03-01 16:30",
    "2026-03-01T14:30-05:00": "03-01 21:30",
}


def test_a_moment_is_read_as_people_write_it():
    for text, meant in MEANT.items():
        assert moments.parse(text, NOW) == datetime.fromisoformat(f"2026-{meant}").replace(tzinfo=ZONE), text


def test_anything_else_is_refused():
    for text in (
        "",
        " ",
        "soon",
        "-5m",
        "5 parsecs",
        "25:00",
        "13pm",
        "2026-02-30",
        "03/01/2026",
        "9" * 40 + "d",
        "1 2",
    ):
        assert moments.parse(text, NOW) is None, text
