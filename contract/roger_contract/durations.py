"""Spans of time, as people and agents read them."""


def rough(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= size * (1 if unit == "min" else 2):
            return f"{seconds // size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"
