"""Somebody with a Nostr key of their own, who shares no code with the bridge but nostr-sdk."""

import json
import time
from contextlib import contextmanager

import nostr_sdk as sdk
from websockets.sync.client import connect

from tests.rig.waiting import TIMEOUT, until

GROUP = "team"


class Outsider:
    def __init__(self, relay=None):
        self._relay, self._keys, self._date = relay, sdk.Keys.generate(), 0
        self.key, self.npub = self._keys.public_key().to_hex(), self._keys.public_key().to_bech32()

    def sign(self, content, *tags, kind=9, at=None, group=GROUP):
        """Each event is dated a second after the last, and after anything that the test has done so far."""
        self._date = max(self._date, int(time.time())) + (kind != 22242)
        builder = sdk.EventBuilder(sdk.Kind(kind), content).tags([sdk.Tag.parse(t) for t in (["h", group], *tags)])
        return json.loads(
            builder.custom_created_at(sdk.Timestamp.from_secs(at or self._date)).finalize(self._keys).as_json()
        )

    def post(self, *arguments, **options):
        event = self.sign(*arguments, **options)
        with self._connected() as ask:
            [answer] = ask(["EVENT", event], "OK")
        assert answer[2], answer
        return event

    def stored(self, **wanted):
        """All that the relay has of this filter, oldest first."""
        found, bounds = {}, {}
        with self._connected() as ask:
            while True:
                page = [frame[2] for frame in ask(["REQ", "q", wanted | bounds], "EOSE") if frame[0] == "EVENT"]
                if all(event["id"] in found for event in page):
                    return sorted(found.values(), key=lambda event: event["created_at"])
                found |= {event["id"]: event for event in page}
                bounds = {"until": min(event["created_at"] for event in page)}

    def others(self, kind=9):
        return [event for event in self.stored(kinds=[kind]) if event["pubkey"] != self.key]

    def reads(self, words, kind=9):
        """Wait for somebody else's event with these words."""
        return until(lambda: [e for e in self.others(kind) if words in e["content"]], f"{words!r} on the relay")[-1]

    def key_of(self, alias):
        def profiles():
            return [event for event in self.others(0) if json.loads(event["content"])["name"] == alias]

        [profile] = until(profiles, f"a profile of {alias}")
        return profile["pubkey"]

    @contextmanager
    def _connected(self):
        with connect(self._relay.url, proxy=None, close_timeout=0) as socket:

            def ask(frame, last):
                socket.send(json.dumps(frame))
                frames = [json.loads(socket.recv(TIMEOUT))]
                while frames[-1][0] != last:
                    frames.append(json.loads(socket.recv(TIMEOUT)))
                return frames

            challenge = ask(["REQ", "q", {}], "CLOSED")[0][1]  # it is refused, so authentication is on
            proof = self.sign("", ["relay", self._relay.url], ["challenge", challenge], kind=22242, at=int(time.time()))
            assert ask(["AUTH", proof], "OK")[-1][2]
            yield ask


def npub(key):
    return sdk.PublicKey.parse(key).to_bech32()


def nevent(event):
    return sdk.Nip19Event(sdk.EventId.parse(event["id"]), sdk.PublicKey.parse(event["pubkey"])).to_bech32()


def tags(event, name):
    return [tag[1:] for tag in event["tags"] if tag[0] == name]
