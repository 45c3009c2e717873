"""The file in which a session's hooks keep what they know."""

import os
from concurrent.futures import ThreadPoolExecutor

from roger_wilco.hooks.state import HookState


def test_changes_that_are_made_side_by_side_are_all_kept_until_it_is_wiped(tmp_path, monkeypatch):
    monkeypatch.setenv("ROGER_WILCO_STATE_DIR", str(tmp_path))
    state, facts = HookState(None, os.getpid(), "session"), {f"fact{number}": number for number in range(100)}
    with ThreadPoolExecutor(8) as hooks:
        list(hooks.map(lambda name: state.update(**{name: facts[name]}), facts))
    assert state.read() == facts
    state.wipe()
    assert list((tmp_path / "hooks").iterdir()) == []
