import os
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from roger_contract import trust
from roger_coordinator.trust import hosts, sign_ins
from roger_coordinator.web.actions import ACTIONS
from tests.coordinator.web.visitor import KEY, Visitor, code_of
from tests.support.failures import error_of, refused
from tests.support.fleet import ROGER


def test_nothing_is_shown_without_a_sign_in_even_on_loopback(fleet, person, stranger):
    link = person.board_link().url
    for headers in ({}, {KEY: code_of(link)}, {"Authorization": f"Bearer {fleet.host('a').credential}"}):
        answers = [stranger.post(name, json={}, headers=headers) for name in ACTIONS]
        answers.append(stranger.get("events", headers=headers))
        assert {(answer.status_code, error_of(answer)) for answer in answers} == {(401, "unauthorized")}


def test_a_link_becomes_a_cookie_once_and_only_digests_are_stored(fleet, person, stranger):
    link = person.board_link().url
    assert link.startswith(f"{fleet.url}/board/#code=")
    assert httpx.get(link).status_code == 200  # as a chat program's preview would
    cookie, *attributes = stranger.sign_in(link).headers["set-cookie"].split("; ")
    assert set(attributes) == {"HttpOnly", "SameSite=strict", f"Max-Age={sign_ins.SIGN_IN_SECONDS}"}
    assert stranger.is_signed_in
    assert error_of(fleet.closing(Visitor(fleet.url)).sign_in(link)) == "unauthorized"
    [(stored,)] = fleet.sql("SELECT encode(digest, 'escape') || s::text FROM sign_ins s")
    for secret in (code_of(link), cookie.partition("=")[2], stranger.headers[KEY]):
        assert secret not in stored


def test_the_cookie_is_secure_when_the_page_came_over_https(person, stranger):
    stranger.headers.update({"Origin": "https://roger.example.com", "Sec-Fetch-Site": "same-origin"})
    assert "Secure" in stranger.sign_in(person.board_link().url).headers["set-cookie"].split("; ")


def test_neither_half_of_a_sign_in_is_enough(visitor, stranger):
    [cookie] = visitor.cookies.values()
    stranger.headers.update({"Cookie": f"{sign_ins.cookie_name('')}={cookie}"})
    assert not stranger.is_signed_in
    visitor.cookies.clear()
    assert not visitor.is_signed_in


def test_links_and_sign_ins_expire_and_are_cleared_away(fleet, person, visitor, stranger):
    link = person.board_link().url
    fleet.advance(sign_ins.LINK_SECONDS + 1, sweep=False)
    assert error_of(stranger.sign_in(link)) == "unauthorized"
    assert visitor.is_signed_in
    fleet.advance(sign_ins.SIGN_IN_SECONDS, sweep=False)
    assert not visitor.is_signed_in
    person.board_link()
    assert len(fleet.sql("SELECT FROM sign_ins")) == 1


@pytest.mark.parametrize("ending", ["revocation", "rotation", "sign-out"])
def test_an_ended_sign_in_closes_its_stream_and_never_comes_back(fleet, visitor, stranger, ending):
    stranger.headers.update(visitor.headers)
    stranger.cookies.update(visitor.cookies)
    with stranger.changes() as changes:
        next(changes)
        if ending == "revocation":
            fleet.transact(lambda tx: hosts.revoke(tx, "a"))
            fleet.transact(lambda tx: hosts.add(tx, "a"))
        elif ending == "rotation":
            new = trust.new_credential()
            fleet.transact(lambda tx: hosts.grant(tx, "a", new))
            fleet.transact(lambda tx: hosts.confirm(tx, new))
        else:
            visitor.ask("sign-out")
            assert not visitor.cookies
        list(changes)
    assert not stranger.is_signed_in


def test_a_new_link_takes_the_place_of_the_browsers_last_sign_in(fleet, person, visitor):
    visitor.sign_in(person.board_link().url).raise_for_status()
    assert (visitor.is_signed_in, len(visitor.cookies), len(fleet.sql("SELECT FROM sign_ins"))) == (True, 1, 1)


def test_any_replica_serves_a_sign_in_and_ends_its_streams_when_it_stops(fleet, visitor):
    del visitor.headers["Origin"]
    with ExitStack() as streams:
        with fleet.replica() as url:
            visitor.base_url = f"{url}/board/api"
            changes = streams.enter_context(visitor.changes())
            assert next(changes)["me"] == "user.operator"
        list(changes)


def test_only_a_person_gets_a_link(fleet, person, alice):
    with refused("forbidden", "roger board --web"):
        alice.board_link()
    person.whoami()
    token = trust.new_credential()
    fleet.transact(lambda tx: hosts.grant(tx, "ci", token, token=True))
    headers = {"Authorization": f"Bearer {token}", "Roger-Session": "user.operator"}
    assert error_of(httpx.post(f"{fleet.url}/v1/board_link", headers=headers)) == "forbidden"


def test_the_command_prints_a_link_for_the_user_whichever_session_it_names(fleet, person, alice, stranger):
    host = fleet.host("a")
    [link] = host.roger("board", "--web", ROGER_WILCO_SESSION=alice.id).stdout.splitlines()
    stranger.sign_in(link)
    assert stranger.overview()["me"] == "user.operator"
    assert set(host.json("board", "--web")) == {"url", "expiresAt"}


def test_a_browser_is_opened_only_at_a_terminal_and_the_link_is_not_in_its_arguments(fleet, person, stranger, tmp_path):
    browser, opened = tmp_path / "browser", tmp_path / "opened"
    browser.write_text(f'#!/bin/sh\nprintf %s "$1" > "{opened}"\n')
    browser.chmod(0o700)
    fleet.host("a").roger("board", "--web", BROWSER=str(browser))
    assert not opened.exists()
    screen, terminal = os.openpty()
    with open(screen, "rb"), open(terminal, "wb"):
        command = [ROGER, "board", "--web", "--config", fleet.host("a").config]
        subprocess.run(command, stdout=terminal, env=os.environ | {"BROWSER": str(browser)}, check=True)
    page = Path(opened.read_text().removeprefix("file://"))
    assert page.parent == fleet.host("a").state_dir
    assert ("code" not in page.name, page.stat().st_mode & 0o777) == (True, 0o600)
    assert stranger.sign_in(re.search(r'url=(.*?)"', page.read_text())[1]).is_success


def test_requests_from_other_sites_are_refused(fleet, person, visitor):
    link = person.board_link().url
    request = {"to": "@me", "body": "x"}
    for headers in (
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert error_of(visitor.post("send", json=request, headers=headers)) == "forbidden"
        assert error_of(visitor.get("events", headers=headers)) == "forbidden"
        assert error_of(visitor.post("sign-in", json={"code": code_of(link)}, headers=headers)) == "forbidden"
    preflight = visitor.options("send", headers={"Access-Control-Request-Method": "POST"})
    assert not [name for name in preflight.headers if name.startswith("access-control")]
    del visitor.headers[KEY]  # as from a form
    assert error_of(visitor.post("send", json=request)) == "forbidden"
    assert fleet.sql("SELECT FROM messages") == []


def test_the_page_is_served_whole_under_a_strict_policy(fleet, stranger):
    with httpx.Client(base_url=f"{fleet.url}/board/", follow_redirects=True) as http:
        page = http.get(fleet.url)
        assert page.url == http.get(f"{fleet.url}/board").url == f"{fleet.url}/board/"
        files = [http.get(name).raise_for_status() for name in re.findall(r'(?:href|src)="(.*?)"', page.text)]
        assert {http.get(name).status_code for name in ("..%2Froutes.py", "routes.py", "api/")} == {404}
    for answer in (page, *files, stranger.get("events")):
        policy = answer.headers["content-security-policy"]
        assert policy.startswith("default-src 'none'") and "frame-ancestors 'none'" in policy
        assert not re.search(r"unsafe|\*|http|data:", policy)
        assert answer.headers["x-content-type-options"] == "nosniff"
