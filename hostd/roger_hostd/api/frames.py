"""Splits the socket's input into lines, and reads each request's ID, operation and protocol."""

from typing import Any

from roger_contract import limits, wire
from roger_contract.errors import RogerError, UnknownFeature
from roger_contract.operations import OPERATIONS, Operation
from roger_contract.versions import Peer


class Lines:
    """Splits bytes into lines. One that is too long is not kept, and an error stands in its place."""

    def __init__(self) -> None:
        self._start = bytearray()
        self._is_skipping = False

    @property
    def is_amid_line(self) -> bool:
        return self._is_skipping or bool(self._start)

    def feed(self, data: bytes) -> list[bytes | RogerError]:
        found: list[bytes | RogerError] = []
        pieces = data.split(b"\n")
        for number, piece in enumerate(pieces, 1):
            if not self._is_skipping and len(self._start) + len(piece) > limits.LINE_BYTES:
                advice = f"A body holds {limits.BODY_BYTES}: put it in a file, and use --attach."
                found.append(
                    RogerError("oversized_content", f"The request is over {limits.LINE_BYTES} bytes. {advice}")
                )
                self._start, self._is_skipping = bytearray(), True
            if number == len(pieces):
                self._start += b"" if self._is_skipping else piece
            elif self._is_skipping:
                self._is_skipping = False
            else:
                if self._start:
                    piece, self._start = bytes(self._start) + piece, bytearray()
                if piece and not piece.isspace():
                    found.append(piece)
        return found

    def end(self) -> list[RogerError]:
        """Return the error for a line that the end of input has cut short, if there is one."""
        if not self._start.strip():
            return []
        return [wire.invalid("The request did not end with a newline, and was not carried out.")]


def id_of(frame: Any) -> int | str | None:
    request_id = frame.get("id") if isinstance(frame, dict) else ...
    if request_id is None or isinstance(request_id, int | str):
        return request_id
    raise wire.invalid('A request is an object like {"id": 1, "method": "board", "params": {}}.')


def peer_of(hello: Any) -> Peer:
    """Read the protocol numbers of an unchecked hello. An invalid one is left out here, and refused with the rest."""
    said = [hello.get(key) if isinstance(hello, dict) else None for key in ("protocol", "oldestProtocol")]
    return Peer(
        "client", "daemon", *(number if type(number) is int and 0 < number < 10**9 else None for number in said)
    )


def operation_of(frame: dict[str, Any]) -> Operation[..., Any]:
    name = frame.get("method")
    if isinstance(name, str) and name in OPERATIONS and OPERATIONS[name].scope != "link":
        return OPERATIONS[name]
    known = ", ".join(name for name, operation in OPERATIONS.items() if operation.scope != "link")
    problem = f"There is no method {name[:40]!a}" if isinstance(name, str) else "The request names no method"
    raise UnknownFeature("unknown_operation", f"{problem}. The methods are: {known}.")
