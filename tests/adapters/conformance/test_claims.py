"""An edit under another session's path claim is stopped."""

import pytest

from tests.rig.replies import Edit, Read, Write

pytestmark = pytest.mark.needs("turns")


def claim(agent, holder):
    holder.claim(["path:src/**"], note="rewriting")
    agent.until(lambda: agent.host.parts.known_claims.claims, "the claim to reach the host")
    (agent.cwd / "src").mkdir()
    return agent.cwd / "src/app.py"


@pytest.mark.smoke
def test_an_edit_under_a_claim_in_the_same_checkout_is_stopped_naming_the_holder(agent, fleet):
    file = claim(agent, fleet.agent("holder", cwd=str(agent.cwd)))
    file.write_text("old\n")
    last = agent.turn(Read(file), Edit(file, "old", "new"), Write(file, "new\n"), Write(agent.cwd / "free", "new\n"))
    assert last.count("Roger-Wilco: src/app.py is claimed by holder") == 2
    assert file.read_text() == "old\n"
    assert (agent.cwd / "free").exists()


def test_under_a_claim_from_elsewhere_it_is_stopped_once(agent, peer):
    file = claim(agent, peer)
    assert agent.turn(Write(file, "new\n")).is_new("src/app.py is claimed by peer")
    assert not file.exists()
    agent.turn(Write(file, "new\n"))
    assert file.exists()


def test_ones_own_claim_stops_nothing(agent):
    agent.call("roger_claim", keys=["path:mine"])
    agent.until(lambda: agent.host.parts.known_claims.claims, "the claim to reach the host")
    agent.turn(Write(agent.cwd / "mine", "new\n"))
    assert (agent.cwd / "mine").exists()


def test_with_the_daemon_away_edits_go_through(agent, fleet):
    file = claim(agent, fleet.agent("holder", cwd=str(agent.cwd)))
    agent.host.stop()
    agent.turn(Write(file, "new\n"))
    assert file.exists()
