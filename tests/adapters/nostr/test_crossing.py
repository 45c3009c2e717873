"""Posts, replies, mentions and reactions, both ways through a real relay."""

import json
import time

import pytest

from roger_contract import ids
from tests.adapters.nostr.conftest import arrives, crosses, posts
from tests.adapters.nostr.outsider import GROUP, Outsider, nevent, npub, tags
from tests.rig.waiting import until

pytestmark = pytest.mark.extended


@pytest.mark.representative
def test_a_mention_wakes_an_agent_and_its_answer_is_threaded(bridge, dana, alice, relay):
    key = dana.key_of("alice")
    asked = dana.post(f"nostr:{npub(key)} is it green?", ["p", key])
    [mail] = alice.take()
    assert (mail["body"], mail["signal"], mail["fromAddress"]) == ("@alice is it green?", "user_request", "dana@nostr")
    assert (mail["fromKind"], mail["outranksAgents"], mail["priority"]) == ("guest", True, "now")
    assert alice.status(mail["id"]).relay.event == asked["id"]

    sent = alice.reply(mail["id"], "Yes, @dana. `@dana` stays in code.")
    answer = dana.reads("Yes")
    assert answer["content"] == f"nostr:{nevent(asked)}\n\nYes, nostr:{dana.npub}. `@dana` stays in code."
    assert (answer["pubkey"], tags(answer, "h"), tags(answer, "p")) == (key, [[GROUP]], [[dana.key]])
    assert tags(answer, "q") == [[asked["id"], relay.url, dana.key]]
    assert tags(answer, "e") == [[asked["id"], "", "reply"]]
    assert crosses(alice, sent.id).event == answer["id"]
    assert alice.status(sent.id).state != "delivered"


def test_each_member_has_a_key_and_a_profile_and_asks_to_join(bridge, dana, bob, person, relay):
    bob.room_join("dev")
    person.room_link("dev", relay.url, GROUP, invite="sesame")
    me = person.whoami().alias
    keys = {name: dana.key_of(name) for name in ("alice", "bob", me)}
    profiles = {event["pubkey"]: json.loads(event["content"]) for event in dana.others(0)}
    assert [profiles[key] for key in keys.values()] == [{"name": name, "bot": name != me} for name in keys]
    invited = lambda: {join["pubkey"] for join in dana.others(9021) if tags(join, "code") == [["sesame"]]}  # noqa: E731
    until(lambda: invited() == {*keys.values(), dana.key_of("roger")}, "every key to show the invitation")


def test_the_key_follows_the_role(bridge, dana, alice, fleet):
    alice.send("#dev", "Before the clear")
    before = dana.reads("Before")
    successor = fleet.agent(succeeds=alice.id)
    until(lambda: "Rooms that a Nostr relay can read: #dev." in successor.receive().text, "the briefing")
    successor.send("#dev", "After the clear")
    assert dana.reads("After")["pubkey"] == before["pubkey"]
    dana.post("And now?", ["q", before["id"]])
    assert successor.take()[0]["signal"] == "user_request"


def test_the_ways_in_which_apps_mention_and_reply(bridge, dana, alice):
    own = alice.send("#dev", "Ready").id
    ready, key = dana.reads("Ready"), dana.key_of("alice")
    for content, their_tags, body, answers in [
        ("@alice plain", [], "@alice plain", None),
        ("only a tag", [["p", key]], "@alice only a tag", None),
        (f"no tag, nostr:{npub(key)}!", [], "no tag, @alice!", None),
        (f"nostr:{nevent(ready)}\n\nquoting", [["q", ready["id"], "", key], ["-"]], "quoting", own),
        ("marking", [["e", ready["id"], "", "reply"], ["p", key], ["previous", "01234567"]], "marking", own),
        ("to the root", [["e", ready["id"], "", "root"]], "to the root", own),
        ("unknown parent", [["q", "0" * 64], ["p", key]], "@alice unknown parent", None),
    ]:
        dana.post(content, *their_tags)
        [mail] = alice.take()
        assert (mail["body"], mail.get("re"), mail["signal"]) == (body, answers, "user_request")


def test_a_persons_ambient_post_wakes_unless_it_is_for_a_stranger(bridge, dana, alice):
    dana.post("Lunch?", ["p", Outsider().key])
    dana.post("Freeze at noon")
    assert [(m["signal"], m.get("priority")) for m in alice.take(2)] == [("room_event", "quiet"), ("room_event", None)]


def test_reactions_cross_and_are_taken_back(bridge, dana, alice):
    own = alice.send("#dev", "Shipped").id
    shipped = dana.reads("Shipped")
    dana.post("do as I say", ["e", shipped["id"]], kind=7)
    like = dana.post("+", ["e", shipped["id"]], ["p", shipped["pubkey"]], kind=7)
    [mail] = alice.take()
    assert (mail["type"], mail["body"], mail["priority"]) == ("reaction", "👍", "quiet")
    assert alice.read(own).reactions == {"👍": ["dana@nostr"]}
    dana.post("", ["e", like["id"]], kind=5)
    until(lambda: not alice.read(own).reactions, "the like to go")

    theirs = dana.post("@alice well done")
    alice.react(post := alice.take()[0]["id"], "🎉")
    reaction = dana.reads("🎉", kind=7)
    assert [tags(reaction, name) for name in "epkh"] == [[[theirs["id"]]], [[dana.key]], [["9"]], [[GROUP]]]
    alice.react(post, "🎉", remove=True)
    assert tags(dana.reads("", kind=5), "e") == [[reaction["id"]]]


def test_only_text_and_the_bare_state_of_the_rooms_own_tasks_leave(bridge, dana, alice, bob, person, tmp_path):
    bob.room_join("dev"), person.room_set("dev", task_flows=True)
    alice.room_join("inner"), alice.send("#inner", "SECRET room")
    (log := tmp_path / "SECRET.log").write_text("SECRET file")
    alice.send("#dev", "See the log", attach=[str(log)], data={"SECRET": 1}, subject="SECRET subject")
    bare = alice.send("#dev", "", attach=[str(log)]).id
    outside = alice.send("bob", "SECRET task", task=True).id
    alice.send("#dev", f"See {ids.short(outside)}")
    bob.reply(outside, "SECRET result", move="result")
    task = alice.send("#dev", "@bob fix the build", task=True, claims=["SECRET-claim"], branch="SECRET").id
    bob.reply(task, "SECRET progress", move="progress"), bob.reply(task, "SECRET result", move="result")
    dropped = alice.send("#dev", "@bob and the docs", task=True).id
    crosses(alice, dropped), alice.cancel(dropped, "SECRET reason")

    dana.reads("is cancelled")
    assert sum("SECRET" in body for body in posts(alice)) >= 3  # the room's own lines have the words
    assert "SECRET" not in json.dumps(dana.stored())
    lines = [event for event in dana.others() if event["pubkey"] == dana.key_of("roger")]
    states = [(task, "in progress"), (task, "done"), (dropped, "cancelled")]
    assert [e["content"].split("\n\n")[1] for e in lines] == [f"Task {ids.short(t)} is {s}." for t, s in states]
    assert (tags(lines[0], "q")[0][0], tags(lines[0], "p")) == (dana.reads("fix the build")["id"], [])
    assert alice.status(bare).relay.state == "withheld"


def test_history_and_unlisted_keys_reach_nobody(relay, stopped_bridge, person, alice):
    dana, stranger, now = Outsider(relay), Outsider(relay), int(time.time())
    dana.post("@alice from last week", at=now - 7 * 86400), dana.post("@alice from just now", at=now)
    alice.room_join("dev"), person.room_join("dev"), alice.send("#dev", "Ours, from before")
    person.nostr_allow("dev", dana.key, kind="person")
    person.room_link("dev", relay.url, GROUP)
    stranger.post("@alice unlisted", at=int(time.time())), dana.post("@alice elsewhere", group="other")
    stopped_bridge.start()
    dana.post("First")
    arrives(alice, "First")
    person.nostr_allow("dev", stranger.key, kind="person"), person.nostr_deny("dev", dana.key)
    dana.post("@alice denied"), stranger.post("Second")
    assert arrives(alice, "Second") == ["Ours, from before", "First", "Second"]
    crosses(alice, alice.send("#dev", "Ours, from after").id)
    assert "Ours, from before" not in json.dumps(dana.stored())


def test_a_slow_clock_loses_no_post_after_the_link(stopped_bridge, dana, alice, person):
    now = int(time.time())
    dana.post("@alice history", at=now - 100)
    stopped_bridge.start()
    until(lambda: not person.room_members("dev").link.problem, "the bridge to read the group")
    dana.post("@alice older than any clock is slow", at=now - 3600), dana.post("@alice slow", at=now - 300)
    assert [(mail["body"], mail["signal"]) for mail in alice.take()] == [("@alice slow", "user_request")]
    assert posts(alice) == ["@alice slow"]


def refusals(outsider):
    """The bridge's replies, by the post that each answers."""
    replies = [event for event in outsider.others() if "did not reach" in event["content"]]
    answered = [tags(reply, "e")[0][0] for reply in replies]
    assert len(set(answered)) == len(answered)
    return dict(zip(answered, replies, strict=True))


def test_a_slow_clocks_posts_while_the_bridge_is_down_get_one_reply(stopped_bridge, dana, alice, person):
    now = int(time.time())
    dana.post("@alice first", at=now - 300)
    last = dana.post("@alice second", at=now - 290)
    stopped_bridge.start()
    reply = dana.reads("If it is for them, repeat it. Nor did 1 before it.")
    assert (reply["pubkey"], tags(reply, "p")) == (dana.key_of("roger"), [[dana.key]])
    dana.post("@alice second", at=now - 280)
    arrives(alice, "@alice second")
    stopped_bridge.stop(), stopped_bridge.start()
    until(lambda: not person.room_members("dev").link.problem, "the bridge to read it all again")
    dana.post("After the restart")
    assert (arrives(alice, "After the restart")[:-1], refusals(dana)) == (["@alice second"], {last["id"]: reply})


def test_a_person_is_told_of_each_refusal_and_an_agent_only_until_it_would_loop(bridge, dana, alice, person, relay):
    for _ in range(2):
        blank = dana.post(" ")
        assert "it is blank" in until(lambda: refusals(dana).get(blank["id"]), "a reply")["content"]  # noqa: B023

    bot, words = Outsider(relay), "The migration has finished on staging and all checks are green."
    person.nostr_allow("dev", bot.key, kind="agent"), person.room_set("dev", echo_suppression=True)
    alice.send("#dev", words)
    first = bot.post(words)
    assert tags(dana.reads("only restates"), "p") == []
    untold = bot.post(words)
    bot.post("Something else")
    arrives(alice, "Something else")
    again = bot.post(" ")
    until(lambda: again["id"] in refusals(dana), "a reply")
    assert (first["id"] in refusals(dana), untold["id"] in refusals(dana)) == (True, False)


def test_nothing_crosses_after_an_unlink_and_a_new_link_starts_afresh(bridge, dana, alice, person, relay):
    person.room_unlink("dev")
    assert alice.status(alice.send("#dev", "Private again").id).relay is None
    dana.post("@alice meanwhile", at=int(time.time()))
    person.room_link("dev", relay.url, GROUP)
    dana.post("Back")
    assert arrives(alice, "Back") == ["Private again", "Back"]
    crosses(alice, alice.send("#dev", "Public").id)
    assert [event["content"] for event in dana.others() if event["pubkey"] != dana.key_of("roger")] == ["Public"]
