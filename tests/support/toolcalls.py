"""Tokenizers with a family's markers as special tokens, and ways to run a tool grammar without a model."""

import re

import llguidance
import tokenizers

from maskwright_engine.tools.tags import to_lark

END = "<|im_end|>"


def byte_tokenizer(markers=()):
    """One token a byte, and one for each marker."""
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({text: i for i, text in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.add_special_tokens([END, *markers])
    return tokenizer


class ToolGrammar:
    def __init__(self, tag_format, markers=()):
        self.tokenizer = byte_tokenizer(markers)
        special = {marker: self.tokenizer.token_to_id(marker) for marker in markers}
        self.lark = to_lark(tag_format, special)
        vocabulary = llguidance.LLTokenizer(
            self.tokenizer.to_str(), eos_token=self.tokenizer.token_to_id(END)
        )
        self.matcher = llguidance.LLMatcher(vocabulary, self.lark, log_level=0)
        assert not self.matcher.is_error(), self.matcher.get_error()

    def accepts(self, text):
        """Text between « and » is spelled in bytes, even where it names a marker."""
        tokens = []
        for index, part in enumerate(re.split("[«»]", text)):
            for piece in part if index % 2 else [part]:
                tokens += self.tokenizer.encode(piece).ids
        return follows_masks(self.matcher.deep_copy(), tokens)


def follows_masks(matcher, tokens):
    for token in tokens:
        if not matcher.compute_logit_bias()[token] or not matcher.consume_token(token):
            return False
    return matcher.is_accepting()


def random_walk(matcher, tokenizer, generator, closers):
    """The tokens of one whole text that the masks allow. Now and then it tries one of the `closers`."""
    end = tokenizer.convert_tokens_to_ids(END)
    closings = [tokenizer.encode(closer, add_special_tokens=False) for closer in closers]
    tokens = []
    for _ in range(5000):
        allowed = [token for token, bias in enumerate(matcher.compute_logit_bias()) if bias]
        assert not matcher.is_error(), matcher.get_error()
        if end in allowed:
            return tokens
        step = generator.choice(closings)
        if generator.random() < 0.3 or matcher.validate_tokens(step) < len(step):
            step = [generator.choice(allowed)]
        matcher.consume_tokens(step)
        tokens += step
    raise AssertionError(f"no end to {tokenizer.decode(tokens)!r}")
