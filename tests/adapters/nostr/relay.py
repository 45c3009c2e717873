"""nostr-sdk's relay on loopback, with authentication on. It is a process of its own, and keeps its events on disk."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

PAGE = 7  # the most events that it gives for one query, so that readers must page


class LocalRelay:
    def __init__(self, folder):
        self._folder, self._port, self._process = folder, 0, None
        folder.mkdir()
        self.refuse(None)
        self.start()

    def start(self):
        command = [sys.executable, "-P", __file__, self._folder, str(self._port)]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.url = self._process.stdout.readline().strip()
        self._port = int(self.url.rpartition(":")[2])

    def stop(self):
        if process := self._process:
            self._process = None
            process.kill()
            process.communicate()

    close = stop

    def refuse(self, text, *, kinds=(9,), before=2**40):
        """Play a relay that enforces groups: refuse events of these kinds that are dated before a time."""
        (self._folder / "new").write_text(json.dumps([text, kinds, before]))
        (self._folder / "new").replace(self._folder / "refusal")

    @property
    def refused(self):
        """The ID of each event that it has refused."""
        path = self._folder / "refused"
        return path.read_text().split() if path.exists() else []


async def _serve(folder, port):
    import nostr_sdk as sdk

    class Policy(sdk.WritePolicy):
        async def admit_event(self, event, socket_addr):
            text, kinds, before = json.loads((folder / "refusal").read_text())
            if not (text and event.kind().as_u16() in kinds and event.created_at().as_secs() < before):
                return sdk.WritePolicyResult.ACCEPT()
            with open(folder / "refused", "a") as file:
                print(event.id().to_hex(), file=file)
            return sdk.WritePolicyResult.REJECT(text)

    sdk.uniffi_set_event_loop(asyncio.get_running_loop())
    builder = (
        sdk.LocalRelayBuilder()
        .addr("127.0.0.1")
        .database(await sdk.NostrLmdb.open(str(folder / "events")))
        .nip42(sdk.LocalRelayBuilderNip42(mode=sdk.LocalRelayBuilderNip42Mode.BOTH))
        .rate_limit(sdk.RateLimit(max_reqs=20, notes_per_minute=10_000))
        .max_filter_limit(PAGE)
        .default_filter_limit(PAGE)
        .write_policy(Policy())
    )
    relay = (builder.port(port) if port else builder).build()
    await relay.run()
    print(await relay.url(), flush=True)
    await asyncio.to_thread(sys.stdin.read)  # so that it does not outlive a test that is killed


if __name__ == "__main__":
    asyncio.run(_serve(Path(sys.argv[1]), int(sys.argv[2])))
