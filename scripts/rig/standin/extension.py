"""Extension points. As in Agent Zero, an extension's error is not caught."""

import inspect
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, TypeVar, cast

from rig.standin import plugins

F = TypeVar("F", bound=Callable[..., Any])
UNSET = object()


class Extension:
    def __init__(self, agent: Any, **kwargs: Any) -> None:
        self.agent = agent

    def execute(self, **kwargs: Any) -> Any:
        raise NotImplementedError


async def call_extensions_async(point: str, agent: Any = None, **kwargs: Any) -> None:
    for result in _execute(point, agent, kwargs):
        if inspect.isawaitable(result):
            await result


def call_extensions_sync(point: str, agent: Any = None, **kwargs: Any) -> None:
    for result in _execute(point, agent, kwargs):
        if inspect.isawaitable(result):
            raise ValueError(f"An async extension cannot run at {point}.")


def extensible(function: F) -> F:
    """Give a method of the `agent` module its `start` and `end` points."""
    point = "_functions/agent/" + function.__qualname__.replace(".", "/")
    on_agent = function.__qualname__.startswith("Agent.")

    @wraps(function)
    def plain(*args: Any, **kwargs: Any) -> Any:
        agent, data = args[0] if on_agent else None, _data(args, kwargs)
        call_extensions_sync(f"{point}/start", agent, data=data)
        if _outcome(data) is UNSET:
            try:
                data["result"] = function(*data["args"], **data["kwargs"])
            except Exception as error:
                data["exception"] = error
        call_extensions_sync(f"{point}/end", agent, data=data)
        return _outcome(data)

    @wraps(function)
    async def awaited(*args: Any, **kwargs: Any) -> Any:
        agent, data = args[0] if on_agent else None, _data(args, kwargs)
        await call_extensions_async(f"{point}/start", agent, data=data)
        if _outcome(data) is UNSET:
            try:
                data["result"] = await function(*data["args"], **data["kwargs"])
            except Exception as error:
                data["exception"] = error
        await call_extensions_async(f"{point}/end", agent, data=data)
        return _outcome(data)

    return cast(F, awaited if inspect.iscoroutinefunction(function) else plain)


def _data(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    return {"args": args, "kwargs": kwargs, "result": UNSET, "exception": None}


def _outcome(data: dict[str, Any]) -> Any:
    if data["exception"]:
        raise data["exception"]
    return data["result"]


def _execute(point: str, agent: Any, kwargs: dict[str, Any]) -> Iterator[Any]:
    for found in plugins.extension_classes(point, agent and agent.context.get_data("project"), Extension):
        yield found(agent=agent).execute(**kwargs)
