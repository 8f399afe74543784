import pytest

from maskwright.bench.answers import Failure, Reply, judge
from maskwright.bench.client import base_url, read_event
from maskwright.bench.workloads import for_schema, regex, unbounded_array
from maskwright.errors import InvalidRequest

GOODS = unbounded_array(0)
WHOLE = '{"goods": [{"name": "rug", "quantity": 2}]}'


@pytest.mark.parametrize(
    ("question", "reply", "outcome"),
    [
        (GOODS, Reply(WHOLE, "stop"), "valid"),
        (GOODS, Reply(WHOLE, "length"), "valid"),
        (GOODS, Reply(WHOLE[:-2], "length"), "truncated"),
        (GOODS, Reply(WHOLE[:-2], "stop"), "invalid"),
        (GOODS, Reply('{"goods": 1}', "stop", has_verdict=True), "invalid"),
        (GOODS, Reply('{"goods": [], "goods": []}', "stop"), "invalid"),
        (GOODS, Reply(WHOLE, "abort"), "failed"),
        (GOODS, Reply(WHOLE, None), "failed"),
        (GOODS, Reply(failure=Failure(400, "invalid_constraint", "")), "refused"),
        (GOODS, Reply(failure=Failure(422, "mask_error", "")), "failed"),
        (GOODS, Reply("{", failure=Failure(400, None, "")), "failed"),
        (GOODS, Reply("{}", failure=Failure(None, "output_invalid", "")), "invalid"),
        (GOODS, Reply(failure=Failure(429, None, "")), "failed"),
        (for_schema("", {"type": "integer"}), Reply("12", "length"), "truncated"),
        (for_schema("", {"format": "date"}), Reply('"2023-02-29"', "stop"), "invalid"),
        (regex(0), Reply("Order 1000 was paid on 2025-03-01.", "stop"), "valid"),
        (regex(0), Reply("Order 1000 was paid on 2025-03-01. Then", "stop"), "invalid"),
    ],
)
def test_outcome(question, reply, outcome):
    assert judge(question, reply) == outcome


def test_the_clock_starts_at_the_first_text_and_tokens_come_from_the_usage():
    reply = Reply()
    for now, line in enumerate(
        [
            b": keep-alive\n",
            b'data: {"choices": [{"delta": {"role": "assistant", "content": ""}}]}\n',
            b'data:{"choices": [{"delta": {"content": "several tokens"}}]}\r\n',
            b'data: {"choices": [{"delta": {"content": " more"}}], "usage": null}\n',
            b'data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}\n',
            b'data: {"choices": [], "usage": {"completion_tokens": 5}}\n',
            b"data: [DONE]\n",
        ]
    ):
        read_event(reply, line, now)
    assert (reply.text, reply.first_token_at, reply.time_per_token) == ("several tokens more", 2, 0.5)


def test_a_refusal_that_vllm_sends_inside_a_stream_is_a_refusal():
    reply = Reply()
    read_event(reply, b'data: {"error": {"message": "no oneOf", "code": 400}}', 0)
    assert judge(GOODS, reply) == "refused"


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ("http://127.0.0.1:8080", "http://127.0.0.1:8080/v1"),
        ("http://127.0.0.1:8080/", "http://127.0.0.1:8080/v1"),
        ("http://127.0.0.1:8080/v1/", "http://127.0.0.1:8080/v1"),
        ("https://127.0.0.1/openai/v2", "https://127.0.0.1/openai/v2"),
    ],
)
def test_base_url(given, used):
    assert base_url(given) == used


@pytest.mark.parametrize(
    "url", ["localhost:8080", "ftp://127.0.0.1", "http://[", "http://a:secret@127.0.0.1"]
)
def test_a_bad_url_is_named_and_not_echoed(url):
    with pytest.raises(InvalidRequest, match="--url") as raised:
        base_url(url)
    assert "secret" not in raised.value.message
