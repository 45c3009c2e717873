"""Many small writes as one. Each system call wakes the reader, which costs more than the line that it carries."""

from collections.abc import Callable


class Burst:
    """The first line in a turn of the event loop leaves at once, and the rest together after that turn."""

    def __init__(self, write: Callable[[bytes], None], call_soon: Callable[[Callable[[], None]], object]) -> None:
        self._write, self._call_soon = write, call_soon
        self._lines: list[bytes] | None = None
        self.size = 0  # of what is held back

    def write(self, line: bytes) -> None:
        if self._lines is None:
            self._lines = []
            self._write(line)
            self._call_soon(self.flush)
        else:
            self._lines.append(line)
            self.size += len(line)

    def flush(self) -> None:
        lines, self._lines, self.size = self._lines, None, 0
        if lines:
            self._write(b"".join(lines))
