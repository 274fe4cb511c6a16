"""The worker's only way out: requests to the host, which holds the credentials and the budget."""

import os
import sys
from threading import Lock

import dspy
from dspy.lm15 import Message, Request, Response, Usage
from pydantic import TypeAdapter

from ..replay.play import Played
from ..search.protocol import Answer, Ask, Permit, Result, Task, Try

ANSWER: TypeAdapter[Answer] = TypeAdapter(Answer)


class Host:
    """Also the DSPy engine. To refuse a call the host kills the worker, as DSPy would swallow an error."""

    def __init__(self) -> None:
        self._out = os.fdopen(os.dup(1), "w", buffering=1)
        os.dup2(2, 1)  # whatever a library prints stays out of the pipe
        self._turn = Lock()  # RLM sends its sub-queries from several threads
        dspy.configure_cache(enable_disk_cache=False, enable_memory_cache=False)
        dspy.configure(
            lm=dspy.LM("host", engine=self, cache=False, num_retries=0),
            adapter=dspy.ChatAdapter(use_json_adapter_fallback=False),
            disable_history=True,
        )

    def task(self) -> Task:
        return TypeAdapter(Task).validate_json(sys.stdin.readline())

    def complete(self, request: Request) -> Response:
        turns = [("system", request.system)] if request.system else []
        turns += [(message.role, message.text or "") for message in request.messages]
        reply = Message.assistant(self.ask(Ask(turns=tuple(turns))))
        return Response(id=None, model="host", message=reply, finish_reason="stop", usage=Usage())

    def ask(self, request: Ask) -> str:
        return str(self._send(request) or "")

    def play(self, texts: dict[str, str], case: str) -> Played | None:
        answer = self._send(Try(texts=texts, case=case))
        return answer if isinstance(answer, Played) else None

    def permits(self, texts: dict[str, str]) -> bool:
        return self._send(Permit(texts=texts)) is True

    def finish(self, result: Result) -> None:
        print(result.canonical(), file=self._out)

    def _send(self, request: Ask | Try | Permit) -> Answer:
        with self._turn:
            print(request.canonical(), file=self._out)
            return ANSWER.validate_json(sys.stdin.readline())
