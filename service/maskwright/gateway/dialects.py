"""Every way of asking for structure that we know, translated into one `Demand`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from maskwright.bodies import read_json
from maskwright.errors import InvalidRequest
from maskwright.gateway.fields import Fields
from maskwright.grammar import Json, Kind

Schema = Annotated[Any, Field(description="A JSON Schema, as an object or as JSON text.")]
Choices = Annotated[list[str], Field(min_length=1, fail_fast=True)]

ANY_OBJECT = {"type": "object"}


@dataclass(frozen=True)
class Demand:
    kind: Kind
    value: Json
    # The request field that it came from, for errors.
    param: str
    description: str | None = None


class NamedSchema(Fields):
    name: str | None = Field(None, description="With no `schema`, a registered one: `invoice@3`.")
    description: str | None = None
    schema_: Schema = Field(None, alias="schema")
    strict: bool | None = Field(None, description="Has no effect: every schema is enforced.")


class ResponseFormat(NamedSchema):
    """OpenAI's, flat as in Responses or nested as in chat; TGI's with `value`; llama.cpp's with `schema`."""

    type: Literal["text", "json_object", "json_schema", "json", "regex"]
    json_schema: NamedSchema | None = None
    value: Any = None


class StructuredOutputs(Fields):
    """vLLM's."""

    json_: Schema = Field(None, alias="json")
    regex: str | None = None
    choice: Choices | None = None
    grammar: str | None = None
    json_object: bool = False
    disable_any_whitespace: bool | None = None
    disable_additional_properties: bool | None = None

    def as_options(self) -> dict[str, bool]:
        options = {}
        if self.disable_any_whitespace is not None:
            options["flexible_whitespace"] = not self.disable_any_whitespace
        if self.disable_additional_properties is not None:
            options["close_objects"] = self.disable_additional_properties
        return options


class Dialects(Fields):
    response_format: ResponseFormat | None = None
    structured_outputs: StructuredOutputs | None = None
    guided_json: Schema = None
    guided_regex: str | None = None
    guided_choice: Choices | None = None
    guided_grammar: str | None = None
    json_schema: Schema = None
    regex: str | None = None
    ebnf: str | None = None
    # llama.cpp's clients send an empty one for none.
    grammar: Annotated[str | None, AfterValidator(lambda text: text or None)] = None


Translator = Callable[[Any, str], Iterator[Demand]]


def schema_demand(value: Json, param: str, description: str | None = None) -> Demand:
    try:
        return Demand("json", read_json(value) if isinstance(value, str) else value, param, description)
    except InvalidRequest as error:
        raise InvalidRequest(f"`{param}` is a string but not JSON: {error.message}", param=param) from None


def _plain(kind: Kind) -> Translator:
    def translate(value: Json, param: str) -> Iterator[Demand]:
        if value is not None:
            yield schema_demand(value, param) if kind == "json" else Demand(kind, value, param)

    return translate


def _named(named: NamedSchema, param: str) -> Iterator[Demand]:
    if named.schema_ is not None:
        yield schema_demand(named.schema_, f"{param}.schema", named.description)
    elif named.name:
        yield Demand("json", {"$ref": f"maskwright:{named.name}"}, f"{param}.name", named.description)


def _tgi_value(form: ResponseFormat, param: str) -> Iterator[Demand]:
    value = form.value
    if form.type == "regex":
        if not isinstance(value, str):
            raise InvalidRequest(f"`{param}` must be a regular expression, as a string.", param=param)
        yield Demand("regex", value, param)
    elif isinstance(value, dict) and "schema" in value and value.keys() <= {"name", "schema", "strict"}:
        yield schema_demand(value["schema"], f"{param}.schema")
    elif value is not None:
        yield schema_demand(value, param)


def response_format(form: ResponseFormat, param: str) -> Iterator[Demand]:
    demands = [*_tgi_value(form, f"{param}.value"), *_named(form, param)]
    if form.json_schema:
        demands += _named(form.json_schema, f"{param}.json_schema")
    if demands and form.type == "text":
        raise InvalidRequest(f"`{param}` has a schema, but its type is `text`.", param=f"{param}.type")
    if demands or form.type == "text":
        yield from demands
    elif form.type == "json_object":
        yield Demand("json", ANY_OBJECT, param)
    else:
        raise InvalidRequest(f"`{param}` of type `{form.type}` needs a schema.", param=param)


def _structured_outputs(outputs: StructuredOutputs, param: str) -> Iterator[Demand]:
    demands = [
        *_plain("json")(outputs.json_, f"{param}.json"),
        *_plain("json")(ANY_OBJECT if outputs.json_object else None, f"{param}.json_object"),
        *_plain("regex")(outputs.regex, f"{param}.regex"),
        *_plain("choice")(outputs.choice, f"{param}.choice"),
        *_plain("grammar")(outputs.grammar, f"{param}.grammar"),
    ]
    if not demands:
        raise InvalidRequest(f"`{param}` holds no constraint.", param=param)
    yield from demands


DIALECTS: Mapping[str, Translator] = {
    "response_format": response_format,  # OpenAI, TGI, llama.cpp
    "structured_outputs": _structured_outputs,  # vLLM
    "guided_json": _plain("json"),  # vLLM before 0.12
    "guided_regex": _plain("regex"),
    "guided_choice": _plain("choice"),
    "guided_grammar": _plain("grammar"),
    "json_schema": _plain("json"),  # SGLang, llama.cpp
    "regex": _plain("regex"),  # SGLang
    "ebnf": _plain("grammar"),  # SGLang
    "grammar": _plain("grammar"),  # llama.cpp
}


def demands_of(request: Dialects) -> Iterator[Demand]:
    given = request.model_fields_set
    for name, translate in DIALECTS.items():
        if name in given:
            yield from translate(getattr(request, name), name)


def only_demand(demands: list[Demand]) -> Demand | None:
    """The request's one constraint. Plain JSON mode gives way to a schema sent beside it."""
    if any(demand.kind == "json" and demand.value is not ANY_OBJECT for demand in demands):
        demands = [demand for demand in demands if demand.value is not ANY_OBJECT]
    if len(demands) > 1:
        first, second = demands[0].param, demands[1].param
        raise InvalidRequest(f"`{first}` and `{second}` both constrain the answer; send one.", param=second)
    return demands[0] if demands else None
