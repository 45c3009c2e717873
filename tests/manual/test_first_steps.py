"""The README's three commands, in a new home, lead to a message in a real agent's transcript."""

import json
import shlex
import signal
import subprocess

from tests.manual.pages import ROOT, blocks
from tests.rig.model import Model
from tests.rig.pi import PiRpc


def test_from_install_to_the_first_delivered_message(tmp_path, postgres):
    script = blocks(ROOT / "README.md")[0].text
    install, up, connect = (shlex.split(line, comments=True) for line in script.splitlines())
    assert install == ["pipx", "install", "."]  # it needs a registry, so test_programs.py installs the wheel instead
    variables = {"ROGER_WILCO_LISTEN": "127.0.0.1:0", "ROGER_WILCO_POSTGRES_BIN": postgres.programs}
    with Model() as model, PiRpc(tmp_path, model, env=variables) as pi:
        terminal = {"env": pi.env, "cwd": pi.cwd, "stdin": subprocess.DEVNULL, "text": True}
        with subprocess.Popen(up, stdout=subprocess.PIPE, **terminal) as running:
            try:
                assert running.stdout.readline().startswith("Roger-Wilco is up")
                assert "Pi: installed." in subprocess.check_output(connect, **terminal)
                pi.start()
                send = ["roger", "send", f"fleet:{pi.session_id}", "Hello", "--await-recipient", "60", "--wait", "60"]
                sent = json.loads(subprocess.check_output([*send, "--json"], **terminal))
            finally:
                running.send_signal(signal.SIGINT)
        assert (sent["state"], sent["evidence"]) == ("delivered", "transcript")
        assert sent["id"] in pi.transcript.read_text()
