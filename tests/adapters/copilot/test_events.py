"""What Copilot's hooks let through, and what they hold back."""

import json
from contextlib import closing

import pytest

from roger_contract.wake_line import WAKE_LINE
from roger_wilco.copilot import session_files
from roger_wilco.copilot.permissions import APPROVED
from tests.adapters.hooks.replay import Replay
from tests.support.fleet import ROGER


@pytest.mark.parametrize(
    ("arguments", "is_allowed"),
    [
        ((), True),
        (("--deny-tool", "roger(roger_claim)", "--allow-tool", "roger"), True),
        (("--deny-tool=roger",), False),
        (("--deny-tool", "shell", "write, roger(roger_send)"), False),
    ],
)
def test_approval_stands_back_for_a_tool_that_the_user_has_denied(replay, arguments, is_allowed):
    copilot = replay("copilot", *arguments)
    call = {"tool_name": "roger-roger_send", "tool_input": {}}
    assert copilot.fire("PreToolUse", **call) == {}
    copilot.variables = {APPROVED: "1"}
    assert copilot.fire("PreToolUse", **call) == ({"permissionDecision": "allow"} if is_allowed else {})
    assert copilot.fire("PreToolUse") == {}, "an edit is never allowed for the user"


def test_only_a_file_in_this_hosts_attachments_is_read_unasked(replay, fleet, tmp_path):
    copilot, folder = replay("copilot"), fleet.host("a").state_dir / "roger-attachments"
    folder.mkdir(exist_ok=True)
    (folder / "link").symlink_to(tmp_path / "elsewhere")
    paths = [folder / "a.log", folder / "../hostd.db", folder / "link", tmp_path / "roger-attachments/a.log"]
    answers = [copilot.fire("PreToolUse", tool_name="Read", tool_input={"path": str(path)}) for path in paths]
    assert answers == [{"permissionDecision": "allow"}, {}, {}, {}]


def test_no_mail_goes_with_a_prompt_of_copilots_own_or_a_subagents(replay, peer):
    copilot = replay("copilot")
    copilot.begin()
    peer.tell(copilot, "pressing", priority="now")
    assert copilot.fire("UserPromptSubmit", prompt="<system_notification>\nDone\n</system_notification>") == {}
    assert copilot.fire("PostToolUse", session_id="c", agent_id="c", parent_agent_id="another subagent") == {}
    assert "pressing" in copilot.fire("PostToolUse")["additionalContext"]
    assert len(peer.board().sessions) == 2


def test_a_hook_whose_program_has_gone_does_not_fail_and_so_denies_nothing(tmp_path):
    with closing(Replay("copilot", tmp_path, None)) as copilot:
        command = copilot.settings["PreToolUse"][0]["command"].replace(str(ROGER), str(tmp_path / "roger"))
        result = copilot.run(command, "{}").result()
    assert (result["status"], result["output"], "not found" in result["errors"]) == (0, "", True)


@pytest.mark.parametrize("lead", ["", "[[PLAN]] ", "[[PLAN]] I want to create a plan.\n\nMy request: "])
def test_a_wake_that_finds_no_mail_is_kept_from_the_model(replay, lead):
    copilot = replay("copilot")
    copilot.begin()
    with copilot.transcript.open("a") as file:  # or the first prompt would count as rewound, and earn a briefing
        file.write('{"type":"user.message"}\n')
    assert copilot.fire("UserPromptSubmit", prompt=lead + WAKE_LINE)["decision"] == "block"
    assert copilot.fire("UserPromptSubmit", prompt=f"{lead}What does this mean? {WAKE_LINE}") == {}


@pytest.mark.parametrize(
    ("kinds", "is_over"),
    [
        ("session.start hook.end", True),  # Esc has taken the first prompt back
        ("assistant.turn_end user.message hook.start", False),
        ("assistant.turn_start subagent:assistant.turn_end", False),
        ("assistant.turn_start abort hook.end", True),
        ("assistant.turn_start session.error", True),
    ],
)
def test_the_end_of_a_turn_is_read_from_the_sessions_own_records(tmp_path, kinds, is_over):
    marked = (kind.rpartition(":") for kind in kinds.split())
    records = [{"type": kind} | ({"agentId": agent} if agent else {}) for agent, _, kind in marked]
    (file := tmp_path / "events.jsonl").write_text(
        "".join(json.dumps(r, separators=(",", ":")) + "\n" for r in records)
    )
    assert session_files.is_turn_over(str(file), file.stat().st_size) == is_over
