import re

from tests.manual.pages import PAGES, ROOT


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
        for title in re.findall(r"(?m)^#+ (.+)", page.read_text())
    }


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name}" not in readme] == []


def test_every_function_that_a_link_names_is_in_that_file():
    missing = []
    for page in PAGES:
        for name, path in re.findall(r"\[`([a-z_0-9]+)`\]\((\.\./tests/[^)]+\.py)\)", page.read_text()):
            if f"def {name}(" not in (page.parent / path).read_text():
                missing.append(f"{page.name}: {name}")
    assert missing == []
