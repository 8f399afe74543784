"""Keep generated text out of vLLM's log."""

import logging
from typing import Any

from maskwright_engine.hooks import Feature

# These log the text or the tokens that they could not handle.
_READERS_OF_OUTPUT = ("vllm.tool_parsers", "vllm.reasoning", "vllm.parser", "vllm.v1.engine.detokenizer")
_REJECTED_TOKENS = "Unexpected: grammar rejected tokens"


def redact(record: logging.LogRecord) -> None:
    """Leave the message's template and the exception's type, and drop the values."""
    if not isinstance(record.msg, str):
        return
    # A record rebuilt by `makeLogRecord` starts with no name.
    if (record.name or "").startswith(_READERS_OF_OUTPUT) or record.msg.startswith(_REJECTED_TOKENS):
        record.args = ()
        if record.exc_info and record.exc_info[0]:
            record.msg += f" ({record.exc_info[0].__name__})"
            record.exc_info = None


def install(_feature: Feature) -> None:
    # A filter would not do: vLLM replaces its handlers, and a logger's filters skip its children.
    make_record = logging.getLogRecordFactory()

    def make_redacted_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        redact(record)
        return record

    logging.setLogRecordFactory(make_redacted_record)
