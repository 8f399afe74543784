"""The clients that people use, unchanged, against real vLLM."""

import json
from typing import Annotated

import instructor
import openai
import pytest
from langchain_openai import ChatOpenAI
from openai.types.responses import ResponseStreamEvent
from pydantic import BaseModel, Field, TypeAdapter

from tests.support.requests import chat, events_of

PROMPT = "Ada is 36 years old. Give her name and age."
CHAT = {"model": "smol", "temperature": 0, "max_tokens": 80, **chat(PROMPT)}
RESPONSE = {"model": "smol", "temperature": 0, "max_output_tokens": 80, "input": PROMPT}


class Person(BaseModel):
    name: Annotated[str, Field(max_length=20)]
    age: Annotated[int, Field(ge=0, le=150)]


FORMAT = {"type": "json_schema", "name": "person", "schema": Person.model_json_schema()}
FUNCTION = {"type": "function", "name": "greet", "parameters": Person.model_json_schema()}


@pytest.fixture
def client(real):
    with openai.OpenAI(base_url=f"{real.url}/v1", api_key="any", max_retries=0) as connected:
        yield connected


def test_models(client):
    assert [model.id for model in client.models.list()] == ["smol"]
    assert client.models.retrieve("smol").owned_by == "maskwright"


def test_create(client):
    form = {"type": "json_schema", "json_schema": {"name": "person", "schema": FORMAT["schema"]}}
    reply = client.chat.completions.create(**CHAT, response_format=form)
    assert Person.model_validate_json(reply.choices[0].message.content)
    assert reply.choices[0].model_extra["maskwright"]["valid"]
    assert reply._request_id in reply.id


def test_parse_and_stream_agree(client):
    parsed = client.chat.completions.parse(**CHAT, response_format=Person).choices[0].message.parsed
    with client.chat.completions.stream(**CHAT, response_format=Person) as stream:
        assert stream.get_final_completion().choices[0].message.parsed == parsed
    assert isinstance(parsed, Person)


def test_parse_raises_on_a_cut_off_answer(client):
    with pytest.raises(openai.LengthFinishReasonError):
        client.chat.completions.parse(**CHAT | {"max_tokens": 3}, response_format=Person)


def test_a_streamed_tool_call_is_parsed_and_can_be_answered(client):
    tools = [openai.pydantic_function_tool(Person)]
    with client.chat.completions.stream(
        **CHAT, tools=tools, tool_choice="required", parallel_tool_calls=False
    ) as stream:
        message = stream.get_final_completion().choices[0].message
    (call,) = message.tool_calls
    assert isinstance(call.function.parsed_arguments, Person)

    history = [*CHAT["messages"], message, {"role": "tool", "tool_call_id": call.id, "content": "Greeted."}]
    reply = client.chat.completions.create(**CHAT | {"messages": history, "max_tokens": 3}, tools=tools)
    assert reply.usage.completion_tokens > 0


def test_responses_parse_and_stream_agree(client):
    response = client.responses.parse(**RESPONSE, text_format=Person)
    with client.responses.stream(**RESPONSE, text_format=Person) as stream:
        assert stream.get_final_response().output_parsed == response.output_parsed
    assert isinstance(response.output_parsed, Person)
    assert (response.status, response.model_extra["maskwright"]["valid"]) == ("completed", True)


def test_a_cut_off_response_is_incomplete(client):
    response = client.responses.create(**RESPONSE | {"max_output_tokens": 3}, text={"format": FORMAT})
    assert (response.status, response.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    assert response.model_extra["maskwright"]["reason"] == "truncated"


def test_a_responses_tool_call_can_be_answered(client):
    named = {"type": "function", "name": "greet"}
    (call,) = client.responses.create(**RESPONSE, tools=[FUNCTION], tool_choice=named).output
    assert Person.model_validate_json(call.arguments)
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "Greeted."}
    history = [{"role": "user", "content": PROMPT}, call, result]
    assert client.responses.create(**RESPONSE | {"input": history, "max_output_tokens": 3}).output_text


@pytest.mark.parametrize(
    "fields",
    [
        {"text": {"format": FORMAT}},
        {"tools": [FUNCTION], "tool_choice": "required", "parallel_tool_calls": False},
    ],
    ids=["text", "call"],
)
def test_every_responses_event_fits_openais_types(real, fields):
    events = events_of(real.http.post("/v1/responses", json=RESPONSE | fields | {"stream": True}).text)
    typed = [TypeAdapter(ResponseStreamEvent).validate_python(event) for event in events]
    assert [event.sequence_number for event in typed] == list(range(len(typed)))
    assert (typed[0].type, typed[-1].type) == ("response.created", "response.completed")
    assert Person(**json.loads("".join(event.delta for event in typed if event.type.endswith(".delta"))))


@pytest.mark.parametrize("mode", [instructor.Mode.TOOLS, instructor.Mode.JSON_SCHEMA])
def test_instructor(client, mode):
    patched = instructor.from_openai(client, mode=mode)
    assert isinstance(patched.chat.completions.create(**CHAT, response_model=Person, max_retries=1), Person)


@pytest.mark.parametrize("method", ["json_schema", "function_calling"])
def test_langchain(real, method):
    model = ChatOpenAI(model="smol", base_url=f"{real.url}/v1", api_key="any", temperature=0, max_tokens=80)
    assert isinstance(model.with_structured_output(Person, method=method).invoke(PROMPT), Person)
