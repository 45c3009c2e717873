from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

from roger_contract.errors import RogerError
from roger_contract.limits import DAY, MINUTE
from tests.rig.waiting import until
from tests.support.failures import refused


def held(agent):
    return {claim.key: claim.owner_alias for claim in agent.board().claims}


def test_a_conflict_names_the_holder_its_note_and_the_expiry(alice, bob):
    [claim] = alice.claim(["deploy"], ttl=600, note="rolling out").claims
    with refused("claim_conflict", "alice@app", alice.at, "rolling out", claim.expires_at.isoformat()[:16]):
        bob.claim(["deploy"])
    assert bob.claim(["Deploy", "deploy/*"])  # a key is literal


def test_a_renewal_keeps_its_fence_and_each_new_holder_gets_a_greater_one(fleet, alice, bob):
    [first] = alice.claim(["k"], ttl=60, note="n").claims
    fleet.advance(50)
    [renewed] = alice.claim(["k"]).claims
    assert (renewed.fence, renewed.note, renewed.ttl) == (first.fence, "n", 60)
    fleet.advance(50)
    assert held(alice) == {"k": "alice@app"}
    fleet.advance(11, sweep=False)
    [second] = bob.claim(["k"]).claims
    assert second.note is None
    bob.release(["k"])
    fleet.advance(-DAY)
    assert first.fence < second.fence < alice.claim(["k"]).claims[0].fence


def test_a_release_needs_the_owner_and_the_exact_key(alice, bob):
    alice.claim(["k", "path:src/**"])
    with refused("forbidden", alice.at):
        bob.release(["k"])
    with refused("not_found"):
        alice.release(["k", "path:src/app.py"])
    assert len(held(alice)) == 2
    assert alice.release(["k", "path:./src//**"]).released == ["k", "path:src/**"]
    assert held(alice) == {}


@pytest.mark.parametrize("keys", [["job"] * 8, ["path:src/**", "path:src/a.py", "path:**/a.py", "path:*/*.py"] * 2])
def test_of_racing_claims_exactly_one_wins(fleet, keys):
    agents = [fleet.agent(host=f"h{n % 2}") for n in range(8)]

    def claim(agent, key):
        try:
            return agent.claim([key]) and (agent, key)
        except RogerError as error:
            assert error.code == "claim_conflict"

    with ThreadPoolExecutor(8) as pool:
        for _ in range(5):
            [(winner, key)] = filter(None, pool.map(claim, agents, keys))
            winner.release([key])


@pytest.mark.parametrize(
    "pair", [("path:src/**", "path:src/app.py"), ("path:src", "path:src/a/b"), ("path:src/", "path:src/*")]
)
def test_overlapping_paths_conflict_in_either_order_but_only_in_one_workspace(fleet, alice, bob, pair):
    outsider = fleet.agent(workspace="other")
    for first, second in (pair, pair[::-1]):
        alice.claim([first])
        with refused("claim_conflict", "overlaps"):
            bob.claim([second])
        assert outsider.claim([second])
        alice.release([first])


def test_several_keys_are_claimed_together_or_not_at_all(alice, bob):
    alice.claim(["b"])
    with refused("claim_conflict"):
        bob.claim(["a", "b", "path:c"])
    assert held(bob) == {"b": "alice@app"}


def test_a_claim_with_no_ttl_outlasts_its_holder_by_half_an_hour(fleet, alice, bob):
    bob.claim(["k"])
    fleet.advance(2 * DAY)
    assert held(alice) == {"k": "bob@app"}
    bob.leave()
    fleet.advance(29 * MINUTE)
    assert held(alice) == {"k": "bob@app"}
    fleet.advance(2 * MINUTE)
    assert held(alice) == {}


def test_a_lapsed_claim_does_not_return_beside_an_overlapping_one(fleet, alice, bob):
    bob.claim(["path:src/**"])
    bob.leave()
    fleet.advance(31 * MINUTE, sweep=False)
    alice.claim(["path:src/a.py"])
    fleet.agent(host="b", session=bob.id)
    assert held(alice) == {"path:src/a.py": "alice@app"}


def test_a_waiting_claim_is_woken_by_a_release_or_an_expiry(fleet, alice, bob):
    alice.claim(["path:src/**"])
    with refused("claim_conflict"):
        bob.claim(["path:src/a.py"], wait=0.05)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(bob.claim, ["path:src/a.py"], ttl=0.3, wait=120)
        fleet.await_blocked("claims")
        alice.release(["path:src/**"])
        assert waiting.result().claims[0].owner == bob.at
    assert alice.claim(["path:src"], wait=120).claims[0].owner == alice.at


def test_a_caller_that_stopped_waiting_is_granted_nothing(fleet, alice, bob):
    alice.claim(["k"])
    with closing(HTTPConnection("127.0.0.1", fleet.coordinator.port)) as caller:
        headers = {"Authorization": f"Bearer {bob.host.credential}", "Roger-Session": bob.id}
        caller.request("POST", "/v1/claim", '{"keys": ["k"], "wait": 600}', headers)
        fleet.await_blocked("claims")
    until(lambda: not fleet.coordinator.wakeups.watches("claims"), "the request to be dropped")
    alice.release(["k"])
    assert held(alice) == {}


def test_conflicts_lists_only_other_sessions_claims(alice, bob):
    alice.claim(["path:src/*.py"], note="mine")
    bob.claim(["path:docs"])
    found = bob.conflicts(["./src/a.py", "src/deep/b.py", "docs/x.md", "*/*"]).conflicts
    assert [(c.path, c.claim.note) for c in found] == [("src/a.py", "mine")]


def test_an_operator_can_break_a_claim_and_its_holder_is_told(fleet, alice):
    alice.claim(["deploy"])
    fleet.host("b").client(person=True).release(["deploy"], force=True)
    assert held(alice) == {}
    assert "broke your claim 'deploy'" in alice.take()[0]["body"]


def test_a_claim_that_is_lent_on_comes_back_with_its_time_to_live(fleet, alice, bob):
    carol = fleet.agent("carol")
    alice.claim(["deploy"], ttl=86400)
    first = alice.send("bob", "Deploy it", task=True, claims=["deploy"]).id
    second = bob.send("carol", "You do it", task=True, claims=["deploy"]).id
    carol.reply(second, "Done", move="result")
    assert [(claim.owner, claim.ttl) for claim in alice.board().claims] == [(bob.at, None)]
    bob.reply(first, "Done", move="result")
    assert [(claim.owner, claim.ttl) for claim in alice.board().claims] == [(alice.at, 86400)]


def test_a_claim_goes_with_its_task_and_returns_if_that_is_declined(alice, bob):
    [before] = alice.claim(["path:src/**"], note="parser").claims
    task = alice.send("bob", "take over", claims=["path:src/**", "free-key"])
    assert bob.take()[0]["task"]["claims"] == ["path:src/**", "free-key"]
    assert held(alice) == {"path:src/**": "bob@app", "free-key": "bob@app"}
    assert all(claim.fence > before.fence for claim in alice.board().claims)
    bob.reply(task.id, "no", move="nack")
    assert held(alice) == {"path:src/**": "alice@app"}


@pytest.mark.parametrize("move", ["result", "nack", "fail"])
def test_when_a_task_ends_its_claims_are_as_they_were_before_it(alice, bob, move):
    alice.claim(["lent"])
    bob.claim(["his own"])
    bob.reply(alice.send("bob", "x", claims=["lent", "free", "his own"]).id, "over", move=move)
    assert held(alice) == {"lent": "alice@app", "his own": "bob@app"}


@pytest.mark.parametrize("first_to_end", ["inner", "outer"])
def test_a_claim_that_was_passed_on_again_finds_its_way_back(fleet, alice, bob, first_to_end):
    carol = fleet.agent("carol")
    alice.claim(["lent"])
    outer = alice.send("bob", "x", claims=["lent", "free"]).id
    inner = bob.send("carol", "y", claims=["lent", "free"]).id
    endings = [(carol, inner), (bob, outer)][:: 1 if first_to_end == "inner" else -1]
    endings[0][0].reply(endings[0][1], "done", move="result")
    assert set(held(alice).values()) == {"bob@app" if first_to_end == "inner" else "carol@app"}
    endings[1][0].reply(endings[1][1], "done", move="result")
    assert held(alice) == {"lent": "alice@app"}


@pytest.mark.parametrize("then", ["sees the stop", "stays silent", "exits", "ends"])
def test_the_owner_of_a_cancelled_task_keeps_its_claims_while_it_may_still_be_editing(fleet, alice, then):
    bob = fleet.agent("bob", host="b", ephemeral=then == "ends")
    alice.claim(["path:src"])
    task = alice.send("bob", "x", claims=["path:src"]).id
    bob.take()
    bob.reply(task, move="ack")
    alice.cancel(task)
    fleet.advance(9 * MINUTE)
    assert held(alice) == {"path:src": "bob@app"}
    if then == "sees the stop":
        bob.take()
    elif then == "stays silent":
        fleet.advance(MINUTE + 1)
    else:
        bob.exit()
    until(lambda: held(alice) == {"path:src": "alice@app"}, "the claim to return")


def test_a_task_that_expires_unread_gives_its_claims_back(fleet, alice, bob):
    alice.claim(["lent"])
    alice.send("bob", "x", claims=["lent", "free"], expires_in=60)
    fleet.advance(61)
    assert held(alice) == {"lent": "alice@app"}


def test_a_break_that_names_a_fence_spares_a_later_holder(fleet, alice, bob):
    [shown] = alice.claim(["k"]).claims
    alice.release(["k"])
    [current] = bob.claim(["k"]).claims
    person = fleet.host("b").client(person=True)
    with refused("not_found", "changed hands"):
        person.release(["k"], force=True, fence=shown.fence)
    assert person.release(["k"], force=True, fence=current.fence).released == ["k"]


def test_releasing_all_leaves_other_sessions_claims(alice, bob):
    alice.claim(["k", "path:src"])
    bob.claim(["path:docs"])
    assert sorted(alice.release(all=True).released) == ["k", "path:src"]
    assert (alice.release(all=True).released, held(alice)) == ([], {"path:docs": "bob@app"})
    for wrong in ({}, {"keys": ["k"], "all": True}, {"all": True, "force": True}):
        with refused("validation_failed"):
            alice.release(**wrong)


def test_braces_and_ten_thousand_files_over_http(alice, bob):
    http = bob.host.http(bob.id)
    assert len(http.post("claim", json={"keys": ["path:**/*.{py,md,ts,rs,go}"]}).json()["claims"]) == 5
    paths = [f"src/a/rather/deep/folder/number{n}.{'py' if n % 2 else 'c'}" for n in range(10_000)]
    assert len(alice.host.http(alice.id).post("conflicts", json={"paths": paths}).json()["conflicts"]) == 5000
    assert len(alice.conflicts(paths).conflicts) == 5000
    assert len(http.post("release", json={"keys": ["path:**/*.{py,md}"]}).json()["released"]) == 2


def test_a_handover_that_would_conflict_sends_nothing(fleet, alice, bob):
    fleet.agent("carol").claim(["theirs"])
    alice.claim(["path:src/**"])
    for key in ("theirs", "path:src/a.py"):
        with refused("claim_conflict"):
            alice.send("bob", "x", claims=[key])
    assert bob.mailbox() == []


def test_a_returning_claim_never_overlaps_what_the_owner_has_claimed_since(alice, bob):
    task = alice.send("bob", "x", claims=["path:src/a.py"])
    bob.claim(["path:src/**"])
    alice.cancel(task.id)
    assert held(alice) == {"path:src/**": "bob@app"}


def test_claims_are_never_granted_offline(fleet, alice):
    fleet.stop_coordinator()
    with refused("unavailable"):
        alice.claim(["k"])


def test_a_path_claim_can_be_released_after_a_change_of_workspace(alice):
    assert (alice.claim(["path:src"]).renewed, alice.claim(["path:src"]).renewed) == ([], ["path:src"])
    alice.identity(workspace="other")
    alice.release(["path:src"])
    assert held(alice) == {}
