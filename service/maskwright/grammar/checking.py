"""What the service would make of files: the work behind `maskwright check`."""

import asyncio
import os
from collections import deque
from collections.abc import AsyncIterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from maskwright.errors import InvalidRequest
from maskwright.grammar.compatibility import compare
from maskwright.grammar.files import read_constraint
from maskwright.grammar.jsontext import InvalidJson
from maskwright.grammar.limits import Limits
from maskwright.grammar.model import Constraint, Json, Plan, Refusal, Style
from maskwright.grammar.planning import make_plan
from maskwright.grammar.reports import report
from maskwright.grammar.sandbox import Sandbox

STANDARD_INPUT = "-"
# Indentation and comments make a file longer than the schema that it holds.
FILE_BYTES_PER_SCHEMA_BYTE = 8
FILES_AHEAD = 256


@dataclass(frozen=True)
class Job:
    """What is asked of every file."""

    style: Style
    limits: Limits
    old: Constraint | None = None
    level: str = "FORWARD"


async def check_files(names: Sequence[str], job: Job, standard_input: bytes = b"") -> AsyncIterator[Json]:
    """A report for each file, in order, computed on every core."""
    sandbox = Sandbox(job.limits.model_copy(update={"workers": os.cpu_count() or 1}), lambda reason: None)

    async def check(index: int, name: str) -> Json:
        try:
            # Read here, since a worker cannot open this process's pipes, such as /dev/stdin.
            data = standard_input if name == STANDARD_INPUT else read_file(name, job.limits)
            # Each file as a tenant of its own, since one tenant may not have every worker.
            result = await sandbox.run(_check_file, name, data, job, tenant=str(index))
        except InvalidRequest as error:
            result = _refusal(error.pointer if isinstance(error, InvalidJson) else "", error.message)
        return {"file": name, **result}

    running: deque[asyncio.Task[Json]] = deque()
    try:
        for index, name in enumerate(names):
            running.append(asyncio.create_task(check(index, name)))
            if len(running) > FILES_AHEAD:
                yield await running.popleft()
        while running:
            yield await running.popleft()
    finally:
        for task in running:
            task.cancel()
        await sandbox.close()


def read_file(name: str, limits: Limits) -> bytes:
    longest = limits.max_bytes * FILE_BYTES_PER_SCHEMA_BYTE
    try:
        with Path(name).open("rb") as file:
            data = file.read(longest + 1)
    except OSError as error:
        raise InvalidRequest(f"the file cannot be read: {error.strerror}") from None
    if len(data) > longest:
        raise InvalidRequest(f"the file is far past {limits.describe('max_bytes')}")
    return data


def _check_file(name: str, data: bytes, job: Job) -> dict[str, Json]:
    constraint = read_constraint(data, name)
    plan = make_plan(constraint, job.style, job.limits)
    if job.old is None or plan.enforcement == "refused":
        return report(plan)
    try:
        incompatibilities = compare(constraint, job.old, job.level)
    except Refusal as refusal:
        return _refusal(
            "", f"the old schema is refused at {refusal.pointer or 'its root'}: {refusal.message}"
        )
    return {**report(plan), "incompatibilities": [asdict(each) for each in incompatibilities]}


def _refusal(pointer: str, message: str) -> dict[str, Json]:
    return report(Plan.refused(Constraint("json", ""), pointer, message))
