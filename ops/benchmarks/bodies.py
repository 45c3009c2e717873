"""What is sent, to every messenger alike."""

import random
from collections.abc import Iterator
from itertools import count

SIZE = 1024
_WORDS = (
    "the a of in after before test build branch commit review parser cache index query schema token handler "
    "fails passes returns reads writes moves renames slow stale empty missing src/auth.py README.md line 42, main."
)
_shuffle = random.Random(0)
_TEXTS = [" ".join(_shuffle.choices(_WORDS.split(), k=SIZE // 2)) for _ in range(100)]


def endless() -> Iterator[str]:
    """Yield distinct bodies. They are words, because a coordinator that looks for mentions has more to do in those."""
    return (f"{n} {_TEXTS[n % len(_TEXTS)]}"[:SIZE] for n in count())
