"""The blocking client. Give each thread its own."""

from typing import Any, Self, TypeVar

from roger_contract import wire
from roger_contract.models.local import Notification
from roger_contract.operations import Operation
from roger_wilco.base_client import params_of
from roger_wilco.channel import Channel
from roger_wilco.methods import Methods

R = TypeVar("R")


class Client(Methods):
    def _prepare(self, hello: dict[str, Any], config: str | None) -> None:
        self._channel = Channel(hello, config)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def call(self, operation: Operation[..., R], request: object) -> R:
        return wire.load(operation.response, self._channel.call(operation.name, params_of(request)))

    def notification(self, timeout: float | None = None) -> Notification | None:
        """Wait for the next notification after `listen`; None if the time runs out. After an error, listen again."""
        event = self._channel.event(timeout)
        return wire.load(Notification, event) if event else None
