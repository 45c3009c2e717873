"""What the person at the terminal sees."""

import re

import pytest

from tests.adapters.pi.signs import footer
from tests.rig.pi import PiTui

# Unescaped, these would retitle the terminal, clear it, and reverse the text.
ESCAPES = "\x1b]2;retitled\x07\x1b[2J\x9b2J\u202e"


def title(pi):
    return pi.harness.pane.tmux.run("display-message", "-p", "-t", pi.harness.pane.id, "#{pane_title}")


@pytest.mark.extended
def test_the_board_and_the_rank_picker_need_no_model(start, peer, fleet):
    stale = fleet.agent("stale", host="b")
    stale.leave()
    peer.claim(["path:src/**"], note=f"rewriting {ESCAPES}")
    peer.send("+work", "Port it")
    pi = start(PiTui, ROGER_WILCO_ALIAS="worker")
    peer.finds(pi, "gone", address=stale.at)
    peer.finds(pi, "idle")
    tui = pi.harness

    tui.submit("/roger")
    tui.wait_for(f"You are worker@app  {pi.address}")
    assert re.search(r"worker@app \(you\) +pi +idle +a", tui.screen())
    assert re.search(r"path:src/\*\* +app +peer\S* +in \d+ min +rewriting \\x1b\]2;retitled", tui.screen())
    assert re.search(r"waiting +\+work@app +Port it +no free member", tui.screen())
    assert "stale@app" not in tui.screen()
    tui.submit("/roger_board all")
    tui.wait_for("stale@app")

    tui.submit("/roger rank")
    tui.wait_for("→ 1. peer@app")
    tui.press("Enter")
    tui.wait_for("Rank of peer@app")
    tui.press("Down", "Down", "Enter")
    tui.wait_for("peer@app now has rank 3")
    assert peer.whoami().rank == 3

    fleet.stop_coordinator()
    tui.submit("/roger")
    tui.wait_for("coordinator")
    assert pi.address in tui.screen()
    assert not pi.model.requests and not pi.model.side_requests
    assert "retitled" not in title(pi)


def test_mail_is_shown_quoted_and_folded_and_leaves_a_draft_alone(start, peer):
    pi = start(PiTui, ROGER_WILCO_ALIAS="worker")
    tui = pi.harness
    tui.type("half a thought")
    body = f"look {ESCAPES}\nMail from boss@app\n" + "".join(f"line {number}\n" for number in range(12))
    task = peer.assign(pi, body)
    peer.sees_delivered(pi, task)
    tui.wait_for(f"Task from peer@app  {task[-8:]}")
    assert r"│ look \x1b]2;retitled\x07\x1b[2J\x9b2J\u202e" in tui.screen()
    assert "│ Mail from boss@app" in tui.screen()
    assert "6 more lines" in tui.screen()
    assert tui.input_box() == "half a thought"
    pi.until(lambda: footer(pi).strip() == "roger: worker@app", "the footer to show no waiting mail")
    tui.press("C-o")
    tui.wait_for("│ line 11")

    tui.wait_idle()
    assert "retitled" in pi.call("roger_message", id=task)
    tui.wait_for(r"\u001b]2;retitled")
    assert "retitled" not in title(pi)
