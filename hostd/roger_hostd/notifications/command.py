"""Runs the host's `notifyCommand`, with an envelope on standard input."""

import asyncio
import hashlib
import json
import logging
from contextlib import suppress
from typing import Literal

from roger_contract import addresses
from roger_contract.models.attention import Notifications
from roger_contract.models.link import Incoming
from roger_hostd.notifications import programs
from roger_hostd.notifications.notifier import Attempt

log = logging.getLogger(__name__)

_BACKLOG = 1000


class Command:
    kind: Literal["command"] = "command"
    may_appear = False

    def __init__(self, command: str | list[str] | None) -> None:
        self._words = ["/bin/sh", "-c", command] if isinstance(command, str) else command or []
        self._alerts: asyncio.Queue[str] = asyncio.Queue(_BACKLOG)

    async def name(self) -> str | None:
        """Return a hash of the command, so that hosts with the same one, which may ring a phone, run it only once."""
        return hashlib.sha256(json.dumps(self._words).encode()).hexdigest()[:32] if self._words else None

    async def show(self, batch: Notifications) -> Attempt:
        return await self._run(batch.envelope or "")

    def consider(self, deliveries: list[Incoming]) -> None:
        """Queue the notices that this host's agents and scripts may never read, such as that of a missed deadline."""
        for delivery in deliveries:
            if delivery.alert and self._words and not _is_listed(delivery):
                with suppress(asyncio.QueueFull):  # the mail itself is safe in the inbox
                    self._alerts.put_nowait(delivery.envelope)

    async def run_alerts(self) -> None:
        while True:
            if failure := (await self._run(await self._alerts.get())).failure:
                log.warning("%s", failure)

    async def _run(self, envelope: str) -> Attempt:
        try:
            # One that fails may have done its work all the same, so it is not run again.
            return Attempt(True, await programs.run("notifyCommand", self._words, envelope + "\n"))
        except OSError as error:
            return Attempt(False, f"notifyCommand cannot be run: {error.strerror}")


def _is_listed(delivery: Incoming) -> bool:
    """Whether an alert is on the list of what needs a person, for which the command runs already."""
    return addresses.is_person(delivery.session) or _notice(delivery) == "refused"


def _notice(delivery: Incoming) -> object:
    data = json.loads(delivery.envelope).get("data")
    return data.get("notice") if isinstance(data, dict) else None
