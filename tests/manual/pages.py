"""The manual's pages, and the examples in them.

A fenced block with a language is an example, and `test_examples.py` runs it. `text`, or no language, is a picture.
JSON also says what it is, as in ```json coordinator. After `# → ` stands something that the block must print.
A comment on the line above a block exempts it:

    <!-- not run: THE REASON -->
    <!-- run by: tests/THE_FILE.py -->
"""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("adapters/*/README.md")])

_FENCED = re.compile(r"(?m)^(?:<!-- (?:not run: (.+)|run by: (.+)) -->\n)?```(\w*) ?(.*)\n((?s:.*?))^```$")


@dataclass
class Block:
    page: Path
    line: int
    reason: str | None
    runner: str | None
    language: str
    kind: str
    text: str

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"

    @property
    def is_run_here(self):
        return self.language not in ("", "text") and not (self.reason or self.runner)

    @property
    def prints(self):
        return re.findall(r"# → (.+)", self.text)


def blocks(page):
    text = page.read_text()
    return [Block(page, text.count("\n", 0, found.start(3)) + 1, *found.groups()) for found in _FENCED.finditer(text)]


BLOCKS = [block for page in PAGES for block in blocks(page)]
