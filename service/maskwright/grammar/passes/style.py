"""How documents are written. Both passes only take values away, and never a subschema's last."""

import functools
import math
from fractions import Fraction

from msgspec.structs import replace

from maskwright.grammar.passes.graph import NOTHING, Term
from maskwright.grammar.passes.pruning import all_can_finish
from maskwright.grammar.passes.scalars import LARGEST
from maskwright.grammar.passes.shapes import CLOSED, Bound, Number, Object, Rule, Shape, Table, per_shape

# Nine places are the most that llguidance can count.
SMALLEST_STEP = Fraction(1, 10**9)
# A range narrower than this needs its decimals.
NARROWEST = 1e-3


def close_objects(table: Table) -> Table:
    """No invented keys in an object that lists its properties and is silent on others."""
    close = per_shape(lambda shape: [_closed(shape) or shape] if isinstance(shape, Object) else [shape])
    unions: dict[Term, list[Shape]] = {NOTHING: []}
    dropped = False
    for term, union in table.unions.items():
        objects = [shape for shape in union if isinstance(shape, Object)]
        if len(objects) > 1:
            # Cases of one object that need a key nobody described, where another case needs none.
            plain = {shape.origins for shape in objects if _closed(shape) and not _needs_strange_keys(shape)}
            odd = {id(shape) for shape in objects if shape.origins in plain and _needs_strange_keys(shape)}
            union = [shape for shape in union if id(shape) not in odd]
            dropped |= bool(odd)
        unions[term] = close(union) if objects else union
    if dropped and not all_can_finish(Table(table.root, unions)):
        unions |= {term: close(union) for term, union in table.unions.items()}
    return Table(table.root, unions)


def _needs_strange_keys(shape: Object) -> bool:
    known = shape.described | shape.mentioned
    usable = sum(term != NOTHING and name in known for name, term in shape.properties.items())
    return not shape.required <= known or shape.fewest > usable


def _closed(shape: Object) -> Object | None:
    if not shape.described or shape.speaks_of_others:
        return None
    known = shape.described | shape.mentioned | shape.required
    patterned = any(rule.patterns for rule in shape.rules)
    if shape.fewest and _needs_strange_keys(shape):
        return None
    if not patterned:
        properties = {
            name: term for name, term in shape.properties.items() if name in known and term != NOTHING
        }
        return replace(shape, properties=properties, rules=CLOSED)
    return replace(shape, rules=(Rule(shape.rules[0].patterns, NOTHING),))


def bound_digits(table: Table) -> Table:
    """At most 19 digits before the point and, from zero up, 9 after it: llguidance can bound no more."""

    def bound(shape: Shape) -> list[Shape]:
        return (
            list(_bounded(shape.integer, shape.low, shape.high, shape.step))
            if isinstance(shape, Number)
            else [shape]
        )

    return Table(
        table.root,
        {term: [each for shape in union for each in bound(shape)] for term, union in table.unions.items()},
    )


@functools.lru_cache(maxsize=256, typed=True)
def _bounded(integer: bool, low: Bound, high: Bound, step: Fraction | None) -> tuple[Number, ...]:
    """Cached so that equal numbers are one shape, which is written and compiled once."""
    if low.value == -math.inf and high.value > -LARGEST / 2:
        low = Bound(-LARGEST)
    if high.value == math.inf and low.value < LARGEST / 2:
        high = Bound(LARGEST)
    shape = Number(integer, low, high, step)
    if integer or step or high.value - max(low.value, 0) < NARROWEST:
        return (shape,)
    if low.value >= 0:
        return (replace(shape, step=SMALLEST_STEP),)
    return replace(shape, low=Bound(0), step=SMALLEST_STEP), replace(shape, high=Bound(0, exclusive=True))
