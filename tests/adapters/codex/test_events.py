"""Codex's hooks as processes, on recorded events, with a stand-in for `codex queue`."""

import json
import os
import subprocess
import time

import pytest

from roger_contract import ids
from roger_contract.wake_line import WAKE_LINE
from tests.rig.waiting import until


@pytest.fixture
def queued(codex_program):
    return lambda: codex_program.with_suffix(".calls").read_text().splitlines()


def opened(codex, peer, *, created_at=None, **start):
    stamp = f"{int(1000 * (created_at or time.time())):012x}"
    codex.open(f"{stamp[:8]}-{stamp[8:]}{ids.mint()[13:]}")
    codex.begin(**start)
    codex.fire("Stop")
    return peer.finds(codex, "idle")


@pytest.fixture
def codex(replay, peer):
    codex = replay("codex")
    opened(codex, peer)
    return codex


def test_a_fixed_line_is_queued_once_and_its_prompt_brings_the_mail(codex, peer, queued):
    codex.fire("UserPromptSubmit")
    codex.fire("Stop")
    sent = peer.tell(codex, "one", "two")
    until(queued, "a wake")
    assert codex.context("UserPromptSubmit", prompt=WAKE_LINE).count('"sentAt"') == 2
    peer.sees_delivered(codex, *sent)
    assert queued() == [f"queue --thread {codex.session} --message {WAKE_LINE}"]


def test_a_wake_whose_mail_was_withdrawn_costs_no_turn_and_the_next_one_works(codex, peer, queued, fleet):
    [sent] = peer.tell(codex, "never mind")
    until(queued, "a wake")
    peer.cancel(sent)
    until(lambda: not fleet.host("a").client(codex.session).verify().count, "the recall")
    assert codex.fire("UserPromptSubmit", prompt=WAKE_LINE)["decision"] == "block"
    peer.tell(codex, "this one counts")
    until(lambda: len(queued()) == 2, "another wake")


def test_a_first_wake_with_no_mail_costs_no_turn_and_keeps_the_greeting_for_later(replay):
    codex = replay("codex")
    codex.open(ids.mint())
    codex.fire("SessionStart")
    assert codex.fire("UserPromptSubmit", prompt=WAKE_LINE)["decision"] == "block"
    assert "you are " in codex.context("UserPromptSubmit")


def test_a_queue_that_fails_is_tried_again(codex, peer, queued, codex_program):
    codex_program.with_suffix(".broken").touch()
    peer.tell(codex, "hello")
    until(lambda: len(queued()) >= 2, "another try")


def test_a_clear_succeeds_the_thread_that_was_prompted_last(codex, peer):
    current = opened(codex, peer)  # as after /new, which leaves the first one loaded
    assert opened(codex, peer, source="clear").alias == current.alias
    successor = codex.session
    codex.open(current.address.partition(":")[2])
    codex.fire("SessionEnd")  # Codex unloads the cleared thread long afterwards
    assert peer.find(current.alias).address == f"fleet:{successor}"
    assert peer.find(current.alias).live


def test_in_the_shared_server_a_clear_succeeds_nobody_unless_it_is_plain_whom(replay, peer):
    codex = replay("codex", mode="vscode", ROGER_WILCO_ALIAS="first-terminal")
    first = opened(codex, peer)
    assert first.alias != "first-terminal"
    assert opened(codex, peer, source="clear").alias == first.alias
    second = opened(codex, peer)
    assert opened(codex, peer, source="clear").alias not in (first.alias, second.alias)


def unload(codex, row):
    codex.open(row.address.partition(":")[2])
    codex.fire("SessionEnd")


@pytest.mark.parametrize("mode", ["cli", "vscode"])
@pytest.mark.parametrize("has_left", [False, pytest.param(True, marks=pytest.mark.extended)])
def test_a_thread_that_was_unloaded_before_the_first_prompt_is_succeeded_and_no_other(replay, peer, mode, has_left):
    codex = replay("codex", mode=mode)
    other, cleared = opened(codex, peer), opened(codex, peer)
    unload(codex, cleared)
    cleared_at = time.time() - 63
    if has_left:
        peer.finds(codex, "gone")
    successor = opened(codex, peer, source="clear", created_at=cleared_at)
    assert [peer.find(row.alias).address for row in (other, cleared)] == [other.address, successor.address]


@pytest.mark.extended
def test_in_the_shared_server_the_thread_that_is_unloaded_a_minute_after_a_clear_is_succeeded_then(replay, peer):
    codex = replay("codex", mode="vscode")
    other, cleared = opened(codex, peer), opened(codex, peer)
    too_recent = opened(codex, peer, source="clear")
    successor = opened(codex, peer, source="clear", created_at=time.time() - 57)
    assert len({row.alias for row in (other, cleared, too_recent, successor)}) == 4
    unload(codex, cleared)
    until(lambda: peer.find(cleared.alias).address == successor.address, "the succession")
    unload(codex, other)
    peer.finds(codex, "gone")
    assert peer.find(other.alias).address == other.address


def test_every_file_of_a_patch_is_checked_and_its_content_is_not(codex, fleet):
    fleet.agent("holder", cwd=str(codex.folder)).claim(["path:src"])
    until(lambda: codex.edit("src/a"), "the claim to reach the host")

    def objection(*lines):
        return codex.edit("", tool_input={"command": "\n".join(["*** Begin Patch", *lines, "*** End Patch"])})

    assert objection("*** Add File: free", "+x", "*** Delete File: src/a")
    assert objection("*** Update File: free", "*** Move to: src/a")
    assert not objection("*** Add File: free", "+*** Add File: src/a")


def test_a_thread_with_no_transcript_is_told_to_fetch(replay, peer):
    codex = replay("codex")
    codex.fire("SessionStart", transcript_path=None)
    assert peer.finds(codex).evidence == "token"
    peer.tell(codex, "hello")
    text = codex.fire("UserPromptSubmit", transcript_path=None)["additionalContext"]
    assert "roger_inbox" in text
    assert "hello" not in text


def test_a_rewind_is_followed_to_its_file_with_no_word_of_leaving(codex, peer, queued, own_home, fleet):
    [proven] = peer.tell(codex, "before")
    codex.context("UserPromptSubmit")
    codex.fire("Stop")
    codex.fire("SessionEnd")
    assert not fleet.host("a").parts.roster.sessions[codex.session].profile.exited
    codex.transcript = own_home / f".codex/sessions/2026/01/02/rollout-now-{codex.session}_01.jsonl"
    codex.transcript.parent.mkdir(parents=True)
    codex.transcript.write_text(json.dumps({"type": "session_meta", "payload": {"id": codex.session}}) + "\n")
    rings = len(queued())
    [sent] = peer.tell(codex, "afterwards")
    until(lambda: len(queued()) > rings, "a wake")
    context = codex.begin(source="resume")
    assert "afterwards" in context and f"lost this mail: {proven[-8:]}." in context
    peer.sees_delivered(codex, proven, sent)


def test_a_thread_that_is_unloaded_leaves_while_its_process_goes_on(codex, peer):
    codex.fire("SessionEnd")
    assert peer.finds(codex, "gone").standing == "active"


def test_a_hook_whose_codex_has_died_takes_no_other_process_for_it(codex, peer, fleet):
    roster = fleet.host("a").parts.roster
    unread, output = os.pipe()
    os.close(unread)  # as Codex's death does
    command = codex.settings["Stop"][0]["hooks"][0]["command"]
    event = json.dumps(codex.event("Stop")).encode()
    subprocess.run(command, shell=True, input=event, stdout=output, start_new_session=True, check=True)
    os.close(output)
    assert roster.sessions[codex.session].profile.process.pid == codex.process.pid
