"""A sandbox worker: answers pickled calls from its standard input, each under limits on time and memory."""

import contextlib
import os
import pickle
import resource
import signal
import struct
import sys
from typing import Any, BinaryIO

HEADER = struct.Struct("!Q")


def frame(message: Any) -> bytes:
    payload = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return HEADER.pack(len(payload)) + payload


def main(seconds: float, megabytes: int) -> None:
    # A library that prints must not corrupt the replies, nor put a caller's text in the log.
    replies = os.fdopen(os.dup(1), "wb")
    silence = os.open(os.devnull, os.O_WRONLY)
    os.dup2(silence, 1)
    os.dup2(silence, 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))
    _reply(replies, frame(None))
    while header := sys.stdin.buffer.read(HEADER.size):
        call = sys.stdin.buffer.read(*HEADER.unpack(header))
        # The signal's default action ends the process, even inside native code. It counts processor
        # time, so a busy machine does not change which constraints pass.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        reply = _answer(call)
        signal.setitimer(signal.ITIMER_PROF, 0)
        _reply(replies, reply)


def _answer(call: bytes) -> bytes:
    try:
        function, arguments = pickle.loads(call)
        return frame((function(*arguments), None))
    except MemoryError:
        os.abort()  # As native code does when an allocation fails.
    except Exception as error:  # noqa: BLE001 - raised again in the caller's process
        return frame((None, error))


def _reply(stream: BinaryIO, data: bytes) -> None:
    stream.write(data)
    stream.flush()
