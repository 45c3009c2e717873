"""Notifications that a host shows: through `notifyCommand`, and on its desktop."""

import asyncio
import json
import os
import shlex
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pytest

from roger_contract import ids
from roger_contract.limits import MINUTE
from roger_contract.models.local import Hello
from roger_contract.notification_text import Text
from roger_hostd.notifications import desktop as desktops
from tests.rig import debian, programs
from tests.rig.waiting import until
from tests.support.desktop import Desktop

AWKWARD = '--help <b>bold</b> & \\n "x" $(touch pwned)'


class NotifyCommand:
    """A `notifyCommand`, and what it has been given."""

    def __init__(self, path):
        self._path, self.command = path, f"cat >> '{path}'"
        path.touch()

    def lines(self, count):
        until(lambda: self._path.read_text().count("\n") >= count, f"{count} notifications")
        return self._path.read_text().splitlines()

    def bodies(self, count):
        return [json.loads(line)["body"] for line in self.lines(count)]


@pytest.fixture
def notified(tmp_path):
    return NotifyCommand(tmp_path / "notified")


@pytest.fixture
def desktop(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        made = Desktop(Path(folder))
        monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS")  # as for a service
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        yield made
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", "disabled:")
        made.close()


def stand_in(monkeypatch, folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.policy(stall_seconds=50)  # a longer jump of the clock would put bob's host out of reach for an instant
def test_the_command_gets_mail_exactly_and_a_notice_for_anything_else(fleet, tmp_path, notified, bob):
    sender = fleet.host("desk", notifyCommand=notified.command).agent("sender")
    bob.send("sender", "ordinary mail")
    mine = sender.send("@me", AWKWARD)
    assert notified.lines(1) == [sender.read(mine.id).envelope]

    task = sender.send("bob", "x", task=True, deadline=2 * MINUTE).id
    bob.activity("waiting")
    notified.lines(2)
    bob.activity("idle")
    fleet.advance(MINUTE)
    notified.lines(3)
    fleet.advance(MINUTE)
    assert [json.loads(line)["data"] for line in notified.lines(4)[1:]] == [
        {"notice": "prompt"},
        {"notice": "stall", "ids": [task]},
        {"notice": "deadline", "ids": [task]},
    ]
    assert not (tmp_path / "pwned").exists()


def test_a_scripts_task_that_misses_its_deadline_is_listed_and_rings_once(fleet, notified, alice, bob):
    desk = fleet.host("desk", notifyCommand=notified.command)
    script, me = desk.client(script="nightly", workspace="app"), desk.client(Hello(person=True))
    task, job = (script.send(to, "Back up", deadline=MINUTE).id for to in ("bob", "+work"))
    alice.send("bob", "An agent reads its own notice", deadline=MINUTE)
    assert me.check().attention == []
    fleet.advance(MINUTE + 1)
    assert {(n["data"]["notice"], *n["data"]["ids"]) for n in map(json.loads, notified.lines(2))} == {
        ("deadline", task),
        ("deadline", job),
    }
    assert [(n.kind, n.who, n.message_id, "nudge" in n.actions) for n in me.check().attention] == [
        ("deadline", "nightly@app", job, False),
        ("deadline", "nightly@app", task, True),
    ]
    bob.reply(task, "Done", move="result"), me.dismiss([job])
    assert me.check().attention == []
    last = bob.send("@me", "That is all").id
    assert json.loads(notified.lines(3)[2])["id"] == last


def test_a_scripts_queued_send_that_is_refused_is_listed_and_rings_once(fleet, notified):
    desk = fleet.host("desk", notifyCommand=notified.command)
    script, me = desk.client(script="nightly", workspace="app"), desk.client(Hello(person=True))
    script.whoami()
    fleet.stop_coordinator()
    lost = [script.send("#no-such-room", f"Backup {n} failed").id for n in range(2)]
    fleet.start_coordinator()
    notices = [json.loads(line) for line in notified.lines(2)]
    assert sorted(notice["data"]["ids"] for notice in notices) == [[one] for one in sorted(lost)]
    first, second = me.check().attention
    assert (first.kind, first.who) == ("refused", "nightly@app")
    assert "no-such-room" in me.thread(first.message_id).messages[0].body

    me.dismiss([ids.short(first.message_id)])
    script.read(second.message_id)
    until(lambda: not me.check().attention, "both to leave the list")
    script.send("@me", "The end")
    assert notified.bodies(3)[2:] == ["The end"]


def test_each_rings_once_where_it_was_set_up_wherever_the_person_goes(fleet, notified, bob):
    desk, laptop = fleet.host("desk", notifyCommand=notified.command), fleet.host("laptop")
    sent = [f"Number {n}" for n in range(30)]
    for body in sent:
        bob.send("@me", body)
    assert notified.bodies(30) == sent
    for host in (desk, laptop, desk, laptop):
        host.client(Hello(person=True)).check()
    desk.stop()
    desk.start()
    bob.send("@me", "A question", task=True)
    assert notified.bodies(31) == [*sent, "A question"]


@pytest.mark.extended
def test_a_channel_on_two_hosts_rings_on_that_used_last_or_else_on_the_other(fleet, notified, bob):
    hosts = [fleet.host(name, notifyCommand=notified.command) for name in ("desk", "laptop")]
    until(lambda: len(fleet.sql("SELECT FROM channels")) == 2, "both to offer it")
    shown_on = []
    for host in hosts:
        real = host.parts.command.show
        host.parts.command.show = lambda batch, host=host, real=real: shown_on.append(host.name) or real(batch)
    for number, host in enumerate(reversed(hosts), 1):
        host.client(Hello(person=True)).check()
        bob.send("@me", host.name)
        notified.lines(number)

    fleet.run(_cancel("command notifications", hosts[0]))  # as if its lid were shut, which the coordinator cannot see
    bob.send("@me", "elsewhere")
    assert (notified.bodies(3), shown_on) == (["laptop", "desk", "elsewhere"], ["laptop", "desk", "laptop"])


async def _cancel(name, host):
    notifier = host.parts.notifiers["command"]
    for task in asyncio.all_tasks():
        if task.get_name() == name and task.get_coro().cr_frame.f_locals["self"] is notifier:
            task.cancel()


def test_a_new_command_is_spared_old_mail_and_one_that_fails_is_not_run_again(fleet, notified, bob):
    bob.send("@me", "Old")
    fleet.advance(MINUTE)
    fleet.host("desk", notifyCommand=f"{notified.command}; exit 3")
    bob.send("@me", "One"), bob.send("@me", "Two")
    assert notified.bodies(2) == ["One", "Two"]
    assert fleet.sql("SELECT failure FROM channels")[0][0] == "notifyCommand exited with status 3"


@pytest.mark.extended
def test_the_desktop_needs_no_setup_and_what_it_fails_to_show_is_gathered(desktop, fleet, alice, bob):
    task = bob.send("@me", AWKWARD, task=True).id
    until(lambda: desktop.shown, "a notification")
    quoted = '“--help &lt;b&gt;bold&lt;/b&gt; &amp; \\n "x" $(touch pwned)”'
    advice = "roger read ID, then roger reply ID --result TEXT (or --nack)".replace("ID", ids.short(task))
    assert desktop.shown == [("bob@app waits for your answer", f"{quoted}\n{advice}")]

    desktop.is_broken = True
    for number in range(7):
        alice.send("@me", f"Number {number}")
    until(lambda: fleet.sql("SELECT FROM channels WHERE failure IS NOT NULL"), "the failure")
    for host in fleet.hosts.values():
        host.stop()
    desktop.is_broken = False
    for host in fleet.hosts.values():
        host.start()
    until(lambda: len(desktop.shown) == 2, "the rest")
    assert (desktop.shown[1][0], "and 2 more" in desktop.shown[1][1]) == ("7 things need you", True)


async def test_a_call_to_the_desktop_can_be_cancelled_at_any_step(desktop):
    for steps in range(60):
        asking = asyncio.create_task(desktops.Desktop(is_wanted=True).name())
        for _ in range(steps):
            time.sleep(0.001)  # for the bus to answer, while the loop stands still
            await asyncio.sleep(0)
        was_running = asking.cancel()
        await asyncio.wait([asking])
        assert asking.cancelled() == was_running, steps


@pytest.mark.extended
def test_the_real_notify_send_is_given_text_as_text(desktop, tmp_path, monkeypatch):
    real = shlex.join(debian.command("notify-send"))
    stand_in(monkeypatch, tmp_path, "notify-send", f'DBUS_SESSION_BUS_ADDRESS={desktop.address} exec {real} "$@"')
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", "autolaunch:")

    async def show():
        return await (await desktops._find_desktop())(Text("--version", AWKWARD))

    assert asyncio.run(show()) is None
    assert desktop.shown == [("--version", '--help &lt;b&gt;bold&lt;/b&gt; &amp; \\n "x" $(touch pwned)')]


@pytest.mark.extended
def test_osascript_is_given_text_as_text(tmp_path, monkeypatch):
    """macOS cannot be run here, so Node runs the script, with an `Application` that keeps its arguments."""
    (tmp_path / "app.js").write_text(
        "globalThis.Application = {currentApplication: () => ({displayNotification: (...given) => "
        "require('fs').writeFileSync(__dirname + '/shown', JSON.stringify(given))})};"
    )
    node = programs.path("node")
    stand_in(monkeypatch, tmp_path, "osascript", f'[ "$*" = "-l JavaScript" ] && exec {node} -r {tmp_path}/app.js -')
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(desktops, "_CONSOLE", str(tmp_path))
    assert shutil.which("osascript") == str(tmp_path / "osascript")

    async def show():
        return await (await desktops._find_desktop())(Text("bob", f"{AWKWARD}\n“é”"))

    assert asyncio.run(show()) is None
    shown = json.loads((tmp_path / "shown").read_text())
    assert shown == [f"{AWKWARD}\n“é”", {"withTitle": "Roger-Wilco", "subtitle": "bob"}]
