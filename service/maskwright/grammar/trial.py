"""Running a grammar as the engine will, on a vocabulary of single bytes so that no model is needed."""

import functools
import json
import random
import time

from llguidance import LLMatcher, LLParserLimits, LLTokenizer, TokenizerWrapper, grammar_from

from maskwright.grammar.limits import PARSER_LIMITS, Limits

END = 256
# Within a string nothing new is tried, so a walk leaves one as soon as it may.
QUOTE = ord('"')


class TrialFailed(Exception):
    """llguidance cannot run the grammar, or not at a speed that the engine's other callers could bear."""


class _Bytes:
    def __init__(self) -> None:
        self.tokens = [bytes([byte]) for byte in range(END)] + [b"<end>"]
        self.eos_token_id = END
        self.bos_token_id = None
        self.special_token_ids = [END]

    def __call__(self, text: bytes | str) -> list[int]:
        return list(text if isinstance(text, bytes) else text.encode())


@functools.cache
def _tokenizer() -> LLTokenizer:
    return LLTokenizer(TokenizerWrapper(_Bytes()), slices=[])


def matcher_for(constraint: str) -> LLMatcher:
    """A matcher for the JSON text of a `structured_outputs` value. Each token is a byte."""
    value = json.loads(constraint)
    if "json" in value:
        return compile_grammar(schema_grammar(json.dumps(value["json"])))
    return compile_grammar(grammar_from("lark", value["grammar"]))


def schema_grammar(schema: str) -> str:
    return f'{{"grammars":[{{"json_schema":{schema}}}]}}'


def compile_grammar(grammar: str) -> LLMatcher:
    return LLMatcher(_tokenizer(), grammar, log_level=0, limits=LLParserLimits(**PARSER_LIMITS))


def accepts(matcher: LLMatcher, text: str) -> bool:
    walker, tokens = matcher.deep_copy(), list(text.encode(errors="replace"))
    return walker.try_consume_tokens(tokens) == len(tokens) and walker.is_accepting()


def compile_in_time(grammar: str, limits: Limits) -> LLMatcher:
    started = time.process_time()
    matcher = compile_grammar(grammar)
    _raise_error(matcher)
    if time.process_time() - started > limits.compile_seconds:
        raise TrialFailed(f"compiling takes longer than {limits.describe('compile_seconds')}")
    return matcher


def walk(matcher: LLMatcher, steps: int, chance: random.Random | None = None) -> None:
    """Computes masks along one path that avoids ending: a random one, or else the most direct."""
    for _ in range(steps):
        if forced := matcher.compute_ff_bytes():
            matcher.consume_tokens(list(forced))
        if matcher.is_stopped():
            break
        allowed = int.from_bytes(matcher.compute_bitmask()[: END // 8], "little")
        if not allowed:
            break
        if chance:
            matcher.consume_token(chance.choice([byte for byte in range(END) if allowed >> byte & 1]))
        else:
            matcher.consume_token(_most_direct(allowed))
    _raise_error(matcher)


def _most_direct(allowed: int) -> int:
    for byte in (ord("{"), ord("["), QUOTE):
        if allowed >> byte & 1:
            return byte
    return allowed.bit_length() - 1


def _raise_error(matcher: LLMatcher) -> None:
    if matcher.is_error():
        raise TrialFailed(" ".join(matcher.get_error().partition("<state>")[0].split())[:300])
