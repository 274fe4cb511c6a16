"""The HTTP routes. The host has checked the login; the method and the CSRF header are checked here."""

import json
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import TypeVar

from agent import AgentContext
from flask import Request, Response
from pydantic import BaseModel, Field, ValidationError

from ..reasons import Reason, Refusal
from ..store.state import State
from ..values import problems
from ..views import status
from ..views.question import Question
from . import chats
from .controls import read_controls
from .service import Service
from .signals import Signal

MAX_BYTES = 64 * 1024
M = TypeVar("M", bound=BaseModel)


class About(BaseModel):
    context_id: str = Field(min_length=1, max_length=200)


ROUTES: dict[str, Callable[[Question], Mapping[str, object]]] = {
    "status": status.public_status,
    "autopilot_status": status.autopilot_status,
}


def answer(name: str, request: Request, service: Service | None, faults: Counter[str]) -> Response:
    try:
        about = _parse(About, _body(request))
        body, code = ROUTES[name](_question(about.context_id, service, faults)), 200
    except Refusal as refusal:
        body, code = refusal.reply(), refusal.reason.status
    return Response(json.dumps(body), code, {"Cache-Control": "no-store"}, mimetype="application/json")


def _body(request: Request) -> bytes:
    # The host stops checking the method once it has cached a handler, and takes the CSRF cookie alone.
    if request.method != "POST":
        raise Refusal(Reason.METHOD_NOT_ALLOWED)
    if not request.headers.get("X-CSRF-Token"):
        raise Refusal(Reason.CSRF_HEADER_REQUIRED)
    body = request.stream.read(MAX_BYTES + 1)
    if len(body) > MAX_BYTES:
        raise Refusal(Reason.REQUEST_TOO_LARGE, f"The limit is {MAX_BYTES} bytes.")
    return body


def _parse(model: type[M], body: bytes) -> M:
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        raise Refusal(Reason.SCHEMA_INVALID, problems(error)) from None


def _question(context_id: str, service: Service | None, faults: Counter[str]) -> Question:
    context = AgentContext.get(context_id)
    if context is None:
        raise Refusal(Reason.CONTEXT_UNAVAILABLE)
    state, project = State(), chats.project_of(context)
    settings, _, problem = read_controls(state)
    return Question(
        state=state,
        settings=settings,
        settings_problem=problem,
        now=service.clock() if service else time.time(),
        project=project,
        chat=context_id,
        project_chats=chats.chats_in(project),
        trouble=service.trouble if service else None,
        unsaved_faults=+faults.copy(),
        signals={signal: signal in service.survey.signals for signal in Signal} if service else {},
    )
