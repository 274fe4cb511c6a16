"""Gives the worker one task and answers its requests. Nothing that comes back is trusted."""

from collections.abc import Callable
from contextlib import suppress
from threading import Event
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from ..reasons import Reason, Refusal
from .environment import Environment
from .processes import Group
from .protocol import MAX_LINE, Answer, Request, Result, Task, Unusable

MEGABYTES = 1024
MESSAGE: TypeAdapter[Request | Result] = TypeAdapter(Request | Result)
ANSWER: TypeAdapter[Answer] = TypeAdapter(Answer)
R = TypeVar("R", bound=Result)


class Cancelled(Exception):
    """Nobody wants the search any more. Nothing in it catches this."""


class Worker:
    def __init__(self, environment: Environment, seconds: float, cancel: Event) -> None:
        """`seconds` limits each task's own computing; the time spent waiting for a model is not counted."""
        self._environment, self._seconds, self._cancel = environment, seconds, cancel

    def require_ready(self) -> None:
        if self._environment.status().state != "ready":
            raise Refusal(Reason.WORKER_NOT_READY)

    def run(self, task: Task, answer: Callable[[Request], Answer], result: type[R]) -> R:
        """Raises Refusal or Cancelled. Whatever `answer` raises ends the worker and passes through."""
        with Group(
            self._environment.command("helpers.worker"),
            variables=self._environment.variables,
            folder=self._environment.home,
            seconds=self._seconds,
            megabytes=MEGABYTES,
            cancel=self._cancel,
        ) as group:
            message = _exchange(group, task.canonical().encode())
            while isinstance(message, Request):
                with group.waiting():
                    reply = answer(message)
                message = _exchange(group, ANSWER.dump_json(reply))
        if self._cancel.is_set():
            raise Cancelled
        if isinstance(message, Unusable):
            raise Refusal(Reason.ANALYST_UNUSABLE)
        if not isinstance(message, result):
            raise Refusal(group.killed_for or Reason.WORKER_FAILED)
        return message


def _exchange(group: Group, line: bytes) -> Request | Result | None:
    """None if the worker has ended or broken the protocol."""
    assert group.process.stdin and group.process.stdout
    with suppress(BrokenPipeError, ValidationError):
        group.process.stdin.write(line + b"\n")
        group.process.stdin.flush()
        return MESSAGE.validate_json(group.process.stdout.readline(MAX_LINE))
    return None
