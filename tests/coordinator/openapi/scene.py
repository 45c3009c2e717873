"""Real sessions, messages, rooms and claims, and a way to work them into generated requests."""

import secrets

import httpx

from roger_contract import addresses, ids, trust
from roger_contract.models.attachments import FILES_PATH
from roger_contract.models.nostr import BRIDGE
from roger_coordinator.trust import hosts, invitations
from tests.support import schemas

_BLOCKING = ("wait", "timeout", "awaitRecipient")


class Scene:
    """On a host of its own, which has no daemon. The caller `me` is a person, and so may do everything."""

    def __init__(self, fleet, path, random):
        self._fleet, self._path, self._random, self._name = fleet, path, random, secrets.token_hex(4)
        self._credential, self._token = trust.new_credential(), trust.new_code(trust.TOKEN, fleet.url, "ci", None)
        fleet.transact(lambda tx: hosts.grant(tx, self._name, self._credential))
        fleet.transact(lambda tx: hosts.grant(tx, f"ci-{self._name}", self._token, token=True))
        with httpx.Client(base_url=f"{fleet.url}/v1", verify=False) as self._http:
            self._real = self._populate()
            if path.startswith(("/v1/nostr_", "/v1/room_unlink")):
                self._real |= self._link()

    def _call(self, session, operation, /, **request):
        headers = {"Authorization": f"Bearer {self._credential}", "Roger-Session": session}
        return self._http.post(operation, json=request, headers=headers).raise_for_status().json()

    def _populate(self):
        call, room = self._call, f"#{self._name}"
        me, agent, peer = self._sessions = [f"user.{self._name}", f"agent-{self._name}", f"peer-{self._name}"]
        for session, alias, kind in ((me, "ada", "person"), (agent, "agent", "agent"), (peer, "peer", "agent")):
            call(session, "register", session=session, workspace=self._name, alias=alias, kind=kind)
            call(session, "room_join", room=room)
        call(agent, "queue_join", queue="work")
        keys = [f"mine-{self._name}", "path:src/**", "path:docs"]
        call(me, "claim", keys=keys[:2])
        call(peer, "claim", keys=keys[2:], note="[[Meteor]]")
        dead = call(me, "send", to="peer", body="Lost")["id"]
        call(me, "report", outcomes=[{"session": peer, "id": dead, "seq": 1, "state": "dead"}])
        sent = [
            call(me, "send", to="peer", body="Mine to cancel", task=True),
            call(peer, "send", to="ada", body="Mine to do", task=True),
            call(peer, "send", to="ada", body="See [[Meteor]]"),
            call(peer, "send", to=room, body="@agent a post"),
        ]
        messages = [dead, ids.short(sent[1]["id"]), *(one["id"] for one in sent)]
        fitting = {"/v1/retry": dead, "/v1/cancel": sent[0]["id"], "/v1/react": sent[3]["id"]}
        messages += [fitting[self._path]] * 6 if self._path in fitting else []
        names = ["peer", "@Agent", f"fleet:{peer}", "witness@app"]
        return {
            **dict.fromkeys(("who", "from"), names),
            **dict.fromkeys(("id", "ids", "re"), messages),
            **dict.fromkeys(("session", "succeeds", "gone", "ended"), self._sessions),
            **dict.fromkeys(("keys", "claims"), keys),
            "to": [*names, f"peer@{self._name}", room, "*", "+work"],
            "room": [room, room, f"{room}-new"],
            "relay": ["wss://relay.example"],
            "queue": ["work", "+work"],
            "emoji": ["👍", "1️⃣"],
            "workspace": [self._name],
            "label": ["meteor"],
            "paths": ["docs/a.md", "src/a.py"],
            **self._journalled(me, room, sent[2]["id"]),
            "seq": [1, 2],
            "epoch": [row["epoch"] for row in self._fleet.sql("SELECT epoch FROM inboxes WHERE session = $1", me)],
        }

    def _link(self):
        """Link the room. For the operations of a bridge, that takes the place of the main caller."""
        me, room, key = self._sessions[0], self._name, "d" * 64
        self._call(me, "room_link", room=room, relay="wss://relay.example", group=room)
        self._call(me, "nostr_allow", room=room, key=key, kind="person", name=f"dana-{room}")
        post = self._call(me, "send", to=f"#{room}", body=f"@dana-{room} hello")["id"]
        bridge = addresses.script_session(self._name, BRIDGE)
        self._call(bridge, "register", session=bridge, workspace=self._name, kind="script")
        [link] = [one for one in self._call(bridge, "nostr_links")["rooms"] if one["group"] == room]
        if self._path not in ("/v1/nostr_allow", "/v1/nostr_deny", "/v1/room_unlink"):
            self._sessions[0] = bridge
        now = int(self._fleet.clock()) + 2
        return {"link": [link["id"]], "key": [key], "author": [key], "id": [post], "createdAt": [now]}

    def _journalled(self, me, room, message):
        contents = [
            *({"send": {"to": to, "body": "Again"}} for to in ("peer", "*", room)),
            {"send": {"to": room, "body": "@peer again", "task": True}},
            {"reply": {"re": message, "move": "result"}},
        ]
        items = [{"session": me, **content} for content in contents]
        answer = self._call(me, "sends", items=items, after={"fleet": "", "number": 0})
        stubs = [verdict["stub"] for verdict in answer["verdicts"]]
        forgotten = [stub.replace(self._name, "forgotten").replace(message, ids.mint()) for stub in stubs]
        return {"stub": stubs + forgotten, "fleet": [answer["position"]["fleet"]]}

    def headers(self, generated):
        """Mostly those of a real caller."""
        kept = dict(generated) if self._random.random() < 0.1 else {}
        session = self._random.choices(self._sessions, (6, 1, 1))[0]
        return {"Roger-Session": session, **kept, "Authorization": f"Bearer {self._secret()}"}

    def _secret(self):
        if self._path == trust.JOIN.path:
            code = trust.new_code(trust.INVITATION, self._fleet.url, name := secrets.token_hex(4), None)
            self._fleet.transact(lambda tx: invitations.issue(tx, name, code, 600))
            return code
        return self._token if self._path.startswith("/v1/token/") else self._credential

    def query(self, generated):
        """A download mostly names a real file."""
        if self._path != FILES_PATH or not generated or self._random.random() < 0.3:
            return generated
        headers = {"Authorization": f"Bearer {self._credential}", "Roger-Session": self._sessions[0]}
        with httpx.Client(base_url=f"{self._fleet.url}/v1", headers=headers, verify=False) as http:
            file = http.put("attachments", content=b"the log").json() | {"name": "build.log"}
            sent = http.post("send", json={"to": "witness@app", "body": "", "attachments": [file]}).json()
        return {"id": sent["id"], "name": file["name"]}

    def body(self, model, generated):
        """A valid one mostly gets real names and IDs, and never blocks for long."""
        if not schemas.allows(model, generated):
            return generated
        body = self._made_real(generated, None)
        fields = schemas.WIRE["$defs"][model]["properties"]
        if "body" in fields and self._random.random() < 0.8:
            body.pop("id", None)
            body["body"] = body.get("body") or "Hello [[Meteor]]"
        return body | {name: min(body.get(name) or 0, 0.01) for name in _BLOCKING if name in fields}

    def _made_real(self, value, key):
        if key == "data":
            return value
        if isinstance(value, dict):
            return {name: self._made_real(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self._made_real(item, key) for item in value]
        is_replaced = value is not None and key in self._real and self._random.random() < 0.85
        return self._random.choice(self._real[key]) if is_replaced else value
