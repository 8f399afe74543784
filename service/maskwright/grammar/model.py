"""What a caller asks for, and what we make of it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

Json = Any
Kind = Literal["json", "regex", "choice", "grammar"]
Enforcement = Literal["exact", "narrowed", "checked", "refused"]


@dataclass(frozen=True)
class Constraint:
    """A constraint as written: a schema's JSON text, a regex, a JSON array of choices, or Lark or GBNF."""

    kind: Kind
    text: str
    # What each external `$ref` in the text stands for, by the name before its `#`.
    references: tuple[tuple[str, "Constraint"], ...] = ()

    @cached_property
    def digest(self) -> str:
        named = [(name, target.digest) for name, target in self.references]
        return hashlib.sha256(repr((self.kind, self.text, named)).encode()).hexdigest()


@dataclass(frozen=True)
class Style:
    """How documents are written. It never changes a plan's enforcement."""

    close_objects: bool = True
    flexible_whitespace: bool = False


@dataclass(frozen=True)
class Finding:
    pointer: str
    message: str


@dataclass(frozen=True)
class Plan:
    source: Constraint
    enforcement: Enforcement
    # The `structured_outputs` value for vLLM, as JSON text so that a request can embed it unparsed.
    constraint: str | None
    findings: tuple[Finding, ...] = ()
    # The schema as written with its references bundled in, as JSON text: what a prompt shows.
    shown: str | None = None
    has_descriptions: bool = False


@dataclass(frozen=True)
class Violation:
    """Why an answer does not fit. The message may quote the answer; only the pointer is safe to log."""

    pointer: str
    message: str
