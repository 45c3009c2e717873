"""A stand-in for a harness: it is shown its mail, and then saves that to a transcript."""

import json
import os
from pathlib import Path

from roger_contract import ids
from roger_contract.models.local import Hello, Transcript
from roger_wilco import Client


class Agent:
    def __init__(self, alias: str, config: Path, cwd: Path) -> None:
        self.session, self._transcript = ids.mint(), config.with_name(f"{alias}.jsonl")
        transcript = Transcript("plain", str(self._transcript))
        hello = Hello(session=self.session, alias=alias, workspace="demo", pid=os.getpid(), transcript=transcript)
        hello.cwd = str(cwd)
        self.client = Client(hello, config=config)
        self.client.whoami()  # a hello alone does not wait long for the registration

    def save(self, text: str) -> None:
        with self._transcript.open("a") as file:
            file.write(json.dumps({"session": self.session, "role": "user", "text": text}) + "\n")
