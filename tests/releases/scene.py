"""A fleet at work, stopped at a moment when every table has rows and there is mail at each step of its way."""

import json
import os
import shutil
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection

from roger_contract import trust
from roger_contract.limits import DAY
from roger_contract.models.local import Hello, Transcript
from roger_coordinator.sessions import lapses
from roger_coordinator.trust import authority, hosts, invitations
from roger_coordinator.upkeep import indexing
from roger_hostd.transcripts.formats import READERS
from roger_ops import enrolment
from tests.rig.waiting import until
from tests.support.git import repository

POLICY = {"pairEvents": 4, "pairCooldownSeconds": DAY}
KEYED = {"to": "plain", "body": "Sent once", "key": "once", "data": {"n": [1, 2.5, None]}}

_AWKWARD = 'Quotes " and \\, <tags>, é, 🎉,\na second line\u2028and a\ttab'
_HEADS = {
    "pi": lambda session: {"type": "session", "id": session},
    "codex": lambda session: {"type": "session_meta", "payload": {"id": session}},
    "gemini": lambda session: {"sessionId": session},
    "copilot": lambda session: {"type": "session.start", "data": {"sessionId": session}},
}
_ANSWERS = {"gemini": [{"type": "gemini", "model": "m"}]}
_RECORDS = {
    "plain": lambda session, text: {"session": session, "role": "user", "text": text},
    "pi": lambda _, text: {"type": "custom_message", "content": text},
    "claude": lambda session, text: {"type": "user", "sessionId": session, "message": {"content": text}},
    "codex": lambda _, text: {
        "type": "response_item",
        "payload": {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]},
    },
    "qwen": lambda session, text: {"type": "user", "sessionId": session, "message": {"parts": [{"text": text}]}},
    "gemini": lambda _, text: {"type": "user", "content": [{"text": text}]},
    "copilot": lambda _, text: {"type": "user.message", "data": {"transformedContent": text}},
    "muse": lambda session, text: {
        "stream": {"id": session},
        "payload_type": "runtime.session",
        "payload": {"kind": "run", "event": {"kind": "tool_result_batch_committed", "results": [{"text": text}]}},
    },
}


def save(folder, form, text, session=None):
    """As that harness would. The session that has each format is named after it."""
    session = session or form
    path = folder / "transcripts" / f"{session}.jsonl"
    head = [_HEADS[form](session)] if form in _HEADS and not path.exists() else []
    with path.open("a") as file:
        file.writelines(
            json.dumps(record) + "\n" for record in (*head, _RECORDS[form](session, text), *_ANSWERS.get(form, []))
        )


def ask(http, method, params):
    return http.post(method, json=params).raise_for_status().json(object_hook=_lasting)


def _lasting(fields):
    """Without what follows from the time of asking, and from who is live then."""
    fleeting = {"age", "live", "presence", "why", "lastSeenAt", "version"}
    if "fence" in fields and "ttl" not in fields:  # a claim that lasts as long as its holder
        fleeting.add("expiresAt")
    if "guards" in fields:  # the board puts the live first
        fields["sessions"].sort(key=lambda session: session["address"])
    return {key: value for key, value in fields.items() if key not in fleeting}


class Scene:
    """The host a has the senders and an outbox, and b the recipients. `facts` is what a later release must find."""

    def __init__(self, fleet):
        self.fleet, self.facts = fleet, {}
        (fleet.folder / "transcripts").mkdir()
        fleet.host("a", user="ada", editGuard="strict", notifyCommand=["true"])
        fleet.host("b", user="ada")
        self.person = fleet.host("a").client(Hello(person=True, workspace="app"))
        self.lead = self._agent("lead", "a", pid=os.getpid(), display_name="[[3:Meteor]] lead")
        self.readers = {form: self._agent(form, "b", form) for form, reader in READERS.items() if not reader.rows}
        self.fetcher = self._agent("fetcher", "b", None)
        self.worker, self.tester = self._agent("worker", "b"), self._agent("tester", "b")
        for act in (
            self._trust,
            self._lapse,
            self._work,
            self._result,
            self._jobs,
            self._room,
            self._guards,
            self._lease,
            self._transcripts,
            self._index,
            self._outbox,
        ):
            act()

    def _agent(self, name, host, form="plain", pid=None, **hello):
        transcript = form and Transcript(form, str(self.fleet.folder / "transcripts" / f"{name}.jsonl"))
        agent = self.fleet.agent(name, host, session=name, transcript=transcript, pid=pid, cwd="/srv/app", **hello)
        agent.transcript = self.fleet.folder / "transcripts" / f"{name}.jsonl"
        return agent

    def _trust(self):
        async def grant(tx):
            await authority.load(tx)
            invitation = await enrolment.code(tx, self.fleet.settings, trust.INVITATION, "c", self.fleet.url)
            await invitations.issue(tx, "c", "replaced, and so revoked", float(DAY))
            await invitations.issue(tx, "c", invitation, float(DAY))
            token = await enrolment.code(tx, self.fleet.settings, trust.TOKEN, "ci", self.fleet.url)
            await hosts.grant(tx, "ci", token, token=True)
            return token

        self.facts["token"] = self.fleet.transact(grant)
        self.person.board_link()

    def _lapse(self):
        away = self._agent("away", "b")
        away.leave()
        self.fleet.host("b").beat()
        self.fleet.transact(lambda tx: lapses.expire(tx, [away.id]))

    def _work(self):
        lead, worker = self.lead, self.worker
        self.person.rank(1, "lead")
        ask(self.fleet.host("a").http("lead"), "workspace", {"names": ["app"], "root": "0" * 40})
        lead.claim(["deploy"], ttl=DAY, note="Rolling out [[Meteor]]")
        lead.claim(["path:src/**", "path:docs/**"])
        done = lead.send("worker", "Fix the build", task=True, subject="The build").id
        worker.take()
        (log := self.fleet.folder / "tests.log").write_text("12 passed\n")
        worker.reply(done, "Fixed", move="result", data={"tests": 12}, attach=[log])
        task = lead.send(
            "worker", "Port [[Meteor]]", task=True, priority="now", deadline=DAY, claims=["path:src/**"]
        ).id
        worker.take()
        worker.reply(task, move="ack")
        lead.nudge(task)
        until(lambda: worker.receive(peek=True).notes, "the nudge")
        self.facts |= {"task": task, "notes": worker.receive(peek=True).notes}
        lead.send("*", "Everybody: main is green", priority="quiet", expires_in=DAY)

    def _result(self):
        checkout = repository(self.fleet.folder / "checkout", "a.py")
        builder = self.fleet.agent("builder", "b", session="builder", pid=None, transcript=None, cwd=str(checkout))
        task = builder.read(self.lead.send("builder", "Build it", task=True).id).id
        (checkout / "a.py").write_text("built")
        builder.reply(task, "Built", move="result")
        shutil.rmtree(checkout)
        self._agent("builder", "b", None, os.getpid())  # it moves on, so that no row names a folder of this machine

    def _jobs(self):
        self.tester.queue_join("idle")
        first = self.lead.send("+refactor", "Move the parser", claims=["path:parser/**"]).id
        self.lead.send("+refactor", "Merge it", after=[first])

    def _room(self):
        self.lead.room_create("release", topic="1.4", allow_bots="all", task_flows=True)
        self.worker.room_join("release"), self.person.room_join("release")
        post = self.lead.send("#release", f"@worker is on {self.facts['task']}").id
        self.worker.react(post, "🎉")
        self.person.guard_cap("worker", 50)
        self.person.room_create("outside")
        self.person.room_link("outside", "wss://relay.example", "team")
        self.person.nostr_allow("outside", "a" * 64, kind="person", name="dana")
        self.person.send("#outside", "@dana this waits for a bridge")

    def _guards(self):
        """Some mail stays held. Some is read while held and let go, so that it arrives after its evidence."""
        early = self._volley(self.readers["plain"], self.tester)
        self.tester.save(self.person.read(early).envelope)
        self.tester.verify()
        self.facts["held"] = self._volley(self._agent("ping", "b"), self._agent("pong", "b"))
        self.facts["replay"] = early
        until(lambda: self.fleet.sql("SELECT FROM notified"), "notifyCommand to run")
        self.person.dismiss([need.id for need in self.person.check().attention if need.kind == "held"][:1])

    def _volley(self, one, other):
        while (sent := one.send(other.id, "Your turn")).state != "held":
            other.send(one.id, "No, yours")
        return sent.id

    def _lease(self):
        sent = self.lead.send("fetcher", "Acknowledge this")
        self.lead.sees(sent.id, "received")
        [lease] = [lease for lease in self.fetcher.fetch().messages if lease.id == sent.id]
        self.facts["lease"] = {"id": sent.id, "token": lease.claim_token}

    def _transcripts(self):
        """Each reader has mail that is delivered, mail that it saves while its daemon is down, and mail to come."""
        folder, shown, self.facts["readers"] = self.fleet.folder, {}, {}
        self.facts["keyed"] = self.lead.sees(self.lead.send(**KEYED).id, "received").id
        aside = self.tester.transcript.rename(folder / "aside")  # or the daemon would settle the replay at once
        self.person.guard_release("tester")
        for form, reader in self.readers.items():
            self._arrived(form, "Delivered")
            save(folder, form, reader.receive().text)
            assert reader.verify().count == 0
            saved = [self._arrived(form, _AWKWARD), self._arrived(form, "In parts. " + _AWKWARD * 15)]
            shown[form] = list(iter(lambda reader=reader: reader.receive(budget=2000, again_after=DAY).text, ""))
            pending = self._arrived(form, _AWKWARD, type="note", data={"a": None})
            self.facts["readers"][form] = {"saved": saved, "pending": self.person.read(pending).envelope}
        self.facts["recalled"] = self._arrived("worker", "Never mind")
        self.lead.sees(self.facts["replay"], "received")
        self.fleet.run(self.fleet.host("b").parts.reporter.flush())
        self.fleet.host("b").stop()
        aside.rename(self.tester.transcript)
        self.lead.cancel(self.facts["recalled"], "A mistake")
        for form, texts in shown.items():
            for text in texts:
                save(folder, form, text)

    def _arrived(self, to, body, **options):
        return self.lead.sees(self.lead.send(to, body, **options).id, "received").id

    def _index(self):
        """Index the first few messages, since a full segment would take a thousand."""
        self.fleet.transact(lambda tx: indexing._write(tx, 1, 10))

    def _outbox(self):
        self.fleet.stop_coordinator()
        bodies = {"fetcher": _AWKWARD, "#release": "Queued for the room", "worker": "A queued task"}
        sent = {self.lead.send(to, body, key=to, task=to == "worker").id: body for to, body in bodies.items()}
        self.facts["queued"] = sent
        self.facts["withdrawn"] = self.lead.cancel(self.lead.send("worker", "Withdrawn").id, "Too late").id
        self.fleet.host("a").stop()
        self.fleet.start_coordinator()

    def answers(self):
        """To reads that between them show every message, task, claim, room and entity."""
        http = self.fleet.host("a").http("lead")
        messages = ask(http, "log", {"limit": 200})["messages"]
        questions = [
            *(("board", {"all": True}), ("log", {"limit": 200}), ("entity", {"label": "Meteor"})),
            *((method, {}) for method in ("check", "whoami", "rooms")),
            *((method, {"room": "release"}) for method in ("room_members", "room_history")),
            *((method, {"id": message["id"]}) for message in messages for method in ("read", "status")),
        ]
        return [{"method": name, "params": params, "answer": ask(http, name, params)} for name, params in questions]

    @contextmanager
    def blocked_on_the_task(self):
        """A wait has its row only while it lasts, so these are left unanswered."""
        [(key,)] = self.fleet.sql("SELECT min(key) FROM claims WHERE owner <> 'lead'")
        waits = {
            "waits": ("wait", {"ids": [self.facts["task"]], "timeout": 600}),
            "claim_waits": ("claim", {"keys": [key], "wait": 600}),
            "worker_requests": ("spawn", {"profile": "builder", "alias": "w", "task": "Port it", "timeout": 600}),
        }
        headers = {"Authorization": f"Bearer {self.fleet.host('a').credential}", "Roger-Session": "lead"}
        with ExitStack() as stack:
            for table, (method, body) in waits.items():
                connection = stack.enter_context(closing(HTTPConnection(self.fleet.settings.listen)))
                connection.request(
                    "POST", f"/v1/{method}", json.dumps(body), headers | {"Content-Type": "application/json"}
                )
                until(lambda table=table: self.fleet.sql(f"SELECT FROM {table}"), "the wait to block")
            yield
