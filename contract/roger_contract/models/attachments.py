"""The files that go with a message. A message names each by its hash, and the bytes travel apart from it."""

import unicodedata
from dataclasses import KW_ONLY
from typing import Annotated

from pydantic import Field
from pydantic_core import PydanticCustomError

from roger_contract import limits
from roger_contract.models.fields import ONE_OR_MORE, MessageRef, Path, Rule, WaitSeconds, matching
from roger_contract.wait_seconds import DEFAULT_WAIT
from roger_contract.wire import request, response

FILES_PATH = "/v1/attachments"  # PUT uploads a file, and GET downloads one
TOKEN_FILES_PATH = "/v1/token/attachments"
MEDIA_TYPE = "application/octet-stream"
TOO_BIG = f"over {limits.ATTACHMENT_BYTES // limits.MIB} MiB. Compress it, split it, or send a URL"


def check_name(name: str) -> str:
    """Refuse a name that is more than a name, so that a careless reader comes to no harm by it."""
    has_controls = any(unicodedata.category(character) in ("Cc", "Cs") for character in name)
    if has_controls or name in ("", ".", "..") or "/" in name or "\\" in name:
        raise ValueError("a file's name cannot have a slash, a backslash or a control character. Rename it")
    if len(name.encode()) > limits.ATTACHMENT_NAME_BYTES:
        raise ValueError(f"a file's name cannot be over {limits.ATTACHMENT_NAME_BYTES} bytes. Rename it")
    return name


FileName = Annotated[
    str, Rule(check_name, pattern=r"^[^/\\\x00-\x1f\x7f-\x9f]+$", maxLength=limits.ATTACHMENT_NAME_BYTES)
]
Sha256 = Annotated[str, matching("[0-9a-f]{64}", "64 lowercase hexadecimal digits")]


@request
class NewAttachment:
    """A file that its sender has uploaded."""

    name: FileName
    size: Annotated[int, Field(strict=True, ge=0, le=limits.ATTACHMENT_BYTES)]
    """In bytes."""
    sha256: Sha256


def check_names(names: list[str]) -> None:
    """Refuse more files than a message takes, and two of one name."""
    if len(names) > limits.ATTACHMENTS:
        message = "{count} files, over {limit}. Pack them in an archive"
        raise PydanticCustomError("oversized_content", message, {"count": len(names), "limit": limits.ATTACHMENTS})
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(f"two files are called {repeated!r}. Rename one")


def _distinct_paths(paths: list[str]) -> list[str]:
    """Drop a path that is given again, as when two patterns overlap."""
    if len(paths) <= limits.ATTACHMENTS:  # more are refused, as the schema says
        paths = list({path.replace("/./", "/").removeprefix("./"): path for path in paths}.values())
    check_names([path.rstrip("/").rpartition("/")[2] for path in paths])
    return paths


def _distinct_attachments(attachments: list[NewAttachment]) -> list[NewAttachment]:
    check_names([attachment.name for attachment in attachments])
    return attachments


FilePaths = Annotated[
    list[Path], Field(fail_fast=True), Rule(_distinct_paths, maxItems=limits.ATTACHMENTS), ONE_OR_MORE
]
NewAttachments = Annotated[
    list[NewAttachment], Field(fail_fast=True), Rule(_distinct_attachments, maxItems=limits.ATTACHMENTS)
]


@response
class Attachment:
    """A file that came with a message. An envelope has only `name`, `size` and `sha256`."""

    name: str
    """As its sender called it. It is data: do not make a path of it."""
    size: int
    sha256: str
    path: str | None = None
    """This host's verified copy, from `attachment`, `read` and `wait`."""
    removed: bool | None = None
    """True if it is no longer kept."""
    problem: str | None = None
    """From `read` and `wait`: why there is no `path`."""


@request
class AttachmentName:
    id: MessageRef
    """The message's ID, or its short ID."""
    name: Annotated[str, Field(min_length=1, max_length=limits.ATTACHMENT_NAME_BYTES)]
    """The file's name, as the message has it."""


@request
class AttachmentQuery(AttachmentName):
    _: KW_ONLY
    timeout: WaitSeconds = DEFAULT_WAIT
    """Seconds to wait for the download."""


@response
class Uploaded:
    size: int
    sha256: str


@request
class UploadCheck:
    hashes: Annotated[list[Sha256], Field(max_length=limits.ATTACHMENTS)]


@response
class MissingUploads:
    hashes: list[str]
    """Those that this host has yet to upload. The others are kept for another day."""
