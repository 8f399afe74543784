"""Limits, end tokens and the causes of failures, on vLLM's real scheduler and guidance backend."""

import json

import pytest

from maskwright_engine import guidance
from tests.support.extractions import BOOLEAN, as_planned, record
from tests.support.scheduler import END, Simulation

OTHER_END = 0


def answer_to(constraint, simulation=None, **options):
    simulation = simulation or Simulation()
    answer = simulation.add("a", constraint, **options)
    assert simulation.run().holds_nothing()
    return answer


def optional_properties(count):
    properties = {f"property_{index}": BOOLEAN for index in range(count)}
    return as_planned({"type": "object", "properties": properties, "additionalProperties": False})


@pytest.fixture(scope="module")
def two_ends(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generation")
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [END, OTHER_END]}))
    return str(folder)


@pytest.mark.parametrize("pattern", ["[0-9]+", "[0-9]"], ids=["could go on", "complete"])
def test_a_model_may_end_with_its_second_end_token(two_ends, pattern):
    simulation = Simulation(generation_config=two_ends, preferred=[OTHER_END])
    answer = answer_to({"regex": pattern}, simulation, jump=False)
    assert (answer.tokens[1:], answer.finish, answer.measures["error"]) == ([OTHER_END], "stop", None)


def test_no_end_token_is_allowed_early(two_ends):
    simulation = Simulation(generation_config=two_ends, preferred=[OTHER_END])
    answer = answer_to(as_planned(record(done=BOOLEAN)), simulation, jump=False)
    assert json.loads(simulation.text(answer)).keys() == {"done"}


def test_two_thousand_optional_properties_are_within_the_limits():
    answer = answer_to(optional_properties(2000), max_tokens=12)
    assert answer.measures["error"] is None
    assert answer.finish in ("stop", "length")


@pytest.mark.parametrize("jump", [False, True])
@pytest.mark.parametrize(
    ("constraint", "limits", "cause"),
    [
        ({"grammar": 'start: /[a-z]{9}/ "!" stuck::0x0\nstuck::_: "x" %if bit_set(0)'}, {}, "dead_end"),
        ({"grammar": "start: missing"}, {}, "compile_failed"),
        (optional_properties(50), {"max_items_in_row": 20}, "row_too_wide"),
        (optional_properties(50), {"step_max_items": 5}, "too_many_items"),
        (
            {"regex": "[a-z ]{0,900}x[a-z]{30}"},
            {"step_lexer_fuel": 10, "precompute_large_lexemes": False},
            "lexer_fuel",
        ),
        (
            {"regex": "[a-z ]{0,900}x[a-z]{30}"},
            {"max_lexer_states": 30, "precompute_large_lexemes": False},
            "lexer_states",
        ),
    ],
)
def test_each_failure_of_llguidance_has_its_cause(constraint, limits, cause, jump, monkeypatch):
    monkeypatch.setattr(guidance, "PARSER_LIMITS", guidance.PARSER_LIMITS | limits)
    answer = answer_to(constraint, jump=jump)
    assert (answer.finish, answer.measures["error"]) == ("abort", cause)


def test_a_token_outside_the_mask_is_rejected():
    simulation = Simulation()
    sample = simulation.worker.sample
    simulation.worker.sample = lambda masks: sample(None)
    answer = answer_to({"regex": "[0-9]+"}, simulation)
    assert (answer.finish, answer.measures["error"]) == ("abort", "token_rejected")


def test_each_mask_is_counted_once():
    answer = answer_to(as_planned(record(done=BOOLEAN)), jump=False)
    assert sum(answer.measures["mask_buckets"]) == len(answer.tokens)
