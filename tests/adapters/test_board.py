import json
import subprocess

import pytest

from roger_wilco.commands.terminal import width
from tests.rig.tmux import Tmux
from tests.rig.waiting import until
from tests.support.fleet import ROGER


@pytest.mark.parametrize("no_color", ["", "1"])
def test_watch_follows_events_fits_the_terminal_and_shows_names_as_text(fleet, alice, bob, tmp_path, no_color):
    environment = alice.host.environment(TERM="xterm", NO_COLOR=no_color)
    with Tmux() as tmux:
        pane = tmux.open([ROGER, "board", "--watch"], env=environment, cwd=tmp_path)
        pane.wait_for(bob.at)
        bob.identity(display_name="\x1b[31m" + "名前" * 40)
        pane.wait_for("\\x1b[31m名前")
        bob.claim(["deploy"], note="n" * 500)
        pane.wait_for("deploy")
        assert ("\x1b[1m" in tmux.run("capture-pane", "-p", "-e", "-t", pane.id)) == (not no_color)

        tmux.run("resize-window", "-t", pane.id, "-x", "60", "-y", "20")
        until(
            lambda: "ADDRESS" not in pane.screen() and "bob@app" in pane.screen(), "a narrow board", report=pane.screen
        )
        until(lambda: max(map(width, pane.screen().splitlines())) <= 60, "it to fit", report=pane.screen)
        fleet.stop_coordinator()
        pane.wait_for("Out of date")
        fleet.start_coordinator()
        bob.activity("waiting")
        pane.wait_for("waiting for a person")
        pane.press("C-c")
        until(pane.has_exited, "it to end")


def test_watch_as_json_prints_a_board_for_each_change_and_no_other(alice, bob):
    command = [ROGER, "board", "--watch", "--json", "--session", alice.id]
    with subprocess.Popen(command, env=alice.host.environment(), stdout=subprocess.PIPE) as process:
        try:
            assert json.loads(process.stdout.readline())["claims"] == []
            bob.host.beat()
            bob.claim(["k"])
            assert json.loads(process.stdout.readline())["claims"][0]["key"] == "k"
        finally:
            process.terminate()


def test_output_for_a_program_is_never_cut_or_styled(alice):
    alice.claim(["k"], note="n" * 500)
    printed = alice.host.roger("board").stdout
    assert ("n" * 500 in printed, alice.at in printed, "\x1b" in printed) == (True, True, False)
