"""Lists the transcript readers by name, and finds a session's file."""

import glob
import os

from roger_contract.models.local import Transcript
from roger_contract.wire import invalid, unknown_feature
from roger_hostd.transcripts import claude, codex, copilot, database, gemini, muse, opencode, pi, plain, qwen, scanner
from roger_hostd.transcripts.reader import Reader

READERS: dict[str, Reader] = {
    "plain": plain.READER,
    "muse": muse.READER,
    "pi": pi.READER,
    "claude": claude.READER,
    "codex": codex.READER,
    "opencode": opencode.READER,
    "qwen": qwen.READER,
    "gemini": gemini.READER,
    "copilot": copilot.READER,
}


def scan(name: str, path: str, session: str, bookmark: scanner.Bookmark | None) -> scanner.Scan:
    reader = READERS[name]
    return (database.scan if reader.rows else scanner.scan)(reader, path, session, bookmark)


def written_file(transcript: Transcript, path: str) -> str:
    """Return the file that changes when the transcript at this path does."""
    return os.path.realpath(path) + (database.LOG_SUFFIX if READERS[transcript.format].rows else "")


def is_folder(transcript: Transcript) -> bool:
    return READERS[transcript.format].layout is not None and not transcript.path.endswith(".jsonl")


def validate(transcript: Transcript) -> None:
    path = transcript.path
    if transcript.format not in READERS:
        raise unknown_feature(
            f"There is no transcript format {transcript.format}. Use {', '.join(READERS)}.", "transcript"
        )
    if not os.path.isabs(path):
        raise invalid(f"The transcript's path must be absolute, and {path} is not.", "transcript")
    if os.path.exists(path) and not (os.path.isdir(path) if is_folder(transcript) else os.path.isfile(path)):
        raise invalid(f"{path} is not a regular file, so it cannot be a transcript.", "transcript")


def locate(transcript: Transcript, session: str) -> str | None:
    """Return the path of a session's transcript, or None if that cannot be known until the harness makes it."""
    layout = READERS[transcript.format].layout
    if not (layout and is_folder(transcript)):
        return transcript.path
    found = glob.glob(os.path.join(glob.escape(transcript.path), layout.format(session=session)))
    return max(found, key=os.path.getmtime, default=None)
