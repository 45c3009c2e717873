import os

from tests.rig.waiting import until
from tests.support.failures import refused


def test_an_exclusive_hello_leaves_a_session_with_the_process_that_listens_for_it(alice):
    session = alice.host.parts.roster.sessions[alice.id]
    alice.listen()
    with refused("session_busy", str(os.getpid())):
        alice.host.agent(session=alice.id, pid=os.getppid(), exclusive=True, ephemeral=True)
    assert (session.profile.process.pid, session.profile.ephemeral) == (os.getpid(), False)
    alice.host.agent(session=alice.id, exclusive=True)

    alice.close()
    until(lambda: not session.runtime, "the runtime to go")
    alice.host.agent(session=alice.id, pid=os.getppid(), exclusive=True)
    assert session.profile.process.pid == os.getppid()
