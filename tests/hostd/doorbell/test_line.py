import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roger_hostd.doorbell import line

ID = "01990000-0000-7000-8000-00003fa2b1c0"


@pytest.mark.parametrize(
    ("envelope", "fields"),
    [
        ({"type": "review", "fromAddress": "bob@web-app", "task": {}}, "type=review from=bob@web-app"),
        ({"move": "result", "fromAddress": "roger"}, "type=result from=roger"),
        ({"type": "$(reboot)", "fromAddress": "zoë@app", "task": {}}, "type=task"),
        ({"type": "ok\n", "fromAddress": "bob@app\n"}, "type=message"),
    ],
)
def test_what_does_not_fit_its_pattern_is_left_out(envelope, fields):
    assert line.compose(ID, envelope) == f"Roger-Wilco mail: {fields} token=3fa2b1c0. Run: roger check"


@given(st.dictionaries(st.sampled_from(["type", "move", "fromAddress", "subject", "body"]), st.text()))
def test_no_envelope_gets_a_key_or_a_shell_s_character_into_the_line(envelope):
    composed = line.compose(ID, envelope)
    assert re.fullmatch(r"[A-Za-z0-9 :=@._-]+", composed)
    assert re.fullmatch(line.ANY, composed.replace(" ", ""))
