"""Doctor's verdict, beside what the real harness then does with the same settings."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from roger_ops.install.harnesses import HARNESSES, PI_PACKAGE
from tests.rig import codex_trust
from tests.rig.claude import Claude
from tests.rig.codex import Codex
from tests.rig.harness import merge_json
from tests.rig.model import Model
from tests.rig.pi import PiRpc
from tests.support.fleet import ROGER

pytestmark = pytest.mark.extended
NO_TRANSCRIPT = "CLAUDE_CODE_SKIP_PROMPT_HISTORY"


@pytest.fixture
def installed(fleet, tmp_path):
    """Makes a harness with Roger-Wilco installed, whose PATH holds no other harness."""
    with Model() as model:
        made = []

        def make(driver, oldest=False):
            name = driver.name
            if oldest:
                driver = type(driver.__name__, (driver,), {"name": f"{name}-oldest"})
            made.append(harness := driver(tmp_path, model, env={"ROGER_WILCO_CONFIG": fleet.host().config}))
            harness.name = name
            (tools := tmp_path / "bin").mkdir()
            for tool in ("node", "git", "sh", "bash", "touch"):
                (tools / tool).symlink_to(shutil.which(tool, path=harness.env["PATH"]))
            (tools / name).symlink_to(harness.program)
            harness.env["PATH"] = str(tools)
            roger(harness, "install", harness.name, "--approve")
            return harness

        yield make
        for harness in made:
            harness.close()


def roger(harness, *arguments):
    options = {"env": harness.env, "cwd": harness.cwd, "stdin": subprocess.DEVNULL, "timeout": 120}
    return json.loads(subprocess.run([ROGER, *arguments, "--json"], stdout=subprocess.PIPE, **options).stdout)


def verdict(harness):
    [check] = (check for check in roger(harness, "doctor")["checks"] if check["check"] == harness.name)
    return check["outcome"], check["found"]


@pytest.mark.parametrize("driver", [PiRpc, Claude, Codex])
def test_mail_wakes_the_oldest_version_that_is_called_ok(installed, fleet, bob, driver):
    harness = installed(driver, oldest=True)
    harness.env["ROGER_WILCO_ALIAS"], harness.env["ROGER_WILCO_WORKSPACE"] = "old", "app"
    if driver is Codex:
        harness.trust_hooks = False
        codex_trust.trust(harness)
    outcome, found = verdict(harness)
    assert outcome == "ok" and HARNESSES[harness.name].oldest in found
    harness.start(*(["hello"] if driver is Codex else []))  # Codex joins at its first prompt
    bob.find("old", wait=30)
    sent = bob.send("old", "are you there")
    harness.until(lambda: any(request.count("are you there") for request in harness.model.requests), "a wake")
    bob.sees(sent.id, "delivered")


@pytest.mark.parametrize(
    "filters",
    [
        {"skills": []},
        {"extensions": []},
        {"extensions": ["-roger-wilco.ts"]},
        {"extensions": ["!*.ts", "+./roger-wilco.ts"]},
        {"extensions": ["other.ts"]},
        {"extensions": ["!other.ts"]},
        {"autoload": False},
    ],
    ids=str,
)
def test_pi_is_ok_just_when_its_filters_let_the_extension_load(installed, filters):
    pi = installed(PiRpc)
    settings = json.loads(pi.settings.read_text()) | {"packages": [{"source": PI_PACKAGE, **filters}]}
    pi.settings.write_text(json.dumps(settings))
    outcome, _ = verdict(pi)
    pi.start()
    is_loaded = "roger" in [command["name"] for command in pi.call("get_commands")["commands"]]
    assert outcome == ("ok" if is_loaded else "failed")


def variable(name, value="1"):
    return lambda claude: claude.env.update({name: value})


def setting(**values):
    return lambda claude: merge_json(claude.settings, values)


def project_setting(**values):
    def change(claude):
        (claude.cwd / ".claude").mkdir()
        merge_json(claude.cwd / ".claude/settings.local.json", values)

    return change


def managed_setting(**values):
    """Through the flag by which a host program passes them on, since the real file is the machine's."""

    def change(claude):
        command = shlex.join([str(claude.program), f"--managed-settings={json.dumps(values)}"])
        claude.program = Path(claude.env["PATH"], "claude")
        claude.program.unlink()
        claude.program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        claude.program.chmod(0o755)

    return change


def server_turned_off(claude):
    merge_json(claude.state, {"projects": {str(claude.cwd): {"disabledMcpServers": ["roger"]}}})


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (variable(NO_TRANSCRIPT, "0"), "is connected"),
        (variable(NO_TRANSCRIPT), f"{NO_TRANSCRIPT} in this shell"),
        (setting(env={NO_TRANSCRIPT: "true"}), "acknowledged by token"),
        (project_setting(env={NO_TRANSCRIPT: "1"}), "settings.local.json"),
        (variable("CLAUDE_CODE_SAFE_MODE"), "CLAUDE_CODE_SAFE_MODE"),
        (variable("CLAUDE_CODE_RESTRICTED"), "CLAUDE_CODE_RESTRICTED"),
        (setting(env={"CLAUDE_CODE_SIMPLE": "1"}), "CLAUDE_CODE_SIMPLE"),
        (setting(disableAllHooks=True), "turn hooks off"),
        (project_setting(disableAllHooks=True), "disableAllHooks"),
        (managed_setting(allowManagedHooksOnly=True), "allowManagedHooksOnly"),
        (setting(cleanupPeriodDays=0), "cleanupPeriodDays"),
        (server_turned_off, "Disabled"),
        (setting(deniedMcpServers=[{"serverName": "roger"}]), "does not load our MCP server"),
        (setting(permissions={"deny": ["mcp__roger"]}), "permissions.deny"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_claude_code_is_ok_just_when_it_has_hooks_tools_and_a_transcript(installed, fleet, change, words):
    claude = installed(Claude)
    claude.add_hook("SessionStart", "touch hooked")
    change(claude)
    outcome, found = verdict(claude)
    assert words in found
    assert not (claude.model.requests or (claude.cwd / "hooked").exists()), "doctor runs no hook, and calls no model"
    assert fleet.sql("SELECT FROM sessions") == []
    claude.run("hello")
    works = (claude.cwd / "hooked").exists() and claude.model.requests[-1].tool("roger_send")
    assert outcome == ("failed" if not works else "ok" if claude.transcript else "warning")


def test_codex_is_ok_once_every_hook_is_trusted_and_on(installed, fleet):
    codex = installed(Codex)
    codex.trust_hooks = False
    outcome, found = verdict(codex)
    assert outcome == "failed" and all(event in found for event in json.loads(codex.hooks.read_text())["hooks"])
    codex_trust.trust(codex, lambda hook: hook["eventName"] != "stop")
    assert "Our hooks for Stop are not trusted" in verdict(codex)[1]
    codex_trust.trust(codex)
    assert verdict(codex)[0] == "ok"
    assert fleet.sql("SELECT FROM sessions") == []
    codex.run("hello")
    assert codex.session_id in fleet.host().parts.roster.sessions

    [key] = (hook["key"] for hook in codex_trust.hooks(codex) if hook["eventName"] == "stop")
    codex.configure(hooks={"state": {key: {"enabled": False}}})
    assert verdict(codex)[1].endswith("Our hooks for Stop are turned off.")


@pytest.mark.parametrize(
    ("config", "outcome", "words"),
    [
        ("features.hooks = false", "failed", "hooks are turned off"),
        ("mcp_servers.roger.enabled = false", "failed", "MCP server is turned off"),
        ("mcp_servers.roger.disabled_tools = ['roger_room']", "warning", "hides roger_room."),
        ("model = 3", "failed", "cannot load its config"),
    ],
)
def test_codex_is_asked_about_the_project_s_config_too(installed, config, outcome, words):
    codex = installed(Codex)
    codex_trust.trust(codex)
    (codex.cwd / ".codex").mkdir()
    (codex.cwd / ".codex/config.toml").write_text(config)
    assert verdict(codex)[0] == outcome and words in verdict(codex)[1]
