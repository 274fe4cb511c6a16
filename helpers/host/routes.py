"""The HTTP routes. The host has checked the login; the method and the CSRF header are checked here."""

import hmac
import json
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from agent import AgentContext
from flask import Request, Response, session
from pydantic import BaseModel, Field, ValidationError

from ..authority.grants import Command, Holder, issue
from ..authority.orders import MAX_ID, GrantRequest, Order, SignedOrder
from ..evidence.facts import error_class
from ..lifecycle.desk import BYPASS, Desk, action_of, command_of
from ..reasons import Reason, Refusal
from ..store.ledger import ref_of
from ..store.state import State
from ..values import Value, digest, problems
from ..views import actions, status
from ..views import tasks as task_views
from ..views.projection import projection
from ..views.question import Query, Question
from ..views.settings_form import ModelNames, form
from . import chats, tasks
from .controls import read_controls
from .model_names import model_names
from .searching import worker_environment
from .service import Service
from .signals import Signal

MAX_BYTES = 64 * 1024
M = TypeVar("M", bound=BaseModel)


class About(BaseModel):
    context_id: str = Field(min_length=1, max_length=MAX_ID)


class Draft(BaseModel):
    settings: dict[str, object]


class Call(NamedTuple):
    question: Question
    body: bytes
    service: Service | None


Reply = Mapping[str, object]
Route = Callable[[Call], tuple[Reply, int]]


def view(read: Callable[[Question], Reply]) -> Route:
    return lambda call: (read(call.question), 200)


def taking(model: type[M], handle: Callable[[Question, M], Reply]) -> Route:
    return lambda call: (handle(call.question, _parse(model, call.body)), 200)


def challenge(call: Call) -> tuple[Reply, int]:
    return {"ok": True, "authority_state": "challenge_ready", "session_nonce": _nonce(call)}, 200


def grant(call: Call) -> tuple[Reply, int]:
    order, question = _parse(GrantRequest, call.body), call.question
    _require_challenge(call, order.session_nonce)
    if not action_of(order.command.action).always and (reason := actions.cannot_sign(question)):
        raise Refusal(reason)
    desk, (asked, _) = _desk(question), _command(question, order)
    key = desk.keys(asked.action).issuer
    envelope = issue(key, asked, Holder.PERSON, desk.now, session_nonce=_nonce(call))
    return {
        "ok": True,
        "authority_ref": ref_of(envelope.payload),
        "expires_at": envelope.payload.expires_at,
        "authority_envelope": envelope.model_dump(mode="json"),
    }, 200


def command(call: Call) -> tuple[Reply, int]:
    order, desk, service = _parse(SignedOrder, call.body), _desk(call.question), call.service
    _require_challenge(call, order.authority_envelope.payload.session_nonce)
    asked, options = _command(call.question, order)
    if service and asked.action != BYPASS:
        service.catch_up()  # so that it sees the message that has just ended
        desk = desk._replace(settings=read_controls(desk.state).settings, now=service.clock())
    done = desk.submit(asked, options, order.authority_envelope)
    if service:
        service.reread_controls()
        if done.receipt:
            service.catch_up()
    return desk.reply(done), done.reason.status


def retry_setup(call: Call) -> tuple[Reply, int]:
    """Builds the worker afresh. It changes no guidance, so it needs no grant."""
    if not (call.service and call.question.settings.enabled):
        raise Refusal(Reason.PLUGIN_DISABLED)
    call.service.searches.set_up(again=True)
    return {"ok": True}, 202


ROUTES: dict[str, Route] = {
    "status": view(status.public_status),
    "autopilot_status": view(status.autopilot_status),
    "operator_projection": lambda call: (projection(call.question, _parse(Query, call.body)), 200),
    "operator_actions": view(actions.operator_actions),
    "authority_challenge": challenge,
    "authority_grant": grant,
    "operator_command": command,
    "worker_setup": retry_setup,
    "tasks_upload": taking(tasks.Upload, tasks.upload),
    "tasks_exchange": taking(tasks.OneReply, tasks.exchange),
    "tasks_overview": view(task_views.overview),
    "tasks_page": taking(task_views.Page, task_views.task_page),
    "patch_draft": taking(tasks.Typed, tasks.draft),
    "patch_review": taking(task_views.OnePatch, task_views.patch_review),
    "prompt_components": view(tasks.components),
}
RETIRED = {
    **dict.fromkeys(("optimize", "promote", "rollback"), Reason.COMMAND_ROUTE_RETIRED),
    **dict.fromkeys(("candidates_list", "prompt_optimization_meta"), Reason.VIEW_ROUTE_RETIRED),
}


def answer(name: str, request: Request, service: Service | None, faults: Counter[str]) -> Response:
    try:
        if name in RETIRED:
            raise Refusal(RETIRED[name])
        body = _body(request, tasks.MAX_BYTES.get(name, MAX_BYTES))
        if name == "settings_form":  # the one route that is about no chat
            reply: Reply = form(_parse(Draft, body).settings, _model_names(faults))
            code = 200
        else:
            question = _question(_parse(About, body).context_id, service, faults)
            reply, code = ROUTES[name](Call(question, body, service))
    except Refusal as refusal:
        reply, code = {"accepted": False, **refusal.reply()}, refusal.reason.status
    return Response(json.dumps(reply), code, {"Cache-Control": "no-store"}, mimetype="application/json")


def _model_names(faults: Counter[str]) -> ModelNames:
    """The mode must stay within reach when the host's model settings are broken."""
    try:
        return model_names()
    except Exception as error:
        faults[f"model_names.{error_class(error)}"] += 1
        return ModelNames()


def _nonce(call: Call) -> str:
    """Derived rather than stored: the session is a cookie, which a poll in flight could overwrite."""
    return digest("challenge", session["csrf_token"], call.question.chat)


def _require_challenge(call: Call, nonce: str | None) -> None:
    if not hmac.compare_digest((nonce or "").encode(), _nonce(call).encode()):
        raise Refusal(Reason.NONCE_REQUIRED)


def _desk(question: Question) -> Desk:
    return Desk(question.state, question.settings, question.now)


def _command(question: Question, order: Order) -> tuple[Command, Value]:
    names = _desk(question).keys(order.command.action).names
    return command_of(order, names.project(question.project), names.chat(question.chat))


def _body(request: Request, limit: int) -> bytes:
    # The host stops checking the method once it has cached a handler, and takes the CSRF cookie alone.
    if request.method != "POST":
        raise Refusal(Reason.METHOD_NOT_ALLOWED)
    if not request.headers.get("X-CSRF-Token"):
        raise Refusal(Reason.CSRF_HEADER_REQUIRED)
    body = request.stream.read(limit + 1)
    if len(body) > limit:
        raise Refusal(Reason.REQUEST_TOO_LARGE, f"The limit is {limit} bytes.")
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
        known_faults=service.known_faults() if service else +faults.copy(),
        signal_labels={signal: signal.label for signal in Signal},
        worker=worker_environment().status(),
        signals={signal: signal in service.survey.signals for signal in Signal} if service else {},
    )
