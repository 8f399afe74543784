"""A request, whichever route and dialect it came in."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field

from maskwright.errors import InvalidRequest
from maskwright.gateway.dialects import Demand, Dialects, Schema, demands_of, only_demand, schema_demand
from maskwright.gateway.fields import SAMPLING, Fields, Request

MAX_TOOLS = 128
NO_PARAMETERS = {"type": "object", "properties": {}, "additionalProperties": False}

ToolMode = Literal["none", "auto", "required"]

BREAK_CONSTRAINTS = {
    "ignore_eos": "free text would follow the document",
    "min_tokens": "the grammar decides where the answer ends",
    "stop_token_ids": "the grammar decides where the answer ends",
    "continue_final_message": "the grammar would start again in the middle of the message",
    "echo": "the prompt would become part of the answer",
}


class ConstrainedRequest(Request, Dialects):
    """What the three routes have in common."""

    @abstractmethod
    def ask(self) -> "Ask": ...


class Function(Fields):
    name: Annotated[str, Field(pattern=r"^[\w.:-]{1,128}$")]
    description: str | None = None
    parameters: Schema = None
    strict: bool | None = Field(None, description="Has no effect: arguments are always enforced.")


@dataclass(frozen=True)
class Tool:
    name: str
    description: str | None
    parameters: Demand

    @classmethod
    def of(cls, function: Function, param: str) -> "Tool":
        parameters = NO_PARAMETERS if function.parameters in (None, {}) else function.parameters
        return cls(function.name, function.description, schema_demand(parameters, f"{param}.parameters"))


@dataclass(frozen=True)
class Tools:
    offered: Sequence[Tool] = ()
    mode: ToolMode = "none"
    # The one tool that must be called, if the request names one.
    named: str | None = None
    parallel: bool = True

    @classmethod
    def of(cls, offered: Sequence[Tool], choice: ToolMode | Function, parallel: bool) -> "Tools":
        mode: ToolMode = choice if isinstance(choice, str) else "required"
        named = None if isinstance(choice, str) else choice.name
        names = {tool.name for tool in offered}
        if len(names) < len(offered):
            raise InvalidRequest("Two of the `tools` have the same name.", param="tools")
        if named is not None and named not in names:
            raise InvalidRequest(
                "`tool_choice` names a function that is not in `tools`.", param="tool_choice"
            )
        if mode == "required" and not offered:
            raise InvalidRequest(
                "`tool_choice` requires a call, but there are no `tools`.", param="tool_choice"
            )
        return cls(offered, mode if offered else "none", named, parallel)


@dataclass(frozen=True)
class Ask:
    model: str | None
    stream: bool
    include_usage: bool
    answer: Demand | None
    # Only the options that the request set; the model supplies the rest.
    options: Mapping[str, Any]
    # Allowlisted fields that reach the engine as they are.
    passed: Mapping[str, Any]
    max_tokens: int | None
    n: int = 1
    messages: list[dict[str, Any]] | None = None
    prompts: Sequence[str | list[int]] = ()
    tools: Tools = field(default_factory=Tools)

    def __post_init__(self) -> None:
        if self.constrained:
            for name, why in BREAK_CONSTRAINTS.items():
                if self.passed.get(name):
                    raise InvalidRequest(f"`{name}` cannot be used with a constraint: {why}.", param=name)
        if self.options.get("on_truncation") == "close" and self.answer and self.answer.kind != "json":
            raise InvalidRequest("Only a JSON answer can be closed.", param="maskwright.on_truncation")
        if self.options.get("show_schema") and self.messages is None:
            raise InvalidRequest(
                "Only a chat prompt can be shown the schema.", param="maskwright.show_schema"
            )

    @classmethod
    def of(
        cls,
        request: ConstrainedRequest,
        *,
        passed: Mapping[str, Any],
        demands: Sequence[Demand] = (),
        **rest: Any,
    ) -> "Ask":
        options = request.structured_outputs.as_options() if request.structured_outputs else {}
        return cls(
            model=request.model,
            stream=request.stream,
            include_usage=bool(request.stream_options and request.stream_options.include_usage),
            answer=only_demand([*demands, *demands_of(request)]),
            options=options
            | (request.maskwright.model_dump(exclude_unset=True) if request.maskwright else {}),
            passed={**request.given(SAMPLING), **passed},
            **rest,
        )

    @property
    def constrained(self) -> bool:
        return self.answer is not None or self.tools.mode != "none"

    @property
    def choices(self) -> int:
        return self.n * (len(self.prompts) or 1)

    @property
    def wants_thinking(self) -> str | None:
        """The field by which the request asks the model to think first, if any."""
        switches = self.passed.get("chat_template_kwargs", {})
        for name in ("enable_thinking", "thinking"):
            if name in switches:
                return f"chat_template_kwargs.{name}" if switches[name] else None
        return "reasoning_effort" if self.passed.get("reasoning_effort", "none") != "none" else None
