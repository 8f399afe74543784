"""One choice, put together from its pieces."""

from dataclasses import dataclass, field
from typing import Any

from maskwright.engines import EngineFailure, GrammarReport, Piece, ToolCall, Usage

MAX_ANSWER_CHARACTERS = 8 * 2**20


@dataclass
class Call:
    id: str = ""
    name: str = ""
    arguments: str = ""


@dataclass
class Answer:
    content: str = ""
    reasoning: str = ""
    calls: dict[int, Call] = field(default_factory=dict)
    logprobs: Any = None
    finish_reason: str | None = None
    stop_string: str | None = None
    usage: Usage | None = None
    report: GrammarReport | None = None
    verdict: dict[str, Any] | None = None
    size: int = 0

    def add(self, piece: Piece) -> None:
        self.usage = piece.usage or self.usage
        if self.finish_reason:
            return
        self.content += piece.content
        self.reasoning += piece.reasoning
        self.size += len(piece.content) + len(piece.reasoning)
        for position, part in enumerate(piece.calls):
            self._add_to_call(position if part.index is None else part.index, part)
        if self.size > MAX_ANSWER_CHARACTERS:
            raise EngineFailure(f"The answer is over {MAX_ANSWER_CHARACTERS} characters.")
        self.logprobs, self.report = piece.logprobs, piece.report
        self.finish_reason, self.stop_string = piece.finish_reason, piece.stop_string

    def _add_to_call(self, index: int, part: ToolCall) -> None:
        call = self.calls.setdefault(index, Call())
        call.id = part.id or call.id
        if part.function:
            call.name += part.function.name or ""
            call.arguments += part.function.arguments or ""
            self.size += len(part.function.arguments or "")
