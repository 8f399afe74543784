"""Two real replicas on PostgreSQL and Valkey, under races, kills and outages."""

import asyncio
import collections
import contextlib
import itertools
import time

import aiohttp
import pytest

from tests.support.control import ADMIN, Team, bearer, chat_body, eventually, ok, record, serving_with_keys
from tests.support.databases import Backend
from tests.support.programs import wait_until

CHAT = "/v1/chat/completions"


@pytest.fixture(scope="module")
def shared(postgres, valkey):
    return Backend(postgres.new_database(), valkey.url)


@pytest.fixture(scope="module")
def pair(tmp_path_factory, shared, engine):
    folder = tmp_path_factory.mktemp("replicas")
    with serving_with_keys(folder, shared, engine) as a, serving_with_keys(folder, shared, engine) as b:
        yield a, b


@pytest.fixture
async def session():
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        yield session


async def at_once(session, pair, team, path, bodies):
    """The replies, as soon as their headers have come."""
    return await asyncio.gather(
        *(
            session.post(service.url + path, json=body, headers=bearer(team.key))
            for service, body in zip(itertools.cycle(pair), bodies)
        )
    )


async def test_200_requests_at_once_against_50_a_minute(session, pair):
    team = Team.create(pair[0], requests_per_minute=50)
    began = time.monotonic()
    replies = await at_once(session, pair, team, CHAT, [chat_body()] * 200)
    refill = int((time.monotonic() - began) * 50 / 60)
    statuses = collections.Counter(reply.status for reply in replies)
    assert statuses.keys() == {200, 429}
    assert 50 <= statuses[200] <= 50 + refill

    def recorded():
        return sum(row["requests"] for row in team.get("/usage")["data"])

    wait_until(lambda: recorded() == statuses[200], "both replicas' usage")


async def test_200_streams_at_once_against_50_slots(session, pair):
    team = Team.create(pair[0], concurrent_requests=50)
    replies = await at_once(session, pair, team, CHAT, [chat_body(stream=True, delay=1, repeat=99)] * 200)
    assert collections.Counter(reply.status for reply in replies) == {200: 50, 429: 150}
    for reply in replies:
        reply.close()
    await eventually(lambda: not any(each.metric("maskwright_quota_used", tenant=team.name) for each in pair))


def test_a_caller_who_waits_for_each_answer_never_meets_a_limit_of_one(pair):
    team = Team.create(pair[0], concurrent_requests=1)
    for turn in range(100):
        ok(team.at(pair[turn % 2]).chat(stream=False))


async def test_50_registrations_at_once_give_gapless_versions(session, pair):
    team = Team.create(pair[0])
    bodies = [{"schema": record("a", title=f"draft {n}")} for n in range(50)]
    replies = [
        await each.json() for each in await at_once(session, pair, team, "/subjects/s/versions", bodies)
    ]
    assert sorted(reply["version"] for reply in replies) == list(range(1, 51))
    assert sorted(reply["id"] for reply in replies) == list(range(1, 51))
    for body, reply in zip(bodies, replies, strict=True):
        assert team.get(f"/subjects/s/versions/{reply['version']}/schema") == body["schema"]


async def test_of_rival_versions_that_each_fit_only_one_gets_in(session, pair):
    team = Team.create(pair[0])
    ok(team.register("s", record("a")))
    bodies = [{"schema": record("a", f"b{n}")} for n in range(10)]
    replies = await at_once(session, pair, team, "/subjects/s/versions", bodies)
    assert collections.Counter(reply.status for reply in replies) == {200: 1, 409: 9}


async def test_equal_registrations_at_once_give_one_version(session, pair):
    team = Team.create(pair[0])
    replies = await at_once(session, pair, team, "/subjects/s/versions", [{"schema": record("a")}] * 10)
    assert {(await reply.json())["version"] for reply in replies} == {1}


def test_new_keys_and_versions_work_everywhere_at_once_and_changes_within_five_seconds(pair):
    here = Team.create(pair[0])
    there = here.at(pair[1])

    def latest():
        return ok(there.chat(schema={"$ref": "maskwright:s"}))["choices"][0]["maskwright"]["schema"]

    ok(here.register("s", record("name")))
    assert latest() == "s@1"
    ok(here.register("s", record("name", title="Second")))
    wait_until(lambda: latest() == "s@2", "the new version", timeout=5)
    ok(here.http.delete(f"/admin/tenants/{here.name}/keys/{here.key_id}", headers=ADMIN))
    wait_until(lambda: there.chat().status_code == 401, "the revocation", timeout=5)


@pytest.mark.parametrize("outage", ["stopped", "frozen"])
def test_known_keys_and_schemas_serve_while_the_database_is_away(pair, postgres, outage):
    team = Team.create(pair[0], requests_per_minute=1000)
    ok(team.register("s", record("name")))
    # The other replica learns of the schema by itself: this waits only for a later key.
    there = team.with_new_key().at(pair[1])
    ok(there.request("GET", "/v1/models"))
    with getattr(postgres, outage)():
        for each in (team, there):
            for schema in ({"$ref": "maskwright:s"}, {"$ref": "maskwright:s@1"}, record("name")):
                assert ok(each.chat(schema=schema))["choices"][0]["maskwright"]["schema"] == "s@1"
            ok(each.chat(schema=record("name", title="Never seen")))
            ok(each.http.get("/readyz"))
        refused = team.register("s", record("name", "more"))
        assert (refused.status_code, refused.json()["error_code"]) == (503, 503)
        assert "retry-after" in refused.headers
        assert team.get("/subjects/s/versions/latest")["id"] == 1
        assert team.get("/schemas/ids/1/schema") == record("name")
        assert team.chat(schema={"$ref": "maskwright:unheard-of"}).status_code == 503
        assert team.http.put("/admin/tenants/late", headers=ADMIN).status_code == 503
        assert team.http.get("/subjects", headers=bearer("mw-wrong")).status_code == 401
    wait_until(lambda: there.register("s", record("name", "more")).is_success, "writes to work again")

    def recorded():
        return sum(row["requests"] for row in team.request("GET", "/usage").json().get("data", ()))

    wait_until(lambda: recorded() == 8, "the outage's usage")
    assert not any("Traceback" in each.log.read_text() for each in pair)


async def test_a_killed_replicas_reservations_expire_and_a_live_ones_do_not(
    tmp_path, session, pair, shared, engine
):
    team = Team.create(pair[0], concurrent_requests=3, tokens_per_day=10_000)
    endless = chat_body(stream=True, delay=1, repeat=99, max_tokens=3000)
    with serving_with_keys(tmp_path, shared, engine) as doomed:
        streams = await at_once(session, [pair[0]], team, CHAT, [endless])
        streams += await at_once(session, [doomed], team, CHAT, [endless] * 2)
        assert [stream.status for stream in streams] == [200] * 3
        doomed.process.kill()
        assert team.chat().status_code == 429
    wait_until(lambda: team.chat(max_tokens=6000).is_success, "the slots and tokens to come back", timeout=30)
    assert team.at(pair[1]).chat(max_tokens=7000).status_code == 429
    streams[0].close()


async def test_every_acknowledged_write_survives_kill_9(tmp_path, session, backend):
    versions, keys = {}, []

    async def post(path, body, headers):
        async with session.post(service.url + path, json=body, headers=headers) as reply:
            assert reply.ok, await reply.text()
            return await reply.json()

    async def write(writer):
        with contextlib.suppress(aiohttp.ClientError):
            for turn in range(10_000):
                schema = record("a", title=f"{writer} {turn}")
                versions[(await post("/subjects/s/versions", schema, bearer(team.key)))["version"]] = schema
                keys.append((await post(f"/admin/tenants/{team.name}/keys", {}, ADMIN))["key"])

    with serving_with_keys(tmp_path, backend) as service:
        team = Team.create(service)
        writers = asyncio.gather(*map(write, range(8)))
        await eventually(lambda: len(versions) >= 30 or writers.done(), seconds=120)
        service.process.kill()
        await writers
    with serving_with_keys(tmp_path, backend) as service:
        team = team.at(service)
        assert {n: team.get(f"/subjects/s/versions/{n}/schema") for n in versions} == versions
        assert all(service.http.get("/subjects", headers=bearer(key)).is_success for key in keys)
        last = ok(team.register("s", record("a")))["version"]
        assert team.get("/subjects/s/versions") == list(range(1, last + 1))
