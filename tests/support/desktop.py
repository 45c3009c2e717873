"""A desktop of a test's own: a real D-Bus session, with a notification server that keeps what it is shown."""

import subprocess
import threading
from contextlib import suppress

from jeepney import HeaderFields, MessageType, new_error, new_method_return
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

from tests.rig import debian

# With no folder of services, it can start no program of this machine.
_CONFIG = """<busconfig><type>session</type><listen>{address}</listen><policy context="default">
<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"""
_ANSWERS = {
    "GetCapabilities": ("as", (["body", "body-markup"],)),
    "GetServerInformation": ("ssss", ("test", "test", "1", "1.2")),
    "Notify": ("u", (1,)),
}


class Desktop:
    def __init__(self, folder):
        self.address, self.shown, self.is_broken = f"unix:path={folder}/bus", [], False
        (folder / "bus.conf").write_text(_CONFIG.format(address=self.address))
        command = [*debian.command("dbus-daemon"), "--nofork", "--print-address", f"--config-file={folder}/bus.conf"]
        self._bus = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert self._bus.stdout.readline()
        self._connection = open_dbus_connection(self.address)
        self._connection.send_and_get_reply(message_bus.RequestName("org.freedesktop.Notifications"))
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def _serve(self):
        with suppress(OSError):  # the bus has stopped
            while True:
                if (call := self._connection.receive()).header.message_type == MessageType.method_call:
                    self._connection.send(self._answer(call, call.header.fields[HeaderFields.member]))

    def _answer(self, call, method):
        if self.is_broken or method not in _ANSWERS:
            return new_error(call, "org.freedesktop.DBus.Error.Failed")
        if method == "Notify":
            self.shown.append(call.body[3:5])
        return new_method_return(call, *_ANSWERS[method])

    def close(self):
        self._bus.terminate()
        self._bus.communicate()
        self._thread.join()
        self._connection.close()
