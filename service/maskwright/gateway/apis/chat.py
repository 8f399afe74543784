"""`/v1/chat/completions`."""

from typing import Annotated, Any, Literal

from pydantic import Field

from maskwright.engines import Piece
from maskwright.gateway.answer import Answer
from maskwright.gateway.apis.writer import ChoicesWriter
from maskwright.gateway.ask import MAX_TOOLS, Ask, ConstrainedRequest, Function, Tool, ToolMode, Tools
from maskwright.gateway.fields import (
    MAX_CHOICES,
    MAX_TOP_LOGPROBS,
    Effort,
    Fields,
    MaxTokens,
    TemplateSwitches,
    TokenCount,
)
from maskwright.gateway.messages import MAX_MESSAGES, Message, for_engine

PASSED = frozenset(
    {"logprobs", "top_logprobs", "reasoning_effort", "continue_final_message", "add_generation_prompt"}
)


class ChatTool(Fields):
    type: Literal["function"] = "function"
    function: Function


class ChatRequest(ConstrainedRequest):
    messages: list[Message] = Field(min_length=1, max_length=MAX_MESSAGES, fail_fast=True)
    max_tokens: MaxTokens = None
    max_completion_tokens: TokenCount | None = None
    n: int = Field(1, ge=1, le=MAX_CHOICES)
    logprobs: bool = False
    top_logprobs: int = Field(0, ge=0, le=MAX_TOP_LOGPROBS)
    tools: Annotated[list[ChatTool], Field(max_length=MAX_TOOLS, fail_fast=True)] | None = None
    tool_choice: ToolMode | ChatTool = "auto"
    parallel_tool_calls: bool = True
    reasoning_effort: Effort | None = None
    chat_template_kwargs: TemplateSwitches | None = None
    continue_final_message: bool = False
    add_generation_prompt: bool = True

    def ask(self) -> Ask:
        passed = self.given(PASSED)
        if self.chat_template_kwargs:
            passed["chat_template_kwargs"] = self.chat_template_kwargs.model_dump(exclude_unset=True)
        offered = [Tool.of(tool.function, f"tools[{i}].function") for i, tool in enumerate(self.tools or ())]
        choice = self.tool_choice
        return Ask.of(
            self,
            passed=passed,
            max_tokens=self.max_completion_tokens or self.max_tokens,
            n=self.n,
            messages=for_engine(self.messages),
            tools=Tools.of(
                offered, choice if isinstance(choice, str) else choice.function, self.parallel_tool_calls
            ),
        )


class ChatWriter(ChoicesWriter):
    id_prefix, whole_object, chunk_object = "chatcmpl", "chat.completion", "chat.completion.chunk"

    def answer_fields(self, answer: Answer) -> dict[str, Any]:
        message: dict[str, Any] = {"role": "assistant", "content": answer.content, "refusal": None}
        if answer.reasoning:
            message["reasoning"] = answer.reasoning
        if answer.calls:
            message["content"] = answer.content or None
            message["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": call.arguments},
                }
                for call in answer.calls.values()
            ]
        return {"message": message}

    def piece_fields(self, piece: Piece) -> dict[str, Any]:
        delta = {"content": piece.content, "reasoning": piece.reasoning, "tool_calls": piece.calls}
        return {"delta": {name: value for name, value in delta.items() if value}}

    def begin(self) -> bytes:
        opening = {"delta": {"role": "assistant", "content": ""}}
        return b"".join(self.chunk(index, opening) for index in range(self.ask.choices))
