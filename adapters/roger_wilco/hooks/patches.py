"""Reads the patches with which OpenAI's models edit files."""

_FILE_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


def files(patch: str) -> list[str]:
    lines = map(str.strip, patch.split("\n"))
    return [line.partition(": ")[2] for line in lines if line.startswith(_FILE_HEADERS)]
