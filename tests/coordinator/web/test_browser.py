import pytest
from playwright.sync_api import expect

from roger_coordinator.trust import hosts
from roger_wilco.commands import web
from tests.coordinator.mail import dead_letter
from tests.coordinator.web import scenes
from tests.coordinator.web.browsing import PHONE, go, press, row
from tests.rig.waiting import until

# The first of them may have to install Chromium.
pytestmark = [pytest.mark.extended, pytest.mark.timeout(900)]

VIEWS = ("Needs you", "Fleet", "Messages", "Tasks", "Claims", "Rooms", "Stuck", "Entities")


@pytest.mark.smoke
def test_a_link_signs_one_browser_in_until_it_signs_out_or_is_revoked(fleet, person, open_page):
    link = person.board_link().url
    page = open_page(link)
    go(page, "Fleet")
    expect(row(page, "operator")).to_be_visible()
    [cookie] = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"], cookie["path"]) == (True, "Strict", "/board/api")
    assert "code" not in page.url
    page.reload()
    expect(row(page, "operator")).to_be_visible()
    second = open_page(link)
    expect(second.get_by_role("alert")).to_contain_text("has been used")
    second.goto(person.board_link().url)
    press(second, "Sign out")
    expect(second.get_by_text("roger board --web")).to_be_visible()
    press(page, "Keys")
    fleet.transact(lambda tx: hosts.revoke(tx, "a"))
    expect(page.get_by_role("alert")).to_have_text("Your sign-in has ended.")
    expect(page.locator(".row, dialog[open]")).to_have_count(0)


def test_the_file_that_a_browser_is_handed_signs_it_in(fleet, person, browser, monkeypatch):
    monkeypatch.setenv("ROGER_WILCO_CONFIG", str(fleet.host("a").config))
    page = browser.new_page()
    page.goto(web._write_redirect(person.board_link().url, None), wait_until="commit")
    expect(page.locator("#link")).to_have_text("live")


@pytest.mark.smoke
def test_a_message_is_sent_and_followed_to_its_evidence(page, bob):
    page.get_by_role("link", name="New message").click()
    page.get_by_label("To", exact=True).fill("bbo")
    page.get_by_label("Your message").fill("Please look")
    page.get_by_label("Priority").select_option("now")
    press(page, "Send")
    expect(page.get_by_role("alert")).to_contain_text("Nobody is called bbo")  # and the draft is still there
    page.get_by_label("To", exact=True).fill("bob")
    press(page, "Send")
    done = page.locator(".timeline .done b")
    expect(done).to_have_text(["Sent", "Received"])
    [envelope] = bob.take()
    assert (envelope["body"], envelope["priority"], envelope["fromKind"]) == ("Please look", "now", "person")
    expect(done).to_have_text(["Sent", "Received", "Delivered"])
    expect(page.locator(".timeline")).to_contain_text("Evidence: transcript")
    answer = bob.reply(envelope["id"], "Which file?")
    expect(page.locator(".said .body")).to_have_text(["Please look", "Which file?"])
    bob.sees(answer.id, "delivered")
    page.get_by_label("Your reply").fill("auth.py")
    press(page, "Reply")
    assert bob.take()[0]["re"] == answer.id


def test_a_person_ranks_pings_posts_breaks_a_claim_and_retries(page, alice, bob):
    go(page, "Fleet")
    row(page, "bob").click()
    press(page, "fleet")
    expect(row(page, "bob")).to_contain_text("fleet")
    press(page, "Ping")
    assert bob.take()[0]["type"] == "ping"

    bob.room_join("dev")
    go(page, "Rooms")
    for verb in ("Join", "Leave"):
        press(row(page, "#dev"), verb)
    row(page, "#dev").click()
    page.get_by_label("Your post").fill("Good morning")
    press(page, "Join and post")
    expect(page.locator(".said")).to_contain_text("Good morning")
    expect(page.get_by_label("Your post")).to_have_value("")
    assert bob.take()[0]["room"] == "#dev"

    bob.claim("path:src/**")
    go(page, "Claims")
    press(page, "Break")
    press(page, "Back")
    assert alice.board().claims
    press(page, "Break")
    bob.release("path:src/**")
    alice.claim("path:src/**")
    press(page, "Break claim")
    expect(page.get_by_role("alert")).to_contain_text("has changed hands")
    press(page, "Back")
    press(row(page, "alice"), "Break")
    press(page, "Break claim")
    expect(page.get_by_text("Nothing is claimed.")).to_be_visible()

    letter = dead_letter(alice, bob, "Once more")
    go(page, "Stuck")
    row(page, "Once more").get_by_role("button", name="Retry").dblclick()
    expect(page.get_by_text("There are no dead letters.")).to_be_visible()
    expect(page.locator("#toast.failed")).to_have_count(0)
    alice.sees(letter.id, "received")


def test_held_mail_is_explained_and_released(page, person, alice, bob):
    person.guard_cap("bob", 0)
    held = alice.send("bob", "Wake up")
    go(page, "Fleet")
    page.get_by_role("link", name="Wake up").click()
    expect(page.locator(".timeline .failed b")).to_have_text("Held")
    go(page, "Stuck")
    press(row(page, "Wake cap"), "Release")
    press(page, "Release mail")
    alice.sees(held.id, "received")


@pytest.mark.smoke
def test_everything_that_a_session_wrote_is_shown_as_text(page, alice, bob):
    markup = "<img src=x><b id=made>\u202e"
    shown = markup.replace("\u202e", "\\u202e")
    alice.identity(display_name=markup)
    alice.room_create("dev", topic=markup)
    alice.send("#dev", markup)
    alice.claim(markup, note=markup)
    alice.send("bob", f"{markup} [[<b id=made>]]", data={markup: markup}, task=True)
    dead_letter(alice, bob, markup)
    alice.send("@me", markup, task=True)
    for view in VIEWS:
        go(page, view)
        row(page, shown).first.locator(".opener").click()
        expect(page.locator("#panel")).to_contain_text(shown)
        expect(page.locator("#made, img[src=x]")).to_have_count(0)
    assert page.evaluate("() => { try { document.body.innerHTML = 'x' } catch (e) { return e.name } }") == "TypeError"


def test_the_keyboard_is_enough_and_an_update_disturbs_no_typing(page, alice, bob):
    page.keyboard.type("3")
    expect(row(page, "bob")).to_be_visible()
    page.keyboard.type("jj")
    expect(row(page, "bob").locator(".opener")).to_be_focused()
    bob.rank(1)  # its row moves
    expect(page.locator(".row").first).to_contain_text("bob")
    page.keyboard.press("Enter")
    expect(page.locator("#panel")).to_be_focused()
    page.keyboard.type("rjust ")
    bob.claim("deploy")
    expect(page.locator("#panel")).to_contain_text("deploy")
    page.keyboard.type("checking")
    page.keyboard.press("Control+Enter")
    assert bob.take()[0]["body"] == "just checking"
    page.keyboard.press("Escape")
    page.keyboard.press("Escape")
    expect(row(page, "bob").locator(".opener")).to_be_focused()
    page.keyboard.type("/ali")
    expect(page.locator(".row .opener")).to_have_text(["alice"])
    page.keyboard.press("Escape")
    page.keyboard.type("6?")
    expect(row(page, "deploy")).to_be_visible()
    expect(page.get_by_role("dialog")).to_contain_text("Next and previous row")


def test_the_page_says_when_it_is_cut_off_and_catches_up(fleet, page, alice):
    go(page, "Fleet")
    fleet.stop_coordinator()
    expect(page.locator("#link")).to_have_text("reconnecting")
    fleet.start_coordinator()
    alice.activity("waiting")
    expect(row(page, "alice")).to_contain_text("waiting")
    expect(page.locator("#link")).to_have_text("live")


def test_a_phone_shows_every_view_in_its_width_in_light_and_dark(fleet, open_page):
    person, _ = scenes.working_day(fleet)
    fleet.agent("long-" * 7 + "name", "laptop").send("@me", "word" * 40, task=True)
    person.claim("path:" + "deep/" * 30 + "a.py", note="long " * 40)
    page = open_page(person.board_link().url, color_scheme="dark", **PHONE)
    too_wide = """() => [...document.querySelectorAll("html, main, aside, .row, .row > *")]
        .some(e => e.clientWidth > 360 || e.scrollWidth > e.clientWidth + 1)"""
    for view in VIEWS:
        go(page, view)
        assert not page.evaluate(too_wide), view
        page.locator(".opener").first.tap()
        expect(page.locator("#panel section").first).to_be_visible()
        assert not page.evaluate(too_wide), view
        page.get_by_label("Close").tap()
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 18, 22)")
    press(page, "Theme")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")


@pytest.mark.policy(live_seconds=3600)
def test_of_a_thousand_sessions_an_update_touches_only_its_own_row(fleet, person, page):
    go(page, "Fleet")
    scenes.crowd(fleet, 1000)
    expect(page.locator(".row")).to_have_count(1001)
    page.reload()  # the first change of a stream comes in parts too
    expect(page.locator(".row")).to_have_count(1001)
    page.evaluate("""() => {
        window.touched = new Set();
        new MutationObserver((records) => records.forEach(({ target }) => {
            const row = (target.closest ? target : target.parentElement)?.closest(".row");
            if (row) touched.add(row.querySelector("b").textContent);
        })).observe(document.querySelector("main"), { subtree: true, childList: true, characterData: true });
    }""")
    person.send("worker-777@project-17", "one")
    assert until(lambda: page.evaluate("() => [...touched]"), "the row to change") == ["worker-777"]
    page.get_by_label("Filter or search").fill("worker-777")
    expect(page.locator(".row .count")).to_have_text(["1"])
