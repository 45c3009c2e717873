"""Judges what a pane's input holds, from a picture of the pane. No I/O.

Whatever is not plainly an input that holds what is expected counts as something else: a draft, a menu or a
question. To wait for nothing costs time, while Enter in the wrong place may approve anything.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

_SIDES = "│┃║▌▏▕"
_RULE = re.compile(r"[╭╰┌└╔╚]?[─━═▀▄]{2}.*[─━═▀▄]{8}.*")
# Not $, # or %, which are a shell's, and not a colon, which ends a question.
_PROMPT = r"(?:[\w-]{0,24}>|>>>|[\u276f\u203a\u27e9»➜→▶])"
_QUESTION = re.compile(r"[\[(]y(es)?\)?(es)?/\(?no?\b|press (enter|return|any key)|enter to (confirm|select)", re.I)
_ESCAPE = re.compile(r"\x1b\[([\d;:]*)m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x0e\x0f]")
# Gemini CLI's placeholders, which are not faint in every theme.
_PLACEHOLDER = re.compile(r"(?:Typeyourmessageor@path/to/file|Press'Esc'forNORMALmode\.)$")
_WRAPPED_ROWS = 12
_STATUS_ROWS = 4


class Cell(NamedTuple):
    character: str
    faint: bool
    inverse: bool


@dataclass(frozen=True)
class Screen:
    rows: list[str]
    caret: int | None
    """The row that typing goes to, with its placeholder taken out. None if no row is."""
    may_continue: bool = True
    """Whether a blank row there may be the end of a longer input: it is indented, or the row above is full."""

    @classmethod
    def styled(cls, picture: str, cursor: tuple[int, int] | None, width: int) -> "Screen":
        """Read a picture with styles. A program that hides the cursor draws one inverse cell; a dialog has neither."""
        cells = _cells(picture)
        rows = ["".join(cell.character for cell in row) for row in cells]
        cursor = cursor or _drawn_cursor(cells)
        if cursor is None or cursor[1] >= len(rows):
            return cls(rows, None)
        x, y = cursor
        rest = [cell for cell in cells[y][x:] if _squashed(cell.character)]
        if len(rest) > 1 and rest[0].inverse:  # it may stand on a placeholder's first letter
            rest = rest[1:]
        if all(cell.faint for cell in rest) and not any(cell.inverse for cell in rest):
            rows[y] = rows[y][:x]
        return cls(rows, y, x > 0 or (y > 0 and len(rows[y - 1].rstrip()) >= width))

    @classmethod
    def plain(cls, picture: str) -> "Screen":
        """Read a picture with no cursor. The input is the last box near the bottom, or else the last row."""
        rows = picture.rstrip().splitlines()
        rules = [y for y, row in enumerate(rows) if _is_rule(row)]
        if len(rules) > 1 and rules[-1] - rules[-2] > 1 and len(rows) - 1 - rules[-1] <= _STATUS_ROWS:
            written = [y for y in range(rules[-2] + 1, rules[-1]) if _squashed(rows[y])]
            return cls(rows, written[-1] if written else rules[-2] + 1)
        return cls(rows, len(rows) - 1 if rows else None)

    def is_empty(self, prompt: str | None) -> bool:
        """Tell whether the caret is in an empty input. `prompt` is the one that the agent has declared."""
        if self.caret is None:
            return False
        text = _PLACEHOLDER.sub("", _squashed(self.rows[self.caret]))
        if prompt and not text:  # it has not come back to its prompt yet
            return False
        if not (text or self._is_boxed(self.caret)):
            above = "".join(self.rows[self.caret - 1 : self.caret]).lstrip()
            if self.may_continue or re.match(rf"{_PROMPT}\s+\S", above):
                return False
        if prompt and prompt[0].isalnum() and text != _squashed(prompt):  # a bare mark is then a question's
            return False
        return bool(re.fullmatch(_prompts(prompt), text)) and self._stands_alone(self.caret, has_prompt=bool(text))

    def holds(self, pattern: str, prompt: str | None) -> bool:
        """Tell whether the input is this and nothing else. The pattern has no spaces, since rows may wrap anywhere."""
        if self.caret is None:
            return False
        for top in range(self.caret, max(self.caret - _WRAPPED_ROWS, -1), -1):
            text = _squashed("".join(self.rows[top : self.caret + 1]))
            if found := re.fullmatch(f"({_prompts(prompt)}){pattern}", text):
                return self._stands_alone(top, has_prompt=bool(found[1]))
        return False

    def _is_boxed(self, y: int) -> bool:
        return 0 < y < len(self.rows) - 1 and _is_rule(self.rows[y - 1]) and _is_rule(self.rows[y + 1])

    def _stands_alone(self, top: int, *, has_prompt: bool) -> bool:
        """Tell whether the rest of the input's box is blank, and no question stands next to it."""
        assert self.caret is not None
        above = [row for row in reversed(self.rows[:top]) if _squashed(row)]
        below = [row for row in self.rows[self.caret + 1 :] if _squashed(row)]
        if any(_QUESTION.search(row) for row in [*above[:1], *below[:_STATUS_ROWS]]):
            return False
        if not any(map(_is_rule, below)):
            return has_prompt or not below
        return _is_rule(below[0]) and (has_prompt or not above or _is_rule(above[0]))


def _prompts(own: str | None) -> str:
    return f"{re.escape(_squashed(own or ''))}|{_PROMPT}|"


def _squashed(text: str) -> str:
    return re.sub(rf"[\s\u200b{_SIDES}]", "", text)  # some programs keep their cursor on a space of no width


def _is_rule(row: str) -> bool:
    return bool(_RULE.fullmatch(row.strip()))


def _drawn_cursor(cells: list[list[Cell]]) -> tuple[int, int] | None:
    for y in reversed(range(len(cells))):
        if len(inverse := [x for x, cell in enumerate(cells[y]) if cell.inverse]) == 1:
            return inverse[0], y
    return None


def _cells(picture: str) -> list[list[Cell]]:
    rows: list[list[Cell]] = [[]]
    style = _Style()  # it carries over from row to row
    for index, piece in enumerate(_ESCAPE.split(picture)):
        if index % 2 == 0:
            for character in piece:
                if character == "\n":
                    rows.append([])
                else:
                    rows[-1].append(Cell(character, style.dim or style.grey, style.inverse))
        elif piece is not None:
            style.apply(piece)
    return rows


@dataclass
class _Style:
    dim: bool = False
    grey: bool = False
    inverse: bool = False

    def apply(self, parameters: str) -> None:
        codes = (int(code.partition(":")[0] or 0) for code in parameters.split(";"))
        for code in codes:
            if code in (38, 48, 58):
                colour = [next(codes, 0) for _ in range(3 if next(codes, 0) == 2 else 1)]
                self.grey = _is_grey(colour) if code == 38 else self.grey
            elif code == 0:
                self.dim = self.grey = self.inverse = False
            elif code in (2, 22):
                self.dim = code == 2
            elif code in (7, 27):
                self.inverse = code == 7
            elif 30 <= code <= 39 or 90 <= code <= 97:
                self.grey = code == 90


def _is_grey(colour: list[int]) -> bool:
    if len(colour) == 1:
        return colour[0] == 8 or 240 <= colour[0] <= 248
    return max(colour) - min(colour) < 32 and 88 <= max(colour) <= 168
