"""Which hosts hear of a path claim, and how much they are sent."""

import itertools

import pytest

from roger_contract import globs, wire
from roger_contract.limits import MINUTE
from roger_coordinator.work.locked_claims import LockedClaims, ScopedKey
from roger_hostd.inbound.known_claims import KnownClaims
from tests.rig.waiting import until


def copy_of(host):
    return {claim.key: claim for claim in host.parts.known_claims.claims}


@pytest.fixture
def heard(fleet, monkeypatch):
    """Returns the events about claims that a host has had since the last call."""
    events, apply = {}, KnownClaims.apply

    def note(known, event):
        if has_claims := apply(known, event):
            events.setdefault(known, []).append(event)
        return has_claims

    monkeypatch.setattr(KnownClaims, "apply", note)
    return lambda host: events.pop(host.parts.known_claims, [])


def test_a_change_goes_alone_and_only_to_hosts_with_sessions_in_its_workspace(fleet, heard, alice, bob):
    carol = fleet.agent("carol", host="c", workspace="web")
    sizes = []
    for batch in (1, 5):
        for start in range(batch):
            alice.claim([f"path:held/{batch}/{start}/{n}" for n in range(100)])
        until(lambda b=batch: f"path:held/{b}/{b - 1}/99" in copy_of(bob.host), "the claims to reach b")
        until(lambda: carol.host.parts.known_claims.workspaces == {"web"}, "c to follow its workspace")
        heard(bob.host), heard(carol.host)
        alice.claim("path:src/**")
        until(lambda: "path:src/**" in copy_of(bob.host), "the claim to reach b")
        alice.release(["path:src/**"])
        until(lambda: "path:src/**" not in copy_of(bob.host), "the release to reach b")
        sizes.append(sum(len(wire.encode(event)) for event in heard(bob.host)))
        alice.send("carol@web", "this follows any news of the claim")
        carol.take()
        assert heard(carol.host) == []
    assert max(sizes) < 500
    assert (len(copy_of(bob.host)), copy_of(carol.host)) == (600, {})


def test_a_host_follows_its_sessions_from_one_workspace_to_another(fleet, alice):
    carol = fleet.agent("carol", host="c", workspace="web")
    alice.claim("path:src/**")
    carol.identity(workspace="app")
    until(lambda: list(copy_of(carol.host)) == ["path:src/**"], "the claims of its new workspace")
    alice.claim("path:docs/**")
    until(lambda: len(copy_of(carol.host)) == 2, "a later change")
    carol.identity(workspace="web")
    until(lambda: not copy_of(carol.host), "it to be rid of them")


def test_the_copy_follows_a_renewal_a_new_name_and_an_expiry_and_outlasts_a_restart(fleet, alice, bob):
    alice.claim(["path:a", "path:b"])
    alice.claim("path:a", note="still at it")
    alice.claim("path:c", ttl=60)
    alice.release(["path:b"])
    alice.identity(alias="alicia")

    def shown():
        return {key: (claim.owner_alias, claim.note) for key, claim in copy_of(bob.host).items()}

    kept = {"path:a": ("alicia@app", "still at it")}
    until(lambda: shown() == kept | {"path:c": ("alicia@app", None)}, "all the changes")
    fleet.advance(2 * MINUTE)
    until(lambda: shown() == kept, "the expiry")
    alice.send("bob", "this is stored after the claims")
    bob.take()
    fleet.stop_coordinator()
    bob.host.stop()
    bob.host.start()
    assert shown() == kept


def test_offline_an_answer_about_a_workspace_that_the_host_does_not_follow_is_partial(fleet, tmp_path):
    alice = fleet.agent("alice", cwd=str(tmp_path))
    until(lambda: alice.host.parts.known_claims.workspaces == {"app"}, "it to follow its workspace")
    fleet.stop_coordinator()
    until(lambda: not alice.host.parts.link.online, "the outage")
    newcomer = fleet.agent("newcomer", workspace="web", cwd=str(tmp_path))
    answers = [ask(["a.py"]) for agent in (alice, newcomer) for ask in (agent.edit, agent.conflicts)]
    assert [(answer.offline, answer.partial) for answer in answers] == [(True, None)] * 2 + [(True, True)] * 2


def test_the_index_of_stems_misses_no_claim_that_overlaps(fleet, alice):
    names = [
        "src",
        "SRC",
        "caf\u00e9",
        "cafe\u0301",
        "CAF\u00c9",
        "\u212a",
        "k",
        "s*",
        "?rc",
        "**",
        "a b",
        "a~",
        "a\x7fb",
    ]
    keys = sorted({globs.normal_key(f"path:{a}{b}") for a in names for b in ("", "/**", "/x.py", "/\u00e9/*.py")})
    alice.claim(keys)

    async def candidates(tx):
        return {key: (await LockedClaims.locking(tx, [ScopedKey("app", key)])).held for key in keys}

    found = fleet.transact(candidates)
    for one, other, folding in itertools.product(keys, keys, (None, "form", "case")):
        if globs.Comparison().conflict(globs.Key(one, folding=folding), globs.Key(other)):
            assert ("app", other) in found[one], (one, other)
    assert ("app", "path:k/**") not in found["path:src/**"]
