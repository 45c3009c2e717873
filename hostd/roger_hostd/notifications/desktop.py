"""Shows a notification on the user's desktop: over D-Bus on Linux, and through `osascript` on macOS.

Neither way puts the text among a process's arguments, which other users can read.
"""

import asyncio
import html
import json
import os
import shutil
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, Literal

from roger_contract import notification_text
from roger_contract.models.attention import Notifications
from roger_contract.notification_text import Text
from roger_hostd.notifications import programs
from roger_hostd.notifications.notifier import Attempt

_APP = "Roger-Wilco"
_SERVER = "org.freedesktop.Notifications"
_BUS_SECONDS = 10
_CONSOLE = "/dev/console"  # on macOS, it belongs to whoever is logged in at the screen
_SESSION_VARIABLES = ("DBUS_SESSION_BUS_ADDRESS", "WAYLAND_DISPLAY", "DISPLAY")

Show = Callable[[Text], Awaitable[str | None]]  # returns why it failed


class Desktop:
    kind: Literal["desktop"] = "desktop"

    def __init__(self, *, is_wanted: bool) -> None:
        self.may_appear = is_wanted
        self._show: Show | None = None

    async def name(self) -> str | None:
        self._show = await _find_desktop() if self.may_appear else None
        return "desktop" if self._show else None

    async def show(self, batch: Notifications) -> Attempt:
        assert self._show
        try:
            failure = await self._show(notification_text.for_desktop(batch))
        except OSError as error:
            failure = f"the desktop took no notification ({error.strerror or type(error).__name__})"
        return Attempt(not failure, failure)


async def _find_desktop() -> Show | None:
    """Find how to reach this user's desktop, if they are logged in to one."""
    if sys.platform == "darwin":
        is_another_users = os.path.exists(_CONSOLE) and os.stat(_CONSOLE).st_uid != os.geteuid()
        return _through_osascript if shutil.which("osascript") and not is_another_users else None
    is_in_session = any(os.environ.get(name) for name in _SESSION_VARIABLES)
    if _bus_address() == "disabled:" or not (is_in_session or os.path.exists(_standard_bus())):
        return None
    with suppress(OSError):
        return _over_bus if await _has_server() else None
    return _through_notify_send if is_in_session and shutil.which("notify-send") else None


def _bus_address() -> str:
    return os.environ.get("DBUS_SESSION_BUS_ADDRESS") or f"unix:path={_standard_bus()}"


def _standard_bus() -> str:
    """Return where systemd puts a user's session bus. A service may have no variable that says so."""
    return os.path.join(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.geteuid()}", "bus")


@asynccontextmanager
async def _bus() -> AsyncIterator[Callable[..., Awaitable[Any]]]:
    """Connect to the session bus, and yield a function that calls a method there. Any failure is an OSError."""
    from jeepney import DBusAddress, new_method_call
    from jeepney.io.asyncio import open_dbus_router
    from jeepney.wrappers import unwrap_msg

    async def call(service: str, method: str, signature: str | None = None, *arguments: object) -> Any:
        target = DBusAddress("/" + service.replace(".", "/"), service, service)
        return unwrap_msg(await router.send_and_get_reply(new_method_call(target, method, signature, arguments)))[0]

    try:
        async with asyncio.timeout(_BUS_SECONDS), open_dbus_router(_bus_address()) as router:
            yield call
    except OSError:
        raise
    except Exception as error:  # jeepney's errors have no common base, and their text may repeat the notification
        raise ConnectionError(None, getattr(error, "name", type(error).__name__)) from None
    finally:
        # jeepney swallows a cancellation that comes while it closes, which would keep the daemon from stopping.
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError


async def _has_server() -> bool:
    async with _bus() as call:
        lists = [await call("org.freedesktop.DBus", method) for method in ("ListNames", "ListActivatableNames")]
    return any(_SERVER in names for names in lists)


async def _over_bus(text: Text) -> None:
    async with _bus() as call:
        has_markup = "body-markup" in await call(_SERVER, "GetCapabilities")
        body = html.escape(text.body, quote=False) if has_markup else text.body
        await call(_SERVER, "Notify", "susssasa{sv}i", _APP, 0, "mail-unread", text.title, body, [], {}, -1)


async def _through_notify_send(text: Text) -> str | None:
    """Leave it to `notify-send`, which finds buses that we cannot, such as one that only the X server knows of."""
    body = html.escape(text.body, quote=False).replace("\\", "\\\\")  # it reads C's escapes
    return await programs.run("notify-send", ["notify-send", f"--app-name={_APP}", "--", text.title, body])


async def _through_osascript(text: Text) -> str | None:
    titles = {"withTitle": _APP, "subtitle": text.title}
    script = (
        "const app = Application.currentApplication();\n"
        "app.includeStandardAdditions = true;\n"
        f"app.displayNotification({json.dumps(text.body)}, {json.dumps(titles)});\n"
    )
    return await programs.run("osascript", ["osascript", "-l", "JavaScript"], script)
