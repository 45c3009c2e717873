"""What only Claude Code does, beyond the conformance suite."""

import json
import re
import subprocess

import pytest

from roger_contract import limits
from tests.adapters.conformance.claude import ClaudeDriver
from tests.rig.claude import OlderClaude
from tests.rig.harness import merge_json
from tests.rig.replies import Call, Held, Shell, Write, cues, on
from tests.support.fleet import ROGER

pytestmark = pytest.mark.extended


@pytest.fixture
def claude(installed, peer):
    claude = installed(ClaudeDriver)
    claude.start()
    peer.finds(claude, "idle")
    return claude


def test_the_largest_body_comes_in_one_wake(claude, peer):
    body = "x" * limits.BODY_BYTES
    peer.sees_delivered(claude, *peer.tell(claude, body))
    assert claude.model.wait(body) is claude.model.requests[0]


def test_after_escape_the_session_is_woken_once_its_user_has_left_it(claude, peer):
    claude.model.script = on('"body":"first"', Call("roger_board"), Held())
    peer.tell(claude, "first")  # the turn that it wakes never stops
    claude.model.wait(lambda request: request.results)
    sent = peer.tell(claude, "during the turn")
    claude.harness.press("Escape")
    peer.sees_delivered(claude, *sent)
    claude.until(lambda: claude.bodies() == ["first", "during the turn"], "the mail")


def test_a_dialog_that_fires_no_hook_shows_as_waiting(installed, peer):
    claude = installed(ClaudeDriver)
    claude.harness.configure(permissions={"defaultMode": "auto"})  # which the mock model's address cannot serve
    claude.harness.ready = "auto mode on"
    claude.model.script = on("go", Shell("python3 -c pass"))
    claude.start()
    peer.finds(claude, "idle")
    peer.tell(claude, "go")
    claude.harness.wait_for("Auto mode can't check actions")
    peer.finds(claude, "waiting")


def test_mail_during_a_compaction_arrives_once(claude, peer):
    claude.turn()
    summary = Held("<summary>Nothing much.</summary>")
    claude.model.side_script = lambda request: summary
    before = len(claude.model.side_requests)
    claude.harness.submit("/compact")
    claude.until(lambda: len(claude.model.side_requests) > before, "the compaction to start")
    sent = peer.tell(claude, "meanwhile")
    summary.release()
    peer.sees_delivered(claude, *sent)
    claude.model.wait("meanwhile")
    peer.finds(claude, "idle")
    claude.turn()
    assert claude.bodies() == ["meanwhile"]


def test_tools_and_wakes_follow_a_switch_to_another_session_and_back(claude, peer):
    claude.turn()
    first, address = claude.session_id, claude.address
    claude.harness.submit("/branch")
    claude.until(lambda: claude.session_id != first, "a branch")
    assert claude.json("roger_identity")["address"] == claude.address
    peer.finds(claude, "gone", address=address)
    sent = peer.send(address, "for the first").id
    claude.harness.submit(f"/resume {first}")
    peer.sees_delivered(claude, sent)
    claude.model.wait("for the first")
    peer.finds(claude, "idle")
    assert claude.json("roger_identity")["address"] == address


def test_a_one_shot_run_that_continues_a_session_acts_for_it_and_leaves_it_standing(claude, peer):
    claude.turn()
    address = claude.address
    claude.quit()
    sent = peer.send(address, "while away").id
    claude.model.script = on("once more", Call("roger_identity"))
    claude.harness.run("once more", "--continue")
    assert address in claude.model.requests[-1].results[0]
    peer.sees_delivered(claude, sent)
    assert peer.finds(claude, "gone", address=address).standing == "active"


@pytest.mark.smoke
def test_a_session_of_the_agent_sdk_that_stays_open_is_woken(installed, peer):
    claude = installed(ClaudeDriver, env={"ROGER_WILCO_ALIAS": "embedded"})
    claude.model.script = cues({"what is it?": ["first"], "while it is open": ["second"]})
    program = claude.harness.spawn(claude.harness.sdk_command("client", "2"), stdout=subprocess.PIPE, text=True)
    assert program.stdout.readline() == "first\n"
    peer.sees_delivered(claude, peer.send("embedded", "while it is open").id)
    assert program.communicate(timeout=25)[0] == "second\n"
    assert program.returncode == 0


def test_a_one_shot_run_that_resumes_an_open_session_takes_none_of_its_mail(claude, peer):
    claude.turn()
    claude.begin(held := Held())
    sent = peer.tell(claude, "for the open one", task=True)
    claude.harness.command("--print", "a side question", "--resume", claude.session_id)
    assert not claude.model.wait("a side question").count("for the open one")
    held.release()
    assert not claude.model.wait("for the open one").count("a side question")
    peer.sees_delivered(claude, *sent)


def test_many_quick_wakes_all_arrive(claude, peer):
    for number in range(12):
        peer.sees_delivered(claude, *peer.tell(claude, f"wake {number}"))
        claude.model.wait(f'"wake {number}"')
        peer.finds(claude, "idle")
    assert claude.bodies() == [f"wake {number}" for number in range(12)]


def test_it_is_woken_after_a_change_of_folder_and_after_a_hook_of_the_users_has_replaced_what_it_watches(
    installed, peer
):
    claude = installed(ClaudeDriver)
    theirs = {"hookSpecificOutput": {"hookEventName": "FileChanged", "watchPaths": [str(claude.cwd / "other")]}}
    claude.harness.add_hook("FileChanged", f"touch ran; echo '{json.dumps(theirs)}'", matcher=".envrc")
    (claude.cwd / "sub").mkdir()
    (claude.cwd / "sub/.envrc").touch()
    claude.start()
    claude.turn(Shell("cd sub"))
    peer.sees_delivered(claude, *peer.tell(claude, "in another folder"))
    assert not (claude.harness.config / "roger-wilco.bell").exists()
    (claude.cwd / "sub/.envrc").write_text("changed")
    claude.until((claude.cwd / "sub/ran").exists, "their hook")
    for body in ("by the other bell", "and again"):
        peer.finds(claude, "idle")
        peer.sees_delivered(claude, *peer.tell(claude, body))
    assert (claude.harness.config / "roger-wilco.bell").exists()
    subprocess.run([ROGER, "uninstall", "claude"], env=claude.harness.env, capture_output=True, check=True)
    assert not (claude.harness.config / "roger-wilco.bell").exists()


def test_a_shell_prefix_that_stays_between_it_and_us_changes_nothing(installed, peer, tmp_path):
    prefix = tmp_path / "prefix"
    prefix.write_text(f'#!/bin/sh\necho "$1" >> {tmp_path}/log\nsh -c "$1"\nexit $?\n')
    prefix.chmod(0o755)
    claude = installed(ClaudeDriver, env={"CLAUDE_CODE_SHELL_PREFIX": prefix})
    claude.start()
    peer.finds(claude, "idle")
    peer.sees_delivered(claude, *peer.tell(claude, "hello"))
    peer.finds(claude, "idle")
    assert claude.json("roger_identity")["address"] == claude.address
    assert claude.process().pid == claude.harness.pane.pid
    assert all(word in (tmp_path / "log").read_text() for word in ("hook", "mcp"))


def test_in_the_background_it_keeps_its_alias_and_claims_and_is_woken(claude, peer):
    claude.call("roger_identity", alias="worker")
    claude.call("roger_claim", keys=["path:notes"])
    former = claude.address
    claude.harness.submit("/background")
    try:
        moved = claude.until(lambda: (row := peer.find("worker")).address != former and row.live and row, "the move")
        assert [claim.owner for claim in peer.board().claims] == [moved.address]
        claude.model.script = on("write the notes", Write(claude.cwd / "notes", "done"), Call("roger_identity"))
        peer.sees_delivered(claude, peer.send(former, "write the notes").id)
        claude.model.wait(lambda request: moved.address in "".join(request.results))
        assert (claude.cwd / "notes").read_text() == "done"
    finally:
        claude.harness.command("daemon", "stop", "--any")


def test_an_older_release_proves_what_a_wake_a_prompt_and_a_tool_boundary_bring(installed, peer):
    claude = installed(type("Older", (ClaudeDriver,), {"rig": OlderClaude}))
    claude.start()
    peer.finds(claude, "idle")
    peer.sees_delivered(claude, *peer.tell(claude, "a wake"))
    peer.finds(claude, "idle")
    sent, held = peer.tell(claude, "with a prompt", priority="quiet"), Held(Shell("true"))
    claude.begin(held)
    sent += peer.tell(claude, "at a boundary", priority="now")
    held.release()
    peer.sees_delivered(claude, *sent)
    claude.until(lambda: claude.bodies() == ["a wake", "with a prompt", "at a boundary"], "all three")


def test_with_no_transcript_it_is_woken_to_fetch_and_acknowledges_by_token(installed, peer):
    def script(request):
        tokens = re.findall(r'"claimToken":"(\w+)"', "".join(request.results))
        if request.is_new("you have mail"):
            return Call("roger_inbox")
        return Call("roger_ack", {"claimTokens": tokens}) if tokens else "ok"

    claude = installed(ClaudeDriver, env={"CLAUDE_CODE_SKIP_PROMPT_HISTORY": "1"})
    claude.evidence, claude.model.script = "token", script
    claude.start()
    for body in ("one", "two"):
        assert peer.finds(claude, "idle").evidence == "token"
        peer.sees_delivered(claude, *peer.tell(claude, body))


def test_a_wait_returns_with_the_id_before_its_limit_for_tools(installed, peer):
    claude = installed(ClaudeDriver, env={"MCP_TOOL_TIMEOUT": "8000"})
    claude.start()
    waited = claude.json("roger_send", to="peer", body="work", task=True, wait=600)
    assert (waited["outcome"], waited["messages"][0]["id"]) == ("timeout", peer.expect()[0]["id"][-8:])


def test_a_task_that_escape_took_back_comes_again_with_the_next_prompt(claude, peer):
    claude.turn()
    task = peer.assign(claude, "mend the parser", priority="quiet")
    assert claude.begin(Held()).is_new("mend the parser")
    peer.sees_delivered(claude, task)
    claude.harness.interrupt()
    assert claude.turn().count("mend the parser") == 1
    assert claude.turn().count("mend the parser") == 1


def test_plain_mail_that_escape_or_a_rewind_took_back_is_named(claude, peer):
    def mail_with_a_prompt(*replies):
        [sent] = peer.tell(claude, "by the way", priority="quiet")
        claude.begin(*replies)
        peer.sees_delivered(claude, sent)
        return f"lost this mail: {sent[-8:]}."

    mail_with_a_prompt()
    peer.finds(claude, "idle")
    named = mail_with_a_prompt(Held())
    claude.harness.interrupt()
    assert claude.begin(Held()).is_new(named)
    claude.harness.interrupt()
    assert claude.turn().count(named) == 1

    named = mail_with_a_prompt()
    peer.finds(claude, "idle")
    claude.harness.rewind(1)
    claude.turn()
    claude.until(lambda: claude.turn().count(named), "the note, which follows the first prompt")


def test_a_task_that_a_rewind_took_back_comes_again(claude, peer):
    claude.turn()
    task = peer.assign(claude, "mend the parser", priority="quiet")
    claude.turn()
    peer.sees_delivered(claude, task)
    claude.harness.rewind(1)
    since = len(claude.model.requests)
    claude.begin()
    assert not claude.model.requests[since].count("mend the parser")
    assert claude.model.wait("mend the parser", since=since).count("mend the parser") == 1


def test_a_long_command_that_the_user_approved_shows_as_working(installed, peer):
    claude = installed(ClaudeDriver)
    merge_json(claude.harness.settings, {"permissions": {"ask": ["Bash"]}})
    claude.start()
    claude.begin(Shell("tail -f /dev/null"))
    peer.finds(claude, "waiting")
    claude.harness.press("Enter")
    peer.finds(claude, "working")


def test_a_wake_shows_its_user_who_wrote_and_about_what(claude, peer):
    peer.sees_delivered(claude, peer.assign(claude, "Port \x1b[2J it\nThe details"))
    claude.harness.wait_for(r"Task from peer@app: Port \x1b[2J it")
    assert "Task from peer" not in repr(vars(claude.model.wait("The details")))
