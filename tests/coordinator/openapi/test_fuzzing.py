"""schemathesis against a real coordinator. For a longer run: FUZZ_SEED=7 FUZZ_EXAMPLES=500 pytest --timeout 0."""

import json
import os
from collections import Counter
from contextlib import closing
from random import Random

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from roger_contract.models.link import STREAM_PATH
from roger_contract.trust import CA_PATH
from tests.coordinator.openapi.scene import Scene
from tests.support import schemas
from tests.support.fleet import Fleet

SEED, EXAMPLES = int(os.environ.get("FUZZ_SEED", 1)), int(os.environ.get("FUZZ_EXAMPLES", 21))
ROUTES = [(path, method) for path, route in schemas.OPENAPI["paths"].items() for method in route if path != STREAM_PATH]
BUSIEST = ("/v1/send", "/v1/reply", "/v1/claim", "/v1/report")
# This fleet has no CA and no workers, so these can only refuse.
REFUSING = (CA_PATH, "/v1/spawn", "/v1/peek", "/v1/stop", "/v1/worker_task")
ENVELOPES = "SELECT head || tail FROM deliveries JOIN messages ON id = message_id WHERE sent_at >= $1"
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture(scope="module")
def fleet(postgres, tmp_path_factory):
    """One for all routes. Its witness has a real daemon, which must take whatever is accepted."""
    with postgres.database() as url, closing(Fleet(tmp_path_factory.mktemp("fuzzed"), url)) as running:
        running.agent("witness")
        yield running


@pytest.fixture(scope="module")
def api(fleet):
    return schemathesis.openapi.from_dict(fleet.host().http().get("openapi.json").json())


@pytest.mark.extended
@pytest.mark.parametrize(
    ("path", "method"),
    [pytest.param(*route, marks=pytest.mark.representative if route[0] in BUSIEST else ()) for route in ROUTES],
)
def test_no_request_gets_a_500_or_an_answer_outside_the_schema(fleet, api, path, method):
    scene, statuses, http = Scene(fleet, path, Random(f"{SEED} {path}")), Counter(), fleet.closing(requests.Session())
    http.trust_env = False
    [(began,)] = fleet.sql("SELECT clock()")
    models = schemas.models_of(path.removeprefix("/v1/")) if method == "post" else None

    def attempt(case):
        case.headers = scene.headers(case.headers or {})
        case.query = scene.query(case.query)
        if models and isinstance(case.body, dict):
            case.body = scene.body(models.request, case.body)
        answer = case.call(base_url=fleet.url, session=http)
        case.validate_response(answer, checks=CHECKS)
        statuses[answer.status_code] += 1
        if models and answer.status_code == 200:
            assert schemas.allows(models.request, json.loads(answer.request.body or "{}")), answer.request.body
            schemas.check(models.answer, answer.json())

    def fuzz(mode, examples, number):
        budget = settings(max_examples=examples, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        seed(f"{SEED} {path} {number}")(budget(given(api[path][method].as_strategy(generation_mode=mode))(attempt)))()

    for number in range(10):
        fuzz(GenerationMode.POSITIVE, EXAMPLES if models else 1, number)
        if statuses[200]:
            break
    if models:
        fuzz(GenerationMode.NEGATIVE, EXAMPLES // 3, 0)

    print(path, dict(statuses))
    assert statuses[200] or path in REFUSING, f"nothing got past the refusals: {statuses}"
    for (line,) in fleet.sql(ENVELOPES, began):
        schemas.check_envelope(line)
