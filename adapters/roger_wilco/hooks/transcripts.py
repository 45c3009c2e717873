"""Reads the end of a harness's transcript, for the signs of what fires no hook."""


def read_from(path: str, start: int) -> bytes:
    """Return a transcript from an offset on. It is empty if it is not written yet."""
    try:
        with open(path, "rb") as file:
            file.seek(start)
            return file.read()
    except OSError:
        return b""
