"""Decides which queued sends must wait behind an earlier one, so that they keep their order and delay no others.

A lane is a name for where mail goes: a session, an alias, a room, a queue or a broadcast. A send that has to wait
closes its own lanes to its sender's later sends. A daemon cannot know what a name stands for, so it is told the lanes,
and names them in `behind` for as long as that send waits.
"""

from collections import defaultdict

from roger_contract import addresses
from roger_contract.addresses import Address, Alias, Broadcast, Queue, Room
from roger_contract.errors import RogerError
from roger_coordinator.mail.routing import RoutedSend

_BEHIND = "It waits behind an earlier message to the same recipient."


class Lanes:
    """The lanes that one batch has closed, for each of its senders."""

    def __init__(self) -> None:
        self._closed: dict[str, set[str]] = defaultdict(set)
        self._stopped: dict[str, RogerError] = {}  # senders whose waiting send has no known recipient

    def check(self, route: RoutedSend) -> None:
        """Raise `rate_limited` if this send must wait behind another."""
        if error := self._stopped.get(route.item.session):
            raise error
        if not (closed := self._closed[route.item.session].union(route.item.behind or ())):
            return
        may_name_one = route.error and route.error.code == "not_found"  # as what it answers, or comes after
        if ahead := closed if may_name_one else closed & {*_target(route), *_reached(route)}:
            raise RogerError("rate_limited", _BEHIND, {"lanes": sorted(ahead)})

    def close(self, route: RoutedSend, error: RogerError) -> RogerError:
        """Close the lanes of a send that has to wait, and return its error with their names."""
        details = error.details or {}
        if not details.keys() & {"to", "lanes"}:
            self._stopped[route.item.session] = error
            return error
        lanes = {*details.get("lanes", ()), *_target(route)}
        if not route.is_to_many:
            lanes.update(route.recipients)
        elif "to" in details:  # the others that it would reach have no reason to wait
            lanes.add(addresses.session_of(details["to"]))
        self._closed[route.item.session] |= lanes
        return RogerError(error.code, error.message, details | {"lanes": sorted(lanes)})


def _target(route: RoutedSend) -> list[str]:
    match route.target:
        case Address(_, session):
            return [session]
        case Alias(name, workspace):
            return [f"{name}@{workspace}"]
        case Room(name):
            return [f"#{name}"]
        case Broadcast(workspace):
            return [f"*@{workspace}"]
        case Queue():
            return [str(route.target)]
    return []


def _reached(route: RoutedSend) -> list[str]:
    return [name for name in route.recipients if not (route.audience and route.audience.is_gated(name))]
