from concurrent.futures import ThreadPoolExecutor

from roger_contract.limits import DAY
from tests.support.failures import refused


def test_the_last_explicit_number_wins_and_never_changes_the_id(alice, bob):
    alice.send("bob", "see [[Meteor Shower]]")
    first = bob.entity("Meteor Shower")
    assert (first.label, first.type) == ("Meteor Shower", 0)
    alice.send("bob", "[[7:meteor shower]] then [[153:METEOR  Shower]] then [[Meteor Shower]]")
    bob.send("alice", "[[meteor shower]]")
    for name in ("meteor shower", "[[9:Meteor Shower]]", first.id):
        found = alice.entity(name, type=42)
        assert (found.id, found.label, found.type, len(found.mentions)) == (first.id, "Meteor Shower", 153, 3)
    assert bob.take(2)[1]["body"].startswith("[[7:meteor shower]] then")


def test_references_count_wherever_they_are_written(alice, bob):
    before = alice.rank(3)
    named = alice.identity(display_name="[[0:FLEET]] [[1:E]]")
    assert [(e.label, e.type) for e in named.entities] == [("FLEET", 0), ("E", 1)]
    assert (named.address, named.rank, named.alias) == (before.address, 3, "alice")
    sent = alice.send("bob", "x", data={"deep": [{"text": "[[2:E]]"}]})
    assert alice.entity("E").type == 2
    claimed = alice.claim(["fix [[3:E]]"], note="about [[4:Other]]")
    assert [(e.label, e.type) for e in claimed.entities] == [("E", 3), ("Other", 4)]
    assert bob.claim(["fix [[9:E]]"])  # keys stay literal
    alice.release(["fix [[3:E]]"])
    found = alice.entity("E")
    assert found.type == 3
    assert [m.kind for m in found.mentions] == ["release", "claim", "claim", "message", "name"]
    assert (found.mentions[3].message_id, found.mentions[3].address) == (sent.id, alice.at)


def test_reads_replays_retries_and_failed_writes_apply_nothing(fleet, alice, bob):
    named = fleet.agent(display_name="[[1:E]]")
    sent = alice.send("bob", "[[2:E]]", key="k")
    alice.claim(["[[3:E]]"], note="[[4:E]]")
    bob.send("alice", "[[9:E]]")

    alice.send("bob", "[[2:E]]", key="k")
    alice.claim(["[[3:E]]"], note="[[4:E]]")
    bob.take(), bob.read(sent.id)
    fleet.host("a").stop(), fleet.host("a").start()
    assert named.whoami().entities[0].type == 9
    for code, failing in (
        ("unknown_recipient", lambda: alice.send("nobody", "[[5:E]] [[New]]")),
        ("claim_conflict", lambda: bob.claim(["[[3:E]]"], note="[[6:E]]")),
        ("forbidden", lambda: bob.release(["[[3:E]]"])),
        ("alias_conflict", lambda: bob.identity(alias="alice", display_name="[[7:E]]")),
        ("not_found", lambda: alice.entity("New")),
    ):
        with refused(code):
            failing()
    found = alice.entity("E")
    assert (found.type, len(found.mentions)) == (9, 4)


def test_shell_snippets_and_brackets_never_fail_a_send(fleet, alice, bob):
    for body in ("if [[ -f x ]]; then", "[[:alpha:]] [[256:big]] [[]] [[7:]]", "[" * 65536, "[[" + "x" * 60000 + "]]"):
        assert alice.send("bob", body).state == "accepted"
    assert fleet.sql("SELECT FROM entities") == []
    assert alice.send("bob", "".join(f"[[e{n}]]" for n in range(6000))).state == "accepted"


def test_crossing_writers_do_not_deadlock(fleet):
    agents = [fleet.agent(host=f"h{n}") for n in range(3)]
    labels = [f"[[1:e{n}]]" for n in range(200)]

    def write(number):
        return [agents[number].send(agents[number].at, " ".join(labels[:: 1 - number % 2 * 2])) for _ in range(10)]

    with ThreadPoolExecutor(3) as pool:
        assert {sent.state for batch in pool.map(write, range(3)) for sent in batch} == {"accepted"}


def test_mentions_are_paged_and_go_with_what_they_are_in(fleet, alice, bob):
    alice.identity(display_name="[[5:E]]")
    alice.claim(["[[E]]"]), alice.release(["[[E]]"])
    sent = [alice.send("bob", "[[E]]").id for _ in range(3)]
    page = alice.entity("E", limit=2)
    rest = alice.entity("E", before=page.next)
    assert [m.message_id for m in page.mentions + rest.mentions] == [*reversed(sent), None, None, None]
    assert rest.next is None
    bob.take(3)
    fleet.advance(91 * DAY)
    found = alice.entity("E")
    assert (found.type, [m.kind for m in found.mentions]) == (5, ["name"])
