"""Names for parts of a program. The agent reads them; see src/python/regions.h."""

from __future__ import annotations

import functools
from contextvars import Context, ContextVar
from typing import Any, Callable, Optional, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
# The innermost region's name, and the chain of those around it.
Chain = Optional[tuple[str, "Chain"]]

_current: ContextVar[Chain] = ContextVar("pytop.region", default=None)
FOR_AGENT = (Context, _current)
_get, _set = _current.get, _current.set


def _without(chain: Chain, name: str) -> Chain:
    if chain is None:
        return None
    return chain[1] if chain[0] is name else (chain[0], _without(chain[1], name))


class region:
    """Label all costs inside a `with` block or a decorated function with this name.

    Regions nest. Each thread and each asyncio task has its own, and a task starts in those of the
    code that made it.
    """

    __slots__ = ("_name",)
    __module__ = "pytop"

    def __init__(self, name: str) -> None:
        if not isinstance(name, str) or not name:
            raise TypeError(f'a region needs a name, as in pytop.region("train"), not {name!r}')
        self._name = name

    def __enter__(self) -> None:
        _set((self._name, _get()))

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        chain = _get()
        # Generators can leave theirs in any order.
        _set(chain[1] if chain and chain[0] is self._name else _without(chain, self._name))

    def __call__(self, function: Function) -> Function:
        import inspect

        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a region cannot decorate a generator; put it around the loop")

        def call(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        async def await_call(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return await function(*arguments, **keywords)

        wrapper = await_call if inspect.iscoroutinefunction(function) else call
        return cast(Function, functools.wraps(function)(wrapper))
