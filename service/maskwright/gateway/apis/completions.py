"""`/v1/completions`."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from maskwright.engines import Piece
from maskwright.errors import InvalidRequest
from maskwright.gateway.answer import Answer
from maskwright.gateway.apis.writer import ChoicesWriter
from maskwright.gateway.ask import Ask, ConstrainedRequest
from maskwright.gateway.fields import MAX_CHOICES, MAX_TOP_LOGPROBS, MaxTokens, TokenId

PASSED = frozenset({"logprobs", "echo"})
# OpenAI's default of 16 would cut off nearly every document.
DEFAULT_TOKENS = {"unconstrained": 16, "constrained": 512}

Tokens = Annotated[list[TokenId], Field(min_length=1, fail_fast=True)]
Prompts = Annotated[list[str | Tokens], Field(min_length=1, max_length=MAX_CHOICES, fail_fast=True)]


class CompletionRequest(ConstrainedRequest):
    prompt: str | Tokens | Prompts
    max_tokens: MaxTokens = None
    n: int = Field(1, ge=1, le=MAX_CHOICES)
    best_of: Literal[1] = 1
    logprobs: int | None = Field(None, ge=0, le=MAX_TOP_LOGPROBS)
    echo: bool = False

    def ask(self) -> Ask:
        several = isinstance(self.prompt, list) and not isinstance(self.prompt[0], int)
        prompts = self.prompt if several else [self.prompt]
        if len(prompts) * self.n > MAX_CHOICES:
            raise InvalidRequest(f"Prompts times `n` may be at most {MAX_CHOICES}.", param="n")
        ask = Ask.of(self, passed=self.given(PASSED), max_tokens=self.max_tokens, n=self.n, prompts=prompts)
        default = DEFAULT_TOKENS["constrained" if ask.constrained else "unconstrained"]
        return replace(ask, max_tokens=self.max_tokens or default)


class CompletionWriter(ChoicesWriter):
    id_prefix, whole_object, chunk_object = "cmpl", "text_completion", "text_completion"

    def answer_fields(self, answer: Answer) -> dict[str, Any]:
        return {"text": answer.content}

    def piece_fields(self, piece: Piece) -> dict[str, Any]:
        return {"text": piece.content}
