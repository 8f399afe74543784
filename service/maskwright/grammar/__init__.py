"""From a constraint as written to one that the engine can run, and from an answer to its verdict."""

from maskwright.grammar.jsontext import dumps, loads
from maskwright.grammar.limits import Limits
from maskwright.grammar.model import Constraint, Enforcement, Finding, Json, Kind, Plan, Style, Violation
from maskwright.grammar.passes.references import external_references
from maskwright.grammar.planner import Planner
from maskwright.grammar.reports import ConstraintRefused, report
from maskwright.grammar.sandbox import SandboxLimit

__all__ = [
    "Constraint",
    "ConstraintRefused",
    "Enforcement",
    "Finding",
    "Json",
    "Kind",
    "Limits",
    "Plan",
    "Planner",
    "SandboxLimit",
    "Style",
    "Violation",
    "dumps",
    "external_references",
    "loads",
    "report",
]
