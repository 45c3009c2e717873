"""A command that only looks puts nobody on the board, and moves nobody."""

import pytest

from roger_contract.errors import RogerError
from roger_contract.models.local import Hello
from roger_wilco.commands import table

_TRACES = (
    "SELECT id, s.host, epoch, seen_at FROM session_states s JOIN inboxes ON session = id WHERE id <> $1 ORDER BY id"
)


@pytest.fixture
def roger(capfd):
    """Run a command in this process, which is far quicker than starting one, and return what it printed."""

    def run(host, name, *arguments):
        assert table.find(name).run(name, ["--config", str(host.config), *arguments]) == 0
        return capfd.readouterr().out

    return run


@pytest.fixture(autouse=True)
def in_the_workspace(monkeypatch):
    monkeypatch.setenv("ROGER_WILCO_WORKSPACE", "app")


@pytest.mark.parametrize("who", [["--person"], [], ["--as", "ci"], ["--session", "new"]], ids=str)
def test_looking_puts_nobody_on_the_board(fleet, alice, roger, who):
    alice.room_join("club")
    sent = alice.send("#club", "About [[Meteor]]").id
    looks = [
        ["board"],
        ["peers"],
        ["find", "alice"],
        ["status", sent],
        ["thread", sent],
        ["dead"],
        ["entity", "meteor"],
    ]
    looks += [["log", "--from", "alice"], ["search", "meteor", "--from", "alice"], ["claim", "--check", "a.py"]]
    looks += [
        ["tasks"],
        ["queue", "list"],
        ["room", "list"],
        *(["room", action, "club"] for action in ("members", "history", "topic")),
    ]
    looks += [["check"], ["inbox"], ["read", sent]] if len(who) < 2 else []
    shown = {look[0]: roger(alice.host, *look, *who) for look in looks}
    assert all("alice" in shown[name] for name in ("board", "peers", "find", "log", "search", "thread"))
    alice.host.beat()
    assert fleet.sql(_TRACES, alice.id) == []
    assert list(alice.host.parts.roster.sessions) == [alice.id]


def test_a_person_who_looks_from_another_host_stays_where_they_were(fleet, roger):
    home, away = fleet.host("a", user="ada"), fleet.host("b", user="ada")
    alice = home.agent("alice")
    roger(home, "send", "--person", "alice", "my own words")
    question = alice.send("@me", "May I?").id
    before = fleet.sql(_TRACES, alice.id)
    roger(away, "board", "--person")
    assert "May I?" in roger(away, "check", "--person")
    assert "my own words" in roger(away, "log", "--person", "--from", "@me")
    away.beat()
    assert fleet.sql(_TRACES, alice.id) == before
    assert "May I?" in roger(away, "read", "--person", question)  # which is no mere look
    alice.sees(question, "delivered")


def test_an_onlooker_cannot_act(alice, bob):
    with pytest.raises(RogerError, match="An onlooker cannot send"):
        alice.host.client(Hello(script="ci", onlooker=True)).send("bob@app", "hello")
    bob.claim("deploy")
    as_bob, header = alice.host.http(bob.id), {"Roger-Onlooker": "ada"}
    assert as_bob.post("release", json={"keys": ["deploy"]}, headers=header).status_code == 403
    assert as_bob.post("check", headers=header).json()["claims"] == []
