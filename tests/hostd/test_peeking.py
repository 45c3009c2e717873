"""What adapters that work through hooks need of `receive`."""


def test_a_peek_leaves_mail_and_the_briefing_for_the_next_receive(fleet, alice):
    bob = fleet.agent("bob", remind=True)
    alice.send("bob", "hello")
    bob.verify()
    peeked = bob.receive(moment="idle", again_after=60, peek=True, wait=30)
    assert (len(peeked.offers), peeked.notes) == (1, [])
    taken = bob.receive(again_after=60)
    assert (len(taken.offers), len(taken.notes)) == (1, 1)
    assert not bob.receive(again_after=60, peek=True).text


def test_a_busy_session_is_reminded_of_what_it_holds_once(fleet):
    bob = fleet.agent("bob", remind=True)
    assert "you are bob@app" in bob.receive(moment="busy").text
    assert not bob.receive().text
