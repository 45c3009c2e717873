"""The board as its page sees it, over plain HTTP."""

import json
from contextlib import contextmanager

import httpx

KEY = "Roger-Board-Key"


def code_of(url):
    return url.partition("#code=")[2]


class Visitor(httpx.Client):
    def __init__(self, url):
        super().__init__(base_url=f"{url}/board/api", headers={KEY: "", "Origin": url}, timeout=45, trust_env=False)

    def sign_in(self, link):
        answer = self.post("sign-in", json={"code": code_of(link)})
        if answer.is_success:
            self.headers[KEY] = answer.json()["key"]
        return answer

    def ask(self, name, workspace=None, **request):
        answer = self.post(name, json=request, params={"workspace": workspace} if workspace else None)
        assert answer.is_success, answer.text
        return answer.json()

    @property
    def is_signed_in(self):
        return self.post("earlier", json={"before": 1}).is_success

    @contextmanager
    def changes(self, hidden=False):
        with self.stream("GET", "events?hidden" if hidden else "events") as answer:
            assert answer.is_success, answer.read()
            yield (json.loads(line[6:]) for line in answer.iter_lines() if line.startswith("data: "))

    def overview(self):
        with self.changes() as changes:
            return next(changes)
