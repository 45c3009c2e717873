"""The rig drives each real harness in each of its modes."""

import sys
from pathlib import Path

import psutil
import pytest

from tests.rig.claude import Claude
from tests.rig.codex import Codex
from tests.rig.model import Model
from tests.rig.pi import PiRpc, PiTui
from tests.rig.processes import is_alive
from tests.rig.replies import Call, Edit, Held, Shell, Write, on

pytestmark = pytest.mark.extended

STAND_IN = [sys.executable, Path(__file__).with_name("stand_in_mcp.py")]
LARGE = [Claude, Codex]
ALL = [PiRpc, PiTui, *LARGE]


@pytest.fixture
def model():
    with Model() as model:
        yield model


@pytest.fixture
def harness(driver, model, tmp_path):
    with driver(tmp_path, model, env={"GIVEN": "by the test"}) as harness:
        yield harness


def is_compaction(record):
    return record.get("subtype", record["type"]) in ("compaction", "compact_boundary", "compacted")


def work_on(path):
    return Write(path, "one\ntwo\n"), Edit(path, "two", "three"), Shell(f"cat {path}")


@pytest.mark.parametrize("driver", ALL)
def test_a_session_answers_and_uses_its_own_tools(harness, model, monkeypatch):
    monkeypatch.setenv("INHERITED", "leaked")
    model.script = on("hello", *work_on(harness.cwd / "notes"), Shell('echo "$GIVEN,$INHERITED,$HOME"'))
    harness.start()
    last = harness.prompt("hello")
    assert last.count("one\nthree") == 1
    assert f"by the test,,{harness.home}" in last.results[0]
    assert len(model.requests) == 5
    assert harness.session_id in harness.transcript.name


@pytest.mark.parametrize("driver", ALL)
def test_a_held_reply_keeps_a_session_busy_until_released_or_interrupted(harness, model):
    harness.start()
    for cue in ("first wait", "second wait"):
        held = Held()
        model.script = on(cue, held)
        harness.submit(cue)
        model.wait(cue)
        harness.until(lambda: not harness.is_idle(), "a busy session")
        (held.release if cue == "first wait" else harness.interrupt)()
        harness.wait_idle()
    assert "carry on" in harness.prompt("carry on").new


@pytest.mark.parametrize("driver", ALL)
def test_resuming_keeps_the_session_and_forking_makes_another(harness):
    harness.start()
    harness.prompt("remember this")
    first = harness.session_id
    for way in ("resume", "fork"):
        harness.quit()
        harness.start(**{way: first})
        assert harness.prompt(f"after {way}").count("remember this") == 1
        assert (harness.session_id == first) == (way == "resume")


@pytest.mark.parametrize(
    ("driver", "clear"),
    [(PiTui, "/new"), *((driver, "/clear") for driver in LARGE)],
)
def test_slash_commands_work_and_a_summary_is_not_a_turn(harness, model, clear):
    harness.start()
    harness.prompt("a long prompt\n" * 500)
    first = harness.session_id
    harness.submit("/compact")
    harness.until(lambda: any(map(is_compaction, harness.records())), "a summary")
    harness.wait_idle()
    assert len(model.requests) == 1
    assert model.side_requests
    harness.submit(clear)
    harness.until(lambda: harness.session_id not in (first, None), "a new session")
    assert harness.prompt("afresh").count("a long prompt") == 0


@pytest.mark.parametrize("driver", LARGE)
@pytest.mark.parametrize("headless", [True, False])
def test_hooks_run_and_an_mcp_tool_is_called_by_its_short_name(harness, model, headless):
    harness.add_mcp_server("stand_in", STAND_IN)
    harness.add_hook("UserPromptSubmit", "echo from the hook")
    model.script = on("hello", Call("echo", {"text": "from the server"}), "done")
    if headless:
        assert harness.run("hello") == "done"
    else:
        harness.start()
        harness.prompt("hello")
    first, second = model.requests
    assert first.is_new("from the hook")
    assert second.results[0].endswith("from the server")
    assert second.session_id == harness.session_id
    assert harness.records()


@pytest.mark.parametrize("driver", [Codex])
def test_the_same_script_drives_codex_outside_code_mode(harness, model):
    harness.configure(model="mock")
    harness.add_mcp_server("stand_in", STAND_IN)
    model.script = on("hello", *work_on(harness.cwd / "notes"), Call("echo", {"text": "from the server"}))
    harness.run("hello")
    assert model.requests[-1].count("one\nthree") == 1
    assert model.requests[-1].results[0].endswith("from the server")


@pytest.mark.parametrize("oldest", [False, True])
def test_pi_loads_an_extension(model, tmp_path, oldest):
    source = """export default (pi) => pi.registerTool({
      name: "greet", label: "Greet", description: "Greet", parameters: { type: "object", properties: {} },
      execute: async () => ({ content: [{ type: "text", text: "greetings" }] }),
    });"""
    model.script = on("hello", Call("greet"))
    with PiRpc(tmp_path, model, oldest=oldest) as pi:
        pi.add_extension("greet", source)
        pi.start()
        assert pi.prompt("hello").results == ["greetings"]


@pytest.mark.parametrize("driver", [PiTui])
@pytest.mark.representative
def test_failures_explain_themselves(harness, model):
    harness.start()
    harness.prompt("hello")
    with pytest.raises(AssertionError, match=r"(?s)'never'.*pi: screen.*hello.*user: 'hello'"):
        model.wait("never", timeout=0)
    model.script = on("again", Call("missing"))
    with pytest.raises(AssertionError, match="does not offer missing"):
        harness.prompt("again")


@pytest.mark.parametrize("driver", [PiRpc, PiTui])
def test_closing_ends_what_the_harness_started(driver, model, tmp_path):
    pid_file = tmp_path / "pid"
    model.script = on("hello", Shell(f"echo $$ > {pid_file}; exec sleep 600"))
    with driver(tmp_path, model) as pi:
        pi.start()
        pi.submit("hello")
        command = psutil.Process(int(pi.until(lambda: pid_file.exists() and pid_file.read_text(), "a PID")))
    assert not is_alive(command)
