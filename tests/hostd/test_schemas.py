"""Every method of the socket, with real answers, against the published schemas."""

import json
import os
from contextlib import closing

from roger_wilco import channel
from tests.support import schemas
from tests.support.workers import Site


class Checked:
    """A connection that holds each line, in either direction, against its schema."""

    def __init__(self, host, answered, **hello):
        self._socket = host.fleet.closing(channel.connect(channel.socket_path(str(host.config))))
        self._lines = host.fleet.closing(self._socket.makefile("rb"))
        self._answered, self.events = answered, []
        self("hello", workspace="app", **hello)

    def answer(self, method, **params):
        request = {"id": method, "method": method, "params": params}
        schemas.validator("SocketRequest").validate(request)
        self._socket.sendall(json.dumps(request).encode() + b"\n")
        while "event" in (line := json.loads(self._lines.readline())):
            self.events.append(schemas.check("Notification", line))
        return schemas.check("SocketAnswer", line)

    def __call__(self, method, **params):
        answer = self.answer(method, **params)
        assert "result" in answer, answer
        self._answered.add(method)
        return schemas.check(schemas.models_of(method).answer, answer["result"])


def test_every_method_answers_within_its_schema(fleet, tmp_path, monkeypatch):
    answered, transcript = set(), {"format": "plain", "path": str(tmp_path / "t.jsonl")}
    ada = Checked(fleet.host("a"), answered, person=True, cwd=str(tmp_path))
    bob = Checked(fleet.host("b"), answered, session="b7", alias="bob", pid=os.getpid(), transcript=transcript)

    names_and_claims(ada, bob)
    a_task(ada, bob)
    a_job(ada, bob)
    a_room(ada, bob)
    a_link(ada, bob, Checked(fleet.host("a"), answered, script="nostr-bridge"))
    a_file(ada, bob, tmp_path / "fix.patch")
    a_dead_letter(fleet, ada, bob)
    with closing(Site(fleet, monkeypatch)):
        a_worker(ada)
    for method in ("address", "health", "whoami", "peers", "check", "inbox", "log", "verify", "doorbell", "leave"):
        bob(method)

    assert bob.events
    assert answered == {name for name, known in schemas.WIRE["x-operations"].items() if known["scope"] != "link"}


def names_and_claims(ada, bob):
    ada("identity", alias="ada", displayName="[[3:Meteor]] lead")
    ada("rank", rank=1, who="bob")
    ada("archive", undo=True)
    ada("find", who="bob")
    ada("board_link")
    assert ada("entity", label="meteor")["mentions"]
    ada("claim", keys="path:src/**", note="[[Meteor]]", ttl=60)
    assert bob.answer("claim", keys=["path:src/a.py"])["error"]["details"]
    assert bob("conflicts", paths=["src/a.py"])["conflicts"]
    bob("edit", paths=["src/a.py"])
    assert bob("board")["claims"]
    assert [bob("tool", name=name)["failed"] for name in ("roger_board", "no_such_tool")] == [False, True]


def a_task(ada, bob):
    bob("listen")
    bob("activity", activity="idle")
    terms = {"deadline": 600, "claims": "path:src/**", "branch": "main", "expiresIn": 600, "priority": "now"}
    task = ada("send", to="bob", body="<é>\n" * 500, subject="Fix it", type="request", data={"a": None}, **terms)["id"]
    for budget in (None, 1000):
        [offer] = bob("receive", wait=30, budget=budget)["offers"]
        assert ("offset" in schemas.check_envelope(offer["line"])) == bool(budget)
    ada("nudge", id=task)
    assert bob("check")["needsMe"]
    bob("read", id=task)
    assert bob("search", words="fix", since="1h")["messages"]
    assert bob("log", withClaims=True)["claims"]
    bob("reply", re=task, move="result", body="Done")
    assert ada("wait", ids=task)["messages"][0]["answer"]
    for message in ada("thread", id=task)["messages"]:
        schemas.check_envelope(ada("read", id=message["id"])["envelope"])
    ada("release", keys=ada("claim", keys="path:src/**")["claims"][0]["key"])
    bob("file", id=ada("ping", to="bob")["id"])
    bob("file_all")
    ada("cancel", id=ada("send", to="*", body="Never mind")["id"], reason="A mistake")


def a_job(ada, bob):
    first = ada("send", to="+work", body="First", claims="db")["id"]
    second = ada("send", to="+work", body="Second", after=first)["id"]
    assert [task["why"] for task in ada("tasks")["tasks"]] and ada("board")["tasks"]
    ada("reassign", id=first, to="bob")
    bob("reply", re=first, move="result", body="Done")
    ada("reassign", id=second, to="bob")
    assert schemas.check_envelope(bob("read", id=second)["envelope"])["handover"]
    ada("cancel", id=second)
    bob("queue_join", queue="work")
    assert ada("queues")["queues"]
    bob("queue_leave", queue="+work")


def a_file(ada, bob, path):
    path.write_text("+x")
    sent = ada("send", to="bob", body="", attach=str(path))["id"]
    schemas.check_envelope(bob("read", id=sent)["envelope"])
    assert bob("attachment", id=sent, name=path.name)["path"]


def a_room(ada, bob):
    ada("room_create", room="release", topic="1.4")
    bob("room_join", room="#release")
    ada("room_set", room="release", allowBots="all")
    post = ada("send", to="#release", body="@bob @nobody ready?")["id"]
    schemas.check_envelope(bob("read", id=post)["envelope"])
    bob("react", id=post)
    assert ada("room_history", room="release")["messages"][0]["reactions"]
    ada("room_members", room="release")
    ada("guard_cap", who="bob", perHour=50)
    ada("guard_release", who="#release")
    ada("rooms")
    bob("room_leave", room="release")
    tokens = [lease["claimToken"] for lease in ada("fetch", wait=30)["messages"]]
    assert ada("ack", claimTokens=[*tokens, "none"])["rejected"]


def a_link(ada, bob, bridge):
    key, event = "a" * 64, {"event": "e" * 64, "author": "b" * 64}
    ada("room_link", room="release", relay="wss://relay.example", group="team")
    ada("nostr_allow", room="release", key=key, kind="person", name="dana")
    link = bridge("nostr_links")["rooms"][0]["id"]
    since = bridge("nostr_report", link=link)["since"]
    post = ada("send", to="#release", body="@dana hello")["id"]
    assert bridge("nostr_next", link=link)["post"]["addressed"]
    bridge("nostr_sent", link=link, id=post, state="taken", **event)
    assert ada("status", id=post)["relay"]
    dated = {"createdAt": since + 60, "isLive": True}  # `since` is before the link, to allow for slow clocks
    came = bridge("nostr_receive", link=link, kind="post", event="f" * 64, author=key, text="Hi", **dated)
    schemas.check_envelope(bob("read", id=came["id"])["envelope"])
    assert ada("room_members", room="release")["guests"]
    ada("nostr_deny", room="release", key=key)
    ada("room_unlink", room="release")


def a_worker(ada):
    assert ada("spawn", profile="pi", alias="w", task="Fix it")["workers"][0]["task"]
    assert ada("peek", who="w")["screen"]
    ada("stop", who="w")


def a_dead_letter(fleet, ada, bob):
    lost = ada("send", to="bob", body="Lost")["id"]
    outcome = {"session": "b7", "id": lost, "seq": ada("status", id=lost)["deliveries"][0]["seq"], "state": "dead"}
    fleet.host("b").http().post("report", json={"outcomes": [outcome]}).raise_for_status()
    assert ada("check")["attention"]
    ada("dismiss", ids=lost)
    ada("mark_read", ids=lost)
    ada("retry", id=lost)
