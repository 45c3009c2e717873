import pytest

from roger_contract.entities import entity_id, references


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("a [[Meteor Shower]] b [[153:Meteor  Shower ]]", [("Meteor Shower", None), ("Meteor Shower", 153)]),
        ("[[0:x]] [[255:x]] [[007: x]]", [("x", 0), ("x", 255), ("x", 7)]),
        ("[[note: a]] [[-1:x]] [[[x]]]", [("note: a", None), ("-1:x", None), ("x", None)]),
        ("[[ -f x ]] [[:alpha:]] [[256:x]] [[]] [[7:]] [[a\nb]] [[a]b]] [[open", []),
        ("[[" + "9" * 5000 + ":x]] [[" + "x" * 201 + "]]", []),
    ],
)
def test_what_is_a_reference(text, found):
    assert list(references(text)) == found


def test_one_phrase_has_one_id_in_each_namespace():
    assert (
        len({entity_id("fleet", label) for label in ("Café Straße", "CAFE\u0301\u00a0 STRASSE", " café\tstraße")}) == 1
    )
    assert entity_id("fleet", "x") != entity_id("other", "x")
    assert entity_id("fleet", "Meteor Shower") == "ent_e62fe01ebfbb68e8f38eafac14259d09"
