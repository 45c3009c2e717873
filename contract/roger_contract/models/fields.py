"""The checked values that models are made of."""

import json
import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, Field, GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from roger_contract import addresses, limits, moments
from roger_contract.wire import request, response


class Rule:
    """A check, with the JSON Schema keywords that say as much of it as they can."""

    def __init__(self, check: Callable[[Any], Any], **keywords: object) -> None:
        self._check, self._keywords = check, keywords

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self._check, handler(source))

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return handler(schema) | self._keywords


class _OneOrMore:
    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(
            lambda value: [value] if isinstance(value, str) else value, handler(source)
        )

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        several = handler(schema)
        return {"anyOf": [several, several["items"]]}


def _portable(pattern: str) -> str:
    """Rewrite a pattern for JSON Schema, with all that is not ASCII as a letter, since dialects disagree on `\\w`."""
    for ours, ascii_part in ((r"[\w.-]", "[A-Za-z0-9_.-]"), (r"\w", "[A-Za-z0-9_]")):
        pattern = pattern.replace(ours, rf"(?:{ascii_part}|[^\x00-\x7F])")
    return f"^(?:{pattern})$"


def matching(pattern: str, wanted: str) -> Rule:
    compiled = re.compile(pattern)

    def check(value: str) -> str:
        if not compiled.fullmatch(value):
            raise ValueError(f"use {wanted}")
        return value

    return Rule(check, pattern=_portable(pattern))


def _at_most(limit: int, advice: str) -> Rule:
    def check(value: Any) -> Any:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        if (size := len(text.encode())) > limit:
            sizes = {"size": size, "limit": limit}
            raise PydanticCustomError("oversized_content", "{size} bytes, over {limit}. " + advice, sizes)
        return value

    return Rule(check, maxLength=limit, **{"x-maxBytes": limit})


def _routable(value: str) -> str:
    addresses.parse(value)
    return value


def _moment(value: str) -> str:
    if moments.parse(value, datetime.now(UTC)) is None:
        raise ValueError(f"use a time such as {moments.EXAMPLES}")
    return value


def _emoji(value: str) -> str:
    # Symbols, and what joins or modifies them. Letters would make a reaction a way round the guards.
    joiners = "\u200d\ufe0f\u20e3" + ("#*0123456789" if "\u20e3" in value else "")
    symbols = [c for c in value if c not in joiners and not "\U000e0020" <= c <= "\U000e007f"]
    if not 0 < len(value) <= _EMOJI_CHARS or any(
        c.isascii() or unicodedata.category(c) not in _SYMBOLS for c in symbols
    ):
        raise ValueError("use an emoji, such as 👍")
    return value


_SYMBOLS = ("So", "Sk", "Sm", "Po", "Cn")  # Cn: newer than this Python's tables
_EMOJI_CHARS = 16
_folded = AfterValidator(addresses.fold)
_lowered = AfterValidator(lambda value: value.lower())
ONE_OR_MORE = _OneOrMore()
_LETTERS = "letters, digits, dots, - and _"

T = TypeVar("T")
Many = Annotated[list[T], Field(fail_fast=True)]  # or a million bad items would take gigabytes to explain

Flag = Annotated[bool, Field(strict=True)]
Count = Annotated[int, Field(strict=True, ge=0, lt=2**63)]
ProcessId = Annotated[int, Field(strict=True, gt=0, lt=2**31)]
PageSize = Annotated[int, Field(strict=True, ge=1, le=limits.PAGE_ITEMS)]
Span = Annotated[float, Field(strict=True, gt=0, le=limits.LONGEST_SPAN)]
WaitSeconds = Annotated[float, Field(strict=True, ge=0, le=limits.LONGEST_WAIT)]
Moment = Annotated[str, Field(min_length=1, max_length=64), Rule(_moment)]

SessionId = Annotated[str, matching(addresses.SESSION, f"up to 128 {_LETTERS}")]
HostName = Annotated[str, matching(addresses.HOST, f"up to 63 {_LETTERS}")]
UserName = Annotated[str, matching(r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}", f"up to 40 ASCII {_LETTERS}"), _lowered]
Alias = Annotated[
    str,
    _folded,
    matching(f"@?{addresses.ALIAS}", f"up to 40 {_LETTERS}"),
    AfterValidator(lambda value: value.removeprefix("@")),
]
Workspace = Annotated[str, _folded, matching(addresses.WORKSPACE, f"up to 64 {_LETTERS}")]
RoomName = Annotated[
    str,
    _folded,
    matching(f"#?{addresses.ROOM}", f"up to 64 {_LETTERS}"),
    AfterValidator(lambda value: value.removeprefix("#")),
]
QueueName = Annotated[
    str,
    _folded,
    matching(rf"\+?{addresses.QUEUE}(@{addresses.WORKSPACE})?", f"up to 64 {_LETTERS}, and then perhaps @WORKSPACE"),
    AfterValidator(lambda value: "+" + value.removeprefix("+")),
]
Emoji = Annotated[str, Rule(_emoji, pattern=rf"^(?:[#*0-9]|[^\x00-\x7F]){{1,{_EMOJI_CHARS}}}$")]
Recipient = Annotated[str, Rule(_routable, pattern=_portable(addresses.RECIPIENT))]
Word = Annotated[str, matching(r"[a-z0-9-]{1,32}", "up to 32 lowercase letters, digits and -")]

MessageId = Annotated[str, matching(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", "a UUID"), _lowered]
MessageRef = Annotated[
    str, matching(r"[0-9a-fA-F][0-9a-fA-F-]{3,35}", "a message's ID, or the short ID that `check` shows"), _lowered
]
Dependencies = Annotated[list[MessageRef], Field(min_length=1, max_length=limits.DEPENDENCIES), ONE_OR_MORE]
Body = Annotated[str, _at_most(limits.BODY_BYTES, "Put it in a file, and use --attach")]
Data = Annotated[Any, _at_most(limits.DATA_BYTES, "Put it in a file, and use --attach")]
Subject = Annotated[str, Field(max_length=limits.SUBJECT_CHARS)]
MessageType = Annotated[str, Field(min_length=1, max_length=limits.TYPE_CHARS)]
Name = Annotated[str, Field(max_length=limits.NAME_CHARS)]
Key = Annotated[str, Field(min_length=1, max_length=limits.NAME_CHARS)]
Note = Annotated[str, Field(max_length=limits.NOTE_CHARS)]
Path = Annotated[str, Field(min_length=1, max_length=4096)]
ClaimKey = Annotated[str, Field(min_length=1), _at_most(limits.CLAIM_KEY_BYTES, "Put the rest in a note")]
ClaimKeys = Annotated[list[ClaimKey], Field(min_length=1, max_length=limits.CLAIM_KEYS), ONE_OR_MORE]

Kind = Literal["agent", "script", "person"]
MemberKind = Literal[Kind, "guest"]  # a guest is a Nostr key that is allowed in a room
Activity = Literal["working", "idle", "waiting"]
Visibility = Literal["public", "private"]


@request
class Nothing:
    """No arguments."""


@response
class Done:
    """No result."""


@response
class MaybeOffline:
    """An answer that a daemon gives from what it last knew, if the coordinator is away."""

    offline: bool | None = None
    """True if the coordinator is away, and this is the host's own copy."""
    stale_for: float | None = None
    """With `offline`: the age of that copy, in seconds."""
    partial: bool | None = None
    """With `offline`: true if the host never had a whole copy, and gives what it has seen for itself."""


@response
class Problem:
    code: str
    message: str
    details: dict[str, Any] | None = None


@response
class Failure:
    error: Problem
