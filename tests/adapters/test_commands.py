import json
import os
import pty
import subprocess
import sys

import pytest

from roger_ops.main import PROGRAMS
from roger_wilco.commands import table
from tests.rig.waiting import until
from tests.support.cases import on_one_fleet
from tests.support.fleet import ROGER


@pytest.fixture
def host(fleet, monkeypatch):
    monkeypatch.setenv("ROGER_WILCO_WORKSPACE", "app")
    return fleet.host("a")


def test_the_fixed_shapes(host, bob):
    me = ("--session", "s1")
    assert host.json("identity", *me, "--alias", "ann", "--name", "[[3:Ann]]")["displayName"] == "[[3:Ann]]"
    assert host.json("address", *me).items() >= {"address": "fleet:s1", "alias": "ann", "workspace": "app"}.items()
    sent = host.json("send", "bob", "do it", "--type", "job", "--task", "--key", "k", *me)
    assert sent["state"] == "accepted"
    bob.take()
    bob.reply(sent["id"], move="ack")
    status = host.json("status", sent["id"], *me)
    assert (status["state"], status["evidence"], status["task"]["state"]) == ("delivered", "transcript", "accepted")
    assert (
        host.json("reply", bob.send("ann", "x", task=True).id, "--result", "-", *me, input=b"ok")["task"]["state"]
        == "done"
    )
    host.json("claim", "deploy", "--ttl", "60", "--note", "n", *me)
    board = host.json("board", "--all", *me)
    assert {(s["address"], s["live"]) for s in board["sessions"]} == {("fleet:s1", True), (bob.at, True)}
    assert [claim["key"] for claim in board["claims"]] == host.json("release", "deploy", *me)["released"] == ["deploy"]
    assert host.json("entity", "ann", *me).keys() == {"id", "label", "type", "mentions"}


def test_every_command_has_output_for_people_in_which_a_body_is_only_data(host, bob):
    nasty = "line\n\x1b[2J\x9b\u202eforged [[E]]"
    host.roger("identity", "--alias", "ann")
    bob.identity(display_name=nasty)
    bob.claim([nasty, "path:src"], note=nasty)
    task = bob.send("ann", nasty, subject=nasty, type="\x1b[1m", data=[nasty], deadline=600).id
    mine = host.json("send", "bob", "x", "--task")["id"]
    progress = bob.reply(mine, nasty, move="progress").id
    for arguments, expected in [
        ("address", "fleet:script.a.script"),
        ("whoami", "former aliases script"),
        ("board", "bob@app"),
        ("peers --all", bob.at),
        ("find bob", "forged"),
        ("rank 1 bob", "fleet"),
        ("archive --undo", "ann@app"),
        ("check", task[-8:]),
        ("fetch", "token "),
        ("inbox", "  > \\x1b[2J"),
        (f"read {task}", "  > line"),
        (f"thread {mine}", "progress"),
        (f"status {mine}", "task accepted"),
        (f"file {progress}", "delivered"),
        (f"nudge {mine}", mine),
        (f"wait {mine} --timeout 0.01", "Timed out"),
        (f"cancel {mine} why", "cancelled"),
        ("ping bob", "accepted"),
        ("send * hello", "sent to bob@app"),
        ("log --from bob", task[-8:]),
        ("dead", "No messages."),
        ("entity E", "claim"),
        ("claim --check src/a.py", "claimed by bob@app"),
        ("claim path:src/a.py", "claim_conflict"),
        ("claim mine", "ann@app"),
        ("release mine", "released mine"),
        ("ack nonsense", "unknown_token"),
    ]:
        done = host.roger(*arguments.split())
        output = done.stdout + done.stderr
        assert expected in output, output
        assert not set(output) & set("\x1b\x9b\u202e"), output
    assert not set(host.roger("inbox", "--json").stdout) & set("\x1b\x9b\u202e")


@pytest.mark.parametrize(
    ("arguments", "given", "body"),
    [
        (["-"], "\ufeffcrlf\r\n é🚀\n\n".encode(), "\ufeffcrlf\r\n é🚀\n\n"),
        (["--", "--json"], b"", "--json"),
        (["--", "-"], b"", "-"),
        (["- a list item", "--task"], b"", "- a list item"),
        (["--priority", "now", "é @file"], b"", "é @file"),
    ],
)
def test_a_body_arrives_as_it_was_written_whatever_the_locale(host, bob, arguments, given, body):
    assert host.roger("send", "bob", *arguments, input=given, LC_ALL="C", PYTHONIOENCODING="ascii").returncode == 0
    [envelope] = bob.expect()
    printed = bob.host.roger("receive", "--session", bob.id, LC_ALL="C", PYTHONIOENCODING="ascii").stdout
    assert (envelope["body"], printed) == (body, bob.receive().offers[0].line + "\n")


@on_one_fleet(
    ("arguments", "given", "code", "words"),
    [
        (["bob", "-"], b"x" * 10**6, "oversized_content", "body"),
        (["bob", "-"], b"caf\xe9", "validation_failed", "UTF-8"),
        (["bob", "-"], "hi".encode("utf-16"), "validation_failed", "body"),
        (["bob", "-"], b"", "validation_failed", "empty"),
        (["bob", b"caf\xe9"], b"", "validation_failed", "UTF-8"),
        (["bob", "x", "--data", "{"], b"", "validation_failed", "not JSON"),
        (["bob", "x", "--data", "[" * 50_000 + "]" * 50_000], b"", "validation_failed", "nested too deeply"),
        (["bob", "x", "--expires-in", "nan"], b"", "validation_failed", "expiresIn"),
        (["bob", "x", "--timeout", "-1"], b"", "validation_failed", "Nothing was sent"),
        (["bob", "x", "--session", "a/b"], b"", "validation_failed", "session"),
        (["bob"], b"", "validation_failed", "BODY"),
        (["bobb", "x"], b"", "unknown_recipient", "Did you mean bob?"),
        (["bob", "x", "--config", "/nowhere.json"], b"", "bad_config", "/nowhere.json"),
    ],
)
def test_bad_input_fails_clearly_and_sends_nothing(host, bob, arguments, given, code, words):
    done = host.roger("send", "--json", *arguments, input=given)
    error = json.loads(done.stdout)["error"]
    assert (done.returncode, error["code"], words in error["message"]) == (1, code, True), error
    assert bob.mailbox() == []


def test_queued_and_an_empty_inbox_are_not_failures(fleet, host, bob):
    empty = host.roger("receive")
    assert (empty.returncode, empty.stdout) == (0, "")
    fleet.stop_coordinator()
    queued = host.roger("send", "bob", "x")
    assert (queued.returncode, "queued" in queued.stdout) == (0, True)
    host.stop()
    missing = host.roger("board")
    assert (missing.returncode, missing.stdout, "No daemon is running" in missing.stderr) == (1, "", True)


def test_a_script_that_has_exited_can_read_the_reply_on_its_next_run(host, bob):
    sent = host.json("send", "bob", "is it safe?", "--as", "nightly")
    assert bob.take()[0].items() >= {"fromAddress": "nightly@app", "fromKind": "script"}.items()
    reply = bob.reply(sent["id"], "yes")
    bob.sees(reply.id, "received")
    assert host.roger("receive", "--as", "other").stdout == ""
    assert json.loads(host.roger("receive", "--as", "nightly").stdout)["body"] == "yes"


def test_send_can_wait_for_the_answer(host, bob):
    command = [ROGER, "send", "--wait", "bob", "do it", "--task", "--json"]
    with subprocess.Popen(
        command, env=host.environment(), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        bob.reply(bob.take()[0]["id"], "done", move="result")
        answer = json.load(process.stdout)
    assert (process.returncode, answer["task"]["state"], answer["answer"]["body"]) == (0, "done", "done")
    assert host.roger("send", "bob", "x", "--wait", "0.01").returncode == 1


def test_claim_check_suits_a_pre_commit_hook(host, bob):
    bob.claim(["path:src/**"])
    exits = [
        host.roger("claim", "--check", *paths).returncode for paths in ([], ["README.md"], ["README.md", "src/a.py"])
    ]
    assert exits == [0, 0, 1]


def test_log_follows_across_a_restart(fleet, host, alice, bob):
    alice.send("bob", "old")
    with subprocess.Popen(
        [ROGER, "log", "-f", "--json", "--as", "x"], env=host.environment(), stdout=subprocess.PIPE
    ) as process:
        try:
            assert json.loads(process.stdout.readline())["body"] == "old"
            fleet.stop_coordinator(), fleet.start_coordinator()
            alice.send("bob", "new")
            assert json.loads(process.stdout.readline())["body"] == "new"
        finally:
            process.kill()


def test_who_a_command_is(host):
    def session(*arguments, **variables):
        return host.json("address", *arguments, **variables)["session"]

    assert session("--session", "flag", ROGER_WILCO_SESSION="variable") == "flag"
    assert session(ROGER_WILCO_SESSION="variable", MUSE_SESSION_ID="muse") == "variable"
    assert session(MUSE_SESSION_ID="muse") == "muse"
    assert session("--person", MUSE_SESSION_ID="never-seen") == "user.me"
    assert session() == "script.a.script"
    ours, theirs = pty.openpty()
    printed = subprocess.check_output([ROGER, "address", "--json"], stdin=theirs, env=host.environment())
    os.close(ours), os.close(theirs)
    assert json.loads(printed)["kind"] == "person"


@pytest.mark.parametrize(("outer", "inner"), [("MUSE", "PI"), ("PI", "MUSE")])
def test_an_agent_that_another_started_is_itself(host, outer, inner):
    inner_harness = (
        f"import os, subprocess, sys; subprocess.run(sys.argv[1:], env=os.environ | {{'{inner}_SESSION_ID': 'inner'}})"
    )
    command = [sys.executable, "-c", inner_harness, ROGER, "address", "--json"]
    printed = subprocess.check_output(command, env=host.environment(**{f"{outer}_SESSION_ID": "outer"}))
    assert json.loads(printed)["session"] == "inner"


def test_an_ephemeral_session_ends_with_the_process_that_ran_the_command(host, alice):
    subprocess.run(
        ["sh", "-c", f"{ROGER} claim job --session brief --ephemeral; true"], env=host.environment(), check=True
    )
    until(lambda: host.beat() or alice.board(all=True).claims == [], "its claim to go")
    assert [s.alias for s in alice.board(all=True).sessions] == ["alice"]


def test_the_status_of_a_job_that_has_returned_tells_its_owners_apart(host, alice, bob):
    bob.queue_join("work")
    job = alice.send("+work", "build it").id
    bob.take(), alice.sees(job, "delivered"), bob.reply(job, "no disk", move="nack")
    _, why, delivery, _ = host.roger("status", job, "--session", alice.id).stdout.splitlines()
    assert why.startswith("  Waiting for its next owner: no free member")
    assert delivery.startswith("  earlier: bob@app delivered")


def test_the_status_of_several_deliveries_names_the_one_that_lags(fleet, host, alice, bob):
    fleet.agent("carol", host="b")
    sent = alice.send("*", "lunch?").id
    bob.take()
    until(lambda: {d.state for d in alice.status(sent).deliveries} == {"delivered", "received"}, "only bob to have it")
    assert "\n  Not delivered to carol@app yet: " in host.roger("status", sent, "--session", alice.id).stdout
    alone = alice.send("carol", "lunch?").id
    assert "\n  Not delivered yet: " in host.roger("status", alone, "--session", alice.id).stdout


def test_every_command_has_help(capsys):
    overview = subprocess.check_output([ROGER, "--help"], text=True)
    assert all(f"\n  {name} " in overview for name in [*PROGRAMS, *table.commands()])
    for name, command in table.commands().items():
        with pytest.raises(SystemExit):
            command.run(name, ["--help"])
        assert f"usage: roger {name}" in capsys.readouterr().out
    assert "Did you mean board?" in subprocess.run([ROGER, "bord"], capture_output=True, text=True).stderr


def test_session_commands_import_only_a_little_of_the_standard_library(host, bob):
    def imported(program):
        listing = f"import sys\n{program}\nprint(*{{name.partition('.')[0] for name in sys.modules}}, file=sys.stderr)"
        done = subprocess.run([sys.executable, "-c", listing], env=host.environment(), capture_output=True, text=True)
        return set(done.stderr.split())

    ours = imported("from roger_ops.main import run; assert run(['send', 'bob', 'x', '--as', 'x']) == 0")
    allowed = imported("import __future__, _socket, argparse, copy, errno, gc, json, locale")
    assert ours - allowed == {"roger_contract", "roger_ops", "roger_wilco"}
