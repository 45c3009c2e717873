"""An operator's commands, run in the test's process against the `fleet` fixture."""

import json
from dataclasses import replace
from pathlib import Path

from roger_coordinator import server
from roger_ops import configs, main
from tests.support.fleet import Host, Service


class Configured(Host):
    """A daemon on a config that is there already."""

    def __init__(self, fleet, label, config):
        self.fleet, self.name, self.config, self._service = fleet, label, config, None
        settings = configs.host(str(config))
        self.credential, self.state_dir = settings.credential, Path(settings.state_dir)
        fleet.hosts[label] = self
        self.start()


class Admin:
    def __init__(self, fleet, capfd):
        self.fleet, self._capfd, self._replicas = fleet, capfd, []
        self.config, self.https_url = fleet.folder / "coordinator.json", fleet.url.replace("http:", "https:")
        self._values = {"listen": fleet.settings.listen, "stateDir": ".", "databaseUrl": fleet.database_url}
        configs.write(str(self.config), self._values)

    def close(self):
        for replica in self._replicas:
            replica.stop()

    def reconfigure(self, **values):
        configs.write(str(self.config), self._values | values)
        self.fleet.stop_coordinator()
        self.fleet.settings = replace(configs.coordinator(str(self.config)), policy=self.fleet.settings.policy)
        self.fleet.start_coordinator()

    def replica(self):
        """Starts one, and returns its port."""
        running = server.running(self.fleet.settings, self.fleet.database_url, server.bind("127.0.0.1:0"))
        self._replicas.append(Service(self.fleet, running))
        return self._replicas[-1].value.port

    def run(self, *arguments):
        """The exit status, standard output and standard error."""
        if arguments[0] in ("host", "token"):
            arguments = (*arguments, "--config", self.config)
        self._capfd.readouterr()
        return main.run(list(map(str, arguments))), *self._capfd.readouterr()

    def __call__(self, *arguments):
        status, out, _ = self.run(*arguments, "--json")
        assert status == 0, out
        return json.loads(out)

    def refusal(self, *arguments):
        status, out, _ = self.run(*arguments, "--json")
        assert status == 1, out
        return "{code}: {message}".format(**json.loads(out)["error"])

    def invite(self, name, *options):
        return self("host", "invite", name, *options)["code"]

    def join(self, name, *options):
        config = self.fleet.folder / name / "host.json"
        self("join", self.invite(name, *options), "--config", config)
        return Configured(self.fleet, name, config)

    def listed(self, name):
        return next(host for host in self("host", "list")["hosts"] if host["hostId"] == name)
