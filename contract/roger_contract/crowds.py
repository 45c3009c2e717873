"""Who makes room when a server has all the connections that it can hold.

It is whoever has been silent for longest, and waits for nothing. Refusing the newcomer instead would let idle
connections shut everybody out.
"""

from collections import OrderedDict
from typing import Generic, Protocol, TypeVar

from roger_contract import limits
from roger_contract.errors import RogerError


class Guest(Protocol):
    @property
    def is_busy(self) -> bool: ...

    def turn_away(self, error: RogerError) -> None: ...


G = TypeVar("G", bound=Guest)


class Crowd(Generic[G]):
    def __init__(self, descriptors: int) -> None:
        """It takes a quarter of them: one process may hold a port, a socket, both ends of a link, and files."""
        self.room = min(limits.CONNECTIONS, descriptors // 4) if descriptors > 0 else limits.CONNECTIONS
        self.guests: OrderedDict[G, None] = OrderedDict()

    def enter(self, newcomer: G) -> None:
        self.guests[newcomer] = None
        if len(self.guests) > self.room:
            self.leave(idlest := next((guest for guest in self.guests if not guest.is_busy), newcomer))
            idlest.turn_away(RogerError("unavailable", f"All {self.room} connections are taken. Try again."))

    def hear(self, guest: G) -> None:
        if guest in self.guests:
            self.guests.move_to_end(guest)

    def leave(self, guest: G) -> None:
        self.guests.pop(guest, None)
