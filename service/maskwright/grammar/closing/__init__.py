"""Closing a cut-off answer: the longest valid document made by dropping its tail and closing its brackets.

The answer is read once. After each whole value and each opening bracket we ask whether closing there would
be valid. If so, the text up to there is in the result whatever follows, and so is safe to stream.
"""

import functools
import json
from dataclasses import dataclass

from maskwright.grammar.closing.judge import Judge, TooMuchWork
from maskwright.grammar.closing.reader import Malformed, Reader
from maskwright.grammar.jsontext import pointer_to
from maskwright.grammar.model import Json, Plan

__all__ = ["Closed", "Closer"]


@dataclass(frozen=True)
class Closed:
    suffix: str
    pointer: str  # The innermost object or array that was left open.


class Closer:
    """One answer's text, in pieces of any size: the result does not depend on how it was divided."""

    def __init__(self, plan: Plan) -> None:
        self._reader = None if plan.normalized is None else Reader(Judge(_schema(plan.normalized)))
        self._following = True
        self._held: list[str] = []
        self._released = 0

    def feed(self, text: str) -> str:
        """The text that has now become safe to keep."""
        if self._reader is None:
            return text
        self._held.append(text)
        if self._following:
            try:
                self._reader.feed(text)
            except (Malformed, TooMuchWork):
                # The last safe place stands, and the rest is held until the answer ends.
                self._following = False
        cut = self._reader.cut
        if cut is None or cut.length == self._released:
            return ""
        held, count = "".join(self._held), cut.length - self._released
        self._held, self._released = [held[count:]], cut.length
        return held[:count]

    def close(self) -> Closed | None:
        """What completes the text that `feed` returned, or `None` if no part of it can be made valid."""
        if self._reader is None or (cut := self._reader.cut) is None:
            return None
        frames = list(cut.frame.outwards()) if cut.frame else []
        steps = (frame.step for frame in reversed(frames[:-1]))
        return Closed("".join(frame.closer for frame in frames), pointer_to(steps))


@functools.lru_cache(maxsize=16)
def _schema(text: str) -> Json:
    return json.loads(text)
