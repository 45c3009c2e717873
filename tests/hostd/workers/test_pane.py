"""Workers' tmux server, with no fleet."""

import asyncio
import os
from types import SimpleNamespace

from roger_hostd.workers.tmux import Tmux
from tests.rig import programs
from tests.rig.waiting import until
from tests.support.workers import end_all


def test_a_deep_folder_with_an_awkward_name_works_also_just_after_the_last_session_was_closed(tmp_path):
    (folder := tmp_path.resolve() / ("#(touch pwned) #{pid}" + "d" * 100 + ";")).mkdir()
    tmux = Tmux(str(programs.path("tmux")), str(folder))
    try:
        for _ in range(5):
            asyncio.run(tmux.start("0", ["/bin/sh", "-c", "pwd; read _"], str(folder), {"PATH": os.defpath}))
            until(lambda: asyncio.run(tmux.screen("0")) == str(folder), "the folder's name on the screen")
            asyncio.run(tmux.close("0"))
        assert (asyncio.run(tmux.screen("0")), os.listdir(folder)) == (None, [])
    finally:
        asyncio.run(tmux.start("last", ["/bin/sleep", "600"], "/", {}))  # so that the server can name its socket
        end_all(SimpleNamespace(state_dir=folder))
