"""Tool calls from a real model, in the Hermes format."""

import json
import urllib.error

import jsonschema_rs
import pytest

from tests.support.vllm import measures_of

LAMP = {
    "type": "object",
    "properties": {
        "room": {"$ref": "#/$defs/room"},
        "percent": {"type": "integer", "minimum": 41, "maximum": 49},
    },
    "required": ["room", "percent"],
    "additionalProperties": False,
    "$defs": {"room": {"enum": ["attic", "cellar"]}},
}
ANSWER = {
    "type": "object",
    "properties": {"percent": {"type": "integer", "minimum": 0, "maximum": 100, "multipleOf": 5}},
    "required": ["percent"],
    "additionalProperties": False,
    "x-guidance": {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "},
}
NAMED = {"type": "function", "function": {"name": "set_lamp"}}
# The prompt asks for what the schema forbids, so only the grammar can make the call valid.
PROMPT = "Dim the hallway lamp to 30 percent."


def tools(written=LAMP, planned=None):
    fields = {
        "tools": [
            {"type": "function", "function": {"name": "set_lamp", "strict": True, "parameters": written}}
        ]
    }
    if planned:
        fields["vllm_xargs"] = {"maskwright_tool_schemas": json.dumps({"set_lamp": planned})}
    return fields


def assert_one_valid_call(message):
    [call] = message["tool_calls"]
    assert call["function"]["name"] == "set_lamp"
    jsonschema_rs.validate(LAMP, json.loads(call["function"]["arguments"]))


@pytest.mark.parametrize(("choice", "finish"), [(NAMED, "stop"), ("required", "tool_calls")])
def test_a_forced_call_fits_its_parameters(vllm, choice, finish):
    [reply] = vllm.chat(PROMPT, **tools(), tool_choice=choice, parallel_tool_calls=False)["choices"]
    assert reply["finish_reason"] == finish
    assert_one_valid_call(reply["message"])


def test_a_streamed_call_fits_the_planned_schema(vllm):
    chunks = vllm.chat(PROMPT, **tools({"type": "object"}, LAMP), tool_choice=NAMED, stream=True)
    deltas = [call for chunk in chunks for call in chunk["choices"][0]["delta"].get("tool_calls", ())]
    arguments = "".join(delta["function"].get("arguments", "") for delta in deltas)
    jsonschema_rs.validate(LAMP, json.loads(arguments))


@pytest.mark.parametrize("opening", ["<", "{"])
def test_beside_an_answer_schema_either_way_is_open_and_constrained(vllm, opening):
    # The small model has no opinion, so each way is reached by sampling until one opens with it.
    fields = {**tools(planned=LAMP), "tool_choice": "auto", "structured_outputs": {"json": ANSWER}}
    fields |= {"parallel_tool_calls": False, "temperature": 2}

    def opens(seed):
        [choice] = vllm.chat(PROMPT, **fields, seed=seed, max_tokens=1, logprobs=True)["choices"]
        return choice["logprobs"]["content"][0]["token"].startswith(opening)

    [reply] = vllm.chat(PROMPT, **fields, seed=next(filter(opens, range(40))))["choices"]
    if opening == "<":
        assert_one_valid_call(reply["message"])
    else:
        jsonschema_rs.validate(ANSWER, json.loads(reply["message"]["content"]))


def test_a_cut_off_call_says_length(vllm):
    [reply] = vllm.chat(PROMPT, **tools(planned=LAMP), tool_choice=NAMED, max_tokens=8)["choices"]
    assert reply["finish_reason"] == "length"
    assert not reply["message"].get("tool_calls")


def test_parameters_that_do_not_compile_end_only_their_request(vllm):
    reply = vllm.chat(PROMPT, **tools(planned={"not": {"required": ["room"]}}), tool_choice=NAMED)
    assert reply["choices"][0]["finish_reason"] == "abort"
    assert measures_of(reply)["error"] == "compile_failed"


def test_malformed_planned_schemas_are_a_bad_request(vllm):
    with pytest.raises(urllib.error.HTTPError) as refusal:
        vllm.chat(PROMPT, **tools(), tool_choice=NAMED, vllm_xargs={"maskwright_tool_schemas": "{"})
    with refusal.value as reply:
        assert (reply.code, b"Malformed tool schema" in reply.read()) == (400, True)
