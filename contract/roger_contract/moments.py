"""Parses a moment in the past, as people and agents write it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta

EXAMPLES = "10m, 2h, 3d, yesterday, monday, 14:30, 2026-03-01 or '2026-03-01 14:30'"

_UNITS = {
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86400),
    **dict.fromkeys(("mo", "month", "months"), 30 * 86400),
    **dict.fromkeys(("y", "year", "years"), 365 * 86400),
}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_AMOUNT = r"([0-9]+(?:\.[0-9]+)?) ?([a-z]*)"
_DAY_AND_TIME = r"([a-z]+)? ?(?:([0-9]{1,2})(?::([0-9]{2}))?(?::([0-9]{2}))? ?(am|pm)?)?"
_YEARS = range(1900, 9000)


def parse(text: str, now: datetime) -> datetime | None:
    """Return the moment in UTC. One that names no zone is in that of `now`, or in the local one if that has none."""
    text = " ".join(text.lower().split())
    with suppress(ValueError, OverflowError):
        if (seconds := seconds_ago(text)) is not None:
            moment = now.astimezone(UTC) - timedelta(seconds=seconds)
        else:
            moment = _recent(text, now) or datetime.fromisoformat(text.upper().replace("/", "-").replace(" UTC", "Z"))
        if moment.year in _YEARS:
            return moment.replace(tzinfo=moment.tzinfo or now.tzinfo).astimezone(UTC)
    return None


def seconds_ago(text: str) -> float | None:
    """Return the seconds in `90`, `2h`, `1h30m` or `3 days ago`. A number of eight digits or more is none."""
    text = text.removesuffix(" ago")
    amounts = re.findall(_AMOUNT, text)
    is_whole = "".join(map("".join, amounts)) == text.replace(" ", "")
    has_units = all(unit for _, unit in amounts) or (len(amounts) == 1 and len(text) < 8)
    if not (amounts and is_whole and has_units and all(unit in _UNITS for _, unit in amounts)):
        return None
    return sum(float(number) * _UNITS[unit] for number, unit in amounts)


def _recent(text: str, now: datetime) -> datetime | None:
    """Read `today`, `yesterday` or a weekday, a time of day, or both. Each means the last one that there was."""
    if not (found := re.fullmatch(_DAY_AND_TIME, text)) or not text:
        return None
    day, hour, minute, second, half = found.groups()
    if half and not 1 <= int(hour) <= 12:
        return None
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour or 0)
    today = datetime.combine(now.date(), time(hours, int(minute or 0), int(second or 0)), now.tzinfo)
    days_back = {None: int(today > now), "today": 0, "yesterday": 1}
    for number, name in enumerate(_WEEKDAYS):
        days_back[name] = days_back[name[:3]] = (now.weekday() - number) % 7 or 7 * (today > now)
    return today - timedelta(days=days_back[day]) if day in days_back else None
