"""A person's message that addresses an agent goes ahead of agents' chatter."""

import pytest


@pytest.mark.parametrize("to", ["#dev", "bob"])
def test_a_persons_message_is_offered_at_the_next_tool_boundary_and_first(room, alice, bob, person, to):
    chatter = [alice.send("#dev", f"@bob point {n}").id for n in range(3)]
    stop = person.send(to, "@bob stop, that is the wrong branch").id
    bob.sees(stop, "received")
    assert [offer.id for offer in bob.receive(moment="busy").offers] == [stop]
    assert [offer.id for offer in bob.receive().offers] == [stop, *chatter]


def test_only_those_that_it_addresses_are_interrupted(room, alice, bob, person):
    def priorities(sent):
        return [agent.read(sent.id).priority for agent in (alice, bob)]

    assert priorities(person.send("#dev", "@bob revert it")) == ["quiet", "now"]
    assert priorities(person.reply(alice.send("#dev", "I pushed it").id, "Revert it")) == ["now", "quiet"]
    assert priorities(person.send("#dev", "/status")) == ["now", "now"]
    assert priorities(person.send("#dev", "Main is frozen")) == ["normal", "normal"]
    assert priorities(person.send("#dev", "@bob thanks!")) == ["quiet", "quiet"]
    assert priorities(person.send("#dev", "@bob when you are free", priority="normal")) == ["quiet", "normal"]
    assert priorities(person.send("*", "Good morning")) == ["quiet", "quiet"]


def test_a_persons_task_makes_neither_its_result_nor_a_job_urgent(bob, person):
    task = person.send("bob", "Port it", task=True).id
    assert bob.read(task).priority == "now"
    assert person.read(bob.reply(task, "Ported", move="result").id).priority == "normal"
    assert person.read(person.send("+work", "Test it").id).priority == "normal"
