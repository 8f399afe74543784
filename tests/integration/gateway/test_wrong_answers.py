"""An engine that writes something wrong never gets it past the gateway as finished."""

import openai
import pytest

from tests.support.requests import CHAT, PERSON, Streamed, chat, closed_object, events_of, fitting, tool
from tests.support.scripted import DOCUMENT, PROMPT_TOKENS, script

TOO_OLD = '{"name": "Methuselah", "age": 969}'
LAMP = [tool("lamp", closed_object(on={"type": "boolean"})), tool("bell", {})]


def test_an_invalid_answer_is_retried_in_a_way_that_can_differ(service, engine):
    retries = service.metric("maskwright_retries_total", reason="invalid")
    body = chat(script(texts=[TOO_OLD, DOCUMENT]), **fitting(PERSON), temperature=0, seed=5, top_k=1)
    reply = service.http.post(CHAT, json=body).json()

    (choice,) = reply["choices"]
    assert choice["message"]["content"] == DOCUMENT
    assert choice["maskwright"] == {"valid": True, "schema": None, "enforcement": "exact", "attempts": 2}
    assert reply["usage"]["prompt_tokens"] == 2 * PROMPT_TOKENS
    first, second = engine.state()["bodies"][-2:]
    assert (first["temperature"], first["seed"], first["top_k"]) == (0, 5, 1)
    assert (second["temperature"], second["seed"], second["top_k"]) == (0.7, 6, 0)
    assert service.metric("maskwright_retries_total", reason="invalid") == retries + 1


def test_each_choice_is_judged_and_retried_alone(service):
    body = chat(script(texts=[DOCUMENT, TOO_OLD, DOCUMENT]), **fitting(PERSON), n=3)
    reply = service.http.post(CHAT, json=body).json()
    assert [choice["maskwright"]["attempts"] for choice in reply["choices"]] == [1, 2, 1]
    assert reply["usage"]["prompt_tokens"] == 2 * PROMPT_TOKENS


def test_spent_tries_give_the_pointer_and_the_text_and_the_log_gets_no_text(service):
    body = chat(script(texts=[TOO_OLD]), **fitting(PERSON), maskwright={"max_attempts": 3})
    reply = service.http.post(CHAT, json=body)

    error = reply.json()["error"]
    assert (reply.status_code, error["code"]) == (422, "output_invalid")
    assert (error["pointer"], error["text"], error["attempts"]) == ("/age", TOO_OLD, 3)
    line = service.log_line(reply)
    assert (line["tenant"], line["verdict"], line["pointer"]) == ("default", "invalid", "/age")
    assert line["pod"].startswith("http://127.0.0.1:")
    assert "Methuselah" not in service.log.read_text()


@pytest.mark.parametrize(
    "text", ["", "Sure!", DOCUMENT[:-1], DOCUMENT + " Anything else?", '{"name": "A", "age": 999, "age": 1}']
)
def test_what_is_not_one_sound_document_is_invalid(service, text):
    assert service.http.post(CHAT, json=chat(script(texts=[text]), **fitting(PERSON))).status_code == 422


def test_an_invalid_stream_ends_in_an_error_and_never_says_stop(service):
    reply = service.http.post(CHAT, json=chat(script(texts=[TOO_OLD]), **fitting(PERSON), stream=True))
    stream = Streamed(reply.text)
    assert (stream.content, stream.finish_reason) == (TOO_OLD, None)
    assert (stream.error["code"], stream.error["pointer"]) == ("output_invalid", "/age")


def test_the_openai_client_raises_on_an_invalid_stream_of_either_api(service):
    prompt = script(texts=[TOO_OLD])
    form = {"type": "json_schema", "name": "person", "schema": PERSON}
    with openai.OpenAI(base_url=f"{service.url}/v1", api_key="any") as client:
        with pytest.raises(openai.APIError, match="/age"):
            list(client.chat.completions.create(model="m", stream=True, **chat(prompt), **fitting(PERSON)))
        with pytest.raises(openai.APIError, match="/age"):
            list(client.responses.create(model="m", input=prompt, text={"format": form}, stream=True))


@pytest.mark.parametrize(
    ("played", "fields"),
    [
        ({"calls": [["lamp", '{"on": "yes"}']]}, {}),
        ({"calls": [["lamp", '{"on": true}'], ["lamp", "{}"]]}, {}),
        ({"calls": [["bell", '{"loud": true}']]}, {}),
        ({"calls": [["rocket", "{}"]]}, {}),
        ({"calls": [["bell", "{}"]]}, {"tool_choice": {"type": "function", "function": {"name": "lamp"}}}),
        ({"texts": ["I would rather not."]}, {"tool_choice": "required"}),
        ({"texts": ["I would rather not."]}, fitting(PERSON)),
    ],
)
def test_a_wrong_call_or_a_missing_one_is_invalid(service, played, fields):
    reply = service.http.post(CHAT, json=chat(script(**played), tools=LAMP, **fields))
    assert (reply.status_code, reply.json()["error"]["code"]) == (422, "output_invalid")


def test_a_responses_stream_marks_no_wrong_call_as_done(service):
    tools = [{"type": "function", **LAMP[0]["function"]}]
    body = {"input": script(calls=[["lamp", "{}"]]), "tools": tools, "stream": True}
    kinds = [event["type"] for event in events_of(service.http.post("/v1/responses", json=body).text)]
    assert kinds[-1] == "error"
    assert not [kind for kind in kinds if kind.endswith((".done", ".completed"))]


@pytest.mark.parametrize(
    ("played", "fields"),
    [
        ({"texts": [""], "reasoning": "I do "}, {"guided_choice": ["yes", "no"]}),
        ({"texts": ['<tool_call>{"name": "lamp", "arguments": {"']}, {"tools": LAMP}),
    ],
    ids=["while thinking", "inside a call"],
)
def test_a_stop_string_neither_invents_an_answer_nor_hides_a_cut_call(service, played, fields):
    (choice,) = service.http.post(CHAT, json=chat(script(**played, stop="no"), **fields)).json()["choices"]
    assert (choice["finish_reason"], choice["maskwright"]["reason"]) == ("length", "stop_string")


def test_a_cut_off_call_is_never_closed(service):
    played = script(texts=[DOCUMENT], finish="length")
    body = chat(played, tools=LAMP, **fitting(PERSON), maskwright={"on_truncation": "close"})
    (choice,) = service.http.post(CHAT, json=body).json()["choices"]
    assert (choice["finish_reason"], choice["maskwright"]["reason"]) == ("length", "truncated")


@pytest.mark.parametrize("stream", [False, True])
def test_a_closed_document_that_breaks_a_checked_keyword_stays_truncated(service, stream):
    cut = '["aa", "aa", "b'
    schema = {"type": "array", "items": {"type": "string"}, "uniqueItems": True, "minItems": 2}
    options = {"on_truncation": "close"}
    body = chat(script(texts=[cut], finish="length"), **fitting(schema), maskwright=options, stream=stream)
    reply = service.http.post(CHAT, json=body)
    if stream:
        text, verdict = Streamed(reply.text).content, Streamed(reply.text).verdict
    else:
        (choice,) = reply.json()["choices"]
        text, verdict = choice["message"]["content"], choice["maskwright"]
    assert (text, verdict["valid"], verdict["reason"]) == (cut, False, "truncated")


def test_an_unknown_mask_cause_cannot_become_a_label(service):
    reply = service.http.post(CHAT, json=chat(script(error="secret words"), **fitting(PERSON)))
    assert (reply.status_code, reply.json()["error"]["cause"]) == (422, "other")
    assert "secret" not in service.http.get(service.metrics_url).text
