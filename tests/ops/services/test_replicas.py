"""Two replicas behind the nginx example, and a Postgres that fails over."""

import os
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from roger_contract import limits
from roger_ops.local_fleet import free_port
from roger_ops.postgres import account
from roger_wilco import Client
from tests.ops.services.stage import amend, entries, local_fleet
from tests.rig import debian
from tests.rig.waiting import until
from tests.support.traffic import traffic

EXAMPLE = Path(__file__).parents[3] / "ops/nginx/roger.conf"

pytestmark = pytest.mark.extended


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def nginx(folder, port, replicas):
    """The example, with only the changes that it asks for."""
    subject = ["-subj", "/CN=roger", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", folder / "key.pem", "-out", folder / "fullchain.pem"]
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files], check=True)
    site = EXAMPLE.read_text()
    for old, new in {
        "127.0.0.1:7073": f"127.0.0.1:{replicas[0].port}",
        "127.0.0.1:7075": f"127.0.0.1:{replicas[1].port}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl/roger": str(folder),
    }.items():
        assert old in site
        site = site.replace(old, new)
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = f"daemon off; worker_processes 2; pid nginx.pid; events {{}} http {{ access_log off; {scratch}\n{site} }}"
    (folder / "nginx.conf").write_text(main)
    with subprocess.Popen([*debian.command("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "nginx.log"]) as process:
        try:
            until(lambda: process.poll() is not None or is_listening(port), "nginx")
            assert process.poll() is None
            yield
        finally:
            process.terminate()


def test_a_large_attachment_passes_through_nginx(tmp_path, database_url):
    port, log = free_port(), tmp_path / "large.log"
    log.write_bytes(os.urandom(2 * limits.REQUEST_BYTES))
    settings = {"databaseUrl": database_url, "publicUrl": f"https://127.0.0.1:{port}", "tls": "proxy"}
    with local_fleet(tmp_path / "one", **settings) as fleet, nginx(tmp_path, port, [fleet, fleet]):
        fleet.start("coordinator")
        for host in "ab":
            fleet.add_host(host)
            amend(fleet.config(host), caFile=str(tmp_path / "fullchain.pem"))
        fleet.start("a", "b")
        with Client(script="ci", config=fleet.config("a")) as ci, Client(person=True, config=fleet.config("b")) as me:
            ci.send(me.whoami().address, "The log", attach=[log])
            [lease] = me.fetch(wait=60).messages
            assert Path(me.attachment(lease.id, log.name).path).read_bytes() == log.read_bytes()


def test_either_replica_is_killed_under_traffic_and_nothing_is_lost_or_reordered(tmp_path, database_url):
    port = free_port()
    settings = {"databaseUrl": database_url, "publicUrl": f"https://127.0.0.1:{port}", "tls": "proxy"}
    with ExitStack() as stack:
        replicas = [stack.enter_context(local_fleet(tmp_path / name, **settings)) for name in ("one", "two")]
        stack.enter_context(nginx(tmp_path, port, replicas))
        for replica in replicas:
            replica.start("coordinator")
        fleet = replicas[0]
        for host in "ab":
            fleet.add_host(host)
            amend(fleet.config(host), caFile=str(tmp_path / "fullchain.pem"))
        fleet.start("a", "b")
        with traffic(fleet) as flows:
            # After the first stop, every stream is on the replica that goes next.
            for how in (signal.SIGTERM, signal.SIGKILL):
                for replica in replicas:
                    replica.stop("coordinator", how)
                    flows()
                    replica.start("coordinator")
                    flows()
    assert all(entries(replica.log("coordinator")) for replica in replicas)


class Server:
    """A Postgres of an operator's own, on a loopback port."""

    def __init__(self, programs, folder, name):
        self.programs, self.data, self.port = Path(programs), Path(folder, name), free_port()
        self.account = account.for_folder(os.stat(folder))

    def run(self, program, *arguments):
        done, output = self.account.run([self.programs / program, *map(str, arguments)])
        assert done, output
        return output

    def sql(self, statement):
        return self.run(
            "psql", "-h", "127.0.0.1", "-p", self.port, "-U", "roger", "-Atc", statement, "postgres"
        ).strip()

    def control(self, *arguments):
        self.run("pg_ctl", "-D", self.data, "-l", f"{self.data}.log", *arguments)

    def start(self):
        self.control("-o", f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=", "start")

    def crash(self):
        if (self.data / "postmaster.pid").exists():
            self.control("-m", "immediate", "stop")


def test_a_failover_to_a_synchronous_standby_loses_nothing(tmp_path, postgres):
    with tempfile.TemporaryDirectory(prefix="roger-failover-") as folder, ExitStack() as stack:
        primary, standby = (Server(postgres.programs, folder, name) for name in ("primary", "standby"))
        os.chown(folder, primary.account.uid, primary.account.gid)
        stack.callback(primary.crash), stack.callback(standby.crash)
        primary.run("initdb", "-D", primary.data, "-U", "roger", "-E", "UTF8", "--no-sync")
        primary.start()
        source = ("-h", "127.0.0.1", "-p", primary.port, "-U", "roger")
        primary.run("pg_basebackup", *source, "-D", standby.data, "-R", "-c", "fast", "--no-sync")
        standby.start()
        primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'"), primary.sql("SELECT pg_reload_conf()")
        until(lambda: primary.sql("SELECT sync_state FROM pg_stat_replication") == "sync", "the standby")

        servers = f"127.0.0.1:{standby.port},127.0.0.1:{primary.port}"
        url = f"postgresql://roger@{servers}/postgres?target_session_attrs=read-write"
        fleet = stack.enter_context(local_fleet(tmp_path, databaseUrl=url))
        fleet.start("coordinator")
        fleet.add_host("a"), fleet.add_host("b")
        fleet.start("a", "b")
        with traffic(fleet):
            primary.crash()
            until(lambda: "unavailable" in fleet.log("b"), "the outage to be noticed")
            standby.control("promote")
        assert fleet.processes["coordinator"].poll() is None
