"""Hooks into vLLM that fail safely: a fault of ours switches one feature off and leaves the engine up."""

import contextlib
import functools
import logging
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

# Under "vllm", so that it has vLLM's handlers and format.
logger = logging.getLogger("vllm.maskwright")

Hook = Callable[..., Any]


class Misfit(Exception):
    """This vLLM is not one that a hook was written for."""


class Feature:
    """A group of hooks that are on or off together."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.on = True
        self._undo = contextlib.ExitStack()

    def replace(self, owner: object, name: str, value: object) -> None:
        """Swap an attribute that vLLM must already have."""
        try:
            original = vars(owner)[name]
        except KeyError:
            raise Misfit(f"vLLM has no {getattr(owner, '__name__', owner)}.{name}") from None
        setattr(owner, name, value)
        self._undo.callback(setattr, owner, name, original)

    def wrap(self, owner: object, name: str) -> Callable[[Hook], None]:
        """Decorate a hook that runs in place of a function, and gets that function as its first argument."""

        def decorate(hook: Hook) -> None:
            stock: Any = getattr(owner, name, None)

            @functools.wraps(stock)
            def hooked(*args: Any, **kwargs: Any) -> Any:
                return hook(stock, *args, **kwargs)

            self.replace(owner, name, hooked)

        return decorate

    @contextlib.contextmanager
    def installing(self) -> Iterator[None]:
        """Install all of a feature's hooks, or none."""
        try:
            yield
        except Exception as error:  # noqa: BLE001 - vLLM must start whatever is wrong with us.
            self._undo.close()
            self._switch_off(str(error) if isinstance(error, Misfit) else repr(error))

    @contextlib.contextmanager
    def guard(self, recover: Callable[[], None] | None = None) -> Iterator[None]:
        """The boundary around our own code while serving."""
        try:
            yield
        except Exception as error:  # noqa: BLE001 - one that escaped would end every request on the engine.
            # The message is left out, since it may quote generated text.
            place = traceback.extract_tb(error.__traceback__)[-1]
            self._switch_off(f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}")
            if recover:
                recover()

    def _switch_off(self, cause: str) -> None:
        if self.on:
            self.on = False
            logger.error("Maskwright plugin: %s is off: %s", self.name, cause)
