"""A blocking connection to this host's daemon. It needs only the standard library: commands and hooks start often."""

from __future__ import annotations

import _socket  # `socket` builds enums as it is imported, which is a tenth of a hook's time
import json
import os
import time

from roger_contract import config, ids, versions, wait_seconds
from roger_contract.errors import RogerError
from roger_wilco.resuming import Resumable

TYPE_CHECKING = False
if TYPE_CHECKING:
    import socket
    from typing import Any

    Json = dict[str, Any]

ANSWER_SECONDS = 40  # longer than the daemon itself waits for the coordinator, twice over


class Disconnected(RogerError):
    """The daemon could not be reached, or gave no answer."""


def socket_path(config_path: str | None = None) -> str:
    if not config_path and (state_dir := os.environ.get("ROGER_WILCO_STATE_DIR")):
        return os.path.join(os.path.abspath(os.path.expanduser(state_dir)), config.SOCKET_NAME)
    path = os.path.expanduser(config_path) if config_path else config.host_config_path(os.environ)
    try:
        with open(path, "rb") as file:
            values = config.decode(file.read(), path)
    except OSError as error:
        advice = "`roger up` or `roger join CODE` makes one, and ROGER_WILCO_CONFIG can name another."
        raise RogerError("bad_config", f"Cannot read the host config {path}: {error.strerror}. {advice}") from None
    config.check_owner(values, path, "a host")
    state_dir = values.get("stateDir")
    if not (isinstance(state_dir, str) and state_dir.strip() and "\0" not in state_dir):
        from difflib import get_close_matches

        near = get_close_matches("stateDir", [key for key in values if key != "stateDir"], n=1)
        hint = f" Is {near[0]} a misspelling of it?" if near else ""
        raise RogerError("bad_config", f"{path} needs stateDir, the path of a folder.{hint}")
    return os.path.join(config.resolve(state_dir, path), config.SOCKET_NAME)


def connect(path: str, seconds: float = ANSWER_SECONDS) -> socket.socket:
    import socket

    connection = socket.socket(fileno=_open_socket(path, seconds).detach())
    connection.settimeout(seconds)
    return connection


def _open_socket(path: str, seconds: float) -> _socket.socket:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        real = os.path.realpath(path)  # in a deep folder, it is a link to a shorter path
        # That path is in /tmp, where anybody could make it anew after a crash.
        if os.stat(real).st_uid != os.lstat(path).st_uid:
            raise FileNotFoundError
        connection.settimeout(seconds)
        connection.connect(real)
    except OSError as error:
        connection.close()
        if isinstance(error, FileNotFoundError | ConnectionRefusedError):
            advice = "Start `roger up`, or `roger hostd` if this machine has joined a fleet."
            message = f"No daemon is running on {os.path.dirname(path)}. {advice}"
        else:
            message = f"Cannot reach the daemon at {path}: {error.strerror or error}."
        raise Disconnected("unavailable", message) from None
    return connection


def frame(number: int, method: str, params: Json) -> bytes:
    """Encode a request. A send gets its ID here, so that the caller knows it even if the answer is lost."""
    if method in ("send", "reply"):
        params["id"] = params.get("id") or ids.mint()
        if "attach" in params:
            params["attach"] = _absolute(params["attach"])
    elif method == "hello":
        params = versions.IN_HELLO | params
    try:
        return json.dumps({"id": number, "method": method, "params": params}).encode() + b"\n"
    except RecursionError:
        raise RogerError("validation_failed", "The request is nested too deeply to be written as JSON.") from None
    except (TypeError, ValueError) as error:
        raise RogerError("validation_failed", f"The request cannot be written as JSON: {error}.") from None


def _absolute(paths: object) -> object:
    """Spell paths for the daemon, whose folder is not ours. Whatever is no path is left for it to refuse."""
    if isinstance(paths, list | tuple):
        return list(map(_absolute, paths))
    if paths and isinstance(paths, str | os.PathLike):
        return os.fspath(paths) if os.path.isabs(paths) else os.path.join(os.getcwd(), paths)
    return paths


def no_answer(cause: str, method: str = "", params: Json | None = None) -> RogerError:
    if params and method in ("send", "reply"):
        advice = f"The message may have been sent: see `roger status {params['id']}`, or repeat with that as its id."
        return Disconnected("unavailable", f"The daemon {cause}. {advice}", {"id": params["id"]})
    return Disconnected("unavailable", f"The daemon {cause}. Check that it is running, and try again.")


def result_of(answer: Json) -> Json:
    if "error" in answer:
        raise RogerError.from_wire(answer)
    result: Json = answer["result"]
    return result


def is_mail(event: Json) -> bool:
    """Whether an event announces mail. The contract has clients ignore any other kind."""
    return event.get("event") == "mail"


class Channel:
    """Makes one request at a time. It connects on first use, and again if the daemon has been restarted since."""

    def __init__(self, hello: Json, config_path: str | None = None, seconds: float = ANSWER_SECONDS) -> None:
        self.hello, self._config_path, self._seconds = hello, config_path, seconds
        self.caller: Json = {}  # whom the daemon takes this for: its answer to the last hello, as to `address`
        self._socket: _socket.socket | None = None
        self._listened_on: _socket.socket | None = None
        self._buffer = bytearray()
        self._number = 0
        self._has_connected = False
        self._events: list[Json] = []

    def __enter__(self) -> Channel:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket, self._buffer, self._events = None, bytearray(), []

    def fileno(self) -> int:
        return self._socket.fileno() if self._socket else -1

    def call(self, method: str, params: Json | None = None) -> Json:
        """Return a request's result. A wait outlasts a restart of the daemon, but fails at once if there is none."""
        request = Resumable(method, dict(params or {}))
        while True:
            try:
                return self.call_once(method, request.params)
            except Disconnected:
                if not (self._has_connected and (pause := request.pause())):
                    raise
            time.sleep(pause)

    def call_once(self, method: str, params: Json) -> Json:
        """Return a request's result, or fail as soon as the daemon hangs up."""
        self._number += 1
        request = frame(self._number, method, params)
        deadline = time.monotonic() + self._seconds + wait_seconds.of_params(params)
        try:
            if not self._is_open():
                self._socket = _open_socket(socket_path(self._config_path), self._seconds)
                self._has_connected = True
                request = frame(0, "hello", self.hello) + request  # both in one round trip
            assert self._socket is not None
            self._socket.settimeout(self._seconds)
            self._socket.sendall(request)
            answer = self._answer(deadline)
        except BaseException as error:  # an answer that came late would be taken for the next one's
            self.close()
            if isinstance(error, OSError):
                cause = "did not answer in time" if isinstance(error, TimeoutError) else "closed the connection"
                raise no_answer(cause, method, params) from None
            raise
        result = result_of(answer)
        if method == "listen":
            self._listened_on = self._socket
        return result

    def event(self, seconds: float | None = None) -> Json | None:
        """Wait for the next notification after `listen`, or return None if the time runs out."""
        if self._listened_on not in (None, self._socket):  # a call has connected anew since, and none would come
            raise no_answer("closed the connection")
        began, left = time.monotonic(), seconds
        try:
            while not is_mail(event := self._events.pop(0) if self._events else self._read(left)):
                left = seconds and max(began + seconds - time.monotonic(), 0)
            return event
        except (TimeoutError, BlockingIOError):
            return None
        except OSError:
            self.close()
            raise no_answer("closed the connection") from None

    def _is_open(self) -> bool:
        try:
            while self._socket:
                self._events.append(self._read(0))
        except BlockingIOError:
            return True
        except OSError:
            self.close()
        return False

    def _answer(self, deadline: float) -> Json:
        while True:
            answer = self._read(max(deadline - time.monotonic(), 0.001))
            if "event" in answer:
                self._events.append(answer)
            elif answer["id"] == 0:
                self.caller = result_of(answer)
                self.hello = hello_for_reconnect(self.hello)
            else:
                return answer

    def _read(self, seconds: float | None) -> Json:
        if self._socket is None:
            raise ConnectionResetError
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            self._socket.settimeout(seconds)
            if not (received := self._socket.recv(1 << 18)):
                raise ConnectionResetError
            self._buffer += received
        line: Json = json.loads(self._buffer[:end])
        del self._buffer[: end + 1]
        return line


def hello_for_reconnect(hello: Json) -> Json:
    """Return the hello without what was true only on the first connection."""
    passing = ("cleared", "succeeds", "left", "remind", "rewound", "takenBackSince", "activity")
    return {key: value for key, value in hello.items() if key not in passing}
