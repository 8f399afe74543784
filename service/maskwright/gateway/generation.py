"""Producing each choice: choosing an engine, failing over, judging, and trying again."""

import asyncio
import contextlib
import time
from dataclasses import dataclass
from typing import Any, Protocol

from maskwright.engines import (
    Balancer,
    Engine,
    EngineClient,
    EngineDown,
    EngineFailure,
    EngineSilent,
    Piece,
    Usage,
)
from maskwright.errors import MaskwrightError
from maskwright.gateway.answer import Answer
from maskwright.gateway.job import Job
from maskwright.gateway.record import Record
from maskwright.gateway.routing import Route
from maskwright.gateway.verdict import Judge, Judgement
from maskwright.grammar.closing import Closer
from maskwright.quotas import OverQuota, Reservation

MAX_ENGINES_TRIED = 3
RETRY_TEMPERATURE = 0.7
# Reserved for a choice that sets no max_tokens. What it really uses is settled afterwards.
USUAL_ANSWER_TOKENS = 1024
# An engine never says what an unfinished plain request cost, so it is charged by its time.
ASSUMED_TOKENS_PER_SECOND = 50
# Characters that the closer reads before other requests get a turn.
CLOSING_SLICE = 2000


class TookTooLong(MaskwrightError):
    status = 504
    code = "engine_timeout"


class Sink(Protocol):
    """Where a stream goes. Waiting on it slows the reading from the engine, so nothing piles up here."""

    async def piece(self, index: int, piece: Piece) -> None: ...

    async def finish(self, index: int, answer: Answer) -> None: ...


@dataclass(frozen=True)
class Estimate:
    """The tokens to reserve. The choices of one prompt are charged for it once, as at OpenAI."""

    answer: int
    total: int

    @classmethod
    def of(cls, job: Job, ceiling: int | None) -> "Estimate":
        prompts, choices = sum(prompt.tokens for prompt in job.prompts), job.ask.choices
        room = USUAL_ANSWER_TOKENS if ceiling is None else max(1, (ceiling - prompts) // (4 * choices))
        answer = job.ask.max_tokens or min(USUAL_ANSWER_TOKENS, room)
        return cls(answer, prompts + answer * choices)


def varied(body: dict[str, Any], draw: int, *, retry: bool) -> dict[str, Any]:
    """Give each choice and attempt a seed of its own, and let a retry differ even from a greedy answer."""
    if "seed" in body:
        seed = body["seed"] + draw
        body["seed"] = seed if seed < 2**63 else draw
    if retry:
        body["temperature"] = max(body.get("temperature", 0), RETRY_TEMPERATURE)
        body |= {"top_p": 1, "top_k": 0, "min_p": 0}
    return body


class Draft:
    """One attempt at a choice. When it may have to be closed, text that is not yet safe is held back."""

    def __init__(self, job: Job) -> None:
        self.answer = Answer()
        self.closer = Closer(plan) if job.ask.stream and (plan := job.closable) else None
        self._streamed = job.ask.stream
        # How much of the content is certain to be in the reply.
        self.released = 0
        self.seen = False

    def add(self, piece: Piece) -> Piece | None:
        """The part of the piece that may be passed on."""
        finished = self.answer.finish_reason
        self.answer.add(piece)
        if finished or not self._streamed:
            return None
        if self.closer:
            piece.content = self.closer.feed(piece.content)
        self.released += len(piece.content)
        return piece if piece.visible else None


@dataclass
class Generation:
    job: Job
    route: Route
    judge: Judge
    client: EngineClient
    balancer: Balancer
    reservation: Reservation
    estimate: Estimate
    record: Record
    sink: Sink | None

    async def run(self) -> list[Answer]:
        """Each choice is a request of its own to an engine, so that each is judged and retried alone."""
        if self.job.ask.choices == 1:
            return [await self._choice(0)]
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(self._choice(index)) for index in range(self.job.ask.choices)]
        except* MaskwrightError as failures:
            raise failures.exceptions[0] from None
        return [task.result() for task in tasks]

    async def _choice(self, index: int) -> Answer:
        attempts = 1
        while True:
            draft, model = await self._attempt(index, attempts)
            judgement = await self._judged(draft)
            if report := draft.answer.report:
                self.record.reported(model, judgement.planned, report)
            if judgement.outcome != "invalid" or self.sink or attempts == self.job.options.max_attempts:
                break
            try:
                await self._reserve_retry(index)
            except OverQuota:
                break  # The caller learns more from the answer that did not fit.
            self.record.retried(model, "invalid")
            attempts += 1

        self.record.judged(model, judgement)
        answer = draft.answer
        if judgement.outcome == "closed":
            answer.content = answer.content[: draft.released]
        answer.content += judgement.suffix
        if self.sink and (rest := answer.content[draft.released :]):
            await self.sink.piece(index, Piece(rest))
        if error := judgement.error(attempts):
            raise error
        if self.job.ask.constrained:
            answer.verdict = judgement.verdict(attempts)
        if judgement.outcome in ("truncated", "closed"):
            answer.finish_reason = "length"
        if self.sink:
            await self.sink.finish(index, answer)
        return answer

    async def _reserve_retry(self, index: int) -> None:
        usage = self.record.usage
        # What a lone choice left unused counts toward its retry; among several, the others may need it.
        used = usage.prompt_tokens + usage.completion_tokens if self.job.ask.choices == 1 else None
        await self.reservation.extend(self.job.prompt(index).tokens + self.estimate.answer, used)

    async def _judged(self, draft: Draft) -> Judgement:
        judgement = await self.judge.judge(draft.answer)
        if judgement.outcome != "truncated" or not (plan := self.job.closable):
            return judgement
        text, closer = draft.answer.content, draft.closer
        if not closer:
            closer = Closer(plan)
            for start in range(0, len(text), CLOSING_SLICE):
                draft.released += len(closer.feed(text[start : start + CLOSING_SLICE]))
                await asyncio.sleep(0)
        return await self.judge.judge_closed(text[: draft.released], closer.close()) or judgement

    async def _attempt(self, index: int, attempt: int) -> tuple[Draft, str]:
        """One finished generation, and the model that made it."""
        tried: list[Engine] = []
        engines = self.route.engines_for(self.job.ask)
        while True:
            engine = self.balancer.choose(engines, self.job.prompt(index).prefix)
            tried.append(engine)
            draft = Draft(self.job)
            try:
                await self._relay(engine, index, attempt, draft)
            except EngineFailure as failure:
                # Only a refused connection condemns an engine: a caller might provoke anything else.
                if isinstance(failure, EngineDown):
                    engine.ready = False
                if draft.seen:
                    raise
                engines = [other for other in self.route.engines_for(self.job.ask) if other not in tried]
                if not engines or len(tried) == MAX_ENGINES_TRIED:
                    raise
                self.record.retried(engine.model, "engine")
            else:
                return draft, engine.model

    async def _relay(self, engine: Engine, index: int, attempt: int, draft: Draft) -> None:
        job, answer = self.job, draft.answer
        draw = (attempt - 1) * job.ask.choices + index
        body = {
            **job.body,
            **job.prompt(index).field,
            "model": engine.served_name,
            "request_id": f"{self.record.request_id}-{draw}",
            "cache_salt": self.route.caller.cache_salt,
        }
        pieces = self.client.generate(engine.url + job.path, varied(body, draw, retry=attempt > 1))
        self.record.routed(engine)
        engine.in_flight += 1
        start = time.monotonic()
        try:
            async with contextlib.aclosing(pieces):
                async for piece in pieces:
                    if (visible := draft.add(piece)) and self.sink:
                        draft.seen = True
                        await self.sink.piece(index, visible)
            if not answer.finish_reason:
                raise EngineFailure("The engine stopped before the answer was finished.")
        except asyncio.CancelledError:
            answer.usage = answer.usage or self._assumed_usage(index, start)
            raise
        except EngineFailure as failure:
            if isinstance(failure, EngineSilent) and engine.ready and not self.sink:
                # It answers its probes, so it was at work, and another would take as long.
                answer.usage = self._assumed_usage(index, start)
                raise TookTooLong(f"{failure.message} Stream the answer, or lower `max_tokens`.") from None
            if not draft.seen:
                answer.usage = None  # The caller got nothing, through no fault of theirs.
            raise
        finally:
            engine.in_flight -= 1
            if answer.usage:
                self.record.charged(answer.usage, with_prompt=attempt > 1 or index % job.ask.n == 0)

    def _assumed_usage(self, index: int, start: float) -> Usage:
        generated = 0 if self.sink else int((time.monotonic() - start) * ASSUMED_TOKENS_PER_SECOND)
        return Usage(self.job.prompt(index).tokens, min(generated, self.job.ask.max_tokens or generated))
