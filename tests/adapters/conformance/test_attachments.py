"""An agent reads an attachment from the path that it is shown, and nobody is asked."""

import pytest

from tests.rig.replies import Read
from tests.support.attachments import paths_in


@pytest.mark.needs("approvals")
def test_the_path_that_is_shown_can_be_read_without_a_prompt(installed, kind, peer, tmp_path):
    agent = installed(kind)
    agent.allow_only_what_was_installed()
    agent.start()
    peer.finds(agent)
    agent.model.script = lambda request: next(map(Read, paths_in("\n".join(request.new))), "ok")
    (log := tmp_path / "build.log").write_text("error 7f3a on line 212\n")
    [sent] = peer.tell(agent, "See the log.", attach=[log])
    agent.model.wait(lambda request: any("error 7f3a" in result for result in request.results))
    peer.sees_delivered(agent, sent)
