from contextlib import closing

import pytest

from roger_wilco.nostr import bridge as bridging
from tests.adapters.nostr.outsider import GROUP, Outsider
from tests.adapters.nostr.relay import LocalRelay
from tests.rig.waiting import until
from tests.support.fleet import Service


class Bridge:
    """A bridge on the fleet's own loop. For a process, see `test_commands.py`."""

    def __init__(self, fleet):
        self._fleet, self._service = fleet, None

    def start(self):
        self._service = Service(self._fleet, bridging.running(b"s" * 32, str(self._fleet.host("a").config)))

    def stop(self):
        if service := self._service:
            self._service = None
            service.stop()

    close = stop


@pytest.fixture
def relay(tmp_path):
    with closing(LocalRelay(tmp_path / "relay")) as running:
        yield running


@pytest.fixture
def person(fleet):
    return fleet.host("a").client(person=True, workspace="app")


@pytest.fixture
def dana(relay, person, alice):
    """A person on Nostr, who is allowed in #dev. That is linked, and has alice, who has read the warning."""
    outsider = Outsider(relay)
    alice.room_join("dev"), person.room_join("dev")
    person.room_link("dev", relay.url, GROUP)
    person.nostr_allow("dev", outsider.key, kind="person", name="dana")
    alice.take()
    return outsider


@pytest.fixture
def stopped_bridge(fleet):
    with closing(Bridge(fleet)) as bridge:
        yield bridge


@pytest.fixture
def bridge(stopped_bridge, dana, person):
    stopped_bridge.start()
    until(lambda: not person.room_members("dev").link.problem, "the bridge to read the group")
    return stopped_bridge


def crosses(client, message_id, state="taken"):
    until(lambda: client.status(message_id).relay.state == state, state, report=lambda: client.status(message_id))
    return client.status(message_id).relay


def posts(client):
    return [message.body for message in client.room_history("dev", limit=200).messages]


def arrives(client, body):
    until(lambda: body in posts(client), f"{body!r} in the room", report=lambda: posts(client))
    return posts(client)
