"""Slows down repeated offers of the same mail while the host cannot record that it was shown. No I/O."""

from collections.abc import Collection, Iterable

from roger_contract.limits import HOUR, MINUTE

_FREE_REPEATS = 2  # an offer may not have been shown at all, and later mail must not pass it then


class Repeats:
    def __init__(self) -> None:
        self.shown_notes: set[str] = set()  # that could not be deleted
        self._offers: dict[str, tuple[int, float]] | None = None  # while evidence fails: how often each, and when last

    def evidence_failed(self) -> None:
        self._offers = self._offers or {}

    def evidence_taken(self) -> None:
        self._offers = None

    def count(self, message_ids: Iterable[str], now: float) -> None:
        """Count an offer of each of these, if evidence fails at present."""
        if self._offers is not None:
            self._offers |= {name: (self._offers.get(name, (0, 0))[0] + 1, now) for name in message_ids}

    def keep_only(self, pending: Collection[str]) -> None:
        if self._offers:
            self._offers = {name: offers for name, offers in self._offers.items() if name in pending}

    def too_soon(self, now: float) -> set[str]:
        """Return the messages that are not to be offered yet. The pause doubles from a minute to an hour."""
        return {
            name
            for name, (times, at) in (self._offers or {}).items()
            if times >= _FREE_REPEATS and 0 <= now - at < min(HOUR, MINUTE * 2 ** min(times - _FREE_REPEATS, 6))
        }
