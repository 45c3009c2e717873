"""Precision and recall of the text heuristics, on the model-labelled posts in tests/fixtures/posts."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from roger_contract.guards import courtesies, echoes, failures, promises, prose

_POSTS = Path(__file__).parents[2] / "tests" / "fixtures" / "posts"

Row = dict[str, Any]
JUDGES: dict[str, Callable[[Row], bool]] = {
    "echo": lambda row: echoes.restated(row["post"], row["recent"]) is not None,
    "acknowledgement": lambda row: courtesies.is_bare_acknowledgement(prose.without_mentions(row["post"]), ""),
    "commitment": lambda row: promises.is_promise(row["post"]),
    "error": lambda row: failures.is_own_failure(row["post"]),
}


class Score(NamedTuple):
    caught: int
    wrongly_caught: int
    positives: int
    foreign_caught: int


def rows(name: str, split: str) -> list[Row]:
    return [json.loads(line) for line in (_POSTS / f"{name}.{split}.jsonl").read_bytes().splitlines()]


def score(name: str) -> Score:
    held_out = rows(name, "held-out")
    english, flagged = [row for row in held_out if row["lang"] == "en"], list(filter(JUDGES[name], held_out))
    labels = [row["label"] for row in flagged if row["lang"] == "en"]
    return Score(
        labels.count(True), labels.count(False), sum(row["label"] for row in english), len(flagged) - len(labels)
    )


def show() -> None:
    for name in JUDGES:
        caught, wrong, positives, foreign = score(name)
        print(
            f"{name:<17}precision {caught}/{caught + wrong}  recall {caught}/{positives}  in other languages {foreign}"
        )
