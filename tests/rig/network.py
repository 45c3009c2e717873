"""A network namespace of the test's own, in which only loopback can be reached. It needs Linux.

The model answers there at its usual address. Unix sockets are files, so the daemon and tmux are in reach as ever.
"""

import os
import shlex
import shutil
import socket
import subprocess
import sys
from urllib.parse import urlsplit

from tests.rig.programs import UNSHARE

# Brings loopback up, hands back a socket that listens there, and keeps the namespace until the test hangs up.
_HOLDER = """
import fcntl, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
test = socket.socket(fileno=0)
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
socket.send_fds(test, [b"."], [listener.fileno()])
test.recv(1)
"""


class LoopbackOnly:
    def __init__(self, model):
        self._line, theirs = socket.socketpair()
        with theirs:
            port = str(urlsplit(model.url).port)
            self._holder = subprocess.Popen([*UNSHARE, sys.executable, "-S", "-c", _HOLDER, port], stdin=theirs)
        _, descriptors, *_ = socket.recv_fds(self._line, 1, 1)
        assert descriptors, f"`{shlex.join(UNSHARE)}` could not make a network namespace."
        self._server = model.serve(socket.socket(fileno=descriptors[0]))

    def confine(self, program, folder):
        """Write a script of the same name that becomes the program, in here, whoever starts it. Return its path."""
        pid = self._holder.pid
        enter = f"{shutil.which('nsenter')} --target {pid} --net" + (
            " --user --preserve-credentials" if os.getuid() else ""
        )
        run = f'{shlex.quote(str(program))} "$@"'
        folder.mkdir(exist_ok=True)
        script = folder / program.name
        is_inside = f"[ /proc/self/ns/net -ef /proc/{pid}/ns/net ]"
        script.write_text(f"#!/bin/sh\n{is_inside} && exec {run}\nexec {enter} {run}\n")
        script.chmod(0o755)
        return script

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        self._line.close()
        self._holder.wait()
