"""In these pictures, ^ marks the terminal's cursor. A program that hides it may draw its own."""

import pytest

from roger_hostd.doorbell import line
from roger_hostd.doorbell.screen import Screen

RULE, CURSOR = "─" * 30, "\x1b[7m \x1b[0m"
LINE = "Roger-Wilco mail: type=task from=bob@app token=3fa2b1c0. Run: roger check"


def screen(picture):
    before, mark, _ = picture.partition("^")
    cursor = (len(before.rpartition("\n")[2]), before.count("\n")) if mark else None
    return Screen.styled(picture.replace("^", ""), cursor, 100)


def boxed(*rows):
    return "\n".join(["earlier", RULE, *rows, RULE, "a status line"])


EMPTY = {
    "no prompt": "ready\n^\n",
    "a prompt": "output\n> ^",
    "a named prompt": "architect> ^",
    "a box": boxed(CURSOR),
    "a box with a prompt": boxed(f"\u276f\xa0{CURSOR}"),
    "a box with sides": f"╭{RULE}╮\n│ > {CURSOR}      │\n╰{RULE}╯",
    "a dim placeholder": boxed("\u203a ^\x1b[2mAsk anything\x1b[0m"),
    "a grey placeholder under the cursor": boxed("> \x1b[7mT\x1b[27m\x1b[38;2;108;112;134mype here\x1b[39m"),
    "Gemini CLI's placeholder": boxed(f" > {CURSOR} Type your message or @path/to/file"),
    "a status line under a prompt": "> ^\n\n90% left",
}
TAKEN = {
    "a draft": "> half^",
    "a draft with no prompt": "half^",
    "a draft of punctuation": "> /^",
    "a draft behind the cursor": "> ^half",
    "a letter under the cursor": boxed("> \x1b[7mh\x1b[0m"),
    "a grey draft": "> \x1b[90mhalf\x1b[7m \x1b[0m",
    "a draft before that placeholder's words": boxed(f" > half{CURSOR} Type your message or @path/to/file"),
    "a draft in colour 2": "> ^\x1b[38;5;2mhalf",
    "a draft's second row": "> half\n  ^",
    "a draft's second row, not indented": "> half\n^",
    "a draft that just fills its row": "x" * 100 + "\n^",
    "a draft's second row, boxed": boxed("half", CURSOR),
    "a draft under an empty row": boxed("> ^", "  half"),
    "a shell's prompt": "me@box:~$ ^",
    "a password": "Password: ^",
    "a question on the row above": "Run it? [y/N]\n^",
    "a question above a prompt": "Add it? (Y)es/(N)o\n> ^",
    "a menu": "Proceed?\n ^\u276f 1. Yes\n   2. No",
    "a menu with no cursor": "Proceed?\n\x1b[7m 1. Yes \x1b[0m\n 2. No\n",
    "a picker with a search field": boxed("Models", f"> {CURSOR}", "", "→ mock"),
}


@pytest.mark.parametrize("name", [*EMPTY, *TAKEN])
def test_only_an_empty_input_is_typed_into(name):
    assert screen((EMPTY | TAKEN)[name]).is_empty(None) == (name in EMPTY)


@pytest.mark.parametrize(
    ("picture", "expected"),
    [
        (f"> {LINE}^", True),
        (boxed(f"> {LINE[:30]}", f"  {LINE[30:]}{CURSOR}"), True),
        (boxed(f"> {LINE}{CURSOR}\u200b"), True),
        (f"> x{LINE}^", False),
        (f"> {LINE}x^", False),
        (f"> {LINE}^x", False),
        (boxed(f"> {LINE}", "  ^"), True),
        (boxed("> half", f"  {LINE}^"), False),
        (f"> {LINE}\nProceed?\n^\u276f 1. Yes", False),
    ],
)
def test_enter_needs_the_line_and_nothing_else(picture, expected):
    assert screen(picture).holds(line.ANY, None) == expected


@pytest.mark.parametrize(
    ("picture", "prompt", "expected"),
    [
        ("output\n> \n\n", None, True),
        (boxed(""), None, True),
        (boxed("> Ask anything"), None, False),
        (boxed("> Ask anything"), "> Ask anything", True),
        (boxed("> Ask"), "> Ask anything", False),
        (boxed("> half", ""), None, False),
        (boxed(">") + "\nProceed?\n1. Yes\n2. No\n3. Always", None, False),
        ("output\n\n", None, False),
        ("", None, False),
    ],
)
def test_a_picture_with_no_cursor_or_style(picture, prompt, expected):
    assert Screen.plain(picture).is_empty(prompt) == expected


def test_with_a_declared_prompt_neither_a_blank_row_nor_a_question_is_the_input():
    assert screen("Done.\nYou: ^").is_empty("You:")
    assert not screen("Which branch?\n> ^").is_empty("You:")
    assert not Screen(["You: run it", ""], 1).is_empty("You:")
