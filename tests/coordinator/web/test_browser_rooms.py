"""A room on the web board, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.coordinator.web.browsing import go, row

pytestmark = [pytest.mark.extended, pytest.mark.timeout(900)]


def test_it_shows_a_tasks_moves_and_marks_a_post_for_as_long_as_it_is_held(page, person, alice, bob):
    alice.room_create("dev", task_flows=True), bob.room_join("dev"), person.room_join("dev")
    go(page, "Rooms")
    row(page, "#dev").click()
    task = alice.send("#dev", "@bob build it", task=True).id
    bob.take()
    bob.reply(task, "<b>built</b>", move="result")
    expect(page.get_by_role("link", name=f"Task {task[-8:]} (bob@app) is done: <b>built</b>")).to_be_visible()

    person.guard_cap("bob", 0)
    alice.send("#dev", "@bob one more thing")
    post = page.locator(".said", has_text="one more thing")
    expect(post).to_contain_text("held from bob@app")
    person.guard_cap("bob")
    expect(post).not_to_contain_text("held")


def test_it_says_who_can_read_a_linked_room(page, person):
    person.room_join("dev")
    go(page, "Rooms")
    row(page, "#dev").click()
    warning = page.get_by_text(person.room_link("dev", "wss://relay.example", "team").link.warning)
    expect(warning).to_be_visible()
    person.room_unlink("dev")
    expect(warning).to_have_count(0)
