"""Caps a server's open connections, by evicting the one that has been idle for longest.

Refusing the newcomer instead would let idle connections shut everybody out.
"""

from collections import OrderedDict
from typing import Generic, Protocol, TypeVar

from roger_contract import limits
from roger_contract.errors import RogerError


class Evictable(Protocol):
    @property
    def is_busy(self) -> bool: ...

    def evict(self, error: RogerError) -> None: ...


C = TypeVar("C", bound=Evictable)


class ConnectionLimit(Generic[C]):
    def __init__(self, descriptors: int) -> None:
        """Allow a quarter of the descriptors: one process may hold a port, a socket, both ends of a link, and files."""
        self.capacity = min(limits.CONNECTIONS, descriptors // 4) if descriptors > 0 else limits.CONNECTIONS
        self.connections: OrderedDict[C, None] = OrderedDict()  # the least recently active first

    def add(self, newcomer: C) -> None:
        self.connections[newcomer] = None
        if len(self.connections) > self.capacity:
            self.remove(idlest := next((other for other in self.connections if not other.is_busy), newcomer))
            idlest.evict(RogerError("unavailable", f"All {self.capacity} connections are taken. Try again."))

    def mark_active(self, connection: C) -> None:
        if connection in self.connections:
            self.connections.move_to_end(connection)

    def remove(self, connection: C) -> None:
        self.connections.pop(connection, None)
