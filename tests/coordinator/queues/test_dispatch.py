"""Jobs find free members, in order, when their dependencies and claims allow."""

import json

import httpx
import pytest

from roger_contract import ids, limits, trust
from roger_contract.errors import RogerError
from tests.coordinator.mail import notices
from tests.rig.waiting import until
from tests.support.tokens import token_for_ci


def test_a_job_waits_for_a_free_member_and_its_result_reaches_the_sender(team):
    lead = team.lead
    sent = lead.send("+work", "Fix it", claims=["path:src/**"])
    assert (sent.state, sent.to, sent.task.state, sent.task.owner) == ("accepted", "+work@app", "waiting", None)
    assert team.why(sent.id) == "no free member: +work@app has no members"
    assert lead.wait([sent.id], timeout=0, until="delivered").outcome == "timeout"
    assert [(item.peer, item.status) for item in lead.check().waiting_for] == [("+work@app", "waiting")]
    ann = team.worker("ann", activity="working")
    assert (team.why(sent.id), team.holders()) == ("no free member (1 working)", {})

    ann.activity("idle")
    [job] = ann.take()
    assert (job["id"], job["body"], job["task"]["claims"]) == (sent.id, "Fix it", ["path:src/**"])
    assert team.holders() == {"path:src/**": "ann"}
    ann.reply(sent.id, "Fixed", move="result")
    waited = lead.wait([sent.id])
    assert (waited.succeeded, waited.messages[0].answer.body, team.holders()) == (True, "Fixed", {})
    assert [m.body for m in lead.thread(sent.id).messages] == ["Fix it", "Fixed"]


def test_a_member_has_one_job_at_a_time_oldest_first_and_now_before_that(team):
    first, second, urgent = team.job(priority="quiet"), team.job(), team.job(priority="now")
    ann = team.worker("ann")
    for job, priority in ((urgent, "now"), (first, None), (second, None)):
        team.settle()
        assert [(m["id"], m.get("priority")) for m in ann.take()] == [(job, priority)]
        ann.reply(job, "ok", move="result")


def test_overlapping_jobs_take_turns_and_a_wide_one_is_not_starved(team):
    ann, bob, cat = (team.worker(name) for name in ("ann", "bob", "cat"))
    narrow = team.job(claims=["path:src/a/**"])
    team.reaches(narrow, ann)
    wide, later, apart = (team.job(claims=[f"path:{glob}"]) for glob in ("src/**", "src/b/**", "docs/**"))
    team.reaches(apart, bob)
    assert f"the claim path:src/a/**, which ann@app holds for the task {ids.short(narrow)}" in team.why(wide)
    assert f"behind {ids.short(wide)}" in team.why(later)
    ann.reply(narrow, "ok", move="result")
    team.reaches(wide, cat)
    assert team.task(later).state == "waiting"
    cat.reply(wide, "ok", move="result")
    team.reaches(later, ann)


def test_a_long_line_for_one_claim_holds_up_no_other_job(team):
    ann, bob = team.worker("ann", activity="working"), team.worker("bob", activity="working")
    line = [{"session": team.lead.id, "send": {"to": "+work", "body": "x", "claims": "db"}}] * 80
    team.lead.host.http().post("sends", json={"items": line}).raise_for_status()
    other = team.job()
    ann.activity("idle"), ann.take(), bob.activity("idle")
    team.reaches(other, bob)


def test_a_job_that_waits_for_a_claim_taken_by_hand_holds_up_nobody(team, bob):
    bob.claim(["deploy"])
    ann = team.worker("ann")
    blocked, other = team.job(claims=["deploy", "db"]), team.job(claims=["db"])
    team.reaches(other, ann)
    ann.reply(other, "ok", move="result")
    assert team.why(blocked) == "it waits for the claim deploy, which bob@app holds"
    bob.release(["deploy"])
    team.reaches(blocked, ann)


@pytest.mark.parametrize("how", ["cancelled", "deserted"])
def test_a_job_that_will_not_run_lets_those_behind_it_pass(team, how):
    ann, bob, cat = team.worker("ann"), team.worker("bob"), team.worker("cat", queue="other")
    team.reaches(team.job(claims=["a"]), ann)
    ahead = team.job(to="+other", claims=["a", "b"])
    team.settle()
    behind = team.job(claims=["b"])
    assert "behind" in team.why(behind)
    team.lead.cancel(ahead) if how == "cancelled" else cat.queue_leave("other")
    team.reaches(behind, bob)


def test_a_senders_claim_is_lent_to_one_job_at_a_time_and_returns(team):
    ann, bob = team.worker("ann"), team.worker("bob")
    team.lead.claim(["db"])
    first, second = team.job(claims=["db"]), team.job(claims=["db"])
    team.reaches(first, ann)
    assert team.task(second).state == "waiting"
    ann.reply(first, "ok", move="result")
    team.reaches(second, bob)
    bob.reply(second, "ok", move="result")
    assert team.holders() == {"db": "lead"}


def test_a_job_comes_after_others_with_their_results(team):
    ann, bob = team.worker("ann"), team.worker("bob")
    parser, lexer = team.job(), team.job()
    merge = team.job(after=[ids.short(parser), lexer])
    direct = team.job(to="bob", after=[merge])
    team.reaches(lexer, bob), ann.take()
    facts = {"session": ann.id, "git": {"branch": "ann", "commit": "9c1e7d2"}}
    reply = {"re": parser, "body": "Parser moved\nand more", "move": "result"}
    ann.host.http().post("/sends", json={"items": [facts | {"reply": reply}]}).raise_for_status()
    assert team.why(merge) == f"it waits for the task {ids.short(lexer)}"
    bob.take(), bob.reply(lexer, "Lexer moved", move="result")
    [job] = ann.take()
    assert sorted(job["handover"]["after"], key=len) == [
        {"id": ids.short(lexer), "result": "Lexer moved"},
        {"id": ids.short(parser), "result": "Parser moved", "branch": "ann", "commit": "9c1e7d2"},
    ]
    assert "Merge" in job["handover"]["advice"]
    assert (team.task(direct).state, team.task(direct).owner, bob.check().needs_me) == ("waiting", bob.at, [])
    bob.activity("working"), ann.reply(merge, "Merged", move="result")
    assert bob.take()[0]["id"] == direct


@pytest.mark.parametrize("ending", ["fail", "nack", "cancel"])
def test_what_waits_for_a_task_that_is_not_done_is_cancelled_with_the_reason(team, bob, ending):
    root = team.job(to="bob", task=True)
    child = team.job(after=[root])
    grandchild = team.job(to="bob", after=[child])
    team.lead.cancel(root, reason="no disk") if ending == "cancel" else bob.reply(root, "no disk", move=ending)
    for job in (child, grandchild):
        status = team.lead.status(job)
        assert (status.state, status.task.state) == ("cancelled", "cancelled")
        assert ids.short(root) in status.reason and "no disk" in status.reason
    waited = team.lead.wait([grandchild])
    assert (waited.outcome, waited.succeeded, notices(team.lead)) == ("finished", False, ["dependency_failed"])
    assert team.lead.send("+work", "too late", after=[child]).state == "cancelled"


def test_bad_dependencies_are_refused_clearly(team, bob):
    own, plain, task = ids.mint(), team.job(to="bob"), team.job()
    for options, words in [
        ({"after": ["deadbeef"]}, "no task deadbeef"),
        ({"after": [own], "id": own}, "circular"),
        ({"after": [plain]}, "not a task"),
        ({"after": [task] * (limits.DEPENDENCIES + 1)}, "at most 100"),
        ({"after": [task], "to": "*"}, "only a task for one session"),
        ({"task": False}, "Only a task"),
        ({"type": "ping", "body": ""}, "Only a task"),
    ]:
        with pytest.raises(RogerError, match=words):
            team.job(**options)
    assert [listed.id for listed in team.lead.tasks(all=True).tasks] == [task]


def test_senders_are_pointed_to_the_right_queue(team):
    team.worker("ann", queue="refactor", workspace="api")
    for to in ("+refactr@api", "+refactor"):
        [caution] = team.lead.send(to, "x").cautions
        assert (caution.code, "Did you mean +refactor@api?" in caution.message) == ("no_members", True)
    assert team.lead.send("+Refactor@API", "x", claims=["path:a.py"]).cautions is None
    assert [claim.workspace for claim in until(lambda: team.lead.board().claims, "the job's claim")] == ["api"]
    job = team.job()
    assert team.lead.reassign(job, "+refactr@api").why.endswith("Did you mean +refactor@api?")
    assert "Did you mean" not in team.lead.reassign(job, "+refactor@api").why
    with pytest.raises(RogerError, match=r"Did you mean \+refactor@api\?"):
        team.job(to="refactor")
    team.lead.room_join("general")
    assert "+NAME" in team.lead.send("#general", "anyone?", task=True).cautions[0].message


def test_a_waiting_job_has_its_deadline_and_its_expiry(fleet, team):
    late, expiring = team.job(deadline=60), team.job(expires_in=120)
    dependent = team.job(after=[expiring])
    fleet.advance(61)
    assert notices(team.lead) == ["deadline"]
    fleet.advance(60)
    assert [team.task(job).state for job in (late, expiring, dependent)] == ["waiting", "cancelled", "cancelled"]


def test_jobs_and_their_dependencies_go_through_the_outbox(fleet, team):
    ann = team.worker("ann")
    fleet.stop_coordinator()
    first = team.lead.send("+work", "one")
    second = team.job("two", after=[ids.short(first.id)])
    assert first.state == "queued"
    fleet.start_coordinator()
    assert ann.take()[0]["id"] == first.id
    ann.reply(first.id, "ok", move="result")
    assert ann.take()[0]["id"] == second


def test_a_token_sends_a_job(fleet, team):
    ann = team.worker("ann")
    headers = {"Authorization": f"Bearer {token_for_ci(fleet)}", "Roger-Workspace": "app"}
    answer = httpx.post(fleet.url + trust.TOKEN_SEND.path, json={"to": "+work", "body": "Red build"}, headers=headers)
    job = answer.json()["id"]
    assert ann.take()[0]["id"] == job
    ann.reply(job, "Not mine", move="nack")
    assert [caution.code for caution in ann.reply(job, "Green", move="result").cautions] == ["not_owner", "unread"]
    team.reaches(job, bob := team.worker("bob"))
    assert bob.reply(job, "Green", move="result").task.state == "done"


def test_the_tools_cover_queues(team, bob):
    def call(agent, tool, **arguments):
        result = agent.tool(f"roger_{tool}", arguments)
        assert not result.failed, result.text
        return json.loads(result.text)

    first = call(team.lead, "send", to="+work", body="One")["id"]
    second = call(team.lead, "send", to="+work", body="Two", after=[first])["id"]
    assert call(bob, "identity", action="join", queue="work")["members"] == ["bob@app"]
    team.reaches(bob.status(first).id, bob)
    listed = call(team.lead, "board", action="tasks")["tasks"]
    assert [(task["id"], task.get("owner"), task.get("after")) for task in listed] == [
        (ids.short(first), "bob@app", None),
        (ids.short(second), None, [ids.short(first)]),
    ]
    assert call(team.lead, "board")["tasks"] == listed
    assert call(team.lead, "message", action="reassign", id=second, to="bob")["task"]["owner"] == "bob@app"
    assert call(bob, "identity", action="leave", queue="work")["waiting"] == 1


def test_the_commands_cover_queues(fleet, team):
    host, ann = fleet.host("a"), team.worker("ann")

    def roger(*arguments):
        done = host.roger(*arguments, "--session", team.lead.id)
        assert done.returncode == 0, done.stderr
        return done.stdout

    first = json.loads(roger("send", "+work", "Move the \x1b[31mparser", "--claim", "db", "--json"))["id"]
    team.reaches(first, ann)
    second = roger("send", "+work", "Merge", "--after", ids.short(first)).split()[0]
    listed = json.loads(roger("tasks", "--json"))["tasks"]
    assert [(t["id"], t["state"], t["owner"]) for t in listed] == [
        (first, "open", ann.at),
        (second, "waiting", None),
    ]
    board = roger("board")
    assert f"waits for the task {ids.short(first)}" in board and "+work@app" in board and "\x1b" not in board
    [in_queue] = [line for line in roger("check").splitlines() if "+work@app" in line]
    assert "live" not in in_queue  # a queue is nobody
    assert "for lead@app" in roger("reassign", ids.short(first), "lead")
    team.fleet.agent("stranger", workspace="elsewhere")
    assert team.lead.tasks(workspace="elsewhere").tasks == []
    assert (len((page := team.lead.tasks(limit=1)).tasks), page.more) == (1, True)


def test_a_mistyped_dependency_in_the_outbox_holds_up_no_other_recipients_mail(fleet, team, bob):
    fleet.sql("UPDATE coordinator SET run_up = uptime()")  # as when Postgres has just started
    fleet.stop_coordinator()
    mistyped, first = team.job(after=["deadbeef"]), team.job(to="+other")
    second, note = team.job(to="+other", after=[ids.short(first)]), team.job(to="bob")
    fleet.start_coordinator()
    assert [message["id"] for message in bob.take()] == [note]
    team.lead.sees(second, "accepted")
    assert team.why(second) == f"it waits for the task {ids.short(first)}"
    assert team.lead.status(mistyped).state == "queued"  # a host may yet send again what a restore has lost
    fleet.advance(5 * limits.MINUTE)
    assert "no task deadbeef" in team.lead.sees(mistyped, "refused").reason
