"""What a new user mistypes, and what they are told."""

import json
import shlex
from datetime import UTC, datetime

import pytest

from roger_contract import durations
from roger_ops.main import run


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("sned bob hi", "There is no command 'sned'. Did you mean send?"),
        ("version", "Did you mean --version?"),
        ("--json board", "Options go after the command."),
        ("send bob hi --tsak", "unrecognized arguments: --tsak. Did you mean --task?"),
        ("send bob --priorty=now hi", "Did you mean --priority?"),
        ("send bob hi --xyzzy", "See `roger send --help`."),
        ("send bob hello there", "unrecognized arguments: there. Put the whole text in quotes."),
        ("spawn pi --alias w --model m", "--model m. Put another program's own arguments after `--`."),
        ("claim deploy --ttl soon", "--ttl: give seconds, or a time such as 10m, 2h or 7d, not 'soon'."),
        ("mcp --alais x", "Did you mean --alias?"),
        ("host invit laptop", "There is no `roger host invit`. Did you mean invite?"),
        ("service start", "Use one of: install, uninstall, print."),
        ("up --prot 7000", "Did you mean --port?"),
        ("up --port 70730", "--port: give a number from 0 to 65535."),
        ("up --public-url desk.example.com", "write a URL that starts with https://"),
        ("hostd coordinator.json", "coordinator.json is the coordinator's config, and this command needs a host's."),
        ("board --config coordinator.json", "is the coordinator's config, and this command needs a host's."),
        ("coordinator host.json", "host.json is a host's config, and this command needs the coordinator's."),
        ("host list --config host.json", "is a host's config, and this command needs the coordinator's."),
    ],
)
def test_a_typo_is_answered_with_what_was_meant(line, advice, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "coordinator.json").write_text(json.dumps({"listen": "127.0.0.1:0", "stateDir": "."}))
    (tmp_path / "host.json").write_text(json.dumps({"hostId": "a", "credential": "x", "stateDir": "."}))
    assert run(shlex.split(line)) == 1
    assert advice in "".join(capsys.readouterr())


def test_times_may_have_a_unit():
    spelt = {"0": 0, "90": 90, "0.5": 0.5, "45s": 45, "10m": 600, "10min": 600, "1.5h": 5400, "7d": 604_800}
    assert {text: durations.parse(text) for text in spelt} == spelt
    assert {durations.parse(text) for text in ("", "m", ".", "10ms", "1,5", "-1", "1.2.3", "²", "1h30m")} == {None}


def test_a_time_after_wait_is_not_taken_for_a_key(fleet):
    [claim] = fleet.host().json("claim", "deploy", "--wait", "10m", "--ttl", "2h")["claims"]
    left = datetime.fromisoformat(claim["expiresAt"]) - datetime.now(UTC)
    assert (claim["key"], round(left.total_seconds() / 3600)) == ("deploy", 2)


def test_a_refused_field_is_named_as_it_was_typed(alice):
    assert alice.host.roger("reply", "zz", "hi").stderr.startswith("roger: ID: ")
    assert alice.host.roger("send", "alice@app", "hi", "--expires-in", "0").stderr.startswith("roger: --expires-in: ")


def test_people_see_recipients_by_name_and_programs_by_address(alice, bob):
    task = alice.send("bob", "x", task=True, data={"to": bob.at}).id
    for arguments in (["log"], ["thread", task], ["read", task]):
        assert "alice@app -> bob@app " in alice.host.roger(*arguments).stdout
    assert f'data: {{"to": "{bob.at}"}}' in alice.host.roger("read", task).stdout
    *_, delivery, owner = alice.host.roger("status", task).stdout.splitlines()
    assert (delivery.split()[0], owner) == ("bob@app", "  task open, with bob@app")
    assert alice.host.json("status", task)["deliveries"][0]["to"] == bob.at


def test_a_list_with_no_agent_says_where_they_are(fleet):
    host = fleet.host()
    assert "After `roger install`" in host.roger("board", "--person").stdout
    fleet.agent("alice", workspace="elsewhere")
    assert "No agent" not in host.roger("board", "--person").stdout
    assert "`roger board` shows every workspace" in host.roger("peers", "--person").stdout
