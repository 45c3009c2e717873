"""Uploads and downloads over HTTP, by hosts and by tokens."""

import hashlib
import os
import socket

import pytest

from roger_contract import limits
from tests.support.attachments import received
from tests.support.failures import error_of
from tests.support.tokens import token_for_ci


@pytest.fixture
def token(fleet):
    return token_for_ci(fleet)


def test_a_token_uploads_and_sends_and_a_hash_alone_gets_nothing(fleet, token, alice, bob, tmp_path):
    content, as_token = os.urandom(limits.REQUEST_BYTES + 1), {"Authorization": f"Bearer {token}"}
    (tmp_path / "page.html").write_bytes(content)
    file = {"name": "page.html", "size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
    first, http = alice.send("bob", "x", attach=["page.html"]), bob.host.http(bob.id)
    send = {"to": "bob@app", "body": "x", "attachments": [file]}

    assert error_of(http.post("send", json=send)) == "attachment_missing"
    assert error_of(http.post("token/send", json=send, headers=as_token)) == "attachment_missing"
    assert http.get("attachments", params={"id": first.id, "name": "page.html"}, headers=as_token).is_client_error
    assert error_of(http.get("attachments", params={"id": first.id, "name": file["sha256"]})) == "not_found"
    assert (
        error_of(http.post("send", json={"to": "alice", "body": "x", "attach": ["/etc/passwd"]})) == "validation_failed"
    )

    assert http.put("token/attachments", content=content, headers=as_token).json() | {"name": "page.html"} == file
    for wrong in ({"size": 1}, {"name": "../page.html"}):
        assert http.post("token/send", json=send | {"attachments": [file | wrong]}, headers=as_token).is_client_error
    sent = http.post("token/send", json=send, headers=as_token).json()
    answer = http.get("attachments", params={"id": sent["id"], "name": "page.html"})
    assert answer.content == content
    assert answer.headers["content-type"] == "application/octet-stream"
    assert answer.headers["content-disposition"].startswith("attachment;")
    assert received(bob, 2) == [content] * 2


@pytest.mark.extended
def test_the_command_attaches_with_a_token(fleet, token, bob, tmp_path):
    (tmp_path / "build.log").write_bytes(content := os.urandom(limits.MIB + 1))
    (tmp_path / "empty").touch()
    done = bob.host.roger("send", "bob@app", "x", "--attach", "build.log", "empty", ROGER_WILCO_TOKEN=token)
    assert done.returncode == 0, done.stderr
    assert received(bob) == [content, b""]
    assert "is a folder" in bob.host.roger("send", "bob@app", "x", "--attach", tmp_path, ROGER_WILCO_TOKEN=token).stderr


def test_an_upload_that_is_too_big_is_refused_before_its_first_byte(fleet):
    head = f"PUT /v1/attachments HTTP/1.1\r\nHost: x\r\nContent-Length: {limits.ATTACHMENT_BYTES + 1}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", fleet.coordinator.port), timeout=30) as connection:
        connection.sendall(head.encode())
        answer = connection.recv(1000)
    assert b" 413 " in answer and b"over 64 MiB" in answer
