import shutil

from roger_contract.models.link import DAEMON_HEADER
from roger_ops import configs
from tests.ops.trust.admin import Configured
from tests.rig.waiting import until


def copy_of(host):
    """Copy a host's config and state, as a disk image would, and return the new config's path."""
    folder = host.fleet.folder / "copy"
    host.stop()
    shutil.copytree(host.state_dir, folder / "state")
    host.start()
    configs.write(str(folder / "host.json"), configs.read(str(host.config)) | {"stateDir": "state"})
    return folder / "host.json"


def ticket(host):
    return host.parts.link.ticket


def both_know(*hosts):
    until(lambda: all(h.parts.link.clone and h.parts.link.online for h in hosts), "both daemons to notice")


def test_a_clone_is_reported_on_both_machines_until_it_is_gone(fleet, admin, bob, caplog):
    clone = Configured(fleet, "clone", copy_of(bob.host))
    both_know(bob.host, clone)
    assert "was the machine cloned?" in caplog.text
    assert admin.listed("b")["clones"] == ["127.0.0.1", "127.0.0.1"]
    assert "cloned" in admin.run("host", "list")[1]
    checks = {check["check"]: check for check in bob.host.json("doctor", PATH="")["checks"]}
    assert (checks["credential"]["outcome"], "cloned" in checks["credential"]["found"]) == ("failed", True)
    clone.stop()
    fleet.advance(91)
    assert (bob.host.parts.link.clone, admin.listed("b")["clones"]) == (None, [])


def test_restarts_and_reconnects_are_no_clones(fleet, admin, bob):
    for _ in range(2):
        bob.host.stop()
        bob.host.start()
        fleet.stop_coordinator()
        fleet.start_coordinator()
        bob.host.beat()
        assert (bob.host.parts.link.clone, admin.listed("b")["clones"]) == (None, [])


def test_a_new_daemon_after_the_clock_was_set_back_is_no_clone(fleet, admin, bob):
    bob.host.stop()
    shutil.rmtree(bob.host.state_dir)  # and its ticket with it
    fleet.advance(-3600, coordinator_was_up=False, sweep=False)
    bob.host.start()
    bob.host.beat()
    assert (bob.host.parts.link.clone, admin.listed("b")["clones"]) == (None, [])


def test_each_of_two_daemons_gets_all_its_sessions_mail(fleet, alice, bob):
    clone = Configured(fleet, "clone", copy_of(bob.host))
    carol = clone.agent("carol")
    sent = {name: [alice.send(name, f"number {n}").id for n in range(5)] for name in ("bob", "carol")}
    assert [m["id"] for m in bob.take(5)] == sent["bob"]
    assert [m["id"] for m in carol.take(5)] == sent["carol"]
    for ids in sent.values():
        alice.sees(ids[-1], "delivered")


def test_mail_that_a_clone_receipted_still_reaches_the_original(fleet, admin, alice, bob):
    config, link = copy_of(bob.host), bob.host.parts.link
    link._http.url += "/cut-off"  # it keeps running, and cannot reconnect
    clone = Configured(fleet, "clone", config)
    until(lambda: not link.online, "the original's stream to end")
    sent = alice.send("bob", "not for the copy")
    alice.sees(sent.id, "received")
    clone.stop()
    link._http.url = fleet.url
    assert [m["id"] for m in bob.take()] == [sent.id]


def test_a_copy_of_a_running_daemon_is_told_from_it(fleet, admin, bob):
    with bob.host.http().stream("GET", "stream", headers={DAEMON_HEADER: ticket(bob.host)}) as answer:
        held = [line for line in answer.iter_lines() if "ticket" in line]  # it ends when the original returns
    assert len(held) == 1
    taken = held[0].split('"')[-2]
    with bob.host.http().stream("GET", "stream", headers={DAEMON_HEADER: taken}):
        both_know(bob.host)


def test_a_clone_cannot_end_a_session_whose_process_it_lacks(fleet, alice, bob):
    brief = bob.host.agent("brief", ephemeral=True)
    sent = alice.send("brief", "must not expire")
    farewell = bob.host.http().post("heartbeat", json={"ended": [brief.id]}, headers={DAEMON_HEADER: "new"})
    assert farewell.json()["postponed"] == [brief.id]
    assert [m["id"] for m in brief.take()] == [sent.id]


def test_after_a_restart_a_session_ends_once_no_other_daemon_can_have_it(fleet, alice, bob):
    bob.host.stop()
    bob.host.start()
    brief = bob.host.agent("brief", ephemeral=True)
    sent = alice.send("brief", "never read")
    brief.leave()
    fleet.advance(91)
    alice.sees(sent.id, "expired")
