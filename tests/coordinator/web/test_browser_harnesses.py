"""A real harness asks its user, who is notified, answers in Chromium, and so lets it go on."""

import json

import pytest
from playwright.sync_api import expect

from tests.adapters.conformance.claude import ClaudeDriver
from tests.adapters.conformance.pi import PiDriver
from tests.coordinator.web.browsing import PHONE, press, row
from tests.rig.replies import Call, Shell
from tests.support import git
from tests.support.certificates import self_signed
from tests.support.proxy import Proxy

pytestmark = [pytest.mark.extended, pytest.mark.timeout(900)]

QUESTION = "Shall I drop the old table?"


@pytest.mark.parametrize(
    ("kind", "screen", "is_secure"),
    [(PiDriver, {}, False), (ClaudeDriver, PHONE, True)],
    ids=["pi, at a desk", "claude, on a phone over TLS"],
)
def test_an_agent_asks_the_person_is_notified_and_answers_and_it_goes_on(
    fleet, open_page, tmp_path, kind, screen, is_secure
):
    notified = tmp_path / "notified"
    link = {"coordinatorUrl": Proxy(fleet, self_signed(tmp_path)).url, "caFile": "ca.pem"} if is_secure else {}
    host = fleet.host("a", user="operator", notifyCommand=["tee", str(notified)], **link)
    agent = fleet.closing(kind(tmp_path / "home", host, cwd=git.repository(tmp_path / "app")))
    agent.install()
    agent.start()
    page = open_page(host.json("board", "--web")["url"], ignore_https_errors=is_secure, **screen)
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert [cookie["secure"] for cookie in page.context.cookies()] == [is_secure]

    agent.begin(Call("roger_send", {"to": "@me", "body": QUESTION, "task": True, "wait": 90}), Shell("touch dropped"))
    agent.until(lambda: notified.exists() and notified.read_text().strip(), "the notification")
    assert json.loads(notified.read_text())["body"] == QUESTION
    expect(page).to_have_title("(1) Roger-Wilco")
    assert not (agent.cwd / "dropped").exists()

    row(page, QUESTION).get_by_role("link", name="Answer", exact=True).click()
    expect(page.get_by_label("Your answer")).to_be_focused()
    page.keyboard.type("Yes, it has a backup")
    press(page, "Answer")
    agent.model.wait(lambda request: any("Yes, it has a backup" in result for result in request.results))
    agent.until((agent.cwd / "dropped").exists, "the agent to go on")
    expect(page.locator(".task .badge")).to_have_text("done")
    expect(page).to_have_title("Roger-Wilco")
