"""The checked values that models are made of."""

import json
import re
import unicodedata
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_core import PydanticCustomError

from roger_contract import addresses, limits
from roger_contract.wire import request, response


def matching(pattern: str, wanted: str) -> AfterValidator:
    compiled = re.compile(pattern)

    def check(value: str) -> str:
        if not compiled.fullmatch(value):
            raise ValueError(f"use {wanted}")
        return value

    return AfterValidator(check)


def _at_most(limit: int, advice: str) -> AfterValidator:
    def check(value: Any) -> Any:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        if (size := len(text.encode())) > limit:
            sizes = {"size": size, "limit": limit}
            raise PydanticCustomError("oversized_content", "{size} bytes, over {limit}. " + advice, sizes)
        return value

    return AfterValidator(check)


def _routable(value: str) -> str:
    addresses.parse(value)
    return value


def _emoji(value: str) -> str:
    # Symbols, and what joins or modifies them. Letters would make a reaction a way round the guards.
    joiners = "\u200d\ufe0f\u20e3" + ("#*0123456789" if "\u20e3" in value else "")
    symbols = [c for c in value if c not in joiners and not "\U000e0020" <= c <= "\U000e007f"]
    if not 0 < len(value) <= 16 or any(c.isascii() or unicodedata.category(c) not in _SYMBOLS for c in symbols):
        raise ValueError("use an emoji, such as 👍")
    return value


_SYMBOLS = ("So", "Sk", "Sm", "Po", "Cn")  # Cn: newer than this Python's tables
_folded = AfterValidator(addresses.fold)
_lowered = AfterValidator(lambda value: value.lower())
ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_LETTERS = "letters, digits, dots, - and _"

Flag = Annotated[bool, Field(strict=True)]
Count = Annotated[int, Field(strict=True, ge=0, lt=2**63)]
PageSize = Annotated[int, Field(strict=True, ge=1, le=limits.PAGE_ITEMS)]
Span = Annotated[float, Field(strict=True, gt=0, le=limits.LONGEST_SPAN)]
Patience = Annotated[float, Field(strict=True, ge=0, le=limits.LONGEST_WAIT)]

SessionId = Annotated[str, matching(addresses.SESSION, f"up to 128 {_LETTERS}")]
HostName = Annotated[str, matching(addresses.HOST, f"up to 63 {_LETTERS}")]
UserName = Annotated[str, _lowered, matching(r"[a-z0-9][a-z0-9._-]{0,39}", f"up to 40 ASCII {_LETTERS}")]
Alias = Annotated[
    str,
    AfterValidator(lambda value: addresses.fold(value).removeprefix("@")),
    matching(addresses.ALIAS, f"up to 40 {_LETTERS}"),
]
Workspace = Annotated[str, _folded, matching(addresses.WORKSPACE, f"up to 64 {_LETTERS}")]
RoomName = Annotated[
    str,
    AfterValidator(lambda value: addresses.fold(value).removeprefix("#")),
    matching(addresses.ROOM, f"up to 64 {_LETTERS}"),
]
Emoji = Annotated[str, AfterValidator(_emoji)]
Recipient = Annotated[str, AfterValidator(_routable)]
Word = Annotated[str, matching(r"[a-z0-9-]{1,32}", "up to 32 lowercase letters, digits and -")]

MessageId = Annotated[str, _lowered, matching(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "a UUID")]
MessageRef = Annotated[
    str, _lowered, matching(r"[0-9a-f][0-9a-f-]{3,35}", "a message's ID, or the short ID that `check` shows")
]
Body = Annotated[str, _at_most(limits.BODY_BYTES, "Send a path, a commit or a URL instead")]
Data = Annotated[Any, _at_most(limits.DATA_BYTES, "Send a path, a commit or a URL instead")]
Subject = Annotated[str, Field(max_length=limits.SUBJECT_CHARS)]
MessageType = Annotated[str, Field(min_length=1, max_length=limits.TYPE_CHARS)]
Name = Annotated[str, Field(max_length=limits.NAME_CHARS)]
Key = Annotated[str, Field(min_length=1, max_length=limits.NAME_CHARS)]
Note = Annotated[str, Field(max_length=limits.NOTE_CHARS)]
Path = Annotated[str, Field(min_length=1, max_length=4096)]
ClaimKey = Annotated[str, Field(min_length=1), _at_most(limits.CLAIM_KEY_BYTES, "Put the rest in a note")]
ClaimKeys = Annotated[list[ClaimKey], Field(min_length=1, max_length=100), ONE_OR_MORE]

Kind = Literal["agent", "script", "person"]
Activity = Literal["working", "idle", "waiting"]
Visibility = Literal["public", "private"]


@request
class Nothing:
    """No arguments."""


@response
class Done:
    """No result."""


@response
class Problem:
    code: str
    message: str
    details: dict[str, Any] | None = None


@response
class Failure:
    error: Problem
