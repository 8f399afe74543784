"""`maskwright bench` on real vLLM, through the service and without it."""

import json
import subprocess
import sys

import pytest

from maskwright.bench import connect
from maskwright.bench.runner import run_batch
from maskwright.bench.workloads import WORKLOADS
from tests.support.service import MASKWRIGHT, serving

SMALLEST = ("--concurrency=1", "--rounds=1")


@pytest.fixture(scope="module")
def service(vllm, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("service"), "--engine", f"{vllm.model}={vllm.url}") as started:
        yield started


def bench(*flags):
    return subprocess.run([MASKWRIGHT, "bench", *flags], capture_output=True, text=True)


async def test_every_workload_is_accepted_and_judged_as_the_service_judges_it(service):
    questions = [(workload(1), 56) for workload in WORKLOADS.values()]
    async with connect(service.url) as server:
        batch = await run_batch(server, questions, len(questions), {})
    outcomes = dict(zip(WORKLOADS, batch.outcomes, strict=True))
    assert set(outcomes.values()) == {"valid", "truncated"}, outcomes
    assert {outcomes[name] for name in ("small-schema", "new-schema", "regex", "choice", "grammar")} == {
        "valid"
    }


def test_the_json_report_on_a_folder_of_schemas(service, tmp_path):
    (tmp_path / "paid.yaml").write_text("type: boolean")
    (tmp_path / "long.json").write_text('{"type": "array", "items": {"type": "integer"}, "minItems": 50}')
    (tmp_path / "never.json").write_text('{"type": "integer", "minimum": 2, "maximum": 1}')
    done = bench("--url", service.url, "--schemas", tmp_path, "--max-tokens=4", "--json", *SMALLEST)
    assert (done.returncode, done.stderr) == (0, "")

    report = json.loads(done.stdout)
    rows = {row["workload"]: row for row in report.pop("results")}
    load = {"requests": 1, "concurrency": 1, "rounds": 1, "max_tokens": 4}
    assert report == {"version": 1, "url": f"{service.url}/v1", "model": "smol", "load": load}
    assert {
        name: [kind for kind, count in row["answers"].items() if count] for name, row in rows.items()
    } == {
        "unconstrained": ["truncated"],
        "file:long.json": ["truncated"],
        "file:never.json": ["refused"],
        "file:paid.yaml": ["valid"],
    }
    long = rows["file:long.json"]
    assert " ".join(long) == (
        "workload jump_forward answers tokens unconstrained_tokens seconds_to_first_token seconds_per_token "
        "tokens_per_second jump_forward_speedup errors"
    )
    assert long["tokens"] == long["unconstrained_tokens"] == 4
    speed = long["tokens_per_second"]
    assert speed["ratio"] == dict.fromkeys(("median", "min", "max"), speed["value"] / speed["unconstrained"])


def test_the_table_compares_jump_forward_on_a_bare_engine(vllm):
    done = bench(
        "--url", vllm.url, "--workload=choice", "--jump-forward=compare", "--max-tokens=6", *SMALLEST
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("jump-forward on") == done.stdout.count("jump-forward off") == 2
    assert "speedup" in done.stdout


async def test_the_jump_forward_switch_reaches_the_engine(service):
    skipped = []
    async with connect(service.url) as server:
        for enabled in (False, True):
            before = service.metric("maskwright_forced_tokens_total")
            await server.ask(WORKLOADS["regex"](0), 12, await server.jump_forward(enabled))
            skipped.append(service.metric("maskwright_forced_tokens_total") > before)
    assert skipped == [False, True]


def test_a_wrong_model_is_one_line(service):
    done = bench("--url", service.url, "--model=nope")
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert "nope" in line


def test_it_needs_neither_torch_nor_the_server():
    loaded = "import sys, maskwright.bench; print(*{'torch', 'vllm', 'fastapi'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", loaded], text=True).strip() == ""
