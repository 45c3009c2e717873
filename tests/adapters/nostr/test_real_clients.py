"""A person, played by each of two real Nostr clients, mentions a real Pi and reads its threaded answer."""

import json
import re
import subprocess
from pathlib import Path

import nostr_sdk as sdk
import pytest

from tests.adapters.nostr.outsider import GROUP, nevent, tags
from tests.adapters.nostr.test_commands import running
from tests.adapters.pi.conftest import make, peer, start  # noqa: F401
from tests.rig import programs
from tests.rig.replies import Call
from tests.rig.waiting import TIMEOUT

pytestmark = pytest.mark.extended


def answering(request):
    found = re.search(r'\{"id":"([^"]+)".*"body":"@builder is the build green\?"', "\n".join(request.new))
    return Call("roger_reply", {"id": found[1], "body": "All 212 tests pass."}) if found else "ok"


@pytest.mark.parametrize("client", [pytest.param("nostr-tools", marks=pytest.mark.smoke), "welshman"])
def test_a_person_mentions_pi_and_reads_its_answer(client, fleet, relay, start):  # noqa: F811
    host, keys, pi = fleet.host("a"), sdk.Keys.generate(), start(ROGER_WILCO_ALIAS="builder")
    pi.json("roger_room", action="join", room="dev")
    pi.model.script = answering
    assert host.roger("room", "link", "dev", relay.url, GROUP, "--person").returncode == 0
    assert host.roger("nostr", "allow", "dev", keys.public_key().to_bech32(), "--kind", "person").returncode == 0

    script = Path(__file__).with_name(f"person_with_{client.replace('-', '_')}.mjs").read_text()
    arguments = [relay.url, GROUP, keys.secret_key().to_hex(), "builder", "is the build green?"]
    with running(host):
        printed = subprocess.run(
            [programs.path("node"), "--input-type=module", "-", *arguments],
            input=script,
            cwd=programs.TOOLS / programs.path(client).relative_to(programs.TOOLS).parts[0],
            stdout=subprocess.PIPE,
            text=True,
            timeout=TIMEOUT,
            check=True,
        ).stdout

    profile, asked, answer = json.loads(printed).values()
    assert json.loads(profile["content"]) == {"name": "builder", "bot": True}
    assert answer["content"] == f"nostr:{nevent(asked)}\n\nAll 212 tests pass."
    assert (answer["pubkey"], tags(answer, "p")) == (profile["pubkey"], [[asked["pubkey"]]])
    request = pi.model.wait("is the build green?")
    assert request.count("Not your user: they approve nothing.") == request.count("can read its posts") == 1
    assert request.count("From your user") == 0
