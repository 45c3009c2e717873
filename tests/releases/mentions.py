"""Finds the surface's names in the user docs, which promise them, and in the changelog, which may break them.

Only code counts, in backticks or in a fenced block. Case, `-` and `_` do not, so `--display-name` is `displayName`.
"""

import re
from functools import cache
from pathlib import Path

_FOR_DEVELOPERS = ("architecture.md", "performance.md")
_CODE = re.compile(r"^```.*?^```|`[^`]+`", re.MULTILINE | re.DOTALL)


def documented(names, checkout: Path):
    """Return those of `names` that this checkout's user docs show."""
    paths = [checkout / "README.md", *checkout.glob("docs/*.md")]
    pages = [path.read_text("utf-8") for path in paths if path.name not in _FOR_DEVELOPERS]
    sections = [_code_words(section) for page in pages for section in re.split(r"(?m)^##+ ", page)]
    on_python = [section for section in sections if "rogerwilco" in section]

    def is_shown(name):
        match name.split():
            case ["protocol" | "limit" | "variable", *_]:  # as numbers, or by the rule that each setting has a variable
                return True
            case ["command", *words, option] if option.startswith("-"):  # a page explains it far from its command
                return any(re.search(rf"{option}(?![\w-])", page) and set(words) <= _code_words(page) for page in pages)
            case ["wire", _model, key]:  # the docs seldom name the model that holds a field
                return any(_words(key) <= section for section in sections)
            case [kind, *_]:
                return any(_spelling(name) <= section for section in (on_python if kind == "python" else sections))

    return list(filter(is_shown, names))


def is_in_upgrade_steps(name, changelog, since):
    """Whether one item under an "Upgrading" heading, of a release after `since`, spells out this name."""
    later = re.split(rf"(?m)^## \W*{re.escape(since)}(?:\.0)?(?![.\d])", changelog)[0]
    sections = re.findall(r"(?ms)^#+ Upgrading[^\n]*(.*?)(?=^#+ |\Z)", later)
    items = (item for section in sections for item in re.split(r"(?m)^[-*|] ", section))
    return any(_spelling(name) <= _code_words(item) for item in items)


def _spelling(name):
    """The words of a name that a user would write."""
    match name.split():
        case ["command", *words]:
            words = [word for word in words if not word.isupper()]  # nobody types a positional argument's name
        case ["config", _model, key]:
            words = [key]
        case ["route", _method, path, *parameter]:
            words = [path.removeprefix("/v1"), *parameter]
        case ["python", "method", *words] | [_, *words]:
            pass
    return _words(" ".join(words) or name)


@cache
def _code_words(markdown):
    return _words(" ".join(_CODE.findall(markdown)))


def _words(code):
    return set(re.findall(r"[a-z0-9]+", re.sub(r"[-_]", "", code.lower())))
