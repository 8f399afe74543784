"""A request with its constraints planned: all that is needed to generate and to judge."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw

from maskwright.errors import InvalidRequest, NotFound
from maskwright.gateway.ask import Ask, Tool
from maskwright.gateway.dialects import Demand
from maskwright.gateway.fields import Options
from maskwright.gateway.messages import text_of, with_instruction
from maskwright.grammar import Constraint, ConstraintRefused, Plan, Planner, Style, dumps
from maskwright.registry import Registry

BYTES_PER_TOKEN = 4
PREFIX_CHARACTERS = 512
# As written and as planned. References let a small request name a lot, and the engine compiles it all as
# one grammar, which the sandbox has seen only in parts.
MAX_TOOL_BYTES = 2**20


@dataclass(frozen=True)
class Planned:
    """One constraint, and the registered version that it is, if any."""

    plan: Plan
    subject: str | None = None
    version: int | None = None
    referenced: bool = False

    @property
    def name(self) -> str | None:
        return f"{self.subject}@{self.version}" if self.subject else None


@dataclass(frozen=True)
class Prompt:
    field: Mapping[str, Any]
    # A guess for reserving quota. The engine's count replaces it.
    tokens: int
    # Equal for prompts that share a long opening; None for one too short to be worth routing for.
    prefix: int | None


@dataclass(frozen=True)
class Job:
    ask: Ask
    options: Options
    answer: Planned | None
    tools: Mapping[str, Planned]
    prompts: Sequence[Prompt]
    # The engine's request, but for the prompt and what differs between attempts.
    body: Mapping[str, Any]

    @property
    def path(self) -> str:
        return "/v1/completions" if self.ask.messages is None else "/v1/chat/completions"

    @property
    def closable(self) -> Plan | None:
        """The plan to close a cut-off answer by. Never beside tools: a cut-off call looks like text."""
        if self.options.on_truncation == "close" and self.answer and self.ask.tools.mode == "none":
            return self.answer.plan if self.answer.plan.source.kind == "json" else None
        return None

    def prompt(self, index: int) -> Prompt:
        return self.prompts[index // self.ask.n]


class Preparer:
    def __init__(self, registry: Registry, planner: Planner) -> None:
        self._registry, self._planner = registry, planner

    async def prepare(self, ask: Ask, defaults: Mapping[str, Any], tenant: str) -> Job:
        known = {name: value for name, value in defaults.items() if name in Options.model_fields}
        options = _options(**(known | dict(ask.options)))
        style = Style(options.close_objects, options.flexible_whitespace)
        answer = await self._plan(ask.answer, style, tenant) if ask.answer else None
        tools = await self._plan_tools(ask.tools.offered, style, tenant)
        prompts = _prompts(ask, _instruction(ask, options, answer), tools, tenant)
        return Job(ask, options, answer, tools, prompts, _body(ask, options, answer, tools))

    async def _plan_tools(self, offered: Sequence[Tool], style: Style, tenant: str) -> dict[str, Planned]:
        tools, size = {}, 0
        for tool in offered:
            tools[tool.name] = planned = await self._plan(tool.parameters, style, tenant)
            size += len(planned.plan.constraint or "") + len(planned.plan.shown or "")
            if size > MAX_TOOL_BYTES:
                message = f"The parameters of all `tools` together are over {MAX_TOOL_BYTES} bytes."
                raise InvalidRequest(message, param="tools")
        return tools

    async def _plan(self, demand: Demand, style: Style, tenant: str) -> Planned:
        if demand.kind == "json":
            try:
                found = await self._registry.resolve(tenant, demand.value)
            except (NotFound, InvalidRequest) as error:
                error.param = demand.param
                raise
            plan = await self._planner.plan(found.constraint, style, tenant)
            planned = Planned(plan, found.subject, found.version, found.referenced)
        else:
            text = dumps(demand.value) if demand.kind == "choice" else demand.value
            planned = Planned(await self._planner.plan(Constraint(demand.kind, text), style, tenant))
        if planned.plan.enforcement == "refused":
            raise ConstraintRefused.of(planned.plan, demand.param)
        return planned


@lru_cache(maxsize=1024)
def _options(**given: Hashable) -> Options:
    return Options.read(given)


def _instruction(ask: Ask, options: Options, answer: Planned | None) -> str | None:
    if not (ask.answer and answer and answer.plan.shown):
        return None
    purpose = ask.answer.description
    worth_showing = bool(purpose) or answer.plan.has_descriptions or answer.referenced
    if not (worth_showing if options.show_schema is None else options.show_schema):
        return None
    opening = "Answer" if ask.tools.mode == "none" else "Unless you call a tool, answer"
    instruction = f"{opening} with JSON that fits this JSON Schema:\n{answer.plan.shown}"
    return f"{purpose}\n{instruction}" if purpose else instruction


def _prompts(ask: Ask, instruction: str | None, tools: Mapping[str, Planned], tenant: str) -> list[Prompt]:
    def prompt(field: Mapping[str, Any], text: str | list[int]) -> Prompt:
        tokens = len(text.encode()) // BYTES_PER_TOKEN + 1 if isinstance(text, str) else len(text)
        long = len(text) >= PREFIX_CHARACTERS
        return Prompt(field, tokens, hash((tenant, str(text[:PREFIX_CHARACTERS]))) if long else None)

    if ask.messages is None:
        return [prompt({"prompt": text}, text) for text in ask.prompts]
    messages = with_instruction(ask.messages, instruction) if instruction else ask.messages
    shown = [tool.plan.shown or "" for tool in tools.values()]
    return [prompt({"messages": messages}, "".join([*shown, *map(text_of, messages)]))]


def _body(ask: Ask, options: Options, answer: Planned | None, tools: Mapping[str, Planned]) -> dict[str, Any]:
    body = dict(ask.passed)
    for_plugin: dict[str, Any] = {}
    if ask.max_tokens is not None:
        body["max_tokens"] = ask.max_tokens
    if ask.stream:
        # Usage on every chunk, so that an abandoned stream is charged what it cost.
        body |= {"stream": True, "stream_options": {"include_usage": True, "continuous_usage_stats": True}}
    if answer and ask.tools.mode != "required":
        body["structured_outputs"] = Raw(answer.plan.constraint or "")
    if tools:
        body |= _tool_fields(ask, tools)
        for_plugin["maskwright_tool_schemas"] = _tool_grammars(tools)
    if options.jump_forward is not None:
        for_plugin["maskwright_jump_forward"] = int(options.jump_forward)
    return body | {"vllm_xargs": for_plugin} if for_plugin else body


def _tool_fields(ask: Ask, tools: Mapping[str, Planned]) -> dict[str, Any]:
    functions = [
        {
            "name": tool.name,
            "description": tool.description or "",
            "parameters": Raw(tools[tool.name].plan.shown or ""),
            # Without it vLLM leaves the arguments unconstrained.
            "strict": True,
        }
        for tool in ask.tools.offered
    ]
    named = ask.tools.named and {"type": "function", "function": {"name": ask.tools.named}}
    return {
        "tools": [{"type": "function", "function": function} for function in functions],
        "tool_choice": named or ask.tools.mode,
        "parallel_tool_calls": ask.tools.parallel,
    }


def _tool_grammars(tools: Mapping[str, Planned]) -> str:
    decode = msgspec.json.Decoder(dict[str, Raw]).decode
    return dumps({name: decode(tool.plan.constraint or "")["json"] for name, tool in tools.items()})
