"""A process that holds a cluster: `python owner.py running|attached STATE_DIR`.

It prints its URL and postmaster, and leaves when its input ends. On Ctrl-C it first writes a row.
"""

import asyncio
import json
import select
import sys

import asyncpg

from roger_contract.errors import RogerError
from roger_ops.postgres import cluster


async def last_words(url):
    connection = await asyncpg.connect(url)
    await connection.execute("create table last_words as select 'goodbye' as word")
    await connection.close()


def main(mode, state):
    with getattr(cluster, mode)(state) as held:
        try:
            print(json.dumps({"url": held.url, "pid": held.pid}), flush=True)
            while not select.select([sys.stdin], [], [], 0.1)[0]:  # a signal just before a read would not end it
                pass
        except KeyboardInterrupt:
            asyncio.run(last_words(held.url))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except RogerError as error:
        sys.exit(error.message)
