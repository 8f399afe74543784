"""One request never changes another's answer. Real vLLM, in float32 at temperature 0."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.requests import CHAT, PERSON, Streamed, chat, closed_object, fitting
from tests.support.vllm import MASK_ERROR

GREEDY = {"temperature": 0, "max_tokens": 32}
COLOURS = closed_object(colours={"type": "array", "items": {"enum": ["red", "green", "blue"]}, "maxItems": 3})
NEIGHBOURS = [
    chat("Describe a teapot.", **GREEDY),
    chat("Ada is 36.", **fitting(PERSON), **GREEDY),
    chat("Why is the sky blue?", **GREEDY),
    chat("Name the colours of a rainbow.", **fitting(COLOURS), **GREEDY),
    chat("When did the war end?", regex=r"In [0-9]{4}, [a-z ]{20,40}\.", **GREEDY),
    chat("Bo is 7.", **fitting(PERSON), **GREEDY),
]
FAILING = chat("Go on.", structured_outputs=MASK_ERROR, temperature=0, max_tokens=200)


def test_a_mixed_batch_with_a_failing_grammar_gives_each_request_its_answer_alone(real):
    def send(body):
        return real.http.post(CHAT, json=body)

    alone = [send(body).json()["choices"] for body in NEIGHBOURS]
    errors = real.metric("maskwright_mask_errors_total")
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(send, [*NEIGHBOURS[:3], FAILING, *NEIGHBOURS[3:]]))
    failed = together.pop(3)

    assert [reply.json()["choices"] for reply in together] == alone
    error = failed.json()["error"]
    assert (failed.status_code, error["code"]) == (422, "mask_error")
    assert error["cause"] != "other"
    assert real.metric("maskwright_mask_errors_total") == errors + 1
    assert real.metric("maskwright_mask_errors_total", cause=error["cause"]) == errors + 1


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (CHAT, chat("Go on.")),
        ("/v1/completions", {"prompt": "Go on."}),
        ("/v1/responses", {"input": "Go on."}),
    ],
)
def test_a_mask_error_ends_a_stream_with_its_cause_on_every_route(real, path, body):
    reply = real.http.post(
        path, json=body | {"structured_outputs": MASK_ERROR, "temperature": 0, "stream": True}
    )
    stream = Streamed(reply.text)
    assert (stream.finish_reason, stream.error["code"]) == (None, "mask_error")
    assert stream.error["cause"] != "other"
