import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import heuristics
from roger_contract.guards import echoes, prose


@pytest.mark.parametrize("name", heuristics.JUDGES)
def test_the_manual_states_the_figures_on_the_held_out_posts(name):
    caught, wrong, positives, foreign = heuristics.score(name, heuristics.JUDGES[name])
    manual = (Path(__file__).parents[2] / "docs" / "rooms.md").read_text()
    assert re.search(
        rf"^\| {name}\b.*\({caught} of {caught + wrong}\).*\({caught} of {positives}\)", manual, re.I | re.M
    )
    assert foreign == 0


@pytest.mark.parametrize("split", ["tuning", "held-out"])
def test_no_correction_or_news_is_an_echo(split):
    assert [row for row in heuristics.rows("echo", split) if not row["label"] and heuristics.JUDGES["echo"](row)] == []


@pytest.mark.parametrize(
    ("recent", "post"),
    [
        (["The proxy strips the header."], "Good catch! Proxy strips the **header**."),
        (["The refactor is merged.", "CI is green."], "Recap:\n- the refactor is merged\n- CI is green"),
    ],
)
def test_a_repeat_is_an_echo_of_the_last_post_that_it_draws_on(recent, post):
    assert echoes.repeated(post, ["Morning, all.", *recent, "Thanks!"]) == len(recent)


@given(st.data())
def test_a_post_that_differs_in_one_letter_or_digit_is_no_echo(data):
    post = "Build 1932 of `api_v2` fails on arm64 with exit code 137, see logs/run.txt"
    assert echoes.repeated(post, [post]) == 0
    index = data.draw(st.sampled_from([i for i, c in enumerate(post) if c.isalnum() and i > 0]))
    changed = post[:index] + data.draw(st.sampled_from("xQ5").filter(lambda c: c != post[index])) + post[index + 1 :]
    assert echoes.repeated(changed, [post]) is None


@pytest.mark.parametrize(
    ("earlier", "post"),
    [
        ("The build is ok, lint: fail", "The build is fail, lint: ok"),
        ("If CI is green, merge it to main.", "Merge it to main."),
        ("Run the seed script. Run the migration now.", "Run the migration now. Run the seed script."),
        ("Is the cache warm now?", "Is the cache warm now."),
        ("Der Build ist grün.", "Der Build ist grün."),
        ("Kääntäminen onnistui.", "Kääntäminen onnistui."),
    ],
)
def test_when_in_doubt_it_is_no_echo(earlier, post):
    assert echoes.repeated(post, [earlier]) is None


@pytest.mark.parametrize(
    "unit",
    [
        "`",
        "``a",
        "@",
        "@a",
        "@a@",
        "ok ",
        "thanks team ",
        "\n",
        "a.",
        " ",
        "so ",
        '"',
        "we will not go. ",
        "a, ",
        "> ",
        "~",
    ],
)
def test_hostile_text_is_judged_to_the_end(unit):
    for size in (150, 690, 1990, 65_536):
        text = unit * (size // len(unit)) + "?"
        assert {judge({"post": text, "recent": [text] * 20}) for judge in heuristics.JUDGES.values()} == {False}
        assert len(prose.mentions(text)) <= 1


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("@bob/@carol cc:@dev Done...@ops (@qa).", ["bob", "carol", "dev", "ops", "qa"]),
        ("- one\n    - @bob", ["bob"]),
        ("`a.py` `b.py` @bob please review", ["bob"]),
        ("npm i @angular-devkit/core node_modules/@types/node https://x.invalid/@bob a.b@c.de", []),
        ("like this:\n\n    @property\n    def x(self): ...\n@cache(1)", []),
    ],
)
def test_mentions(text, names):
    assert prose.mentions(text) == names
