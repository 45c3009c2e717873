"""Message IDs: UUIDv7, minted by the sender so that a retry can be recognised."""

import os
import time

SHORT_LENGTH = 8
_UNIQUE_START = 26  # characters, of which as many are random as in a short ID


def mint() -> str:
    # By hand, because `uuid` has no version 7 before Python 3.14, and is slow to import.
    stamp, noise = f"{time.time_ns() // 1_000_000:012x}", os.urandom(10).hex()
    variant = "89ab"[int(noise[3], 16) % 4]
    return f"{stamp[:8]}-{stamp[8:]}-7{noise[:3]}-{variant}{noise[4:7]}-{noise[7:19]}"


def short(message_id: str) -> str:
    """Return the end of an ID. Its start is a timestamp, which all messages of the same minute share."""
    return message_id[-SHORT_LENGTH:]


def abbreviates(reference: str, message_id: str) -> bool:
    return message_id.startswith(reference) or short(message_id) == reference


def identifies(reference: str, message_id: str) -> bool:
    """Whether a reference can mean no other message. Only the coordinator can tell that of a shorter start."""
    return short(message_id) == reference or (len(reference) >= _UNIQUE_START and message_id.startswith(reference))
