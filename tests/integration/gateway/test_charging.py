"""What a tenant is charged for, and what it is told at a limit."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.programs import wait_until
from tests.support.requests import CHAT, PERSON, chat, fitting
from tests.support.scripted import DOCUMENT, PIECE, PROMPT_TOKENS, script
from tests.support.service import serving
from tests.support.tenants import ROOMY, WITH_KEYS, new_tenant

ANSWER_TOKENS = -(-len(DOCUMENT) // PIECE)


@pytest.fixture(scope="module")
def guarded(engine, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("guarded"), "--engine", f"m={engine.url}", env=WITH_KEYS) as service:
        yield service


def spent(service, tenant):
    wait_until(
        lambda: service.metric("maskwright_quota_used", tenant=tenant, limit="concurrent_requests") == 0,
        "the slot to come back",
    )
    return service.metric("maskwright_quota_used", tenant=tenant, limit="tokens_per_day")


def test_every_choice_and_retry_is_charged_even_when_it_ends_in_an_error(guarded):
    key = new_tenant(guarded, "retrier", limits=ROOMY)
    guarded.http.post(CHAT, json=chat("Hi", n=3), headers=key).raise_for_status()
    choices = PROMPT_TOKENS + 3 * ANSWER_TOKENS
    assert spent(guarded, "retrier") == choices

    assert (
        guarded.http.post(CHAT, json=chat("Hi", **fitting({"type": "array"})), headers=key).status_code == 422
    )
    assert spent(guarded, "retrier") == choices + 2 * (PROMPT_TOKENS + ANSWER_TOKENS)


def test_an_abandoned_stream_is_charged_what_it_cost(guarded):
    key = new_tenant(guarded, "quitter", limits=ROOMY)
    body = chat(script(fault="hang", after=3), stream=True)
    with guarded.http.stream("POST", CHAT, json=body, headers=key) as reply:
        assert any("Ada" in line or '\\"Ad' in line for line in reply.iter_lines())
    assert spent(guarded, "quitter") == PROMPT_TOKENS + 3


def test_an_engines_failure_before_any_text_is_free(guarded):
    key = new_tenant(guarded, "unlucky", limits=ROOMY)
    assert guarded.http.post(CHAT, json=chat(script(fault="die")), headers=key).status_code == 502
    assert spent(guarded, "unlucky") == 0


def test_choices_that_are_given_up_are_not_charged_their_whole_allowance(guarded):
    key = new_tenant(guarded, "ambitious", limits=ROOMY)
    body = chat(script(fault="500"), n=16, max_tokens=100_000)
    assert guarded.http.post(CHAT, json=body, headers=key).status_code == 502
    assert spent(guarded, "ambitious") < 10_000


def test_a_retry_that_the_quota_has_no_room_for_leaves_the_first_verdict(guarded):
    key = new_tenant(guarded, "tight", limits={"tokens_per_minute": 1000})
    reply = guarded.http.post(
        CHAT, json=chat("Hi", **fitting({"type": "array"}), max_tokens=995), headers=key
    )
    assert (reply.status_code, reply.json()["error"]["attempts"]) == (422, 1)


def test_a_tenant_at_its_limit_is_told_which_and_holds_up_no_other(guarded, engine):
    key, other = new_tenant(guarded, "busy", limits={"concurrent_requests": 1}), new_tenant(guarded, "calm")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(guarded.http.post, CHAT, json=chat(script(delay=0.3)), headers=key)
        wait_until(lambda: engine.state()["open"], "the first request to start")
        refused = guarded.http.post(CHAT, json=chat("Hi", stream=True), headers=key)
        assert guarded.http.post(CHAT, json=chat("Hi"), headers=other).status_code == 200
    assert (first.result().status_code, refused.status_code) == (200, 429)
    assert "concurrent_requests" in refused.json()["error"]["message"]
    assert refused.headers["retry-after"]
    assert (
        guarded.metric("maskwright_quota_rejections_total", tenant="busy", limit="concurrent_requests") == 1
    )


def test_a_small_quota_still_admits_a_request_that_sets_no_max_tokens(guarded):
    key = new_tenant(guarded, "small", limits={"tokens_per_minute": 200})
    reply = guarded.http.post(CHAT, json=chat("Hi", **fitting(PERSON)), headers=key)
    assert (reply.status_code, reply.headers["x-ratelimit-limit-tokens"]) == (200, "200")


def test_tenants_share_no_prefix_cache_and_see_only_their_models(guarded, engine):
    salts = set()
    for name in ("one", "two"):
        guarded.http.post(CHAT, json=chat("Hi"), headers=new_tenant(guarded, name)).raise_for_status()
        salts.add(engine.last_body()["cache_salt"])
    assert len(salts) == 2

    key = new_tenant(guarded, "elsewhere", models=["another"])
    assert guarded.http.get("/v1/models", headers=key).json()["data"] == []
    assert guarded.http.post(CHAT, json=chat("Hi", model="m"), headers=key).status_code == 404
