"""Reserving and settling, in one process and in Valkey."""

import asyncio
import random
from datetime import date

import pytest

from maskwright.quotas import OverQuota, usage
from tests.support.control import eventually, ok, replica


@pytest.fixture
async def one(tmp_path, backend):
    async with replica(tmp_path, backend) as one:
        yield one


async def refusal(attempt):
    with pytest.raises(OverQuota) as refused:
        await attempt
    return refused.value


async def test_requests_a_minute_are_refused_with_the_time_to_the_next(one):
    caller = await one.new_caller(requests_per_minute=2)
    first, second = [await one.quotas.reserve(caller, "m", 1) for _ in range(2)]
    assert first.headers["x-ratelimit-limit-requests"] == "2"
    assert [each.headers["x-ratelimit-remaining-requests"] for each in (first, second)] == ["1", "0"]
    error = await refusal(one.quotas.reserve(caller, "m", 1))
    assert (error.status, error.limit) == (429, "requests_per_minute")
    assert 20 <= int(error.headers["Retry-After"]) <= 30
    assert error.headers["x-ratelimit-remaining-requests"] == "0"


async def test_waiting_as_long_as_told_is_enough(one):
    caller = await one.new_caller(tokens_per_minute=6000)
    await (await one.quotas.reserve(caller, "m", 10)).settle(3000, 3000)
    error = await refusal(one.quotas.reserve(caller, "m", 150))
    assert error.limit == "tokens_per_minute"
    await asyncio.sleep(int(error.headers["Retry-After"]))
    await one.quotas.reserve(caller, "m", 150)


async def test_settling_frees_the_slot_once(one):
    caller = await one.new_caller(concurrent_requests=2)
    held = [await one.quotas.reserve(caller, "m", 1) for _ in range(2)]
    assert (await refusal(one.quotas.reserve(caller, "m", 1))).limit == "concurrent_requests"
    await held[0].settle(1, 1)
    await held[0].settle(1, 1)
    await one.quotas.reserve(caller, "m", 1)
    await refusal(one.quotas.reserve(caller, "m", 1))
    assert ok(await one.admin.get("/usage"))["data"][0]["requests"] == 1


async def test_real_usage_replaces_the_estimate(one):
    caller = await one.new_caller(tokens_per_day=1000)
    first = await one.quotas.reserve(caller, "m", 900)
    assert (await refusal(one.quotas.reserve(caller, "m", 200))).headers["Retry-After"] == "1"
    await first.settle(30, 70)
    second = await one.quotas.reserve(caller, "m", 900)
    assert second.headers["x-ratelimit-remaining-tokens"] == "0"
    await second.settle(0, 950)
    assert (await refusal(one.quotas.reserve(caller, "m", 1))).limit == "tokens_per_day"
    assert one.used(caller) == {"tokens_per_day": 1050}


async def test_a_refusal_takes_nothing(one):
    caller = await one.new_caller(requests_per_minute=3, concurrent_requests=3, tokens_per_day=100)
    await one.quotas.reserve(caller, "m", 60)
    for _ in range(5):
        assert (await refusal(one.quotas.reserve(caller, "m", 60))).limit == "tokens_per_day"
    await one.quotas.reserve(caller, "m", 20)
    await one.quotas.reserve(caller, "m", 20)


async def test_a_retry_needs_tokens_but_no_slot_or_request(one):
    caller = await one.new_caller(requests_per_minute=2, concurrent_requests=2, tokens_per_day=100)
    first, second = [await one.quotas.reserve(caller, "m", 30) for _ in range(2)]
    await first.extend(30)
    assert (await refusal(second.extend(30))).limit == "tokens_per_day"
    await second.extend(30, used=10)
    assert one.used(caller)["tokens_per_day"] == 100
    await first.settle(5, 5)
    await second.settle(5, 5)
    assert (one.used(caller)["tokens_per_day"], one.used(caller)["concurrent_requests"]) == (20, 0)


@pytest.mark.parametrize(
    "limits", [{"tokens_per_minute": 99}, {"tokens_per_day": 99}, {"requests_per_minute": 0}], ids=str
)
async def test_what_can_never_fit_invites_no_retry(one, limits):
    error = await refusal(one.quotas.reserve(await one.new_caller(**limits), "m", 100))
    assert [error.limit] == list(limits)
    assert "never fit" in error.message
    assert error.headers == {"x-should-retry": "false"}


async def test_the_largest_limits_are_counted_exactly(one):
    caller = await one.new_caller(tokens_per_day=10**12)
    await one.quotas.reserve(caller, "m", 10**12 - 1)
    await one.quotas.reserve(caller, "m", 1)
    await refusal(one.quotas.reserve(caller, "m", 1))


async def test_cancelled_requests_leak_nothing(one):
    caller = await one.new_caller(concurrent_requests=100, tokens_per_day=10_000)

    async def request():
        reservation = await one.quotas.reserve(caller, "m", 100)
        try:
            await asyncio.sleep(60)
        finally:
            await reservation.settle(0, 0)

    chance = random.Random(1)
    for _ in range(100):
        task = asyncio.create_task(request())
        for _ in range(2):
            await asyncio.sleep(chance.choice([0, 0, 0.001]))
            task.cancel()
        await asyncio.wait([task])
    await one.quotas.reserve(caller, "m", 10_000)
    assert one.used(caller)["concurrent_requests"] == 1


async def test_a_random_history_is_judged_as_by_simple_sums(one):
    caller = await one.new_caller(concurrent_requests=5, tokens_per_day=3000)
    chance, held, spent, refused = random.Random(2), {}, 0, set()
    for _ in range(400):
        tokens = chance.randrange(400)
        if held and chance.random() < 0.4:
            reservation = chance.choice(list(held))
            await reservation.settle(tokens // 10, 0)
            spent += tokens // 10
            del held[reservation]
        elif len(held) < 5 and spent + sum(held.values()) + tokens <= 3000:
            held[await one.quotas.reserve(caller, "m", tokens)] = tokens
        else:
            refused.add((await refusal(one.quotas.reserve(caller, "m", tokens))).limit)
    assert refused == {"concurrent_requests", "tokens_per_day"}


async def test_the_days_count_survives_a_restart(tmp_path, backend):
    async with replica(tmp_path, backend) as before:
        caller = await before.new_caller(tokens_per_day=100)
        await (await before.quotas.reserve(caller, "m", 10)).settle(40, 50)
    async with replica(tmp_path, backend) as after:
        await refusal(after.quotas.reserve(caller, "m", 11))
        await after.quotas.reserve(caller, "m", 10)


async def test_a_limit_set_at_noon_counts_the_morning(one):
    caller = await one.new_caller()
    await (await one.quotas.reserve(caller, "m", 10)).settle(40, 50)
    ok(await one.admin.put(f"/admin/tenants/{caller.tenant}", json={"limits": {"tokens_per_day": 100}}))
    await eventually(lambda: one.used(caller) == {"tokens_per_day": 90})


async def test_without_valkey_a_replica_counts_alone_and_then_shares_again(tmp_path, shared_backend, valkey):
    async with replica(tmp_path, shared_backend) as a, replica(tmp_path, shared_backend) as b:
        caller = await a.new_caller(concurrent_requests=2, tokens_per_day=1000)
        await b.caller(caller.tenant)
        await (await a.quotas.reserve(caller, "m", 1)).settle(300, 0)
        spanning = await a.quotas.reserve(caller, "m", 100)
        with valkey.stopped():
            during = await a.quotas.reserve(caller, "m", 100)
            assert (await refusal(a.quotas.reserve(caller, "m", 1))).limit == "concurrent_requests"
            await during.settle(200, 0)
            assert (await refusal(a.quotas.reserve(caller, "m", 401))).limit == "tokens_per_day"
        await eventually(lambda: b.used(caller) == {"concurrent_requests": 1, "tokens_per_day": 600})
        await spanning.settle(50, 0)
        await eventually(lambda: b.used(caller) == {"concurrent_requests": 0, "tokens_per_day": 550})


async def test_a_frozen_valkey_is_waited_for_once(tmp_path, shared_backend, valkey):
    async with replica(tmp_path, shared_backend) as one:
        caller = await one.new_caller(concurrent_requests=5)
        with valkey.frozen():
            await (await one.quotas.reserve(caller, "m", 1)).settle(1, 1)
            async with asyncio.timeout(0):  # Strikes at the first suspension.
                await (await one.quotas.reserve(caller, "m", 1)).settle(1, 1)
        assert one.used(caller) == {"concurrent_requests": 0}


async def test_a_replica_starts_without_valkey(tmp_path, shared_backend, valkey):
    with valkey.stopped():
        async with replica(tmp_path, shared_backend) as one:
            assert one.quotas.stores() == {"database": True, "valkey": False}
            caller = await one.new_caller(requests_per_minute=1)
            await one.quotas.reserve(caller, "m", 1)
            await refusal(one.quotas.reserve(caller, "m", 1))


async def test_usage_is_kept_apart_by_day_and_not_counted_twice(one, monkeypatch):
    caller = await one.new_caller()
    for day in (1, 2, 1, 4, 4):
        monkeypatch.setattr(usage, "today", lambda day=day: date(2030, 1, day))
        await (await one.quotas.reserve(caller, "m", 1)).settle(1, 1)
        report = ok(await one.admin.get("/usage?from=2030-01-01&to=2030-01-31&group_by=day"))
    assert [(row["day"][-1], row["requests"]) for row in report["data"]] == [("1", 2), ("2", 1), ("4", 2)]
