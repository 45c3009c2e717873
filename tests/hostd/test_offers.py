import json
from concurrent.futures import ThreadPoolExecutor

from tests.rig.waiting import until
from tests.support.failures import refused


def bodies(mail):
    return [json.loads(offer.line)["body"] for offer in mail.offers]


def test_priorities(alice, bob):
    alice.send("bob", "quiet", priority="quiet")
    bob.expect()
    assert bodies(bob.receive(moment="idle")) == bodies(bob.receive(moment="busy")) == []
    alice.send("bob", "normal"), alice.send("bob", "now", priority="now")
    bob.expect(3)
    assert (bob.verify().count, bob.verify().waking) == (3, 2)
    assert bodies(bob.receive(moment="busy")) == ["now"]
    assert bodies(bob.receive(moment="idle")) == ["now", "quiet", "normal"]  # one wake for all
    assert (bodies(bob.receive(limit=2)), bob.receive(limit=2).more) == (["now", "quiet"], True)


def test_a_waiter_holds_back_until_the_session_is_idle(fleet, alice, bob):
    bob.activity("working")
    alice.send("bob", "later")
    bob.expect()
    assert bob.receive(moment="idle").offers == []
    with ThreadPoolExecutor(1) as pool:
        mail = pool.submit(fleet.host("b").client(bob.id).receive, moment="idle", wait=120)
        bob.activity("idle")
        assert bodies(mail.result()) == ["later"]


def test_a_discarded_push_is_still_there_for_a_fetch_and_is_pushed_again_later(fleet, alice, bob):
    alice.send("bob", "x")
    assert bodies(bob.receive(again_after=60, wait=30)) == ["x"]
    assert bodies(bob.receive(again_after=60)) == []
    assert bodies(bob.receive()) == ["x"]
    fleet.advance(61)
    assert bodies(bob.receive(again_after=60)) == ["x"]


def test_a_long_message_comes_in_parts_and_none_overtakes_it(alice, bob):
    body = 'é"\\\n🚀' * 7000
    long, short = alice.send("bob", body), alice.send("bob", "short")
    bob.expect(2)
    offers = []
    while (mail := bob.receive(budget=9000)).offers:
        assert len(mail.text.encode()) <= 9000
        assert alice.status(long.id).state != "delivered" or mail.offers[0].id == short.id
        offers += mail.offers
        bob.save(mail.text)
    assert [offer.id for offer in offers] == [long.id] * (len(offers) - 1) + [short.id]
    assert json.loads("".join(json.loads(offer.line)["text"] for offer in offers[:-1]))["body"] == body
    alice.sees(long.id, "delivered")


def test_only_the_part_that_was_lost_comes_again(alice, bob):
    alice.send("bob", "x" * 20_000)
    bob.expect()
    parts = [bob.receive(budget=9000, again_after=60) for _ in range(3)]
    assert [part.more for part in parts] == [True, True, False]
    bob.save(parts[0].text), bob.save(parts[2].text)
    assert [offer.line for offer in bob.receive(budget=9000).offers] == [parts[1].offers[0].line]


def test_expired_mail_is_withheld_even_offline(fleet, alice, bob):
    alice.send("bob", "x", expires_in=100)
    bob.expect()
    fleet.stop_coordinator()
    fleet.offset += 101
    assert bob.receive().offers == []


def test_one_runtime_is_notified_and_a_dead_ones_place_is_free_at_once(fleet, alice, bob):
    second = fleet.host("b").client(bob.id)
    bob.listen()
    with refused("session_busy"):
        second.listen()
    sent = alice.send("bob", "x", priority="now")
    heard = bob.notification(30)
    assert (heard.ids, heard.priority) == ([sent.id], "now")
    assert bodies(second.receive()) == ["x"]  # it was committed first, and a one-off fetch always works
    bob.close()
    assert second.listen().count == 1
    bob.listen(replace=True)
    with refused("unavailable"):
        second.notification(30)


def test_local_reads_work_while_the_coordinator_is_away_even_after_a_restart(fleet, alice, bob):
    sent = alice.send("bob", "kept here")
    bob.expect()
    fleet.stop_coordinator()
    bob.host.stop(), bob.host.start()
    address = bob.address()
    assert (address.address, address.alias, address.online) == (bob.at, "bob", False)
    page = bob.inbox()
    assert (page.offline, [(m.id, m.state) for m in page.messages]) == (True, [(sent.id, "received")])
    assert bob.read(sent.id[-8:]).body == "kept here"
    with refused("unavailable", fleet.url):
        bob.peers()
    bob.take()
    bob.host.stop(), bob.host.start()
    fleet.start_coordinator()
    until(lambda: alice.status(sent.id).state == "delivered", "the stored evidence to be reported")
