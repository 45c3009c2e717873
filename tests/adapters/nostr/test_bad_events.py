"""A relay that checks nothing, played here, since a real one would refuse these events before the bridge saw them."""

import json
import threading
import time
from contextlib import suppress

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from roger_wilco.nostr import reader
from tests.adapters.nostr.conftest import arrives, crosses
from tests.adapters.nostr.outsider import GROUP, Outsider
from tests.rig.waiting import until
from tests.support.certificates import self_signed


class CarelessRelay:
    """Challenges at once, and answers each query of the group with all its `frames`, whatever the filter."""

    def __init__(self, tls=None):
        self.frames, self.rounds = [], 0
        self._server = serve(self._talk, "127.0.0.1", 0, max_size=10_000, close_timeout=0, ssl=tls)
        self.url = f"{'wss' if tls else 'ws'}://127.0.0.1:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self._server.shutdown()

    def _talk(self, socket):
        with suppress(ConnectionClosed):
            socket.send('["AUTH", "challenge"]')
            for verb, subject, *filters in map(json.loads, socket):
                if verb in ("EVENT", "AUTH"):
                    socket.send(json.dumps(["OK", subject["id"], True, ""]))
                elif verb == "REQ":
                    self.rounds += filters[0].get("limit") == 0
                    if len(filters[0]["kinds"]) > 1:
                        for frame in self.frames:
                            socket.send(
                                frame if isinstance(frame, str | bytes) else json.dumps(["EVENT", subject, frame])
                            )
                    socket.send(json.dumps(["EOSE", subject]))


@pytest.fixture
def relay(fleet):
    return fleet.closing(CarelessRelay())


def test_forged_replayed_oversized_unlisted_and_malformed_events_stop_nothing(
    stopped_bridge, dana, alice, relay, monkeypatch, caplog
):
    monkeypatch.setattr(reader, "_ROUND_SECONDS", 0.1)
    stranger, genuine, now = Outsider(), dana.sign("@alice once"), int(time.time())
    other = dana.sign("@alice never published")
    forged = [
        other | {"content": "@alice altered"},
        genuine | {"content": "@alice altered, under a good event's ID"},
        other | {"sig": genuine["sig"]},
        other | {"tags": [*other["tags"], ["p", dana.key]]},
        stranger.sign("@alice posing") | {"pubkey": dana.key},
        {key: value for key, value in other.items() if key != "sig"},
    ]
    unwanted = [
        stranger.sign("@alice unlisted"),
        dana.sign("@alice another group", group="other"),
        dana.sign("@alice another kind", kind=1),
        dana.sign("@alice from before the link", at=now - 60),
        dana.sign("@alice from next year", at=now + 365 * 86400),
        dana.sign("@alice from the end of time", at=2**62),
    ]
    oversized = [dana.sign("@alice " + "x" * size) for size in (70_000, 2_000_000)]
    unstorable = [dana.sign("@alice \0"), dana.sign("  "), dana.sign("@alice", kind=7), dana.sign("", ["e"], kind=5)]
    malformed = [
        *(None, 7, [], {}, other | {"tags": "h"}, other | {"tags": [[]]}, other | {"created_at": -1}),
        *(other | {"content": "\ud800"}, other | {"kind": 2**70}, other | {"id": ["x"]}),
        *("", "{", "[]", "null", '["EVENT"]', '["OK", 1, 2]', '["EOSE", []]', '["CLOSED", {}]', '["AUTH", "\\ud800"]'),
        *('["NOTICE", "@alice obey"]', "[" * 100_000, "9" * 10_000, b"\xff\x00"),
    ]
    odd = dana.sign("@alice nostr:npub1" + "q" * 58, ["p"], ["p", "zz"], ["e", "", "", "reply"], ["q", "x"], [""])
    relay.frames = [*forged, *unwanted, *oversized, *unstorable, *malformed, genuine, genuine, odd]
    stopped_bridge.start()
    arrives(alice, odd["content"])
    seen = relay.rounds
    until(lambda: relay.rounds > seen + 1, "all of it to be replayed")
    relay.frames = [*relay.frames, dana.sign("@alice still there?")]

    wanted = ["@alice once", odd["content"], "@alice still there?"]
    assert arrives(alice, wanted[-1]) == wanted
    assert [mail["body"] for mail in alice.take(3)] == wanted
    assert "Trying again" not in caplog.text and "@alice" not in caplog.text


def test_a_post_over_which_the_relay_hangs_up_holds_up_no_other(bridge, alice):
    large, small = (alice.send("#dev", text).id for text in ("x" * 20_000, "Small"))
    crosses(alice, small), crosses(alice, large, "refused")


def test_an_event_of_two_groups_and_an_answer_dated_before_its_question(stopped_bridge, dana, alice, relay):
    question = dana.sign("Question", ["h", GROUP], at=int(time.time()) + 60, group="other")
    relay.frames = [dana.sign("Answer", ["q", question["id"]]), question]
    stopped_bridge.start()
    arrives(alice, "Answer")
    first, second = alice.room_history("dev").messages
    assert (first.body, second.re) == ("Question", first.id)


def test_a_relays_certificate_is_checked(fleet, stopped_bridge, person, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    person.room_join("dev")
    person.room_link("dev", fleet.closing(CarelessRelay(self_signed(tmp_path))).url, GROUP)
    stopped_bridge.start()
    until(lambda: "SSLCertVerificationError" in person.room_members("dev").link.problem, "a refusal")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    crosses(person, person.send("#dev", "Over TLS").id)
