"""Every route against every wrong secret, and every operation against another host's session."""

import asyncio
import json
import re

import asyncpg
import pytest

from roger_contract import operations as op
from roger_contract import trust
from roger_contract.models.attachments import TOKEN_FILES_PATH
from roger_coordinator import app
from roger_coordinator.api.handlers import HANDLERS
from roger_coordinator.web.actions import ACTIONS
from roger_coordinator.web.routes import KEY_HEADER
from tests.hostile.target import ask, save
from tests.rig.waiting import TIMEOUT, until

# They hold nothing secret, and change nothing for a stranger. Any route that is not named here must refuse one.
PUBLIC = {"/health", trust.CA_PATH, "/", "/board", "/board/", "/board/{name}", "/board/api/sign-out"}


def routes():
    built = app.create(None, None, None)
    assert {route.path for route in built.routes} >= PUBLIC | {operation.path for operation in HANDLERS}
    for route in built.routes:
        if route.path not in PUBLIC:
            paths = [route.path.format(name=name) for name in ACTIONS] if "{" in route.path else [route.path]
            yield from ((method, path) for method in route.methods - {"HEAD"} for path in paths)


def rows(target):
    """Return all rows in Postgres, without the tables and columns that time alone changes."""
    moving = {"coordinator", "daemons"}

    async def read():
        db = await asyncpg.connect(target.database_url)
        tables = {row[0] for row in await db.fetch("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")}
        beats = "seen_at,seen_up,live_until,live_until_up,reachable_until_up,heartbeat_at,heartbeat_up"
        row = f"(to_jsonb(t) - '{{{beats}}}'::text[])::text"
        found = {(name, r[0]) for name in tables - moving for r in await db.fetch(f"SELECT {row} FROM {name} t")}
        await db.close()
        return found

    return asyncio.run(read())


@pytest.fixture(scope="module")
def secrets(shared_target):
    def administer(*arguments):
        return shared_target.roger(*arguments, "--json", "--config", shared_target.config("coordinator"))

    shared_target.add_host("revoked")
    administer("host", "revoke", "revoked")
    return {
        "token": json.loads(administer("token", "add", "ci"))["token"],
        "invitation": re.search(r"rwi_[^\s\"]+", administer("host", "invite", "guest"))[0],
        "host": shared_target.credential("a"),
        "revoked": shared_target.credential("revoked"),
        "one letter short": shared_target.credential("a")[:-1],
        "long": "x" * 20_000,
        "none": None,
    }


def test_each_route_takes_its_own_kind_of_secret_and_no_other(secrets, target):
    def wanted(path):
        apart = {trust.JOIN.path: "invitation", trust.TOKEN_SEND.path: "token", TOKEN_FILES_PATH: "token"}
        return "sign-in" if path.startswith("/board/") else apart.get(path, "host")

    before, admitted = rows(target), []
    for kind, secret in secrets.items():
        http = target.http(secret, "alice")
        for method, path in routes():
            if kind != wanted(path):
                body = {"code": (secret or "")[:200]} if path.endswith("sign-in") else {"to": "bob", "body": "x"}
                with http.stream(method, path, json=body, headers={KEY_HEADER: (secret or "")[:200]}) as answer:
                    if answer.status_code not in (401, 403) or not json.loads(answer.read())["error"]["message"]:
                        admitted.append((kind, path, answer.status_code))
    assert admitted == []
    assert rows(target) == before


def test_no_host_acts_for_the_session_of_another(target):
    alice, bob = target.alice, target.bob
    bob.claim("bobs-work")
    bob.room_join("club")
    post, own = bob.send("#club", "A post").id, bob.send("alice", "From bob").id
    task = alice.send("bob", "For bob", task=True).id
    until(lambda: {alice.status(task).state, bob.status(own).state} == {"received"}, "the receipts")
    before = rows(target)
    [inbox] = [row for table, text in before if table == "inboxes" and (row := json.loads(text))["session"] == "bob"]
    delivery = {"session": "bob", "id": task, "seq": inbox["last_seq"]}

    club, about = {"room": "club"}, {"id": task}
    requests = {
        **dict.fromkeys(("status", "nudge", "read", "file", "thread", "retry"), about),
        **dict.fromkeys(("room_join", "room_leave", "room_members", "room_history", "room_unlink"), club),
        "mark_read": {"ids": [task]},
        "dismiss": {"ids": [task]},
        "identity": {"alias": "mallory"},
        "rank": {"rank": 5},
        "find": {"who": "alice"},
        "send": {"to": "alice", "body": "forged"},
        "reply": {"re": task, "body": "forged", "move": "result"},
        "cancel": {"id": own},
        "reassign": {"id": own, "to": "alice"},
        "queue_join": {"queue": "work"},
        "queue_leave": {"queue": "work"},
        "wait": {"ids": [own], "timeout": 0},
        "ping": {"to": "alice"},
        "claim": {"keys": ["more"]},
        "release": {"keys": ["bobs-work"]},
        "conflicts": {"paths": ["a"]},
        "entity": {"label": "x"},
        "search": {"words": "bob"},
        "room_create": {"room": "new"},
        "room_set": club | {"topic": "forged"},
        "room_link": club | {"relay": "wss://relay.example", "group": "club"},
        "nostr_allow": club | {"key": "a" * 64, "kind": "person"},
        "nostr_deny": club | {"key": "a" * 64},
        **{name: {"link": task} for name in ("nostr_report", "nostr_next")},
        "nostr_sent": {"link": task, "id": post, "state": "taken", "event": "e" * 64, "author": "a" * 64},
        "nostr_receive": {"link": task, "kind": "post", "event": "e" * 64, "author": "a" * 64, "createdAt": 1},
        "react": {"id": post},
        "guard_release": {"who": "bob"},
        "guard_cap": {"who": "bob", "perHour": 0},
        "spawn": {"profile": "pi", "alias": "w"},
        **{name: {"who": "bob"} for name in ("peek", "stop")},
        "worker_answer": {"id": task, "error": {"code": "forbidden", "message": "forged"}},
        "worker_task": {"request": task, "session": "bob", "id": task},
        "worker_stopped": {"session": "bob"},
        "register": {"session": "bob", "workspace": "app"},
        "roll_call": {"workspace": "app", "alias": "alice"},
        "missing_uploads": {"hashes": ["0" * 64]},
        "notifications": {"user": "me", "kind": "desktop"},
        "notified": {"user": "me", "kind": "desktop"},
        "workspace": {"names": ["app"]},
        "heartbeat": {"live": [{"session": "bob", "activity": "working"}], "gone": ["bob"], "ended": ["bob"]},
        "sends": {"items": [{"session": "bob", "send": {"to": "alice", "body": "forged"}}]},
        "report": {
            "receipts": [delivery | {"epoch": inbox["epoch"]}],
            "outcomes": [delivery | {"state": "delivered", "evidence": "transcript"}, delivery | {"state": "dead"}],
            "exited": ["bob"],
            "rings": [{"session": "bob", "id": task, "outcome": "submitted"}],
        },
    }
    # These need no session, so any host may ask. The link's operations answer for each item.
    anybodys = {op.ABOUT, op.BOARD, op.STATUS, op.READ, op.THREAD, op.LOG, op.ENTITY, op.RETRY, op.MISSING_UPLOADS}
    anybodys |= {op.TASKS, op.QUEUES}
    anybodys |= {op.WORKSPACE, op.ROLL_CALL, op.ROOMS, op.ROOM_MEMBERS, op.ROOM_HISTORY, op.SEARCH}
    anybodys |= {op.NOTIFICATIONS, op.NOTIFIED}
    as_bob, answers = target.http(target.credential("a"), "bob"), {}
    for operation in HANDLERS:
        answers[operation] = answer = as_bob.post(operation.path, json=requests.get(operation.name, {}))
        assert answer.status_code != 422, f"Give {operation.name} a request above: {answer.text}"
    codes = {operation.name: a.json().get("error", {}).get("code") for operation, a in answers.items()}
    others = {name: code for name, code in codes.items() if code != "forbidden" and op.OPERATIONS[name] not in anybodys}
    own_hosts = ("heartbeat", "sends", "report", "worker_requests", "worker_answer", "worker_stopped")
    assert others == {"register": "session_busy", "worker_task": "not_found"} | dict.fromkeys(own_hosts)
    assert answers[op.SENDS].json()["verdicts"][0]["error"]["code"] == "forbidden"
    assert answers[op.HEARTBEAT].json()["unknown"] == ["bob"]
    assert rows(target) == before

    # Nor can host a's socket act for Bob, whether after a refused hello or by one of the link's operations.
    peer = target.dial_daemon()
    for name, operation in op.OPERATIONS.items():
        assert ask(peer, "hello", {"session": "bob"})["error"]["code"] == "session_busy"
        if operation not in (op.HELLO, op.HEALTH):
            expected = ("unknown_operation",) if operation.scope == "link" else ("session_busy", "validation_failed")
            assert ask(peer, name, requests.get(name, {}))["error"]["code"] in expected
    assert rows(target) == before
    for agent in (alice, bob):
        save(agent, agent.receive(wait=TIMEOUT).text)
