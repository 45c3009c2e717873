"""A running 0.1 fleet is upgraded, and rolled back, by the steps in docs/operations.md.

pip really replaces the release under its running agents. `roger up` and `roger hostd` run in the foreground.
"""

import pytest

from roger_ops import configs
from roger_ops.local_fleet import free_port
from tests.manual.pages import ROOT
from tests.releases.machine import Agent, Machine
from tests.rig.claude import Claude
from tests.rig.model import Model
from tests.rig.pi import PiRpc
from tests.rig.replies import Call, on

pytestmark = [pytest.mark.extended, pytest.mark.timeout(900)]


@pytest.fixture
def desk(tmp_path, released, postgres):
    """It runs 0.1's `roger up`, with the private Postgres and CA, and has Pi connected."""
    with Model() as model, PiRpc(tmp_path / "desk", model) as pi:
        machine = Machine(pi, ROGER_WILCO_POSTGRES_BIN=postgres.programs)
        machine.install(released)
        machine.start("up", "--public-url", f"https://localhost:{free_port()}")
        machine.roger("install", "pi")
        yield machine


@pytest.fixture
def laptop(tmp_path, released, desk):
    """It has joined the desk's fleet with 0.1, and has Claude Code connected."""
    with Model() as model, Claude(tmp_path / "laptop", model) as claude:
        machine = Machine(claude)
        machine.install(released)
        machine.roger("join", desk.roger("host", "invite", "laptop")["code"])
        machine.start("hostd")
        machine.roger("install", "claude", "--approve")
        yield machine


def step(machine, command):
    """Run a command that the manual gives for an upgrade or a rollback."""
    assert f"`roger {command}`" in (ROOT / "docs/operations.md").read_text().partition("\n## Upgrade\n")[2]
    return machine.roger(*command.split())


def finish(harness, task):
    """Have its model answer a task with the tool, and return the request that ends that turn."""
    harness.model.script = on("Finish it", Call("roger_reply", {"id": task, "move": "result", "body": "Finished"}))
    return harness.prompt("Finish it")


def test_a_fleet_with_work_in_flight_loses_nothing(desk, laptop):
    pi, claude = desk.harness, laptop.harness
    pi.start(), claude.start()
    to_pi, to_claude = (f"fleet:{harness.session_id}" for harness in (pi, claude))
    desk.roger("whoami", "--person")
    lead, builder, rival = Agent(desk, "lead"), Agent(laptop, "builder"), Agent(laptop, "rival")

    def send(sender, to, body, *options, state="accepted"):
        sent = sender("send", to, body, *options)
        assert sent["state"] == state
        return sent["id"]

    old = send(lead, "builder", "The marmalade build is green")
    builder.take("The marmalade build is green")
    lead.sees(old, "delivered")
    tasks = [send(lead, to, "Run the tests", "--task", "--await-recipient", "30") for to in (to_pi, to_claude)]
    for task in tasks:
        lead.sees(task, "delivered")
    fence = lead("claim", "deploy", "--ttl", "1h")["claims"][0]["fence"]
    lead("claim", "path:src/**")
    lead("room", "join", "release"), builder("room", "join", "release")
    tasks.append(send(lead, "builder", "Port the parser", "--task", "--claim", "path:src/**"))
    builder.take("Port the parser")
    builder("reply", tasks[2], "--ack")
    question = send(lead, "@me", "May we ship?", "--task")
    token = desk.roger("token", "add", "ci")["token"]
    mail = [send(lead, "builder", "On its host", "--key", "once"), send(lead, "#release", "@builder In the room")]
    lead.sees(mail[1], "received")

    # The coordinator's machine goes first.
    desk.stop()
    mail.append(send(builder, "lead", "Queued while it was down", state="queued"))
    step(desk, "backup before-upgrade.zip")
    desk.install(ROOT)
    desk.start("up")
    step(desk, "install"), step(desk, "doctor")

    # The laptop still has 0.1, so mail waits in both directions.
    mail.append(send(builder, "lead", "Queued by the old daemon", state="queued"))
    mail.append(send(lead, "builder", "At the coordinator"))
    mail.append(send(lead, to_claude, "For the old Claude Code"))
    assert "Upgrade" in laptop.run("roger", "doctor").stdout

    laptop.stop()
    laptop.install(ROOT)
    laptop.start("hostd")
    lead.sees(mail[-1], "received")
    claude.prompt("A prompt, with the old hooks")
    step(laptop, "install"), step(laptop, "doctor")

    # Mail arrives once and in order, also in the Pi that was never restarted.
    mail.append(send(lead, to_pi, "For the old Pi"))
    builder.take("At the coordinator"), lead.take("Queued by the old daemon")
    for message_id in mail:
        lead.sees(message_id, "delivered")
    assert builder.bodies[2:] == ["On its host", "@builder In the room", "At the coordinator"]
    assert [body for body in lead.bodies if body] == ["Queued while it was down", "Queued by the old daemon"]
    assert lead("send", "builder", "On its host", "--key", "once")["id"] == mail[0]

    # Claims still exclude, for a new session too.
    for agent in (rival, Agent(desk, "newcomer")):
        assert [agent.refusal("claim", key) for key in ("deploy", "path:src/a.py")] == ["claim_conflict"] * 2
    lead("release", "deploy")
    assert rival("claim", "deploy")["claims"][0]["fence"] > fence

    # Claude Code is restarted, as the changelog says, and is woken again.
    session = claude.session_id
    claude.quit(), claude.start(resume=session)
    lead.sees(send(lead, to_claude, "For the new Claude Code"), "delivered")

    # The open tasks are finished, which ends a wait and gives back the claim that went with one.
    assert question in str(desk.roger("check", "--person"))
    waiting = lead.spawn("wait", *tasks, question)
    pi.until(pi.is_idle, "Pi to be idle"), claude.wait_idle()
    assert finish(pi, tasks[0]).count("For the old Pi") == 1
    assert finish(claude, tasks[1]).count("For the old Claude Code") == 1
    desk.roger("reply", question, "--result", "Ship it", "--person")
    assert waiting.poll() is None
    builder("reply", tasks[2], "--result", "Ported")
    assert waiting.wait(60) == 0
    assert {claim["key"]: claim["owner"] for claim in lead("board")["claims"]}["path:src/**"] == lead.address

    assert [hit["id"] for hit in rival("search", "marmalade")["messages"]] == [old]
    assert "@builder In the room" in str(rival("room", "history", "release"))
    send(lead, "#release", "@builder Still a member")
    desk.roger("send", "builder@app", "By the old token", ROGER_WILCO_TOKEN=token)
    builder.take("By the old token")
    assert builder.bodies[5:] == ["@builder Still a member", "By the old token"]
    assert "Traceback" not in desk.log() + laptop.log()


def test_an_upgrade_is_rolled_back(desk, released):
    lead, builder = Agent(desk, "lead"), Agent(desk, "builder")
    lead("send", "builder", "Before")
    desk.stop()
    step(desk, "backup before-upgrade.zip")
    desk.install(ROOT)
    desk.start("up")
    step(desk, "install")
    lead("send", "builder", "Between")

    step(desk, "uninstall")
    desk.stop()
    desk.install(released)
    folder = desk.harness.home / ".local/state/roger-wilco"
    settings = configs.read(path := str(folder / "host.json"))
    del settings["portLock"]
    configs.write(path, settings)
    assert "newer" in desk.run("roger", "up").stderr
    step(desk, "restore before-upgrade.zip --replace")
    for file in folder.glob("*.state/host.sqlite*"):
        file.unlink()
    desk.start("up")
    step(desk, "install"), step(desk, "doctor")
    lead("send", "builder", "After")
    builder.take("After")
    assert builder.bodies == ["Before", "Between", "After"]
