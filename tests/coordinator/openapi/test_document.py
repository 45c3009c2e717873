"""What generated requests do not reach: the stream, the list of routes, and the cases that they once found."""

import json

import httpx
import jsonschema_rs
import schemathesis

from roger_contract import trust
from roger_coordinator import app
from roger_coordinator.trust import invitations
from tests.support import schemas


def test_the_document_is_valid_and_has_every_route(fleet):
    served = fleet.host().http().get("openapi.json").json()
    assert served == schemas.OPENAPI
    schemathesis.openapi.from_dict(served).validate()
    for schema in (schemas.WIRE, schemas.ENVELOPE):
        jsonschema_rs.meta.validate(schema)

    routed = app.create(None, None, None)
    assert set(served["paths"]) == {route.path for route in routed.routes if not route.path.startswith("/board")} - {
        "/"
    }


def test_every_kind_of_event_fits_its_schema(fleet, alice, bob):
    bob.host.stop()
    alice.claim("path:src", note="mine", ttl=60)
    alice.nudge(alice.send("bob", "x", expires_in=60).id)
    seen = set()
    with bob.host.http().stream("GET", "stream", headers={"Roger-Daemon": "new"}) as answer:
        assert answer.headers["content-type"].startswith("text/event-stream")
        for line in filter(None, answer.iter_lines()):
            seen |= schemas.check("Event", json.loads(line.removeprefix("data: "))).keys()
            if "caughtUp" in seen:
                break
    assert seen >= {"namespace", "host", "ticket", "deliveries", "directives", "claims"}


def test_a_replay_is_not_lost_to_its_spelling(fleet):
    with fleet.host().http().stream("GET", "stream?replay=1") as answer:
        assert answer.status_code == 422


def test_a_wrong_method_is_told_the_right_one(fleet):
    answer = fleet.host().http().get("send")
    assert (answer.status_code, answer.headers["Allow"]) == (405, "POST")


def test_joining_with_a_credential_that_is_in_use_spares_the_invitation(fleet):
    code = trust.new_code(trust.INVITATION, fleet.url, "new", None)
    fleet.transact(lambda tx: invitations.issue(tx, "new", code, 600))
    with httpx.Client(base_url=fleet.url, headers={"Authorization": f"Bearer {code}"}) as http:
        taken = http.post("/v1/join", json={"credential": fleet.host("a").credential})
        assert taken.json()["error"]["code"] == "already_exists"
        assert http.post("/v1/join", json={"credential": trust.new_credential()}).json()["hostId"] == "new"
    assert fleet.host("a").http().post("about").json()["host"] == "a"
