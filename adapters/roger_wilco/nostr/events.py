"""Keys, signatures and bech32 names. Only this module uses nostr-sdk, whose API still changes."""

import hmac
import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, Self

import nostr_sdk as sdk

PROFILE, DELETION, REACTION, POST, JOIN, AUTH = 0, 5, 7, 9, 9021, 22242

Tags = list[list[str]]


@dataclass(frozen=True)
class Event:
    """An event whose ID and signature are right."""

    id: str
    pubkey: str
    created_at: int
    kind: int
    tags: Tags
    content: str
    sig: str

    @classmethod
    def verified(cls, fields: Any) -> Self | None:
        """Check decoded JSON from outside. What is returned is what the library has checked, as it has read it."""
        with suppress(sdk.NostrSdkError, RecursionError):
            if isinstance(fields, dict) and (event := sdk.Event.from_json(json.dumps(fields))).verify():
                return cls.from_json(event.as_json())
        return None

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read an event that we have signed or checked before."""
        return cls(**json.loads(text))

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)

    def tagged(self, name: str) -> Tags:
        """Return the values of each tag of this name that has any."""
        return [tag[1:] for tag in self.tags if tag[0] == name and len(tag) > 1]


class Signer:
    """The key of one role. It follows from the bridge's secret, so one backup also holds the keys of later agents."""

    def __init__(self, secret: bytes, role: str) -> None:
        self._keys = sdk.Keys.parse(hmac.digest(secret, f"roger-wilco role {role}".encode(), "sha256").hex())
        self.key: str = self._keys.public_key().to_hex()

    def sign(self, kind: int, content: str, tags: Tags, created_at: float) -> Event:
        builder = sdk.EventBuilder(sdk.Kind(kind), content).tags([sdk.Tag.parse(tag) for tag in tags])
        event = builder.custom_created_at(sdk.Timestamp.from_secs(int(created_at))).finalize(self._keys)
        return Event.from_json(event.as_json())


def npub(key: str) -> str:
    return str(sdk.PublicKey.parse(key).to_bech32())


def nevent(event_id: str, author: str) -> str:
    return str(sdk.Nip19Event(sdk.EventId.parse(event_id), sdk.PublicKey.parse(author)).to_bech32())


def key_in(name: str) -> str | None:
    """Return the public key of an npub, an nprofile or hex digits, with or without `nostr:`."""
    name = name.removeprefix("nostr:")
    with suppress(sdk.NostrSdkError):
        is_profile = name.startswith("nprofile1")
        return str(
            (sdk.Nip19Profile.from_bech32(name).public_key() if is_profile else sdk.PublicKey.parse(name)).to_hex()
        )
    return None


def event_in(name: str) -> str | None:
    """Return the event's ID in an nevent or a note."""
    with suppress(sdk.NostrSdkError):
        is_note = name.startswith("note1")
        return str((sdk.EventId.parse(name) if is_note else sdk.Nip19Event.from_bech32(name).event_id()).to_hex())
    return None
