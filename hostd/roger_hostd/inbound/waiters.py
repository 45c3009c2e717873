"""Tells the requests that block on the coordinator what the stream has learnt, in case their own connection is dead."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from roger_contract.models.link import Incoming
from roger_hostd.timing import Wakeup


class Waiters:
    def __init__(self) -> None:
        self._watches: dict[Wakeup, Callable[[Incoming], bool]] = {}

    @contextmanager
    def watch(self, concerns_it: Callable[[Incoming], bool]) -> Iterator[Wakeup]:
        """Yield a wakeup that is set by such mail, and whenever the stream connects anew."""
        self._watches[wakeup := Wakeup()] = concerns_it
        try:
            yield wakeup
        finally:
            del self._watches[wakeup]

    def on_mail(self, deliveries: list[Incoming]) -> None:
        for wakeup, concerns_it in self._watches.items():
            if any(map(concerns_it, deliveries)):
                wakeup.set()

    def on_connect(self) -> None:
        for wakeup in self._watches:
            wakeup.set()
