"""Orders for `shim.c`: a wrong clock, a call that fails, or a signal at a call, in one program and no other."""

import ctypes
import mmap
import subprocess
from contextlib import contextmanager
from pathlib import Path

WRITE, SYNC = 1, 2
FAIL, BEFORE, MIDWAY, AFTER = range(4)


def build(folder):
    library = folder / "shim.so"
    source = Path(__file__).with_suffix(".c")
    subprocess.run(["cc", "-O2", "-Wall", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    library.chmod(0o755)
    return library


class Orders(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int64) for name in ("skew", "skewed")),
        *((name, ctypes.c_int32) for name in ("call", "moment", "number", "hits", "pid")),
        ("path", ctypes.c_char * 64),
    )

    @classmethod
    def shared(cls, path):
        path.write_bytes(bytes(ctypes.sizeof(cls)))
        with path.open("r+b") as file:
            return cls.from_buffer(mmap.mmap(file.fileno(), 0))

    @contextmanager
    def armed(self, call, path, moment, number):
        self.hits, self.path, self.moment, self.number = 0, path.encode(), moment, number
        self.call = call  # last, since it is what the shim looks at first
        try:
            yield
        finally:
            self.call = 0
