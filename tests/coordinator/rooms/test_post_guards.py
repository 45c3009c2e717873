import pytest

from tests.rig.waiting import until
from tests.support.failures import refused

FAILURE = "API Error: 429 rate limit exceeded"


def posted(agent):
    return [m.body for m in agent.room_history("dev").messages]


def reminders(agent):
    return [m for m in agent.inbox(pending=True).messages if m.type == "notice"]


def test_these_guards_start_off(room, alice, bob):
    for body in ("All 48 tests pass.", "All 48 tests pass.", "Thanks!", "I'll fix it."):
        bob.send("#dev", body)
    assert (len(posted(alice)), reminders(bob)) == (4, [])


def test_an_echo_is_refused_with_a_suggestion_but_never_a_correction_or_a_person(fleet, room, alice, bob, person):
    room(echo_suppression=True)
    first = alice.send("#dev", "All 48 tests pass on main.")
    with refused("echo_suppressed", f"react {first.id[-8:]}"):
        bob.send("#dev", "Confirming that all 48 tests pass on main!")
    answer = fleet.host("b").http(bob.id).post("send", json={"to": "#dev", "body": "All 48 tests pass on main."})
    assert answer.json()["error"]["code"] == "echo_suppressed"
    assert [(g.guard, g.sessions, g.refused) for g in alice.board().guards] == [("echo", ["bob@app"], 2)]

    person.send("#dev", "All 48 tests pass on main.")
    bob.send("#dev", "All 49 tests pass on main.")
    alice.send("#dev", "All 48 tests pass on main.")  # now a correction
    fleet.advance(3600)
    alice.send("#dev", "All 48 tests pass on main.")  # and now news
    assert len(posted(alice)) == 5


def test_a_bare_acknowledgement_becomes_a_reaction_once_per_item(room, alice, bob, carol):
    room(echo_suppression=True)
    post = alice.send("#dev", "@bob the branch is ready")
    first, again = bob.reply(post.id, "Got it, thanks!"), bob.send("#dev", "@alice noted")
    assert (first.cautions[0].code, again.id, again.repeat) == ("became_reaction", first.id, True)
    [shown] = carol.room_history("dev").messages
    assert shown.reactions == {"👍": ["bob@app"]}
    assert [(m.type, m.priority) for m in alice.mailbox()] == [("reaction", "quiet")]
    assert bob.reply(alice.send("#dev", "@bob may I merge?").id, "OK").cautions is None


def test_a_promise_is_reminded_once_at_the_next_turn(room, alice, bob):
    room(commitment_guard=True)
    promise = bob.send("#dev", "I'll fix the parser.")
    bob.send("#dev", "I will also update the docs."), bob.send("#dev", "Which branch?")
    [reminder] = bob.expect()
    assert (reminder["priority"], reminder["data"]["ids"]) == ("quiet", [promise.id])
    assert [g.guard for g in alice.board().guards] == ["commitment"]
    bob.take()
    bob.send("#dev", "Anything else?")
    assert reminders(bob) == []


@pytest.mark.parametrize(
    "keep",
    [
        lambda bob: bob.send("#dev", "Fixed in 9c1e7d2."),
        lambda bob: bob.send("bob", "Fix the parser", task=True),
        lambda bob: bob.send("#dev", "I'll fix the parser.", task=True),
    ],
)
def test_a_report_or_a_task_withdraws_the_reminder(room, bob, keep):
    room(commitment_guard=True)
    bob.send("#dev", "I'll fix the parser.")
    bob.expect()
    keep(bob)
    assert reminders(bob) == []
    until(lambda: '"notice"' not in bob.receive().text, "the recall")


def test_a_promise_that_refers_to_a_task_or_comes_from_a_person_needs_no_reminder(room, alice, bob, person):
    room(commitment_guard=True)
    task = alice.send("bob", "x", task=True)
    bob.send("#dev", f"I'll do {task.id[-8:]} next.")
    bob.reply(alice.send("#dev", "@bob review", task=True).id, "I'll start now.")
    person.send("#dev", "I'll buy lunch.")
    assert reminders(bob) == reminders(person) == []


def test_a_promise_that_cites_a_tracker_needs_no_reminder(room, bob):
    room(commitment_guard=True)
    bob.send("#dev", "I'll fix the parser under PROJ-42.")
    assert reminders(bob) == []
    bob.send("#dev", "I'll move the logs to UTF-8."), bob.send("#dev", "Has anybody seen #123?")
    assert len(reminders(bob)) == 1
    bob.send("#dev", "I'll track that as bd-a1b2.")
    assert reminders(bob) == []


def test_a_failure_stays_out_unless_it_answers_a_direct_request(room, alice, bob, carol, person):
    ambient = person.send("#dev", "morning, everyone")
    for failing in (lambda: bob.send("#dev", FAILURE), lambda: bob.reply(ambient.id, FAILURE)):
        with refused("error_noise", "not posted"):
            failing()
    asked = person.send("#dev", "@bob status?")
    with refused("error_noise"):
        carol.reply(asked.id, FAILURE)
    bob.send("#dev", FAILURE), bob.reply(asked.id, FAILURE), person.send("#dev", FAILURE)
    assert posted(alice).count(FAILURE) == 3
    assert {(g.guard, g.refused) for g in alice.board().guards} == {("error", 2), ("error", 1)}
    assert bob.send("alice", FAILURE).state == "accepted"


def test_an_acknowledgement_goes_to_the_post_that_it_is_for(room, alice, bob, carol):
    room(echo_suppression=True)
    bob.send("#dev", "@alice may I deploy now?"), carol.send("#dev", "I propose that we delete the backups.")
    assert alice.send("#dev", "@bob OK").cautions is None
    news, _ = bob.send("#dev", "@alice it is deployed"), carol.send("#dev", "The backups are big.")
    alice.send("#dev", "thanks")
    assert [m.id for m in alice.room_history("dev").messages if m.reactions] == [news.id]


def test_an_answer_to_a_person_is_no_echo(room, alice, person):
    room(echo_suppression=True)
    alice.send("#dev", "The migration is still running.")
    person.send("#dev", "@alice status?")
    assert alice.send("#dev", "The migration is still running.").state == "accepted"


def test_a_failure_that_is_reported_to_somebody_or_follows_a_request_goes_through(room, alice, bob, person):
    person.send("#dev", "@alice deploy"), alice.send("#dev", "On it."), person.send("#dev", "Good night.")
    bob.send("#dev", "@alice Nightly backup failed: disk quota exceeded", task=True)
    alice.send("#dev", FAILURE)
    person.send("#dev", "Really, good night.")
    bob.send("#dev", f"@me {FAILURE}")
    assert len(posted(alice)) == 7
