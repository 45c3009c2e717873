import io
import json
import logging
import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import httpx

from roger_contract import trust
from roger_coordinator.trust import authority
from tests.ops.trust.admin import Configured


def redeem(fleet, code, credential):
    headers = {"Authorization": f"Bearer {code}"}
    return httpx.post(f"{fleet.url}/v1/join", json={"credential": credential}, headers=headers, trust_env=False)


def test_a_machine_joins_over_tls_with_one_code(fleet, secure, alice, own_home, caplog):
    status, code, advice = secure.run("host", "invite", "laptop")
    assert (status, "works once" in advice) == (0, True)
    assert [invited["hostId"] for invited in secure("host", "list")["invitations"]] == ["laptop"]
    assert "the link works" in secure.run("join", f"{code[:60]}\n  {code[60:]}")[1]
    assert [record.message for record in caplog.records if record.levelno >= logging.ERROR] == []

    config = own_home / ".config/roger-wilco/host.json"
    assert stat.S_IMODE(config.stat().st_mode) == 0o600
    assert json.loads(config.read_text())["coordinatorUrl"] == secure.https_url
    far = Configured(fleet, "laptop", config).agent("far")
    sent = alice.send("far", "over TLS")
    assert [message["id"] for message in far.take()] == [sent.id]
    assert (secure.listed("laptop")["live"], secure("host", "list")["invitations"]) == (True, [])
    assert "has been used" in secure.refusal("join", code, "--config", "second.json")


def test_a_code_is_read_from_a_file_that_a_mail_has_wrapped(admin, monkeypatch):
    code = admin.invite("laptop")
    saved = f"\r\n{code[:60]}\r\n{code[60:]}\r\n".encode("utf-8-sig")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(saved)))
    assert admin("join", "-")["hostId"] == "laptop"


def test_a_code_expires_and_is_replaced_or_withdrawn(fleet, admin):
    brief, replaced, revoked = admin.invite("x", "--ttl", 60), admin.invite("y"), admin.invite("z")
    current = admin.invite("y")
    admin("host", "revoke", "z")
    fleet.advance(61)
    assert "has expired" in admin.refusal("join", brief)
    for code in (replaced, revoked):
        assert "withdrawn or replaced" in admin.refusal("join", code)
    assert admin("join", current)["hostId"] == "y"
    assert admin.refusal("host", "invite", "y").startswith("already_exists")


def test_of_many_who_race_for_a_code_one_wins_and_may_ask_again(fleet, admin):
    code, credentials = admin.invite("x"), [trust.new_credential() for _ in range(5)]
    with ThreadPoolExecutor(5) as pool:
        statuses = list(pool.map(lambda credential: redeem(fleet, code, credential).status_code, credentials))
    assert sorted(statuses) == [200, 401, 401, 401, 401]
    assert redeem(fleet, code, winner := credentials[statuses.index(200)]).status_code == 200
    admin("host", "revoke", "x")
    assert redeem(fleet, code, winner).status_code == 401


def test_no_secret_goes_to_a_server_with_another_ca(fleet, secure):
    code, other = secure.invite("x"), authority.create("fleet", datetime.now(UTC))
    fleet.sql("UPDATE authority SET certificate = $1, private_key = $2", other.certificate, other.private_key)
    secure.reconfigure(tls="private")
    assert "does not have the CA" in secure.refusal("join", code)
    assert fleet.sql("SELECT used_for FROM invitations")[0][0] is None


def test_a_mistake_on_the_new_machine_does_not_cost_the_code(fleet, admin, alice):
    code, before = admin.invite("x"), alice.host.config.read_text()
    assert "was left alone" in admin.refusal("join", code, "--config", alice.host.config)
    assert "Cannot write" in admin.refusal("join", code, "--config", alice.host.config / "host.json")
    for damaged in (code[:-1], code[:20] + code[25:], code.replace("rwi_", "rwt_"), "rwi_e30." + "a" * 43):
        assert "Copy it again" in admin.refusal("join", damaged)
    assert alice.host.config.read_text() == before
    assert admin("join", code)["hostId"] == "x"


def test_no_secret_reaches_a_log_an_error_or_the_database(fleet, secure, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    host, token = secure.join("x"), secure("token", "add", "ci")["token"]
    code = secure("host", "rotate", "x")["code"]
    monkeypatch.setenv("ROGER_WILCO_TOKEN", token)
    said = [secure.refusal("send", "nobody", "hello"), secure.refusal("send", "a", "b", token)]
    for secret in (code, token, host.credential):
        said += [secure.refusal("join", code, secret), secure.refusal("host", "revoke", secret)]
        said += [secure.refusal("token", "revoke", secret)]
    tables = fleet.sql("SELECT c::text FROM credentials c UNION ALL SELECT i::text FROM invitations i")
    secure("host", "revoke", "x")
    secure("token", "revoke", "ci")
    said += [secure.refusal("join", code, "--config", host.config), secure.refusal("send", "@me", "hello")]
    everything = str([said, tables, caplog.text, trust.read_code(trust.TOKEN, token)])
    assert [secret for secret in (code, token, host.credential) if secret[-20:] in everything] == []
    assert "hunter2" not in secure.refusal("host", "invite", "y", "--url", "https://me:hunter2@localhost")
