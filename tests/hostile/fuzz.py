"""`make fuzz`: each property under a coverage-guided fuzzer, and then a search for more than linear time.

    python -m tests.hostile.fuzz [SECONDS [PROPERTY...]]

An input that fails is saved in .fuzz/, beside the corpus, from which the next run goes on.
"""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from itertools import permutations
from pathlib import Path

FOLDER = Path(".fuzz")
_SIZE = 64 * 1024  # the largest body
_NOTICEABLE_SECONDS = 0.02


def fuzz_one(name, seconds):
    """libFuzzer ends the process."""
    import atheris

    with atheris.instrument_imports(include=["roger_contract", "roger_hostd"]):
        from tests.hostile import properties, samples
    holds, corpus, words = getattr(properties, name), FOLDER / name, FOLDER / f"{name}.dict"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(samples.SEEDS[holds]):
        (corpus / f"seed-{number}").write_bytes(properties.raw(seed))
    # Coverage does not see into regular expressions or JSON, so their tokens are given.
    short = [properties.raw(piece) for piece in samples.PIECES[holds] if len(piece) < 60]
    words.write_text("".join('"' + "".join(f"\\x{byte:02x}" for byte in piece) + '"\n' for piece in short))
    options = {
        "max_total_time": seconds,
        "max_len": 2000,
        "timeout": 10,
        "dict": words,
        "artifact_prefix": f"{corpus}-",
    }
    arguments = [name, str(corpus), *(f"-{key}={value}" for key, value in options.items())]
    atheris.Setup(arguments, lambda data: holds(data.decode(errors="surrogateescape")))
    atheris.Fuzz()


def parsers():
    """For each property, the parser alone, at its real limits."""
    from roger_contract import addresses, entities, envelope, globs, limits
    from roger_contract.guards import prose
    from roger_hostd.api import frames
    from roger_hostd.transcripts import plain
    from tests.hostile.properties import raw, request_in, scanned

    def glob(text):
        one, other = (f"path:{half[: limits.CLAIM_KEY_BYTES]}" for half in (text, text[::-1]))
        globs.Comparison().conflict(globs.normal_key(one), globs.normal_key(other))

    return {
        "lines": lambda text: frames.Lines().feed(raw(text)),
        "frame": lambda text: request_in(raw(text)),
        "transcript": lambda text: scanned(plain.READER, raw(text)),
        "sightings": lambda text: list(envelope.sightings(text)),
        "address": addresses.parse,
        "references": lambda text: [entities.canonical(label) for label, _ in entities.references(text)],
        "glob": glob,
        "mentions": lambda text: prose.mentions("@a " + text),
    }


def superlinear(parse, pieces):
    """Inputs made of long runs of two pieces, that cost over twice as much for each byte at four times the size."""
    from roger_contract.errors import RogerError

    def cost(text):
        began = time.process_time()
        with suppress(RogerError):
            parse(text)
        return time.process_time() - began

    shapes = {
        "a…b…": lambda a, b, n: a * n + b * n,
        "abab…": lambda a, b, n: (a + b) * n,
        "a…ba…": lambda a, b, n: a * n + b + a * (n - 1),
        "ba…b": lambda a, b, n: b + a * n + b,
    }
    for a, b in permutations(pieces, 2):
        for name, shape in shapes.items():
            large, small = (shape(a, b, max(size // len(a + b), 1)) for size in (_SIZE, _SIZE // 4))
            if all((spent := cost(large)) > _NOTICEABLE_SECONDS and spent > 8 * cost(small) for _ in range(3)):
                yield f"{name} with a={a[:20]!a}, b={b[:20]!a}"


def main(seconds="20", *names):
    from tests.hostile import properties, samples

    os.nice(15)
    failed = False
    for name, parse in parsers().items():
        if names and name not in names:
            continue
        done = subprocess.run([sys.executable, "-m", __spec__.name, "--one", name, seconds], capture_output=True)
        said = (done.stdout + done.stderr).decode(errors="replace")
        slow = list(superlinear(parse, samples.PIECES[getattr(properties, name)]))
        print(f"{name}:", said[-3000:] if done.returncode else re.search(r"Done (\d+ runs)", said)[1], flush=True)
        print(*(f"  more than linear: {shape}\n" for shape in slow), sep="", end="")
        failed |= bool(done.returncode or slow)
    return int(failed)


if __name__ == "__main__":
    sys.exit(fuzz_one(*sys.argv[2:]) if sys.argv[1:2] == ["--one"] else main(*sys.argv[1:]))
