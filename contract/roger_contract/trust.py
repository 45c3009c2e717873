"""Credentials, invitations and tokens, and the requests that carry them.

An invitation or a token is one word, a *code*, that also says where the coordinator is and which CA to
trust. These operations stand apart from the others because each takes its own kind of secret.
"""

import base64
import json
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any

from roger_contract import addresses
from roger_contract.errors import RogerError
from roger_contract.models.fields import Done, Nothing, matching
from roger_contract.models.sending import Send, Sent
from roger_contract.operations import Operation
from roger_contract.settings import coordinator_url
from roger_contract.wire import invalid, request, response

INVITATION, TOKEN = "rwi_", "rwt_"
CA_PATH = "/v1/ca.pem"

_RANDOM = r"[A-Za-z0-9_-]{43}"  # 256 bits
_SECRET = re.compile(r"rw[it]?_[A-Za-z0-9_.-]{32,}")
_MAKERS = {INVITATION: "an invitation from `roger host invite`", TOKEN: "a token from `roger token add`"}


@dataclass(frozen=True)
class Code:
    url: str
    name: str
    fingerprint: str | None  # of the CA, if the usual ones will not do
    text: str = field(repr=False)  # all of it is the secret


def new_credential() -> str:
    return "rw_" + secrets.token_urlsafe(32)


def new_code(kind: str, url: str, name: str, fingerprint: str | None) -> str:
    public = base64.urlsafe_b64encode(json.dumps([url, name, fingerprint], separators=(",", ":")).encode())
    return f"{kind}{public.decode().rstrip('=')}.{secrets.token_urlsafe(32)}"


def read_code(kind: str, text: str) -> Code:
    text = "".join(text.split())  # a terminal or a mail may have wrapped it
    try:
        if found := re.fullmatch(rf"{kind}([A-Za-z0-9_-]+)\.{_RANDOM}", text):
            match json.loads(base64.urlsafe_b64decode(found[1] + "==")):
                case [str(url), str(name), str() | None as fingerprint] if re.fullmatch(addresses.HOST, name):
                    return Code(coordinator_url(url), name, fingerprint, text)
    except (ValueError, RecursionError):
        pass
    raise invalid(f"That is not {_MAKERS[kind]}, or not all of one. It starts with {kind}. Copy it again.")


@contextmanager
def secrets_hidden() -> Iterator[None]:
    """Blank out secrets in errors, or one that is pasted in the wrong place would come back in the complaint."""
    try:
        yield
    except RogerError as error:
        raise RogerError(error.code, _SECRET.sub("[secret]", error.message), error.details) from None


@request
class Join:
    credential: Annotated[str, matching(f"rw_{_RANDOM}", "rw_ and 256 random bits")] = field(repr=False)
    """The host makes it, so that a retry after a lost answer is the same request."""


@response
class Joined:
    host_id: str
    namespace: str


JOIN = Operation("join", Join, Joined, "Exchange an invitation for a host's credential.", "link")
CONFIRM = Operation("confirm", Nothing, Done, "Withdraw this host's earlier credentials.", "link")
TOKEN_SEND = Operation("token/send", Send, Sent, "Send with a token, as the script that Roger-Session names.", "link")
OPERATIONS: list[Operation[..., Any]] = [JOIN, CONFIRM, TOKEN_SEND]
