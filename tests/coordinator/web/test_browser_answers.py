"""A person answers their agents in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.coordinator.mail import dead_letter
from tests.coordinator.web import scenes
from tests.coordinator.web.browsing import go, press, row

pytestmark = [pytest.mark.extended, pytest.mark.timeout(900)]


def test_tasks_are_accepted_answered_declined_and_failed_and_mail_is_marked_as_read(page, alice):
    asked = {name: alice.send("@me", f"Please {name}", task=True) for name in ("answer", "decline", "fail")}
    expect(page).to_have_title("(3) Roger-Wilco")
    row(page, "Please answer").click()
    alice.sees(asked["answer"].id, "delivered")
    press(page, "Accept")
    expect(page.locator(".task .badge")).to_have_text("accepted")
    page.get_by_label("Your answer").fill("Postgres")
    page.reload()
    expect(page.get_by_label("Your answer")).to_have_value("Postgres")
    press(page, "Answer")
    assert alice.wait(asked["answer"].id).messages[0].answer.body == "Postgres"
    for name, state in (("decline", "declined"), ("fail", "failed")):
        row(page, f"Please {name}").click()
        expect(page.locator("#panel-title")).to_have_text(f"Please {name}")
        press(page, name.title())
        expect(page.locator(".task .badge")).to_have_text(state)
    expect(page).to_have_title("Roger-Wilco")

    notes = [alice.send("@me", f"Note {n}") for n in range(3)]
    row(page, "Note 0").locator(".opener").focus()
    page.keyboard.press("e")
    alice.sees(notes[0].id, "delivered")
    expect(row(page, "Note").locator(".opener:focus")).to_be_visible()
    press(page, "Mark all as read")
    alice.sees(notes[2].id, "delivered")


def test_a_reply_says_who_gets_it_and_reaches_a_successor(fleet, page, alice, bob):
    task = alice.send("bob", "Index the table", task=True)
    go(page, "Tasks")
    row(page, "Index the table").click()
    to = page.get_by_label("To", exact=True)
    expect(to.locator("option")).to_have_text(["alice@app (asked for it)", "bob@app (has the task)"])
    to.select_option("bob@app")
    page.get_by_label("Your reply").fill("Do it concurrently")
    press(page, "Reply")
    assert [(m["body"], m.get("subject")) for m in bob.take(2)][1] == (
        "Do it concurrently",
        f"About task {task.id[-8:]}",
    )

    alice.send("@me", "Which table?")
    successor = scenes.cleared(fleet, alice)
    go(page, "Needs you")
    row(page, "Which table?").click()
    expect(page.locator(".said .author")).to_have_text("alice@app")
    page.get_by_label("Your reply").fill("users")
    press(page, "Reply")
    expect(page.locator(".said")).to_have_count(2)
    assert "users" in [m.body for m in successor.mailbox()]


def test_a_hidden_tab_keeps_its_count_and_reads_nothing(page, alice):
    first = alice.send("@me", "One", task=True)
    row(page, "One").click()
    alice.sees(first.id, "delivered")
    page.evaluate("""() => {
        Object.defineProperty(document, "hidden", { value: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }""")
    later = alice.reply(first.id, "And another thing?")
    expect(page).to_have_title("(2) Roger-Wilco")
    assert alice.status(later.id).state != "delivered"


def test_trouble_is_listed_with_what_mends_it_and_can_be_dismissed(fleet, page, alice, bob):
    letter = dead_letter(alice, bob, "Never mind", task=True)
    alice.cancel(letter.id)
    alice.activity("waiting")
    expect(row(page, "alice@app waits at a permission prompt")).to_contain_text("Answer in its terminal, on a")
    expect(row(page, "Never mind").get_by_role("button")).to_have_text(["Dismiss"])
    press(row(page, "Never mind"), "Dismiss")
    alice.activity("working")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    expect(page).to_have_title("Roger-Wilco")


@pytest.mark.policy(sends_per_minute=1000)
def test_a_word_deep_in_an_old_body_is_found_and_leads_to_its_thread(page, alice, bob):
    first = alice.send("bob", "The build is red")
    bob.reply(first.id, "I looked.\nIt is the flux_capacitor (again), in src/time.py")
    for n in range(60):
        alice.send("bob", f"Filler {n}", priority="quiet")
    page.get_by_label("Filter or search").fill("flux_capacitor (again)")
    page.get_by_role("link", name="Search all messages").click()
    expect(page.locator(".hits mark")).to_have_text(["flux_capacitor", "(again)"])
    page.locator(".hits .row").click()
    expect(page.locator(".said .author")).to_have_text(["alice@app", "bob@app"])
    page.get_by_label("Search").fill("flux_capacitor from:alice")
    expect(page.get_by_text("No message has all of these words.")).to_be_visible()
    page.get_by_label("Search").fill("flux_capacitor since:never")
    expect(page.get_by_role("alert")).to_contain_text("use a time such as")
    page.get_by_label("Search").fill("from:alice")
    expect(page.get_by_role("alert")).to_have_text("Add a word to look for.")


def test_files_are_sent_from_a_draft_and_saved_from_a_message(page, alice, tmp_path):
    (report := tmp_path / "report.html").write_bytes(b"<h1 id=made>\0\xff")
    question = alice.send("@me", "Is this right?", task=True, attach=[str(report)])
    row(page, "Is this right?").click()
    with page.expect_download() as saving:
        page.get_by_role("button", name="Download report.html").click()
    assert (saving.value.suggested_filename, saving.value.path().read_bytes()) == (report.name, report.read_bytes())
    expect(page.locator("#made")).to_have_count(0)

    files = [{"name": name, "mimeType": "text/plain", "buffer": name.encode()} for name in ("fix.patch", "wrong.txt")]
    page.locator("#files").set_input_files(files)
    expect(page.locator(".chip", has_text="9 B")).to_have_count(2)
    page.locator("#files").set_input_files(files[:1])
    expect(page.get_by_role("alert")).to_contain_text("attached already")
    page.reload()
    press(page, "Remove wrong.txt")
    press(page, "Answer")
    [attachment] = alice.wait(question.id).messages[0].answer.attachments
    assert Path(attachment.path).read_bytes() == b"fix.patch"
