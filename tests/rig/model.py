"""A scripted model on loopback, which every harness can talk to."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.rig.apis import chat, gemini, messages, responses
from tests.rig.replies import Call, Held
from tests.rig.waiting import TIMEOUT, until

APIS = {"/v1/chat/completions": chat, "/v1/messages": messages, "/v1/responses": responses}


class Model:
    """`script` maps a `Request` to a reply (see `replies`), and may be replaced at any time.

    Side requests go to `side_script`. Scripts run one at a time, so keep a session busy with `Held`.
    """

    def __init__(self, script=lambda request: "ok"):
        self.script = script
        self.side_script = lambda request: "<summary>Nothing much.</summary>"
        self.call_for = None  # Turns a Shell, Read, Write or Edit into a Call, for tools that the API's module lacks.
        self.requests = []
        self.side_requests = []
        self.reporters = []  # Each harness adds its screen or log to a failure.
        self._errors = []
        self._held = []
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.close()

    def close(self):
        for held in self._held:
            held.release()
        self._server.shutdown()
        self._server.server_close()
        self._raise_error()

    def serve(self, listener):
        """Answer on one more listening socket, and return the server, for the caller to shut down."""
        server = ThreadingHTTPServer(listener.getsockname(), _Handler, bind_and_activate=False)
        server.socket.close()
        server.socket, server.model = listener, self
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        return server

    def wait(self, condition, *, since=0, timeout=TIMEOUT):
        """The first of `requests[since:]` that passes a test, or that has this string as news."""
        is_text = isinstance(condition, str)
        passes = (lambda request: request.is_new(condition)) if is_text else condition
        what = f"a request with {condition!r}" if is_text else "a matching request"
        return self.until(lambda: next(filter(passes, self.requests[since:]), None), what, timeout=timeout)

    def until(self, condition, what, *, timeout=TIMEOUT):
        """Wait for any condition. A script's error fails it at once, and a timeout shows the report."""

        def check():
            value = condition()
            self._raise_error()  # afterwards: the error may be what has just ended the turn
            return value

        return until(check, what, timeout=timeout, report=self.report)

    def report(self):
        heading = f"The last of {len(self.requests)} requests ({len(self.side_requests)} more on the side):"
        return "\n".join([*(report() for report in self.reporters), heading, *map(repr, self.requests[-3:])])

    def _raise_error(self):
        if self._errors:
            raise self._errors.pop(0)

    def _answer(self, api, request):
        """The text and the calls with which to answer."""
        try:
            with self._lock:
                try:
                    reply = (self.side_script if request.side else self.script)(request)
                finally:
                    # Only now, so that a test that saw the request can safely replace the script.
                    (self.side_requests if request.side else self.requests).append(request)
            if isinstance(reply, Held):
                self._held.append(reply)
                reply.released.wait()
                reply = reply.reply
            if isinstance(reply, str):
                return reply, []
            actions = reply if isinstance(reply, list) else [reply]
            if self.call_for:
                actions = [action if isinstance(action, Call) else self.call_for(request, action) for action in actions]
            return "", [_offered(request, api.call_for(request, action)) for action in actions]
        except Exception as error:
            # An HTTP error would only make the harness retry. The test hears of it instead.
            self._errors.append(error)
            return "The script failed.", []


def _offered(request, call):
    name = request.tool(call.name)
    assert name, f"The harness does not offer {call.name}, only: {', '.join(request.tools)}"
    return Call(name, call.arguments)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        path = urlsplit(self.path).path
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if path == "/v1/messages/count_tokens":
            request = messages.parse(json.loads(data), self.headers)
            request.side = True
            self.server.model.side_requests.append(request)
            # Claude Code cuts tool results by this count, so it has to be plausible.
            return self._send("application/json", json.dumps({"input_tokens": len(data) // 4}))
        if not (api := gemini if path.startswith(gemini.MODELS) else APIS.get(path)):
            return self.send_error(404)
        request = api.parse(json.loads(data), self.headers)
        text, calls = self.server.model._answer(api, request)
        if api is messages and not request.body.get("stream"):
            whole = messages.message(request, [{"type": "text", "text": text}], "end_turn")
            return self._send("application/json", json.dumps(whole))
        if path.endswith(":generateContent"):
            return self._send("application/json", json.dumps(gemini.response(request, text, calls)))
        events = api.events(request, text, calls)
        stream = "".join((f"event: {kind}\n" if kind else "") + f"data: {data}\n\n" for kind, data in events)
        return self._send("text/event-stream", stream)

    def _send(self, content_type, text):
        with suppress(ConnectionError):  # A harness hangs up when it is interrupted.
            self.send_response(200)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass
