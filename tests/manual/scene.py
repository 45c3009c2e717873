"""The fleet that the manual's examples speak of. Their reader is an agent in a checkout of web-app."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from roger_contract import ids
from roger_ops import configs
from tests.rig import programs
from tests.rig.waiting import until
from tests.support.fleet import ROGER

SHORT_ID = "3fa2b1c0"
# All that an example can start, so that none can change this machine.
_PROGRAMS = {"roger": lambda: ROGER, "git": lambda: programs.path("git"), "xargs": lambda: shutil.which("xargs")}


class Scene:
    def __init__(self, fleet):
        self.host, self.checkout = fleet.host(), fleet.folder / "web-app"
        self._workers = []
        self._set_up_shell(fleet)
        names = ("reader", "builder", "reviewer", "tester", "brisk-otter")
        reader, builder, *others = (self.host.agent(name, workspace="web-app") for name in names)
        self._workers = [builder, *others]
        self.env["ROGER_WILCO_SESSION"] = reader.id

        self.host.client(person=True).address()
        for agent in (reader, *self._workers):
            agent.room_join("release")
        builder.claim(["migrations"])
        builder.send("#release", "@reader Is 1.4 ready?", task=True, id=ids.mint()[: -len(SHORT_ID)] + SHORT_ID)
        reader.take()
        own = self.host.agent(session="my-agent-1", workspace="web-app")
        builder.send(own.at, "Welcome aboard")
        own.expect()

    def _set_up_shell(self, fleet):
        (folder := fleet.folder / "bin").mkdir()
        for name, find in _PROGRAMS.items():
            (folder / name).symlink_to(find())
        coordinator = {"listen": fleet.settings.listen, "databaseUrl": fleet.database_url}
        configs.write(str(self.host.config.with_name("coordinator.json")), coordinator)
        self.env = {"HOME": os.environ["HOME"], "PATH": str(folder), "ROGER_WILCO_CONFIG": str(self.host.config)}
        self.checkout.mkdir()
        (self.checkout / "report.txt").write_text("All green\n")
        self.shell("git init --quiet && git add report.txt")

    def shell(self, script):
        if "=TOKEN" in script:
            token = json.loads(self.shell("roger token add example --json"))["token"]
            script = script.replace("=TOKEN", f"={token}")
        return self.run(shutil.which("bash"), "-euo", "pipefail", "-c", script)

    def run(self, *command):
        """Run a command, which must succeed, and return its output. The other agents do their tasks meanwhile."""
        with tempfile.NamedTemporaryFile() as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            with subprocess.Popen(command, cwd=self.checkout, env=self.env, **streams) as process:
                printed = Path(output.name).read_text
                try:
                    until(lambda: self._work() or process.poll() is not None, command[-1], report=printed)
                finally:
                    process.kill()
            assert process.returncode == 0, f"{command[-1]}\n{printed()}"
            return printed()

    def _work(self):
        for agent in self._workers:
            for envelope in agent.take() if agent.verify().count else []:
                if "task" in envelope and "room" not in envelope:
                    agent.reply(envelope["id"], "Done", move="result")
