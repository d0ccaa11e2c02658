"""Tasks as decorators. A wrapper is of its function's kind, so frameworks that inspect it treat it alike."""

from __future__ import annotations

import functools
import sys
from types import BuiltinFunctionType, FunctionType, MethodType

from ._native import Task, is_recording

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import AsyncGenerator, Callable, Generator
    from typing import Any

    Function = Callable[..., Any]


async def nothing() -> None:
    """What `async with` awaits."""


def name_of(function: object) -> str:
    name = getattr(function, "__qualname__", None)
    if not isinstance(name, str):
        raise TypeError(f"a task takes a name or a function, not {type(function).__name__}")
    return name


def decorated(function: Any, task: Task) -> Any:
    if isinstance(function, staticmethod | classmethod):
        return type(function)(decorated(function.__func__, task))
    # A wrapper could not stand in for a class or a callable object, which have attributes of their own.
    if not isinstance(function, FunctionType | MethodType | BuiltinFunctionType):
        raise TypeError(f"a task decorates a function, not {type(function).__name__}: put it nearer to the `def`")
    if not is_recording():
        return function

    # It takes longer to import than all of this package.
    import inspect

    if inspect.iscoroutinefunction(function):
        wrap = of_coroutine
    elif inspect.isasyncgenfunction(function):
        wrap = of_async_generator
    elif inspect.isgeneratorfunction(function):
        wrap = of_generator
    else:
        wrap = of_function
    return functools.wraps(function)(wrap(function, task))


def of_function(function: Function, task: Task) -> Function:
    # A `with` block would bind both anew for each call, which costs as much as recording the task.
    begin, end = task.__enter__, task._end

    def marked(*args: Any, **keywords: Any) -> Any:
        try:
            begin()
            return function(*args, **keywords)
        finally:
            end()

    return marked


def of_coroutine(function: Function, task: Task) -> Function:
    async def marked(*args: Any, **keywords: Any) -> Any:
        async with task._copy():
            return await function(*args, **keywords)

    return marked


def of_generator(function: Function, task: Task) -> Function:
    """Each resumption is a task, so the time of the generator's consumer is in none."""

    def marked(*args: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        generator = function(*args, **keywords)
        resume, given = generator.send, None
        while True:
            try:
                with task:
                    # The consumer alone must hold the item, which may be a batch on the GPU.
                    item = [resume(given)]
            except StopIteration as end:
                return end.value
            finally:
                del given
            try:
                resume, given = generator.send, (yield item.pop())
            except BaseException as error:
                resume, given = generator.throw, error

    return marked


def of_async_generator(function: Function, task: Task) -> Function:
    async def marked(*args: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        generator = function(*args, **keywords)
        own_task = task._copy()
        resumption = start_unwatched(generator)
        while True:
            try:
                async with own_task:
                    item = [await resumption]
            except StopAsyncIteration:
                return
            finally:
                del resumption
            try:
                resumption = generator.asend((yield item.pop()))
            except BaseException as error:
                resumption = generator.athrow(error)

    return marked


def start_unwatched(generator: AsyncGenerator[Any, Any]) -> Any:
    """An event loop closes the generators that it has seen start. It must close only the wrapper, or the two race."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)
