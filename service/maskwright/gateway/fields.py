"""Reading a body against an allowlist of fields, so that nothing is silently ignored."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from maskwright.errors import InvalidRequest
from maskwright.grammar import Json

MAX_CHOICES = 16
MAX_TOP_LOGPROBS = 20
MAX_ATTEMPTS = 5
MAX_KEYS = 300

# Accepted and dropped, since none of it changes what an answer must be: mostly OpenAI's bookkeeping.
BOOKKEEPING = frozenset(
    {
        "cache_prompt",
        "guided_decoding_backend",
        "metadata",
        "prompt_cache_key",
        "prompt_cache_options",
        "prompt_cache_retention",
        "safety_identifier",
        "service_tier",
        "store",
        "user",
    }
)

_STATELESS = "nothing is stored between requests, so send the whole conversation as `input`"
_WHITESPACE = "llguidance does not hold to it; use `maskwright.flexible_whitespace`"
WHY_NOT = {
    "cache_salt": "the service sets one for each tenant",
    "conversation": _STATELESS,
    "function_call": "use `tool_choice`",
    "functions": "use `tools`",
    "guided_whitespace_pattern": _WHITESPACE,
    "previous_response_id": _STATELESS,
    "request_id": "the service sets it and returns it as X-Request-Id",
    "structural_tag": "what it produces cannot be validated; use `tools` or a `grammar`",
    "whitespace_pattern": _WHITESPACE,
}

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
TokenCount = Annotated[int, Field(ge=1, le=2**31)]
# -1 is llama.cpp's way to set no limit.
MaxTokens = Annotated[TokenCount | None, BeforeValidator(lambda count: None if count == -1 else count)]
TokenId = Annotated[int, Field(ge=0, lt=2**31)]
StopString = Annotated[str, Field(min_length=1, max_length=256)]


def _few_keys(value: Any) -> Any:
    """Pydantic would first build an error for every key."""
    if isinstance(value, dict) and len(value) > MAX_KEYS:
        raise ValueError(f"an object here may have at most {MAX_KEYS} keys")
    return value


class Fields(BaseModel):
    """An object that refuses unknown fields. A null field counts as absent."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)
    dropped: ClassVar[frozenset[str]] = frozenset()

    @model_validator(mode="before")
    @classmethod
    def _without_idle_fields(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        _few_keys(data)
        return {name: value for name, value in data.items() if value is not None and name not in cls.dropped}

    @classmethod
    def read(cls, body: Json) -> Self:
        if not isinstance(body, dict):
            raise InvalidRequest("The body must be a JSON object.")
        try:
            return cls.model_validate(body)
        except ValidationError as invalid:
            # A union reports an error for each member; the one that got furthest is the one meant.
            errors = invalid.errors(include_url=False, include_context=False, include_input=False)[:20]
            path, error = max(((_path(body, e), e) for e in errors), key=lambda found: len(found[0]))
            raise _refusal(path, error) from None

    def given(self, names: frozenset[str]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set & names}


def _path(value: Json, error: ErrorDetails) -> list[str | int]:
    """Where in the body the error is, without the union tags that Pydantic adds."""
    path = []
    for step in error["loc"]:
        if (isinstance(value, dict) and step in value) or (isinstance(value, list) and isinstance(step, int)):
            path.append(step)
            value = value[step]  # type: ignore[index]
    last = error["loc"][-1:]
    return [*path, *last] if error["type"] == "missing" and tuple(path[-1:]) != last else path


def _refusal(path: list[str | int], error: ErrorDetails) -> InvalidRequest:
    param = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:64]}" for step in path)[1:]
    if error["type"] == "extra_forbidden":
        why = WHY_NOT.get(str(path[-1]))
        return InvalidRequest(f"`{param}` is not supported{f': {why}' if why else ''}.", param=param)
    if error["type"] == "missing":
        return InvalidRequest(f"`{param}` is required.", param=param)
    cause = "Input should be an object" if error["type"] == "model_type" else error["msg"]
    place = f"`{param}`" if param else "The body"
    return InvalidRequest(f"{place}: {cause.removeprefix('Value error, ')[:300]}.", param=param or None)


class Options(Fields):
    """A request's own options. A model's `spec.output` sets their defaults."""

    max_attempts: int = Field(
        2, ge=1, le=MAX_ATTEMPTS, description="Tries at a valid answer; each is charged."
    )
    show_schema: bool | None = Field(
        None,
        description="Put the schema in the prompt. By default, when it has descriptions or is referenced.",
    )
    close_objects: bool = Field(True, description="No invented keys in an object that lists its properties.")
    flexible_whitespace: bool = Field(False, description="False gives fixed separators.")
    jump_forward: bool | None = Field(
        None, description="Skip decoding steps for forced tokens. By default, on a CPU only."
    )
    on_truncation: Literal["report", "close"] = Field(
        "report", description="`close` returns the longest valid part of a cut-off answer."
    )


class TemplateSwitches(Fields):
    """Only switches for thinking: other template arguments could replace the template itself."""

    enable_thinking: bool | None = None
    thinking: bool | None = None
    clear_thinking: bool | None = None
    preserve_thinking: bool | None = None


class StreamOptions(Fields):
    dropped = frozenset({"include_obfuscation", "continuous_usage_stats"})
    include_usage: bool = False


class Sampling(Fields):
    """The fields that reach the engine as they came, on every route."""

    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, gt=0, le=1)
    top_k: int | None = Field(None, ge=-1, lt=2**31)
    min_p: float | None = Field(None, ge=0, le=1)
    seed: int | None = Field(None, gt=-(2**63), lt=2**63)
    frequency_penalty: float | None = Field(None, ge=-2, le=2)
    presence_penalty: float | None = Field(None, ge=-2, le=2)
    repetition_penalty: float | None = Field(None, gt=0, le=10)
    stop: StopString | Annotated[list[StopString], Field(max_length=16)] | None = None
    logit_bias: Annotated[dict[str, float], BeforeValidator(_few_keys)] | None = None
    stop_token_ids: Annotated[list[TokenId], Field(max_length=16)] | None = None
    min_tokens: int = Field(0, ge=0, le=2**31)
    ignore_eos: bool = False


SAMPLING = frozenset(Sampling.model_fields)


class Request(Sampling):
    dropped = BOOKKEEPING
    model: str | None = Field(None, description="A model's name or alias. Optional while there is only one.")
    stream: bool = False
    stream_options: StreamOptions | None = None
    maskwright: Options | None = None
