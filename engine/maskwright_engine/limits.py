"""How much work llguidance may spend on one grammar."""

from typing import Any

# The service judges a schema under these same limits. The plugin cannot import them, so a test keeps
# the two copies equal.
PARSER_LIMITS: dict[str, Any] = {
    "max_items_in_row": 50_000,
    "step_max_items": 500_000,
    "initial_lexer_fuel": 10_000_000,
    "step_lexer_fuel": 2_000_000,
    "max_lexer_states": 250_000,
    "max_grammar_size": 500_000,
    "verbose_errors": False,
}
