"""The passes that take a JSON Schema to one that llguidance enforces. `schemas.py` runs them in order.

On a graph of keywords, all in one dialect:
    reading        any draft, with its references, becomes the graph
    unevaluated    unevaluatedProperties and unevaluatedItems become their static equivalents
    conditionals   if, dependentRequired and dependentSchemas become anyOf and not
From the graph to a table of shapes, each of one JSON type:
    solving        allOf, anyOf, oneOf and not are worked out, by `intersection` and `subtraction`
On shapes:
    scalars, arrays, objects    what llguidance lacks is rewritten, narrowed or left to validation
    pruning        what no finite document satisfies is removed
    style          objects are closed and digits bounded
    writing        the table becomes a schema again
"""
