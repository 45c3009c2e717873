"""Today's code opens what each release left on disk, and carries on from there."""

import json
import secrets
from contextlib import closing

import httpx
import pytest

from roger_contract import wire
from roger_contract.models.local import Hello
from roger_coordinator.search import index
from roger_coordinator.trust import hosts
from roger_coordinator.upkeep import indexing
from roger_hostd.storage.journal import Journal
from roger_ops import configs
from roger_ops.main import dispatch
from tests.releases import freeze, installs, scene
from tests.releases.release import MIGRATIONS, RELEASES, Release
from tests.rig.waiting import until


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Release(request.param, tmp_path)


@pytest.fixture
def database(postgres):
    postgres.execute(f"CREATE DATABASE {(name := f'release_{secrets.token_hex(6)}')}")
    yield name
    postgres.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def fleet(release, postgres, database):
    release.load(postgres.url(database))
    with closing(release.start(postgres, database)) as running:
        yield running


def as_far_as(recorded, found):
    """`found`, without the fields that have been added since."""
    if isinstance(recorded, dict) and isinstance(found, dict):
        return {key: as_far_as(recorded[key], found[key]) for key in recorded.keys() & found.keys()}
    if isinstance(recorded, list) and isinstance(found, list) and len(recorded) == len(found):
        return list(map(as_far_as, recorded, found))
    return found


def assert_it_reads_back(release, fleet):
    http = fleet.host("a").http("lead")
    assert len(release.answers) > 50
    for asked in release.answers:
        found = scene.ask(http, asked["method"], asked["params"])
        assert as_far_as(asked["answer"], found) == asked["answer"], asked["method"]


def resume(fleet, session, host="b"):
    """It names no transcript, so the daemon must remember that."""
    return fleet.host(host).client(Hello(session=session))


def reaches(client, message_id, *states):
    until(lambda: client.status(message_id).state in states, states[0], report=lambda: client.status(message_id))


def test_no_released_migration_has_been_edited(release):
    for part, folder in MIGRATIONS.items():
        released = sorted((release.folder / "migrations" / part).iterdir())
        assert released
        for old, new in zip(released, sorted(folder.iterdir())[: len(released)], strict=True):
            advice = f"{part}'s {old.name} is released, and will not run again. Put the change in a new migration."
            assert (new.name, new.read_bytes()) == (old.name, old.read_bytes()), advice


@pytest.mark.extended
def test_todays_data_can_be_frozen_and_reads_back(tmp_path, private_postgres, postgres, database):
    freeze.freeze(tmp_path / "frozen")
    release = Release(tmp_path / "frozen", tmp_path / "opened")
    release.load(postgres.url(database))
    with closing(release.start(postgres, database)) as fleet:
        assert_it_reads_back(release, fleet)


def test_the_configs_mean_what_they_meant(release):
    for name, read in (("coordinator", configs.coordinator), ("a", configs.host)):
        recorded, found = release.facts["settings"][name], read(str(release.folder / f"{name}.json"))
        assert as_far_as(recorded, json.loads(wire.encode(found))) == recorded


def test_the_database_reads_back_and_work_goes_on(release, fleet):
    assert_it_reads_back(release, fleet)
    facts = release.facts
    fleet.host("a").start(), fleet.host("b").start()
    lead, worker = resume(fleet, "lead", "a"), resume(fleet, "worker")

    for message_id, body in facts["queued"].items():
        reaches(lead, message_id, "received")
        assert lead.read(message_id).body == body
    assert lead.status(facts["withdrawn"]).state == "cancelled"
    until(lambda: facts["recalled"] not in [offer.id for offer in worker.receive().offers], "the recall")

    again = lead.send(**scene.KEYED)
    assert (again.id, again.repeat) == (facts["keyed"], True)
    worker.reply(facts["task"], "Ported", move="result")
    assert lead.status(facts["task"]).task.state == "done"
    assert fleet.host("a").client(person=True).guard_release("ping@app").released
    reaches(lead, facts["held"], "received")
    token = {"Authorization": f"Bearer {facts['token']}"}
    sent = httpx.post(f"{fleet.url}/v1/token/send", headers=token, json={"to": "lead@app", "body": "Built"})
    assert sent.json()["state"] == "accepted"


def test_its_mail_is_found_before_and_after_it_is_indexed(release, fleet, monkeypatch):
    http, task = fleet.host("a").http(), release.facts["task"]
    body = http.post("read", json={"id": task}).json()["body"]
    monkeypatch.setattr(index, "SEGMENT_POSITIONS", 4)
    for _ in range(2):
        assert task in [hit["id"] for hit in http.post("search", json={"words": body}).json()["messages"]]
        until(lambda: fleet.transact(indexing.extend) == 0 and fleet.transact(index.end) > 20, "the index")


def test_a_daemon_offers_its_mail_and_finds_the_evidence_by_itself(release, fleet):
    facts = release.facts
    fleet.stop_coordinator()  # which would make up for whatever the daemon had lost
    fleet.host("b").start()

    delivered = [facts["replay"], facts["lease"]["id"]]
    for form, mail in facts["readers"].items():
        reader = resume(fleet, form)
        offered = reader.receive()
        assert [offer.line for offer in offered.offers] == [mail["pending"]]
        scene.save(release.folder, form, offered.text)
        assert reader.verify().count == 0
        delivered += [*mail["saved"], offered.offers[0].id]
    assert facts["replay"] not in [offer.id for offer in resume(fleet, "tester").receive().offers]
    assert resume(fleet, "worker").receive().notes == facts["notes"]
    assert resume(fleet, "fetcher").ack([facts["lease"]["token"]]).acked == [facts["lease"]["token"]]

    fleet.start_coordinator()
    observer = resume(fleet, "worker")
    for message_id in delivered:
        reaches(observer, message_id, "delivered")


def test_the_journal_alone_brings_back_the_outbox(release, fleet):
    host = fleet.host("a")
    lines = [line for path in host.state_dir.glob("journal/*") for line in path.read_bytes().split(b"\n") if line]
    assert len(list(Journal(str(host.state_dir), fleet.clock).entries())) == len(lines)
    (host.state_dir / "host.sqlite").unlink()
    host.start()
    lead = resume(fleet, "lead", "a")
    for message_id, body in release.facts["queued"].items():
        reaches(lead, message_id, "accepted", "received")
        assert lead.read(message_id).body == body
    assert lead.status(release.facts["withdrawn"]).state == "cancelled"


def test_the_backup_restores(release, postgres, database):
    config = ("--config", str(release.folder / "coordinator.json"))
    assert dispatch(["restore", release.archive(), *config, "--database-url", postgres.url(database)]) == 0
    with closing(release.start(postgres, database)) as fleet:
        assert fleet.transact(lambda tx: hosts.confirm_restored(tx, None)) == ["a", "b"]
        assert_it_reads_back(release, fleet)


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_what_its_install_wrote_is_replaced_or_taken_out_exactly(release, own_home, is_upgraded):
    home = json.loads((release.folder / "home.json").read_bytes())
    installs.lay_out(own_home, home["after"])
    assert "/opt/released" in str(installs.texts(own_home))
    if is_upgraded:
        installs.install(own_home, "/opt/today")
        assert "/opt/released" not in str(installs.texts(own_home))
    assert dispatch(["uninstall"]) == 0
    assert installs.texts(own_home) == home["before"]
