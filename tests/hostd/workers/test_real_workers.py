"""The real harnesses as workers."""

import json
import re

import psutil
import pytest

from tests.rig import codex_trust
from tests.rig.claude import Claude
from tests.rig.codex import Codex
from tests.rig.copilot import Copilot
from tests.rig.gemini import Gemini
from tests.rig.opencode import OpenCode
from tests.rig.pi import PiTui
from tests.rig.processes import started_with
from tests.rig.qwen import Qwen
from tests.rig.replies import Call, Held, on
from tests.support.git import repository
from tests.support.workers import tmux

pytestmark = pytest.mark.extended


class OldestCodex(Codex):
    name = "codex-oldest"


@pytest.fixture
def checkout(tmp_path):
    return repository(tmp_path.resolve() / "app", "README.md")


@pytest.mark.parametrize(
    "driver", [PiTui, Claude, Codex, OldestCodex, OpenCode, Qwen, Gemini, Copilot], ids=lambda driver: driver.name
)
def test_a_worker_is_ready_with_no_call_of_its_model_then_does_a_job_and_stops(real, checkout, driver):
    harness, lead = real.install(driver, checkout), real.fleet.agent("lead", host="b")
    if issubclass(driver, Codex):
        codex_trust.trust(harness)
    [worker] = real.spawn(harness, "--alias", "w", "--worktree", "--queue", "q")
    assert (worker["state"], lead.find("w").branch) == ("ready", "roger/w"), worker
    real.model.until(lambda: lead.find("w").presence == "idle", "the worker to be idle")
    assert real.model.requests == []

    job = lead.send("+q", "Port the parser").id
    real.model.script = on("Port the parser", Call("roger_reply", {"id": job, "move": "result", "body": "Ported"}))
    real.model.until(lambda: lead.status(job).task.state == "done", "the job to be done")

    assert "\x1b" not in json.loads(real.roger(harness, "peek", "w", "--person", "--json").stdout)["screen"]
    assert "Removed its worktree" in real.roger(harness, "stop", "w", "--person").stdout
    assert [process.info["cmdline"] for process in started_with(HOME=str(harness.home))] == []


@pytest.mark.parametrize("driver", [Claude, Codex, Copilot], ids=lambda driver: driver.name)
def test_a_first_task_waits_for_the_tools_however_slowly_they_start(real, checkout, driver):
    harness = real.install(driver, checkout)
    harness.wait_for_servers_as_by_default()
    if driver is Codex:
        harness.configure(model="mock")  # for which a request lists its tools
        codex_trust.trust(harness)
    (slow := checkout.with_name("slow")).mkdir()
    (slow / "sitecustomize.py").write_text("import sys, time\nif 'mcp' in sys.orig_argv: time.sleep(3)")
    harness.env["PYTHONPATH"] = str(slow)
    if driver is Codex:
        harness.configure(mcp_servers={"roger": {"env": {"PYTHONPATH": str(slow)}}})
    real.spawn(harness, "--alias", "w", "--task", "Port the parser")
    first = real.model.wait("Port the parser")
    assert first.tool("roger_reply"), first.tools


@pytest.mark.parametrize("driver", [PiTui, Claude, Codex, Copilot], ids=lambda driver: driver.name)
def test_a_question_of_trust_is_named_and_the_task_comes_once_it_is_answered(real, checkout, tmp_path, driver):
    harness = real.install(driver, checkout)
    if driver is Codex:
        codex_trust.trust(harness)
    harness.cwd = repository(tmp_path / "unknown", ".pi/extensions/README.md")
    [worker] = real.spawn(harness, "--alias", "w", "--task", "Port the parser")
    assert (worker["state"], worker["why"]) == ("stuck", "It asks whether to trust its folder."), worker

    def answer():
        if "trust" in real.roger(harness, "peek", "w", "--person").stdout.partition("\n")[0]:
            tmux(real.fleet.host().state_dir, "send-keys", "-t", "w", *(["Down"] if driver is Claude else []), "Enter")
        return real.model.requests

    real.model.until(answer, "the question to take its answer")  # a harness ignores keys that come too soon
    real.model.wait("Port the parser")


def test_codex_with_untrusted_hooks_and_pi_with_no_model_are_stuck(real, checkout):
    [codex] = real.spawn(real.install(Codex, checkout), "--alias", "codex")
    assert codex["why"] == "It asks whether to trust its hooks.", codex
    ((pi := real.install(PiTui, checkout)).config / "models.json").unlink()
    [worker] = real.spawn(pi, "--alias", "pi")
    assert worker.get("why") == "It is not signed in.", worker


@pytest.mark.parametrize("driver", [PiTui, Claude, Codex, Copilot], ids=lambda driver: driver.name)
def test_a_killed_worker_that_is_spawned_again_takes_up_its_task(real, checkout, driver):
    harness, lead = real.install(driver, checkout), real.fleet.agent("lead", host="b")
    if driver is Codex:
        codex_trust.trust(harness)
    real.model.script = on("Port the parser", Held())
    [first] = real.spawn(harness, "--alias", "w", "--worktree", "--task", "Port the parser")
    real.model.wait("Port the parser")
    psutil.Process(int(tmux(real.fleet.host().state_dir, "list-panes", "-a", "-F", "#{pane_pid}"))).kill()

    result = Call("roger_reply", {"id": first["task"], "move": "result", "body": "Ported"})
    real.model.script = on("Port the parser", result)
    [second] = real.spawn(harness, "--alias", "w")
    assert (second["state"], second["folder"]) == ("ready", first["folder"])
    real.model.until(lambda: lead.status(first["task"]).task.state == "done", "the successor to finish the task")


def test_a_copilot_that_is_not_signed_in_is_stuck(real, checkout):
    copilot = real.install(Copilot, checkout)
    copilot.env = {name: value for name, value in copilot.env.items() if not re.search("PROVIDER|OFFLINE|MODEL", name)}
    [worker] = real.spawn(copilot, "--alias", "new")
    assert worker.get("why") == "It is not signed in.", worker


def test_a_qwen_that_asks_for_trust_or_for_a_provider_is_stuck(real, checkout):
    qwen = real.install(Qwen, checkout)
    qwen.configure(security={"folderTrust": {"enabled": True}})
    [worker] = real.spawn(qwen, "--alias", "wary")
    assert worker.get("why") == "It asks whether to trust its folder.", worker
    qwen.configure(security={"folderTrust": {"enabled": False}, "auth": None})
    qwen.env = {name: value for name, value in qwen.env.items() if not name.startswith("OPENAI_")}
    [worker] = real.spawn(qwen, "--alias", "new")
    assert worker.get("why") == "It is not signed in.", worker


def test_a_gemini_that_asks_for_trust_or_for_a_key_is_stuck(real, checkout):
    gemini = real.install(Gemini, checkout)
    trusting, gemini.env = gemini.env, {name: value for name, value in gemini.env.items() if "TRUST" not in name}
    [worker] = real.spawn(gemini, "--alias", "wary")
    assert worker.get("why") == "It asks whether to trust its folder.", worker
    gemini.env = {name: value for name, value in trusting.items() if name != "GEMINI_API_KEY"}
    [worker] = real.spawn(gemini, "--alias", "new")
    assert worker.get("why") == "It is not signed in.", worker
