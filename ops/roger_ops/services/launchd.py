"""Writes a launchd job's property list, and starts and stops the job."""

import html
import os
import plistlib
import time

from roger_contract.errors import RogerError
from roger_ops.services import control
from roger_ops.services.plan import MARKER, Plan

_EXIT_SECONDS = 10


class Launchd:
    suffix = ".plist"

    def __init__(self, *, system: bool) -> None:
        self._system, self._domain = system, "system" if system else f"gui/{os.geteuid()}"

    @property
    def folder(self) -> str:
        return "/Library/LaunchDaemons" if self._system else os.path.expanduser("~/Library/LaunchAgents")

    def text(self, plan: Plan) -> str:
        job = {
            "Label": plan.name,
            "ProgramArguments": plan.command,
            "EnvironmentVariables": plan.environment,
            "RunAtLoad": True,
            "KeepAlive": True,
            "ThrottleInterval": 2,
            "ExitTimeOut": _EXIT_SECONDS,
            "ProcessType": "Interactive",  # or macOS throttles its writes, which every message waits for
            "SoftResourceLimits": {"NumberOfFiles": 10240, "Core": 0},
            "Umask": 0o077,
            "StandardOutPath": _log_path(plan),
            "StandardErrorPath": _log_path(plan),
        }
        if plan.system:
            job["UserName"] = plan.account.pw_name
        return plistlib.dumps(job).decode().replace("<plist ", f"<!-- {MARKER} -->\n<plist ", 1)

    def check(self) -> None:
        advice = "Nothing was installed or removed. Log in at this Mac's screen, or install it with sudo and --system."
        control.call(["launchctl", "print", self._domain], advice)

    def start(self, name: str, path: str) -> None:
        self.stop(name)
        control.call(["launchctl", "enable", f"{self._domain}/{name}"], "Mend that, then try again.")
        control.call(["launchctl", "bootstrap", self._domain, path], "Mend that, then try again.")

    def last_argument(self, word: str) -> str:
        """Spell a word as it stands in a property list, at the end of the job's command."""
        return f"<string>{html.escape(word, quote=False)}</string>\n\t</array>"

    def disable(self, name: str) -> None:
        """Only stop the job. It stays away once its property list is removed."""
        self.stop(name)

    def stop(self, name: str) -> None:
        """Stop the job, and wait until it has gone: `bootout` may return sooner, and `bootstrap` would then fail."""
        job, deadline = f"{self._domain}/{name}", time.monotonic() + 2 * _EXIT_SECONDS
        control.succeeds(["launchctl", "bootout", job])
        while control.succeeds(["launchctl", "print", job]):
            if time.monotonic() > deadline:
                raise RogerError("unavailable", f"launchd did not stop {name}. See `launchctl print {job}`.")
            time.sleep(0.1)

    def reload(self) -> None:
        """Do nothing: launchd keeps nothing of a job that was booted out."""

    def hints(self, plan: Plan) -> list[str]:
        return [f"Its log: {_log_path(plan)}"]


def _log_path(plan: Plan) -> str:
    return os.path.join(plan.state_dir, f"{plan.name}.log")
