"""What only Gemini CLI does, beyond the conformance suite."""

import json
import re
import subprocess

import pytest

from roger_contract.wake_line import WAKE_LINE
from tests.adapters.conformance.gemini import GeminiDriver
from tests.rig.replies import Call, Edit, Held, Read, Shell, Write, on
from tests.support.attachments import paths_in
from tests.support.fleet import ROGER

pytestmark = pytest.mark.extended


@pytest.fixture
def gemini(installed):
    return installed(GeminiDriver)


def obstacle(gemini):
    parts = gemini.host.parts
    return parts.ringer.obstacle(parts.roster.sessions[gemini.session_id])


def test_a_wake_keeps_plan_mode_and_waits_for_a_draft_and_for_shell_mode(gemini, peer):
    gemini.allow_only_what_was_installed()  # a rule that allows a tool holds in plan mode too
    gemini.harness.start("--approval-mode", "plan")
    peer.finds(gemini, "idle")
    gemini.harness.type("half a thought")
    gemini.model.script = on("write it", Write(gemini.cwd / "written.py", "x"))
    sent = peer.tell(gemini, "write it")
    gemini.until(lambda: obstacle(gemini), "the draft to be in the way")
    assert gemini.harness.input_box() == "> half a thought"
    gemini.harness.press("C-u")
    peer.sees_delivered(gemini, *sent)
    assert "Access denied: plan path" in gemini.model.wait(lambda request: request.results).results[0]
    peer.finds(gemini, "idle")
    assert not (gemini.cwd / "written.py").exists()

    gemini.harness.press("!")
    gemini.harness.wait_for("Type your shell command")
    peer.tell(gemini, "not for the shell")
    gemini.until(lambda: obstacle(gemini), "shell mode to be in the way")
    assert "Type your shell command" in gemini.harness.input_box()


@pytest.mark.parametrize(
    ("settings", "arguments"),
    [({}, ["--yolo"]), ({"general": {"vimMode": True}, "ui": {"theme": "Dracula"}}, [])],
    ids=["YOLO", "Vim keys and a theme"],
)
def test_it_is_woken_however_its_input_looks(gemini, peer, settings, arguments):
    gemini.harness.configure(**settings)
    gemini.harness.ready = "Shift+Tab" if settings else "YOLO"
    gemini.harness.start(*arguments)
    peer.finds(gemini, "idle")
    peer.sees_delivered(gemini, *peer.tell(gemini, "hello"))


def test_a_command_in_its_shell_is_the_session_and_what_it_prints_is_evidence(installed, peer):
    gemini = installed(GeminiDriver, env={"CLAUDE_CODE_SESSION_ID": "of-the-claude-that-started-it"})
    gemini.start()
    command = Held(Shell(f"{ROGER} receive 2>/dev/null"))
    gemini.begin(command)
    sent = peer.tell(gemini, "d > e", priority="quiet")
    command.release()
    peer.sees_delivered(gemini, *sent)
    assert gemini.model.wait("d > e").results
    gemini.model.script = on("just this", Shell(f"{ROGER} send peer 'with no pane'"))
    address = f"fleet:{gemini.run_once('just this')}"
    assert peer.expect()[0]["from"] == address


def test_mail_in_a_prompt_that_escape_takes_back_is_not_delivered_and_comes_again(gemini, peer):
    gemini.start()
    peer.finds(gemini, "idle")
    gemini.host.client(gemini.session_id).claim(["the-parser"])
    gemini.model.script = on("taken back", Held())
    [first] = peer.tell(gemini, "taken back")
    gemini.model.wait("taken back")
    gemini.harness.interrupt()
    gemini.until(lambda: any("$patch" in r or "$rewindTo" in r for r in gemini.harness.records()), "the removal")
    assert gemini.host.client(gemini.session_id).verify().count == 1
    peer.sees_delivered(gemini, first, *peer.tell(gemini, "after Esc"))
    assert gemini.bodies() == ["taken back", "after Esc"]
    assert "the-parser" in gemini.seen()


def test_after_a_request_that_failed_mail_is_not_delivered_and_it_is_still_woken(gemini, peer):
    gemini.harness.env["GOOGLE_GEMINI_BASE_URL"] += "/nothing"
    gemini.start()
    peer.finds(gemini, "idle")
    for count, body in enumerate(("one", "two"), 1):
        peer.tell(gemini, body)
        gemini.harness.wait_for("2. Stop")
        assert gemini.harness.screen().count(WAKE_LINE) == count
        gemini.harness.press("2")
        peer.finds(gemini, "idle")
    assert gemini.host.client(gemini.session_id).verify().count == 2


def test_a_session_that_is_resumed_from_within_takes_the_terminal_with_its_next_prompt(gemini, peer):
    earlier = gemini.run_once("an earlier prompt")
    gemini.start()
    left = peer.finds(gemini, "idle").address
    gemini.harness.type("/resume")
    gemini.harness.wait_for("Browse auto-saved")
    gemini.harness.press("Enter")
    gemini.until(lambda: re.search("an earlier prompt|Nothing much", gemini.harness.screen()), "it or its summary")
    gemini.harness.press("Enter")
    gemini.harness.wait_for(gemini.harness.ready)
    gemini.harness.submit("go on")
    gemini.model.wait("go on")
    peer.finds(gemini, "gone", address=left)
    peer.finds(gemini, "idle", address=f"fleet:{earlier}")
    peer.send(f"fleet:{earlier}", "welcome back")
    assert gemini.model.wait("welcome back").count("an earlier prompt")


def test_an_attachment_that_a_tool_names_can_be_read(gemini, peer, tmp_path):
    gemini.start()
    gemini.begin(inbox := Held(Call("roger_inbox", {"wait": 30})))
    gemini.model.script = lambda request: next(map(Read, paths_in("\n".join(request.new))[-1:]), "ok")
    (log := tmp_path / "build.log").write_text("error 7f3a\n")
    peer.tell(gemini, "See the log.", attach=[log])
    inbox.release()
    gemini.model.wait(lambda request: any("error 7f3a" in result for result in request.results))


def test_doctor_says_when_its_settings_turn_us_off(gemini):
    def doctor():
        done = subprocess.run([ROGER, "doctor", "--json"], env=gemini.harness.env, cwd=gemini.cwd, capture_output=True)
        return str(next(check for check in json.loads(done.stdout)["checks"] if check["check"] == "gemini"))

    assert "'ok'" in doctor()
    gemini.harness.configure(hooksConfig={"disabled": ["roger"]})
    assert "turn our hooks off" in doctor()
    gemini.run_once("hello")
    assert not gemini.host.parts.roster.sessions.get(gemini.session_id)


def test_a_claim_stops_an_edit_whose_path_it_would_correct(gemini, peer, fleet):
    gemini.start()
    peer.finds(gemini)
    claimed, free = gemini.cwd / "src/parser/app.py", gemini.cwd / "lib/free.py"
    for file in (claimed, free):
        file.parent.mkdir(parents=True)
        file.write_text("old\n")
    fleet.agent("holder", cwd=str(gemini.cwd)).claim(["path:src/**"])
    gemini.until(lambda: gemini.host.parts.known_claims.claims, "the claim to reach the host")
    edits = [Edit(path, "old", "new") for path in ("app.py", "parser/app.py", "@src/parser/app.py", "free.py")]
    last = gemini.turn(*edits, Write("@src/parser/app.py", "new\n"), Write("app.py", "another\n"))
    assert [file.read_text() for file in (claimed, free, gemini.cwd / "app.py")] == ["old\n", "new\n", "another\n"]
    assert last.count("src/parser/app.py is claimed by holder") == 4


def test_install_notices_that_our_server_was_disabled(gemini):
    def advice():
        return subprocess.run([ROGER, "install", "gemini"], env=gemini.harness.env, capture_output=True).stdout

    gemini.start()
    gemini.harness.submit("/mcp disable roger ")  # the space closes its list of completions
    gemini.harness.wait_for("'roger' disabled")
    assert b"`/mcp enable roger`" in advice()
    gemini.harness.wait_for(gemini.harness.ready)
    gemini.harness.submit("/mcp enable roger ")
    gemini.harness.wait_for("'roger' enabled")
    assert b"/mcp" not in advice()
