"""Jump-forward on vLLM's real schedulers: every token must be the one that ordinary decoding gives."""

import json
import random
from collections import Counter

import jsonschema_rs
import pytest

from maskwright_engine.hooks import Feature
from maskwright_engine.jump.jumper import Jumper
from tests.support.extractions import BOOLEAN, as_planned, list_of, one_of, record
from tests.support.scheduler import BLOCK, END, MAX_MODEL_LEN, Simulation

SMALL = {"type": "integer", "minimum": 0, "maximum": 999}
SCHEMA = record(
    customer_reference_number=SMALL,
    delivery_status=one_of("awaiting_collection", "returned_to_sender"),
    lines=list_of(record(quantity_ordered=SMALL, gift_wrapped=BOOLEAN), 2),
)
ORDER = as_planned(SCHEMA)
CONSTRAINTS = [
    ORDER,
    {"json": record(größe=SMALL, 名前={"type": "string", "maxLength": 6})},
    {"json": {"const": {"wholly": "forced, from the first token to the last"}}},
    {"choice": ["strongly agree with it", "somewhat disagree with it"]},
    {"regex": r"order number [0-9]{2} was shipped on day [0-9]+"},
    None,
]


@pytest.fixture(params=[False, True], ids=["synchronous", "asynchronous"])
def asynchronous(request):
    return request.param


def ordinary(constraint, **options):
    simulation = Simulation()
    answer = simulation.add("plain", constraint, jump=False, **options)
    simulation.run()
    return answer


def jumped(asynchronous, constraint, **options):
    simulation = Simulation(asynchronous)
    answer = simulation.add("jumping", constraint, **options)
    assert simulation.run().holds_nothing()
    return answer


def test_the_same_valid_answer_takes_fewer_steps(asynchronous):
    off, on = Simulation(asynchronous), Simulation(asynchronous)
    plain, jumping = off.add("a", ORDER, jump=False), on.add("a", ORDER)
    off.run(), on.run()
    assert jumping.outcome == plain.outcome
    assert jumping.finish == "stop"
    jsonschema_rs.validate(SCHEMA, json.loads(on.text(jumping)))
    assert plain.measures["forced_tokens"] == 0
    assert on.seen["steps"] < 0.7 * off.seen["steps"]
    if not asynchronous:
        assert off.seen["steps"] - on.seen["steps"] == jumping.measures["forced_tokens"]


def test_every_max_tokens_cuts_at_the_same_place(asynchronous):
    for limit in range(1, len(ordinary(ORDER).tokens) + 2):
        assert (
            jumped(asynchronous, ORDER, max_tokens=limit).outcome == ordinary(ORDER, max_tokens=limit).outcome
        )


def test_the_models_length_cuts_at_the_same_place(asynchronous):
    for room in range(1, 24):
        prompt = range(100, 100 + MAX_MODEL_LEN - room)
        answer = jumped(asynchronous, ORDER, prompt=prompt)
        assert answer.outcome == ordinary(ORDER, prompt=prompt).outcome
        assert (len(answer.tokens), answer.finish) == (room, "length")


def test_every_token_can_be_a_stop_token(asynchronous):
    for token in set(ordinary(ORDER).tokens) - {END}:
        answer = jumped(asynchronous, ORDER, stop_token_ids=[token])
        assert answer.outcome == ordinary(ORDER, stop_token_ids=[token]).outcome
        assert answer.stop_reason == token


def test_ignore_eos_goes_on_after_the_document(asynchronous):
    answer = jumped(asynchronous, ORDER, ignore_eos=True)
    assert answer.outcome == ordinary(ORDER, ignore_eos=True).outcome
    assert answer.finish == "length"


@pytest.mark.parametrize("prompt_length", range(BLOCK, 2 * BLOCK + 1))
def test_a_repeated_request_hits_the_cache_wherever_its_prompt_ends(asynchronous, prompt_length):
    prompt = range(100, 100 + prompt_length)
    simulation = Simulation(asynchronous)
    for name in ("first", "second"):
        answer = simulation.add(name, ORDER, prompt)
        simulation.run()
        assert answer.outcome == ordinary(ORDER, prompt=prompt).outcome
    assert simulation.seen["cache hits"] == 1


def test_a_later_turn_reads_forced_tokens_from_the_cache(asynchronous):
    simulation = Simulation(asynchronous)
    first = simulation.add("first", ORDER, range(100, 104))
    simulation.run()
    conversation = [*range(100, 104), *first.tokens, 150]
    second = simulation.add("second", None, conversation)
    assert simulation.run().seen["cache hits"] == 1
    assert second.outcome == ordinary(None, prompt=conversation).outcome


def test_crowds_with_preemption_chunking_and_cancellation(asynchronous):
    seen = Counter()
    for seed in range(25):
        chance = random.Random(seed)
        simulation = Simulation(
            asynchronous, blocks=chance.choice([17, 24, 60]), budget=chance.choice([8, 11, 64])
        )
        asked, cancelled = {}, set()
        for name in map(str, range(10)):
            options = {
                "prompt": range(100, chance.randint(101, 130)),
                "max_tokens": chance.choice([7, 30, 80]),
            }
            asked[name] = chance.choice(CONSTRAINTS), options
            simulation.add(name, asked[name][0], jump=chance.random() < 0.8, **options)
            for _ in range(chance.randrange(6)):
                simulation.step()
            if chance.random() < 0.25:
                cancelled |= simulation.cancel(chance.choice(list(asked)))
            if chance.random() < 0.1:
                simulation.scheduler.reset_prefix_cache(reset_running_requests=True)
        assert simulation.run().holds_nothing()
        for name, (constraint, options) in asked.items():
            answer, expected = simulation.answers[name], ordinary(constraint, **options)
            if name in cancelled:
                assert answer.tokens == expected.tokens[: len(answer.tokens)]
            else:
                assert answer.outcome == expected.outcome, (seed, name)
        seen += simulation.seen + Counter(cancellations=len(cancelled))
    for event in ("jumps", "chunked jumps", "preemptions", "cache hits", "cancellations"):
        assert seen[event] >= 10, seen


@pytest.mark.parametrize(
    "options",
    [
        {"logprobs": 0},
        {"prompt_logprobs": 0},
        {"min_tokens": 2},
        {"bad_words": ["x"]},
        {"allowed_token_ids": [5]},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_request_that_needs_every_step_gets_them(options):
    assert jumped(False, ORDER, **options).measures["forced_tokens"] == 0


def test_an_engine_with_speculative_decoding_takes_the_ordinary_path():
    from vllm.config import SpeculativeConfig

    simulation = Simulation(speculative_config=SpeculativeConfig(method="ngram", num_speculative_tokens=2))
    assert simulation.scheduler.maskwright_jumper is None


def test_nothing_is_forced_while_the_model_reasons(asynchronous, monkeypatch):
    thought = ordinary(None, max_tokens=6).tokens

    class EndsAfterTheThought:
        implicit_reasoning_end_token_ids = ()

        def find_reasoning_end(self, tokens):
            return None

        def is_reasoning_end_streaming(self, all_tokens, new_tokens):
            return list(all_tokens)[-6:] == thought

    answers = []
    for jump in (False, True):
        simulation = Simulation(asynchronous)
        monkeypatch.setattr(simulation.manager, "_get_reasoner", lambda request: EndsAfterTheThought())
        answers.append(simulation.add("a", ORDER, jump=jump, reasoning_ended=False))
        simulation.run()
    assert answers[1].outcome == answers[0].outcome
    assert answers[1].tokens[:6] == thought
    assert answers[1].measures["forced_tokens"] > 10


@pytest.mark.parametrize("place", ["_open", "_jump", "_resend"])
def test_a_fault_costs_one_request_and_switches_jumping_off(asynchronous, place, monkeypatch):
    simulation = Simulation(asynchronous)
    feature = Feature("jump")
    simulation.scheduler.maskwright_jumper = Jumper(simulation.scheduler, feature, default=True)
    works = getattr(Jumper, place)

    def breaks(jumper, request, *args):
        if request.request_id == "unlucky":
            # Only after doing its work, where that leaves the request in the worse state.
            if place != "_resend":
                works(jumper, request, *args)
            raise RuntimeError("a fault of ours")
        works(jumper, request, *args)

    monkeypatch.setattr(Jumper, place, breaks)
    prompts = {"before": range(120, 131), "unlucky": range(100, 111), "after": range(140, 151)}
    for name, prompt in prompts.items():
        simulation.add(name, ORDER, prompt)
    assert simulation.run().holds_nothing()
    # The same prompt again would reuse any blocks that the fault had spoiled.
    prompts["again"] = [*prompts["unlucky"], *ordinary(ORDER).tokens[:24]]
    again = simulation.add("again", ORDER, prompts["again"])
    simulation.run()

    unlucky = simulation.answers.pop("unlucky")
    assert (unlucky.finish, unlucky.measures["error"]) == ("abort", "other")
    assert not feature.on
    assert again.measures["forced_tokens"] == 0
    for name, answer in simulation.answers.items():
        assert answer.outcome == ordinary(ORDER, prompt=prompts[name]).outcome
