import sys
from pathlib import Path

import pytest

from benchmarks import heuristics
from roger_coordinator import entailment
from tests.rig import echo_model
from tests.support.failures import refused


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "numpy", None)
    with refused("bad_config", "needs numpy. Install"):
        entailment.load("any/model")


@pytest.mark.extended
def test_a_folder_without_a_model_is_named(tmp_path):
    with refused("bad_config", "onnx/model.onnx"):
        entailment.load(str(tmp_path))


@pytest.mark.extended
def test_a_paraphrase_is_refused_but_not_a_correction(fleet, room, alice, bob):
    room(echo_suppression=True)
    first = alice.send("#dev", "The migration finished without errors on production.")
    fleet.restart_coordinator(echo_model=echo_model.folder())
    with refused("echo_suppressed", f"react {first.id[-8:]}"):
        bob.send("#dev", "Prod migration completed cleanly.")
    bob.send("#dev", "Prod migration crashed halfway through.")
    assert len(alice.room_history("dev").messages) == 2


@pytest.mark.extended
def test_the_manual_states_the_figures_with_the_model():
    judge, manual = heuristics.with_model(echo_model.folder()), Path(__file__).parents[3] / "docs" / "rooms.md"
    caught, wrong, positives, foreign = heuristics.score("echo", judge)
    assert (wrong, foreign) == (0, 0)
    assert f"({caught} of {positives})" in manual.read_text()
    negatives = [row for row in heuristics.rows("echo", "tuning") if not row["label"]]
    assert f"{sum(map(judge, negatives))} of the {len(negatives)} negatives" in manual.read_text()
