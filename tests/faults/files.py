"""The files that agents attach, and what they find at the paths that they are shown."""

import hashlib
from pathlib import Path

_SIZES = {0: 2, 3000: 30, 300_000: 6, 2_500_000: 1}  # with their weights. The last takes several rows in Postgres


def write(folder, rng):
    """Writes a message's files, and returns each one's hash. Some have the same bytes as other messages' files."""
    folder.mkdir(parents=True)
    hashes = {}
    for number in range(rng.choice([1, 1, 3])):
        [size] = rng.choices(list(_SIZES), list(_SIZES.values()))
        content = b"\0" * size if rng.random() < 0.2 else rng.randbytes(size)
        (path := folder / f"naïve {number}.log").write_bytes(content)
        hashes[path] = hashlib.sha256(content).hexdigest()
    return hashes


def spoil(paths):
    for path in paths:
        Path(path).write_text("edited since")


def opened(line):
    """The hash of what is at each path in the line above an envelope, or the words that stand in a path's place."""
    places = line.partition("Attached: ")[2].split(", ")
    return [hashlib.sha256(Path(p).read_bytes()).hexdigest() if Path(p).is_file() else p for p in places]
