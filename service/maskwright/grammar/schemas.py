"""A JSON Schema through the passes, in order."""

from collections.abc import Callable

from maskwright.grammar.limits import Limits
from maskwright.grammar.model import Constraint, Json, Style
from maskwright.grammar.passes.arrays import fit_array
from maskwright.grammar.passes.bundling import parse
from maskwright.grammar.passes.conditionals import expand_conditionals
from maskwright.grammar.passes.graph import Graph, Note
from maskwright.grammar.passes.objects import fit_object
from maskwright.grammar.passes.pruning import leave_out_unsolved, prune
from maskwright.grammar.passes.reading import read
from maskwright.grammar.passes.scalars import fit_number, fit_string, fit_values
from maskwright.grammar.passes.shapes import Array, Number, Object, Shape, String, Table, explore, per_shape
from maskwright.grammar.passes.solving import Solver
from maskwright.grammar.passes.style import bound_digits, close_objects
from maskwright.grammar.passes.unevaluated import replace_unevaluated
from maskwright.grammar.passes.writing import Schema, write
from maskwright.grammar.validation import validator_of

__all__ = ["as_generated", "fit", "rewrite", "self_contained", "solver_for", "validator_of"]

Fit = Callable[[Shape, Solver], list[Shape]]

# The lenient switches admit invalid documents.
STRICT = {"lenient": False, "coerce_one_of": False}
FIXED_SEPARATORS = {**STRICT, "whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
FREE_WHITESPACE = {**STRICT, "whitespace_flexible": True}


def solver_for(graph: Graph, limits: Limits) -> Solver:
    return Solver(expand_conditionals(replace_unevaluated(graph)), limits)


def fit(shape: Shape, solver: Solver) -> list[Shape]:
    if isinstance(shape, String):
        return fit_string(shape, solver)
    if isinstance(shape, Object):
        return fit_object(shape, solver)
    if isinstance(shape, Number):
        return fit_number(shape, solver.graph)
    if isinstance(shape, Array):
        return fit_array(shape, solver)
    return fit_values(shape, solver.graph)


def rewrite(graph: Graph, style: Style, limits: Limits, fit: Fit = fit) -> tuple[Schema, list[Note]]:
    """The schema for llguidance, and how it differs from the graph, style aside."""
    solver = solver_for(graph, limits)
    fit_union = per_shape(lambda shape: fit(shape, solver))
    table = explore(graph.root, lambda term: fit_union(solver.solve(term)))
    table = leave_out_unsolved(prune(table, solver.graph))
    notes = _notes(table)
    if style.close_objects:
        table = bound_digits(close_objects(table))
    options = FREE_WHITESPACE if style.flexible_whitespace else FIXED_SEPARATORS
    return {**write(table, strict_integers=graph.strict_integers), "x-guidance": options}, notes


def self_contained(constraint: Constraint) -> Json:
    """The same documents, in draft 2020-12, with no annotations and every reference into `$defs`."""
    return read(parse(constraint)[0])[0].to_schema()


def as_generated(constraint: Constraint) -> Json:
    """Every valid answer fits this: the schema with its logic worked out and its objects closed."""
    graph, _ = read(parse(constraint)[0])
    solver = solver_for(graph, Limits())
    fit_objects = per_shape(
        lambda shape: fit_object(shape, solver, as_written=True) if isinstance(shape, Object) else [shape]
    )
    table = explore(graph.root, lambda term: fit_objects(solver.solve(term)))
    return write(close_objects(leave_out_unsolved(prune(table, solver.graph))))


def _notes(table: Table) -> list[Note]:
    return list(
        dict.fromkeys(note for union in table.unions.values() for shape in union for note in shape.notes)
    )
