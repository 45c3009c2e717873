"""`roger service`, against stand-ins for systemctl and launchctl."""

import os
import plistlib
import pwd
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from roger_ops import configs
from roger_ops.services import installation, plan
from roger_ops.services.launchd import Launchd
from roger_ops.services.systemd import Systemd
from tests.rig import debian

pytestmark = pytest.mark.usefixtures("init")

HOST = {"coordinatorUrl": "http://127.0.0.1:1", "hostId": "a", "credential": "a-secret", "stateDir": "a.state"}


@pytest.fixture
def folder(tmp_path):
    """As `roger up` leaves it, under a name that needs every kind of quoting."""
    folder = tmp_path / 'my "fleet" 100% $HOME é'
    configs.write(str(folder / "coordinator.json"), {"stateDir": "."})
    configs.write(str(folder / "host.json"), HOST)
    return folder


def config_of(folder, role):
    return folder / ("host.json" if role in ("hostd", "nostr") else "coordinator.json")


def test_install_enables_and_starts_and_uninstall_leaves_the_data(init, ask, own_home):
    config = own_home / ".config/roger-wilco/host.json"
    assert "no config yet" in ask("service", "install", "--user")["message"]
    configs.write(str(config), HOST)
    printed = ask("service", "print", "--user")
    assert (init.calls(), init.units.exists()) == ([], False)

    for _ in range(2):
        unit = Path(ask("service", "install", "--user")["path"])
        assert (unit, unit.read_text()) == (init.units / "roger-hostd.service", printed["text"])
        assert init.calls()[1:] == ["--user daemon-reload", f"--user enable {unit}", f"--user restart {unit.name}"]
    assert "a-secret" not in printed["text"]

    assert ask("service", "uninstall", "--user")["service"] == "roger-hostd"
    assert init.calls()[1:] == [f"--user stop {unit.name}", f"--user disable {unit.name}", "--user daemon-reload"]
    assert (unit.exists(), config.exists(), config.with_name("a.state").is_dir()) == (False, True, True)
    assert ask("service", "uninstall", "--user")["code"] == "not_found"


def test_the_role_and_the_place_follow_from_what_is_here(ask, folder, own_home, monkeypatch):
    monkeypatch.delenv("ROGER_WILCO_SERVICE_DIR")

    def path(role, *options):
        return ask("service", "print", "--config", config_of(folder, role), *options)["path"]

    assert path("up", "--system") == "/etc/systemd/system/roger-up.service"
    assert path("hostd", "--user") == f"{own_home}/.config/systemd/user/roger-hostd.service"
    assert path("hostd", "--user", "--init", "launchd") == f"{own_home}/Library/LaunchAgents/roger-hostd.plist"
    (folder / "host.json").unlink()
    assert path("coordinator", "--system", "--name", "2").endswith("/roger-coordinator-2.service")


def test_what_cannot_work_is_refused_and_changes_nothing(init, ask, folder, monkeypatch):
    install = ("service", "install", "hostd", "--user", "--config", folder / "host.json")
    assert ask(*install, "--name", "../x")["code"] == "validation_failed"
    assert ask(*install[:-1], folder / "coordinator.json")["code"] == "bad_config"
    assert ask(*install[:-1], folder / "absent.json")["code"] == "bad_config"
    configs.write(str(folder / "two\nlines.json"), HOST)
    assert "not printable" in ask(*install[:-1], folder / "two\nlines.json")["message"]
    with monkeypatch.context() as patch:
        patch.setenv("ROGER_WILCO_STATE_DIR", "elsewhere")
        assert "would not see ROGER_WILCO_STATE_DIR" in ask(*install)["message"]
    init.fail("show")
    assert "Nothing was installed" in ask(*install)["message"]
    assert not init.units.exists()

    init.fail("restart")
    assert "journalctl --user -u roger-hostd" in ask(*install)["message"]
    (unit := init.units / "roger-hostd.service").write_text("mine")
    assert "left alone" in ask(*install)["message"]
    assert "left alone" in ask("service", "uninstall", "--user")["message"]
    assert unit.read_text() == "mine"


def test_join_installs_the_daemon_and_says_what_is_left_if_it_cannot(init, ask, fleet, tmp_path):
    configs.write("fleet.json", {"databaseUrl": fleet.database_url, "listen": fleet.settings.listen})

    def join(name):
        code = ask("host", "invite", name, "--config", "fleet.json")["code"]
        return ask("join", code, "--service", "--config", tmp_path / f"{name}.json")

    assert str(tmp_path / "first.json") in Path(join("first")["path"]).read_text()
    assert init.calls()[-1].endswith("restart roger-hostd.service")
    init.fail("show")
    assert "only `roger service install` is left" in join("second")["message"]


def test_launchd_gets_a_job_that_is_kept_alive(init, ask, folder):
    options = ("--user", "--init", "launchd")
    path = Path(ask("service", "install", "--config", folder / "coordinator.json", *options)["path"])
    job, domain = plistlib.loads(path.read_bytes()), f"gui/{os.geteuid()}"
    assert (job["Label"], job["KeepAlive"], job["RunAtLoad"]) == ("roger-up", True, True)
    assert job["ProgramArguments"][-4:] == ["up", "--json", "--dir", str(folder)]
    assert init.calls("launchctl")[-2:] == [f"enable {domain}/roger-up", f"bootstrap {domain} {path}"]
    ask("service", "uninstall", *options)
    assert f"bootout {domain}/roger-up" in init.calls("launchctl")
    assert not path.exists()


@pytest.mark.extended
@pytest.mark.parametrize("role", plan.ROLES)
@pytest.mark.parametrize("user", [None, "root", "daemon"])
def test_systemd_accepts_every_unit_and_finds_it_hardened(folder, tmp_path, role, user):
    planned = plan.make(role, str(config_of(folder, role)), system=bool(user))
    unit = tmp_path / f"{planned.name}.service"
    unit.write_text(Systemd(system=bool(user)).text(replace(planned, account=pwd.getpwnam(user)) if user else planned))

    def analyze(*arguments, **variables):
        words = [*debian.command("systemd-analyze"), *([] if user else ["--user"]), *arguments, unit]
        environment = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)} | variables
        done = subprocess.run(words, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    assert planned.name not in analyze("verify")  # a mere warning would leave the status at 0
    if user:
        parsed = analyze("verify", SYSTEMD_LOG_LEVEL="debug")
        assert re.search(rf"ReadWritePaths: {re.escape(planned.state_dir)}", parsed)
        assert f"KillMode: {'process' if role in ('hostd', 'up') else 'mixed'}" in parsed  # workers outlive a daemon
        exposure = float(re.search(r"exposure level for \S+ ([\d.]+)", analyze("security", "--offline=true"))[1])
        assert exposure <= (3.5 if role == "coordinator" else 5 if user == "root" else 4)


def test_a_user_with_more_groups_than_a_process_may_have_gets_a_folder(folder, monkeypatch):
    """As an administrator of a Mac has, where the limit is 16."""
    planned = plan.make("hostd", str(folder / "host.json"), system=True)
    monkeypatch.setattr(os, "getgrouplist", lambda *_: list(range(20)))
    monkeypatch.setattr(os, "sysconf", {"SC_NGROUPS_MAX": 16}.get)
    monkeypatch.setattr(os, "geteuid", lambda: planned.account.pw_uid + 1)
    run = subprocess.run

    def run_as_on_macos(command, *, extra_groups=None, user=None, group=None, **options):
        if len(extra_groups or ()) > 16:
            raise ValueError("too many extra_groups")
        return run(command, **options)

    monkeypatch.setattr(subprocess, "run", run_as_on_macos)
    installation.install(Launchd(system=True), planned)
    assert os.path.isdir(planned.state_dir)


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_down_stops_the_service_of_its_own_folder_and_leaves_it_installed(init, ask, folder, monkeypatch, platform):
    monkeypatch.setattr(installation.sys, "platform", platform)
    configs.write(str((other := folder / "other") / "coordinator.json"), {"stateDir": "."})
    ask("service", "install", "up", "--user", "--name", "a", "--config", other / "coordinator.json")
    path = ask("service", "install", "up", "--user", "--name", "b", "--config", folder / "coordinator.json")["path"]
    program = "launchctl" if platform == "darwin" else "systemctl"
    init.calls(program)

    assert ask("down", "--dir", folder)["service"] == "roger-up-b"
    assert re.fullmatch(r"(--user )?stop roger-up-b.service|bootout \S+/roger-up-b", init.calls(program)[0])
    assert os.path.exists(path)
