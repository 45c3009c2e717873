import pytest
from playwright.sync_api import expect, sync_playwright

from tests.coordinator.web.visitor import Visitor
from tests.rig import chromium


@pytest.fixture
def person(fleet):
    return fleet.host("a", user="operator").client(person=True, workspace="app")


@pytest.fixture
def stranger(fleet):
    return fleet.closing(Visitor(fleet.url))


@pytest.fixture
def visitor(fleet, person):
    signed_in = fleet.closing(Visitor(fleet.url))
    signed_in.sign_in(person.board_link().url).raise_for_status()
    return signed_in


@pytest.fixture
def page(person, open_page):
    page = open_page(person.board_link().url)
    expect(page.locator("#link")).to_have_text("live")
    return page


@pytest.fixture
def browser():
    """One for each test: while Playwright runs, this thread can run no other event loop."""
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        running = playwright.chromium.launch(executable_path=chromium.path(), args=chromium.FLAGS)
        yield running
        running.close()


@pytest.fixture
def open_page(fleet, browser):
    """Each page has a profile of its own. None may throw, break the security policy or ask another server."""
    faults = []

    def open_page(url, **options):
        page = browser.new_context(**{"viewport": {"width": 1280, "height": 800}} | options).new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on(
            "request", lambda request: request.url.startswith(url.partition("/board/")[0]) or faults.append(request.url)
        )
        page.goto(url)
        return page

    yield open_page
    assert faults == []
