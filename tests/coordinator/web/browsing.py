"""Finding and pressing things on the page, as a person does."""

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}


def row(page, text):
    return page.locator(".row", has_text=text)


def go(page, view):
    tab = page.get_by_role("navigation").get_by_role("link", name=view)
    tab.click()
    expect(tab).to_have_attribute("aria-current", "page")


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()
