import httpx
import pytest

from roger_contract import ids
from roger_coordinator.api.handlers import HANDLERS
from tests.support.failures import refused


@pytest.fixture
def token(secure, monkeypatch):
    status, out, _ = secure.run("token", "add", "ci")
    assert status == 0
    monkeypatch.setenv("ROGER_WILCO_TOKEN", out)
    monkeypatch.setenv("ROGER_WILCO_WORKSPACE", "app")
    return out.strip()


def test_a_token_sends_with_no_daemon_and_no_config(secure, token, bob, own_home):
    sent = secure("send", "bob", "build passed", "--key", "run-1")
    assert sent["state"] == "accepted"
    assert secure("send", "bob", "build passed", "--key", "run-1")["id"] == sent["id"]
    secure("send", "bob@app", "and again", "--as", "nightly")
    assert [m["from"] for m in bob.take(2)] == ["fleet:script.ci.ci", "fleet:script.ci.nightly"]
    assert secure.refusal("send", "bobb", "hello").startswith("unknown_recipient")
    assert list(own_home.iterdir()) == []
    assert [(t["name"], t["unusedFor"] is None) for t in secure("token", "list")["tokens"]] == [("ci", False)]
    assert [host["hostId"] for host in secure("host", "list")["hosts"]] == ["b"]


def test_a_token_posts_in_a_room_and_collects_no_mail(fleet, secure, token, alice, bob):
    bob.room_join("release")
    secure("send", "#release", "@bob 1.4 is on staging")
    assert [message["body"] for message in bob.take()] == ["@bob 1.4 is on staging"]
    alice.send("*", "to everyone")
    bob.send("#release", "@ci I will run the smoke tests there")
    assert fleet.sql("SELECT FROM deliveries WHERE recipient LIKE 'script.ci.%'") == []


def test_it_fails_unless_the_coordinator_has_the_message(fleet, secure, token, bob, monkeypatch):
    monkeypatch.setattr("roger_ops.remote._PAUSES", (0,))
    monkeypatch.setenv("ROGER_WILCO_TOKEN", secure("token", "add", "plain", "--url", fleet.url)["token"])
    fleet.stop_coordinator()
    assert f"--id {(name := ids.mint())}" in secure.refusal("send", "bob", "hello", "--id", name)
    fleet.start_coordinator()
    assert bob.mailbox() == []
    assert [secure("send", "bob", "hello", "--id", name)["id"] for _ in range(2)] == [name, name]
    assert len(bob.mailbox()) == 1


def test_a_token_can_do_nothing_else(fleet, secure, token, bob):
    with httpx.Client(base_url=fleet.url, headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http:
        answers = [http.post(path) for path in (*(operation.path for operation in HANDLERS), "/v1/confirm")]
        answers += [http.get(path) for path in ("/v1/stream", "/v1/openapi.json")]
        assert {answer.status_code for answer in answers} == {403}
        http.post("/v1/token/send", json={"to": bob.at, "body": "hello"}, headers={"Roger-Session": "user.me"})
    assert bob.take()[0]["from"] == "fleet:script.ci.user.me"
    for option in ("--wait", "--person"):
        assert "Nothing was sent" in secure.refusal("send", "bob", "hello", option)
    assert "name of a token" in secure.refusal("host", "invite", "ci")
    assert "name of a host" in secure.refusal("token", "add", "b")
    assert secure.refusal("token", "revoke", "b").startswith("not_found")


def test_a_token_is_rotated_with_an_overlap_and_revoked_at_once(fleet, secure, token, bob, monkeypatch):
    assert secure.refusal("token", "add", "ci").startswith("already_exists")
    rotated = secure("token", "rotate", "ci", "--grace", 600)["token"]
    secure("send", "bob", "with the old one")
    fleet.advance(601)
    assert secure.refusal("send", "bob", "too late").startswith("unauthorized")
    monkeypatch.setenv("ROGER_WILCO_TOKEN", rotated)
    secure("send", "bob", "with the new one")
    secure("token", "revoke", "ci")
    assert "roger token add" in secure.refusal("send", "bob", "revoked")
    assert "revoked" in secure.run("token", "list")[1]


def test_a_token_takes_no_alias_claim_or_script_from_anybody(fleet, secure, token, bob):
    secure("send", "bob", "x", "--as", "reviewer")
    assert fleet.agent("reviewer").whoami().alias == "reviewer"
    assert secure.refusal("send", "bob", "x", "--claim", "deploy").startswith("forbidden")
    script = fleet.host("ci.local").client(script="deploy")
    script.leave(), fleet.host("ci.local").beat()
    assert secure.refusal("send", "bob", "x", "--as", "local.deploy").startswith("forbidden")


def test_me_is_the_fleets_one_user(fleet, secure, token):
    fleet.host("desk", user="operator").agent()
    assert secure("send", "@me", "the build is red")["to"] == "fleet:user.operator"
    fleet.host("other", user="tester").agent()
    assert secure.refusal("send", "@me", "x").startswith("unknown_recipient")


@pytest.mark.policy(direct_loop_stop=1, pair_events=1, undelivered=1)
def test_answers_to_it_make_no_loop_and_do_not_pile_up(secure, token, bob):
    for build in range(3):
        report = secure("send", "bob", f"build {build} failed")
        bob.take()
        answer = bob.reply(report["id"], "I will look into it")
        assert report["state"] == "accepted"
        assert (answer.cautions[0].code, bob.status(answer.id).state) == ("unread", "expired")
    with refused("forbidden", "reads nothing"):
        bob.send("fleet:script.ci.ci", "run it again", task=True)
