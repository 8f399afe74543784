import asyncio

import pytest
from rich.console import Console

from maskwright.bench.answers import Failure, Reply
from maskwright.bench.display import render
from maskwright.bench.results import Report, Spread, summarize
from maskwright.bench.runner import Batch, Comparison, Load, compare, request_count
from maskwright.bench.workloads import small_schema


class Recorder:
    """Stands in for a server, to see what is asked and when."""

    def __init__(self):
        self.asked = []
        self.open = self.most_open = 0

    async def ask(self, question, max_tokens, options):
        self.asked.append((options.get("name", "twin"), question, max_tokens))
        self.open += 1
        self.most_open = max(self.most_open, self.open)
        await asyncio.sleep(0)
        self.open -= 1
        return Reply(finish_reason="length", tokens=len(question.prompt))


async def test_the_order_alternates_and_twins_are_cut_at_the_constrained_lengths():
    server, load = Recorder(), Load(requests=3, concurrency=2, rounds=2, max_tokens=999)
    variants = {False: {"name": "off"}, True: {"name": "on"}}
    await compare(server, small_schema, load, variants, lambda: None)

    assert [name for name, _, _ in server.asked[::3]] == ["off", "twin", "off", "on", "on", "off", "twin"]
    assert (len(server.asked), server.most_open) == (request_count(load, variants), 2)
    prompts = [small_schema(index).prompt for index in range(3)]
    twins = [(question.prompt, question.constraint, limit) for _, question, limit in server.asked[3:6]]
    assert twins == [(prompt, {}, len(prompt)) for prompt in prompts]


def batch(seconds):
    return Batch(seconds, [Reply("", "stop", 11, seconds / 2, seconds)], ["valid"])


def test_ratios_are_taken_within_a_round_so_that_drift_cancels():
    comparison = Comparison({None: [batch(2), batch(30), batch(400)]}, [batch(1), batch(10), batch(100)])
    [result] = summarize("w", comparison)
    assert result.seconds_to_first_token.ratio == Spread(3, 2, 4)
    assert result.seconds_per_token.value == 1.5
    assert result.tokens_per_second.ratio.median == pytest.approx(1 / 3)
    assert result.jump_forward_speedup is None


def test_the_speedup_is_of_on_over_off():
    off, on = summarize("w", Comparison({False: [batch(4)], True: [batch(2)]}, [batch(3)]))
    assert (off.jump_forward_speedup, on.jump_forward_speedup) == (None, Spread(2, 2, 2))


def test_refusals_have_no_speed_and_their_text_is_shown_as_text():
    refused = Batch(0.001, [Reply(failure=Failure(400, None, "no [/bold] \x1b[2J"))], ["refused"])
    [result] = summarize("file:[red].json", Comparison({None: [refused]}, [batch(1)]))
    assert (result.tokens_per_second, result.seconds_per_token, result.answers["refused"]) == (None, None, 1)

    console = Console(record=True, width=80, quiet=False)
    console.print(render(Report("http://127.0.0.1/v1", "[m]", Load(1, 1, 1, 1), [result])))
    shown = console.export_text()
    assert r"file:[red].json: 'no [/bold] \x1b[2J'" in shown
    assert "1 refused" in shown
