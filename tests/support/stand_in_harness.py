"""A harness for the tests of workers. It prints how it was started, says hello as Pi would, and sits there.

Its arguments make it behave otherwise: `exit`, `ask` (until a key is pressed), `mute` and `stubborn`.
"""

import json
import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

from roger_wilco import environment
from roger_wilco.channel import Channel

how, session = sys.argv[1:], str(uuid.uuid4())
facts = {"argv": how, "cwd": os.getcwd(), "env": dict(os.environ), "pids": [os.getpid()]}
if "stubborn" in how:  # it ignores SIGTERM, as do its child and an orphan in a session of its own
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    facts["pids"].append(subprocess.Popen(["/bin/sleep", "600"], env={}).pid)
    orphaning = ["/bin/sh", "-c", "/bin/sleep 600 >/dev/null & echo $!"]
    facts["pids"].append(int(subprocess.check_output(orphaning, start_new_session=True)))
Path(os.environ["STAND_IN_FOLDER"], os.environ["ROGER_WILCO_ALIAS"] + ".json").write_text(json.dumps(facts))

print("\x1b]0;a title\x07\x1b[1;31mA stand-in\x1b[0m, in \u202ecolour", flush=True)
if "exit" in how:
    sys.exit("error: unknown option")
if "ask" in how:
    input("Trust project folder?")
if "mute" not in how:
    with Channel(environment.launch() | {"session": session, "harness": "pi", "pid": os.getpid()}) as channel:
        channel.call("activity", {"activity": "idle"})
signal.pause()
