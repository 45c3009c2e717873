"""A transaction's new deliveries, handed to this replica's streams after the commit, to spare them a query.

It is only a short cut. A stream that cannot be sure that these come next reads from Postgres instead.
"""

import time
from dataclasses import dataclass, field

from roger_contract import limits, wire
from roger_contract.models.link import Event, Incoming


def framed(event: Event) -> bytes:
    return b"data: %b\n\n" % wire.encode(event)


@dataclass
class Bundle:
    """For one host, and no more than one event holds."""

    began: float  # when the transaction did, by the monotonic clock
    deliveries: list[Incoming] = field(default_factory=list)
    leading: set[tuple[str, int]] = field(default_factory=set)  # sessions and numbers with nothing unsettled ahead
    _framed: bytes = b""

    def framed(self) -> bytes:
        self._framed = self._framed or framed(Event(deliveries=self.deliveries))
        return self._framed


class Handover:
    def __init__(self) -> None:
        self._began, self._size = time.monotonic(), 0
        self._numbered: dict[str, int] = {}
        self._bundles: dict[str, Bundle] = {}

    def count(self, host: str) -> None:
        """The host has new mail. It may be an old delivery under a new number, which is then missing here."""
        self._numbered[host] = self._numbered.get(host, 0) + 1

    def add(self, host: str, delivery: Incoming, *, is_alone: bool) -> None:
        self._size += len(delivery.envelope)
        if self._size <= limits.BATCH_BYTES:
            bundle = self._bundles.get(host) or self._bundles.setdefault(host, Bundle(self._began))
            bundle.deliveries.append(delivery)
            if is_alone:
                bundle.leading.add((delivery.session, delivery.seq))

    def prepare(self) -> None:
        """For the time in which Postgres is busy with the commit."""
        for bundle in self._bundles.values():
            bundle.framed()

    def whole(self) -> dict[str, Bundle]:
        """The bundles that have all of their host's new mail."""
        return {
            host: bundle
            for host, bundle in self._bundles.items()
            if len(bundle.deliveries) == self._numbered[host] <= limits.BATCH_ITEMS
        }
