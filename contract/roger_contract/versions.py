"""Which releases work together. A caller says what it speaks, and whoever it calls decides.

Session commands import this on every run, so it needs nothing but builtins.
"""

from __future__ import annotations

from roger_contract.errors import RogerError, UnknownFeature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    Side = Literal["client", "daemon", "coordinator"]

PROTOCOL = 2  # grows with each release that changes the wire, if only by an optional field
# The oldest protocol of a peer. Each grows with a change that such a peer would misread, or cannot do without.
OLDEST = 1  # between a client and whichever side it calls
OLDEST_ON_LINK = 2  # between a daemon and the coordinator

HEADER, OLDEST_HEADER = "Roger-Protocol", "Roger-Oldest-Protocol"
HEADERS = {HEADER: str(PROTOCOL), OLDEST_HEADER: str(OLDEST_ON_LINK)}  # what a daemon sends
IN_HELLO = {"protocol": PROTOCOL, "oldestProtocol": OLDEST}


class Peer:
    """A caller, as the side that it calls sees it. One that does not say what it speaks is taken to be current."""

    def __init__(self, side: Side, calls: Side, protocol: int | None = None, oldest: int | None = None) -> None:
        self._side, self._calls = side, calls
        self._protocol, self._oldest = protocol or PROTOCOL, oldest or 1

    def admit(self) -> None:
        """Raise `version_mismatch`, naming the side to upgrade, unless the two have a protocol in common."""
        needed = OLDEST_ON_LINK if self._side == "daemon" else OLDEST
        if self._protocol < needed:
            raise self._mismatch(self._side, self._protocol, self._calls, PROTOCOL, needed)
        if self._oldest > PROTOCOL:
            raise self._mismatch(self._calls, PROTOCOL, self._side, max(self._protocol, self._oldest), self._oldest)

    def explain(self, error: RogerError) -> RogerError:
        """Add advice to upgrade to an error about something unknown, if the caller is newer and so may know it."""
        if self._protocol <= PROTOCOL or not isinstance(error, UnknownFeature):
            return error
        doubt = "The" if self._side == "daemon" else "Unless that is a mistake, the"  # a daemon makes no typos
        message = (
            f"{error.message} {doubt} {self._calls} is too old for it: it speaks protocol {PROTOCOL}, "
            f"and the {self._side} {self._protocol}. {advice(self._calls)}"
        )
        return RogerError(error.code, message, (error.details or {}) | self._details(self._calls))

    def _mismatch(self, older: Side, speaks: int, newer: Side, latest: int, needs: int) -> RogerError:
        message = (
            f"The {older} is too old for the {newer}: it speaks protocol {speaks}, "
            f"and the {newer} speaks {latest} and needs at least {needs}. {advice(older)}"
        )
        return RogerError("version_mismatch", message, self._details(older))

    def _details(self, older: Side) -> dict[str, object]:
        return {"upgrade": older, self._side: self._protocol, self._calls: PROTOCOL}


def advice(older: Side) -> str:
    return f"Upgrade the {older}, and restart it."
