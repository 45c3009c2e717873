"""Precision and recall of the text heuristics, on the model-labelled posts in tests/fixtures/posts."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from roger_contract.guards import courtesies, echoes, failures, promises, prose, rewordings
from roger_coordinator import entailment

_POSTS = Path(__file__).parents[2] / "tests" / "fixtures" / "posts"

Row = dict[str, Any]
JUDGES: dict[str, Callable[[Row], bool]] = {
    "echo": lambda row: echoes.repeated(row["post"], row["recent"]) is not None,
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


def with_model(name: str) -> Callable[[Row], bool]:
    """Return the echo guard as it is when `echoModel` has this name."""
    model = entailment.load(name)
    return lambda row: JUDGES["echo"](row) or rewordings.reworded(row["post"], row["recent"], model) is not None


def score(name: str, judge: Callable[[Row], bool]) -> Score:
    held_out = rows(name, "held-out")
    english, flagged = [row for row in held_out if row["lang"] == "en"], list(filter(judge, held_out))
    labels = [row["label"] for row in flagged if row["lang"] == "en"]
    return Score(
        labels.count(True), labels.count(False), sum(row["label"] for row in english), len(flagged) - len(labels)
    )


def show() -> None:
    scores = {name: score(name, judge) for name, judge in JUDGES.items()}
    if model := os.environ.get("ROGER_WILCO_ECHO_MODEL"):
        scores["echo, with model"] = score("echo", with_model(model))
    for name, (caught, wrong, positives, foreign) in scores.items():
        print(
            f"{name:<17}precision {caught}/{caught + wrong}  recall {caught}/{positives}  in other languages {foreign}"
        )
