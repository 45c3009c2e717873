import json
import re

from hypothesis import given
from hypothesis import strategies as st

from roger_ops.install import json_text

KEYS = st.sampled_from(["a", "b", "c", "//", 'q"'])
VALUES = st.recursive(
    st.sampled_from([None, True, 1, "x", "/* ,] \\"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(KEYS, VALUES, max_size=4)
GAPS = st.sampled_from(["", "", " ", "\n  ", '/* NOTE, "] */', " // NOTE, } \n"])


@given(OBJECTS, OBJECTS, st.data())
def test_any_change_to_any_layout_gives_the_new_values_and_keeps_every_comment(old, new, data):
    tokens = re.findall(r'"(?:[^"\\]|\\.)*"|\w+|\S', json.dumps(old))
    text = ""
    for previous, token in zip(["[", *tokens], tokens, strict=False):
        if token in "]}" and previous not in "[{" and data.draw(st.booleans()):
            text += data.draw(GAPS) + ","
        text += data.draw(GAPS) + token
    assert json_text.parse(text) == old
    changed = json_text.rewrite(text, new, "\n")
    assert json_text.same(json_text.parse(changed), new)
    assert changed.count("NOTE") == text.count("NOTE")
