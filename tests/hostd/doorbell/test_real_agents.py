"""Real terminal agents, with no adapter installed, stand in for any other."""

import pytest

from roger_contract import ids
from tests.hostd.doorbell.terminal_agent import await_outcome, line_for
from tests.rig.claude import Claude
from tests.rig.codex import Codex
from tests.rig.model import Model
from tests.rig.pi import PiTui
from tests.rig.replies import Shell, Write, cues, on
from tests.rig.waiting import until

LARGE = [pytest.param(driver, marks=pytest.mark.extended) for driver in (Claude, Codex)]


@pytest.fixture
def harness(driver, fleet, tmp_path):
    with Model() as model, driver(tmp_path, model, env={"ROGER_WILCO_CONFIG": fleet.host("b").config}) as harness:
        yield harness


def register(harness, host):
    """Register the doorbell from outside, since Codex's sandbox keeps its commands from the daemon."""
    tmux = harness.pane.tmux
    pane = {"TMUX": f"{tmux.socket},0,0", "TMUX_PANE": harness.pane.id, "PATH": harness.env["PATH"]}
    return host.json("doorbell", "--pid", str(harness.pane.pid), **pane)["address"]


@pytest.mark.parametrize("driver", [PiTui, LARGE[0]])
def test_an_agent_registers_itself_is_woken_and_reads_its_mail(harness, alice):
    harness.model.script = on("set it up", Shell("roger doorbell"))
    harness.start()
    assert f"(process {harness.pane.pid})" in harness.prompt("set it up").results[0]
    harness.type("my own words")
    await_outcome(alice, sent := alice.send(f"fleet:{harness.session_id}", "the body"), "no_live_surface")
    harness.model.script = cues({line_for(sent): [Shell(f"roger read {ids.short(sent.id)}")]})
    harness.press("C-u")
    await_outcome(alice, sent, "submitted", harness.screen)
    assert alice.sees(sent.id, "delivered").evidence == "transcript"
    assert harness.model.requests[-1].count("my own words") == 0


@pytest.mark.parametrize("driver", LARGE)
def test_a_permission_dialog_is_not_answered(harness, fleet, alice):
    if isinstance(harness, Codex):
        harness.configure(approval_policy="on-request", sandbox_mode="read-only")
    else:
        harness.settings.write_text('{"permissions": {"defaultMode": "default"}}')
    harness.model.script = on("write it", Write(guarded := harness.cwd / "guarded", "text"))
    harness.start()
    address = register(harness, fleet.host("b"))
    harness.submit("write it")
    harness.wait_for("1. Yes")
    await_outcome(alice, sent := alice.send(address, "hello"), "no_live_surface")
    harness.press("Escape")
    await_outcome(alice, sent, "submitted", harness.screen)
    until(lambda: harness.model.requests[-1].count(line_for(sent)), "the line to reach the model")
    assert not guarded.exists()
