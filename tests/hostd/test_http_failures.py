"""What the link makes of each way in which a request or the stream can fail. respx plays the network."""

import asyncio
import time
from email.utils import formatdate

import httpx
import pytest

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_contract.models.link import STREAM_PATH
from roger_contract.models.tracking import Wait
from roger_contract.operations import LEAVE, WAIT
from roger_contract.settings import HostSettings
from roger_hostd.link import http
from roger_hostd.link.client import offered_ca, open_link
from roger_hostd.timing import Backoff, Wakeup
from roger_ops import remote
from tests.hostd.servers import CREDENTIAL, ask, link_to
from tests.support.failures import refused

URL = "http://127.0.0.1:7073"
SSE = {"Content-Type": "text/event-stream"}


def problem(code, headers=None, **details):
    error = RogerError(code, f"It says {code}.", details)
    return httpx.Response(error.status, json=error.to_wire(), headers=headers)


def stream_of(*chunks):
    async def body():
        for chunk in chunks:
            if isinstance(chunk, Exception):
                raise chunk
            yield chunk

    return httpx.Response(200, headers=SSE, content=body())


async def drain(link, events):
    async for event in link.events(replay=False):
        events.append(event)


@pytest.fixture
def post(respx_mock):
    return respx_mock.post(URL + LEAVE.path)


@pytest.fixture
def stream(respx_mock):
    return respx_mock.get(URL + STREAM_PATH)


@pytest.fixture
async def link():
    async with link_to(URL) as opened:
        yield opened


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (httpx.ConnectError("Name or service not known"), "Name or service not known"),
        (httpx.ConnectTimeout(""), "no answer in time"),
        (httpx.WriteTimeout(""), "no answer in time"),
        (httpx.ReadTimeout(""), "no answer in time"),
        (httpx.ReadError(""), "it closed the connection"),
        (httpx.ProxyError("407 Proxy Authentication Required"), "a proxy refused (407"),
        (httpx.Response(502, html="<h1>Bad Gateway</h1>"), "HTTP 502"),
        (httpx.Response(401, text="Sign in to the Wi-Fi"), "HTTP 401"),
        (httpx.Response(307, headers={"Location": f"{URL}/elsewhere"}), "HTTP 307"),
        (httpx.Response(500, json={"error": "of another shape"}), "HTTP 500"),
        (httpx.Response(200, html="<h1>Welcome</h1>"), "not a coordinator's"),
        (httpx.Response(500, content=b"x" * (limits.REQUEST_BYTES + 1)), "not a coordinator's"),
    ],
)
async def test_a_failure_on_the_way_is_unavailable_and_says_why(link, post, failure, words):
    post.side_effect = [failure]
    with refused("unavailable", URL, words):
        await ask(link)


async def test_the_coordinators_own_error_comes_through_whole(link, post):
    post.return_value = problem("forbidden", field="to")
    with refused("forbidden", "It says forbidden.") as caught:
        await ask(link)
    assert caught.value.details == {"field": "to"}


async def test_after_a_timeout_calls_fail_at_once_until_the_coordinator_answers_again(link, post, respx_mock):
    post.side_effect = [httpx.ReadTimeout(""), httpx.Response(200, json={})]
    respx_mock.get(f"{URL}/health").side_effect = [httpx.ReadTimeout(""), httpx.Response(200)]
    for _ in range(2):
        with refused("unavailable", "no answer in time"):
            await ask(link)
    assert post.call_count == 1
    recovering = asyncio.create_task(link.recover_from_hangs(recovered := Wakeup()))
    await recovered.wait()
    recovering.cancel()
    await ask(link)


async def test_each_timeout_allows_for_the_wait_that_was_asked_for(link, stream, respx_mock):
    waiting = respx_mock.post(URL + WAIT.path).mock(problem("not_found"))
    stream.return_value = stream_of(b"data: {}\n\n")
    with refused("not_found"):
        await link.call(WAIT, Wait(["3fa2b1c0"], timeout=600))
    await link.probe()
    read_timeouts = [route.calls.last.request.extensions["timeout"]["read"] for route in (waiting, stream)]
    assert read_timeouts == [610, 3 * limits.PING_SECONDS]


async def test_a_refused_credential_is_tried_once_more_only_if_the_config_has_another(post):
    def settings(credential):
        return HostSettings(coordinator_url=URL, host_id="a", credential=credential, state_dir="")

    post.side_effect = [problem("unauthorized"), httpx.Response(200, json={}), problem("unauthorized")]
    async with open_link(settings(CREDENTIAL), lambda: settings("rotated")) as link:
        await ask(link)
        with refused("unauthorized"):
            await ask(link)
    sent = [call.request.headers["Authorization"] for call in post.calls]
    assert sent == [f"Bearer {CREDENTIAL}", "Bearer rotated", "Bearer rotated"]


@pytest.mark.parametrize("status", [429, 503])
async def test_retry_after_holds_back_requests_and_the_stream_and_the_backoff(link, post, stream, status):
    post.side_effect = [httpx.Response(status, headers={"Retry-After": "120"}), httpx.Response(200, json={})]
    for attempt in (ask(link), ask(link), link.probe()):
        with refused("unavailable", f"HTTP {status}") as caught:
            await attempt
    assert (post.call_count, stream.call_count) == (1, 0)
    assert Backoff("test").failed(caught.value) > caught.value.retry_after > 0
    link._retry_at -= 120
    await ask(link)


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), ("9" * 400, 300), ("in a day", 300), ("Sun, 06 Nov 1994 08:49:37 GMT", 0), ("-1", 0), ("soon", 0)],
)
async def test_retry_after_is_seconds_or_a_date_and_has_a_cap(link, post, header, seconds):
    header = formatdate(time.time() + limits.DAY, usegmt=True) if header == "in a day" else header
    post.return_value = problem("unavailable", {"Retry-After": header})
    with refused("unavailable") as caught:
        await ask(link)
    assert caught.value.retry_after == seconds


async def test_one_recipients_rate_limit_holds_back_no_other_request(link, post):
    post.side_effect = [problem("rate_limited", {"Retry-After": "60"}, retryAfter=60), httpx.Response(200, json={})]
    with refused("rate_limited"):
        await ask(link)
    await ask(link)


async def test_a_command_waits_out_a_short_retry_after_and_gives_up_on_a_long_one(link, post, monkeypatch):
    monkeypatch.setattr(remote, "_PAUSES", (0.01, 0.01))
    post.side_effect = [httpx.Response(503, headers={"Retry-After": seconds}) for seconds in ("1", "200")]
    with refused("unavailable") as caught:
        await remote.with_retries(lambda: ask(link))
    assert caught.value.retry_after == 200


async def test_pings_are_no_events_and_an_event_may_come_in_any_pieces(link, stream):
    text = 'id: 1\r\ndata: {"host": "é\u2028"}\r\n\r\n: ping\r\n\r\ndata: {"caughtUp":\ndata: true}\n\n'
    stream.return_value, events = stream_of(*(bytes([byte]) for byte in text.encode())), []
    with refused("unavailable", "it closed the stream"):
        await drain(link, events)
    assert [(event.host, event.caught_up) for event in events] == [("é\u2028", None), (None, True)]


@pytest.mark.parametrize(
    ("answer", "code", "words"),
    [
        (lambda: problem("unauthorized"), "unauthorized", "It says"),
        (lambda: httpx.Response(200, html="<h1>Welcome</h1>"), "unavailable", "not a coordinator's"),
        (lambda: stream_of(b"data: <h1>\n\n"), "unavailable", "not a coordinator's"),
        (lambda: stream_of(b'data: {"host": "a"}\n'), "unavailable", "it closed the stream"),
        (lambda: stream_of(b": ping\n\n", httpx.ReadTimeout("")), "unavailable", "no answer in time"),
    ],
)
async def test_a_stream_that_fails_says_why_and_yields_nothing_half(link, stream, answer, code, words):
    stream.return_value, events = answer(), []
    with refused(code, words):
        await drain(link, events)
    assert events == []


@pytest.mark.parametrize("endless", [b"x" * 60, b"data: " + b"x" * 60 + b"\n"])
async def test_an_event_has_a_limit_and_the_stream_has_none(link, stream, monkeypatch, endless):
    monkeypatch.setattr(http, "_EVENT_BYTES", 100)
    stream.return_value, events = stream_of(*[b"data: {", b"}\r\n\r\n"] * 50, endless, endless), []
    with refused("unavailable", "an event had no end"):
        await drain(link, events)
    assert len(events) == 50


async def test_the_ca_is_asked_for_without_a_secret_and_has_a_limit(respx_mock):
    route = respx_mock.get(f"{URL}/v1/ca.pem")
    route.side_effect = [httpx.Response(200, content=b"x" * size) for size in (3, limits.REQUEST_BYTES + 1)]
    assert await offered_ca(URL) == b"xxx"
    assert "Authorization" not in route.calls.last.request.headers
    with refused("unavailable"):
        await offered_ca(URL)
