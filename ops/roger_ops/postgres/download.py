"""Installs one copy of Postgres. `conda_forge` runs this as a program, with the cache locked."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

from roger_hostd.machine import disk
from roger_ops.postgres.conda_forge import MARKER, prefix_of


async def install(cache: Path, majors: range) -> None:
    import rattler

    downloads = cache / "postgres-downloads"
    shutil.rmtree(downloads, ignore_errors=True)
    try:
        records = await rattler.solve(
            ["conda-forge"],
            [f"postgresql >={majors.start},<{majors.stop}.0a0"],
            gateway=rattler.Gateway(cache_dir=downloads / "index", show_progress=True),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        version = next(str(record.version) for record in records if record.name.normalized == "postgresql")
        prefix = prefix_of(cache, int(version.partition(".")[0]))
        if prefix.exists():
            shutil.rmtree(prefix)
        await rattler.install(records, prefix, cache_dir=downloads / "packages", execute_link_scripts=False)
    finally:
        shutil.rmtree(downloads, ignore_errors=True)
    os.sync()  # After a power cut, the marker must not vouch for empty files.
    disk.sync_path(str(prefix))  # On macOS, they would still be in the drive's cache.
    (prefix / MARKER).write_bytes(bytes(prefix))


def main(cache: str, start: str, stop: str) -> None:
    status = 0
    try:
        asyncio.run(install(Path(cache), range(int(start), int(stop))))
    except Exception as error:  # rattler's errors share no narrower base.
        print(error, flush=True)
        status = 1
    if os.isatty(2):
        print(file=sys.stderr, flush=True)  # The last progress bar leaves its line open.
    os._exit(status)  # rattler's threads may still be running, so skip the interpreter's shutdown.


if __name__ == "__main__":
    main(*sys.argv[1:])
