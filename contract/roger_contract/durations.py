"""Parses and formats spans of time, as people and agents write them."""

_UNITS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def parse(text: str) -> float | None:
    """Return the seconds in `90`, `0.5`, `10m`, `2h` or `7d`."""
    number = text.rstrip("sminhd")
    unit = text[len(number) :] or "s"
    return float(number) * _UNITS[unit] if number.replace(".", "", 1).isdecimal() and unit in _UNITS else None


def rough(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= size * (1 if unit == "min" else 2):
            return f"{seconds // size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"
