"""How often a session has been woken in the last hour, and the operator's cap on that."""

from dataclasses import dataclass

from roger_contract.limits import HOUR, MINUTE

Wakes = dict[str, int]  # a count for each minute since the epoch. The key is text, since it is stored as JSON


@dataclass(frozen=True)
class WakePause:
    until: float | None = None


def _expiry(minute: str) -> float:
    return int(minute) * MINUTE + HOUR


def count(wakes: Wakes, now: float) -> int:
    return sum(times for minute, times in wakes.items() if _expiry(minute) > now)


def after_wake(wakes: Wakes, now: float) -> Wakes:
    this = str(int(now // MINUTE))
    return {minute: times for minute, times in wakes.items() if _expiry(minute) > now} | {this: wakes.get(this, 0) + 1}


def pause(wakes: Wakes, cap: int | None, now: float) -> WakePause:
    """Work out until when another wake would exceed the cap."""
    if cap is None or count(wakes, now) < cap:
        return WakePause()
    return WakePause(
        min((end for end in map(_expiry, wakes) if end > now and count(wakes, end) < cap), default=now + HOUR)
    )
