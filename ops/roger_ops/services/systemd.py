"""Writes a systemd unit, and starts and stops it."""

import os

from roger_ops.services import control
from roger_ops.services.plan import MARKER, ROLES, Plan

_SUPERVISION = """\
Type=notify
Restart=always
RestartSec=2
WatchdogSec=60
# The first start may fetch Postgres, and a later one may migrate or recover.
TimeoutStartSec=20min
TimeoutStopSec=10
LimitNOFILE=65536
# A core dump would hold messages and credentials.
LimitCORE=0
UMask=0077"""

# These need no namespace, which a user's manager may not be allowed to make.
_ANY_UNIT = """\
NoNewPrivileges=yes
LockPersonality=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM"""

_WITHOUT_WORKERS = """\
# Only the main process gets SIGTERM: it needs its children, such as Postgres, until it has finished.
KillMode=mixed
RestrictNamespaces=yes"""

_WITH_WORKERS = """\
# Only the main process is ever signalled, so that workers outlive it. A private Postgres stops by itself.
KillMode=process
# Workers inherit these limits, and their harnesses build sandboxes from namespaces, mounts and filters.
RestrictAddressFamilies=AF_NETLINK
SystemCallFilter=@mount seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self"""

_SYSTEM_UNIT = """\
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes"""

_WITHOUT_A_DAEMON = """\
ProtectSystem=strict
ProtectHome=read-only
PrivateDevices=yes
PrivateTmp=yes"""

_WITH_A_DAEMON = """\
# The daemon reads transcripts anywhere, reaches terminals through /tmp, and runs notifyCommand.
ProtectSystem=full"""

_FOR_POSTGRES = ("CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_KILL", "CAP_SETGID", "CAP_SETUID")
_FOR_SESSIONS = ("CAP_DAC_OVERRIDE", "CAP_KILL", "CAP_SYS_PTRACE")


class Systemd:
    suffix = ".service"

    def __init__(self, *, system: bool) -> None:
        self._system, self._scope = system, [] if system else ["--user"]

    @property
    def folder(self) -> str:
        base = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        return "/etc/systemd/system" if self._system else os.path.join(base, "systemd", "user")

    def text(self, plan: Plan) -> str:
        lines = [f"# {MARKER}", f"# Keep your own changes in a drop-in: systemctl {self._words('edit', plan.name)}"]
        lines += ["", "[Unit]", f"Description=Roger-Wilco {ROLES[plan.role]}", "StartLimitIntervalSec=0"]
        if plan.system:
            lines += ["Wants=network-online.target", "After=network-online.target"]
        lines += ["", "[Service]", "ExecStart=" + _command(plan.command), f"SyslogIdentifier={plan.name}"]
        lines += [f"Environment={_quoted(f'{name}={value}')}" for name, value in plan.environment.items()]
        lines += [_SUPERVISION, "", _ANY_UNIT, _WITH_WORKERS if plan.has_daemon else _WITHOUT_WORKERS]
        if plan.system:
            lines += _confinement(plan)
        lines += ["", "[Install]", f"WantedBy={'multi-user' if plan.system else 'default'}.target"]
        return "\n".join(lines) + "\n"

    def check(self) -> None:
        advice = "Run it under your own supervisor, or use `roger service print` for another machine."
        if not self._system:
            advice = "Log in as this user, and not through su or sudo, or install it with sudo and --system."
        self._call("show", "--property=Version", advice=f"Nothing was installed or removed. {advice}")

    def start(self, name: str, path: str) -> None:
        self._call("daemon-reload")
        self._call("enable", path)
        advice = f"It is installed, and keeps trying. See why with: {self.log_command(name)}"
        self._call("restart", name + self.suffix, advice=advice)  # returns once the service says that it is ready

    def last_argument(self, word: str) -> str:
        """Spell a word as it stands in a unit, at the end of its command."""
        return f" {_argument(word)}\n"

    def stop(self, name: str) -> None:
        self._call("stop", name + self.suffix)

    def disable(self, name: str) -> None:
        """Stop the unit, and then disable it. In that order, since disabling one from another folder unlinks it."""
        self.stop(name)
        self._call("disable", name + self.suffix)

    def reload(self) -> None:
        self._call("daemon-reload")

    def log_command(self, name: str) -> str:
        return f"journalctl {self._words('-u', name)}"

    def hints(self, plan: Plan) -> list[str]:
        lines = [f"Its log: {self.log_command(plan.name)}"]
        if not (self._system or os.path.exists(f"/var/lib/systemd/linger/{plan.account.pw_name}")):
            lines.append("It runs while you are logged in. To keep it running from boot: loginctl enable-linger")
        return lines

    def _words(self, *words: str) -> str:
        return " ".join([*self._scope, *words])

    def _call(self, *arguments: str, advice: str = "Mend that, then try again.") -> None:
        control.call(["systemctl", *self._scope, *arguments], advice)


def _confinement(plan: Plan) -> list[str]:
    capabilities: set[str] = set()
    if plan.account.pw_uid == 0:  # root runs Postgres as another user, and serves every user's sessions
        capabilities.update(_FOR_POSTGRES if plan.cache_dir else (), _FOR_SESSIONS if plan.has_daemon else ())
        capabilities.update(["CAP_NET_BIND_SERVICE"] if plan.role in ("up", "coordinator") else ())
    return [
        f"User={plan.account.pw_name}",
        f"CapabilityBoundingSet={' '.join(sorted(capabilities))}",
        _SYSTEM_UNIT,
        _WITH_A_DAEMON if plan.has_daemon else _WITHOUT_A_DAEMON,
        # With -, deleting the cache does not keep the service from starting.
        f"ReadWritePaths={_quoted(plan.state_dir)}" + (f" {_quoted('-' + plan.cache_dir)}" if plan.cache_dir else ""),
    ]


def _command(words: list[str]) -> str:
    """Quote a command for ExecStart, which expands variables in the arguments and not in the program's path."""
    return " ".join([_quoted(words[0]), *map(_argument, words[1:])])


def _argument(word: str) -> str:
    return _quoted(word).replace("$", "$$")


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
