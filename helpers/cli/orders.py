"""From flags to a signed command: whom it is about, under which keys, and for how long."""

import json
import secrets
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue, ValidationError

from ..authority.grants import LIFETIME_SECONDS, Command, Envelope, Holder, issue, key_epoch
from ..authority.keys import read_names
from ..authority.orders import Order
from ..evidence.facts import UNASSIGNED
from ..lifecycle.actions import ACTIONS, Level
from ..lifecycle.change import Situation
from ..lifecycle.commands import offer
from ..lifecycle.desk import Desk, command_of, options_of
from ..reasons import Reason, Refusal
from ..store import decisions, pools
from ..store.database import reading
from ..store.state import State
from ..values import Value, keyed, problems
from .inspection import chat_projects, saved_project
from .subcommand import absolute, chats_dir, settings_of, state_of

PERSONAL = {name: action for name, action in ACTIONS.items() if Holder.PERSON in action.holders}


class Whom(NamedTuple):
    project: str
    subject: str  # the chat, or else the project


class Signed(NamedTuple):
    command: Command
    options: Value
    envelope: Envelope


def desk_of(arguments: Namespace, *, undoing: bool = False) -> Desk:
    """What only undoes must not wait for the settings to be repaired."""
    state, now = state_of(arguments), getattr(arguments, "now", None)
    return Desk(state, settings_of(state, or_off=undoing), time.time() if now is None else now)


def require_state(state: State) -> None:
    """A marker in any other folder would be reported as done, and have no effect."""
    folder = state.folder
    if not (folder.is_dir() and (folder.name == State().folder.name or state.issuer_key.parent.is_dir())):
        raise Refusal(Reason.SCHEMA_INVALID, "There is no state folder at that path. See --state.")


def whom(arguments: Namespace, state: State) -> Whom:
    """Refuses a name that neither the saved chats nor the store know, because it is probably mistyped."""
    names, folder = read_names(state), chats_dir(arguments)
    if arguments.context is None:
        project = names.project(arguments.project)
        if arguments.project not in (UNASSIGNED, *chat_projects(folder).values()):
            with reading(state) as db:
                if project not in decisions.projects(db):
                    raise Refusal(Reason.PROJECT_UNAVAILABLE)
        return Whom(project, project)
    chat = names.chat(arguments.context)
    if (name := saved_project(folder, arguments.context)) is not None:
        return Whom(names.project(name), chat)
    with reading(state) as db:
        if scope := pools.find_scope(db, chat):
            return Whom(scope.project, chat)
    raise Refusal(Reason.CONTEXT_UNAVAILABLE)


def order_of(arguments: Namespace, desk: Desk, about: Whom, action: str) -> Order:
    """The target and the revision that are not given are the current ones."""
    if ACTIONS[action].level is Level.CHAT and arguments.context is None:
        raise Refusal(Reason.SCHEMA_INVALID, f"{action} needs --context.")
    given = vars(arguments)
    key = given.get("idempotency_key") or secrets.token_hex(16)

    def order(target: str | None, revision: int) -> Order:
        wish = {"action": action, "expected_revision": revision, "idempotency_key": key}
        body = {"context_id": arguments.context or "-", "target_ref": given.get("target") or target}
        try:
            return Order.model_validate(body | {"command": wish | {"options": given.get("options", {})}})
        except ValidationError as error:
            raise Refusal(Reason.SCHEMA_INVALID, problems(error)) from None

    if ACTIONS[action].always or given.get("revision") is not None:
        return order(None, given.get("revision") or 0)
    with reading(desk.state) as db:
        situation = Situation(db, desk.state, desk.settings, desk.now)
        target, revision, refusal = offer(situation, *about, action, options_of(order(None, 0)))
    if refusal:
        raise Refusal(refusal)
    return order(target, revision)


def sign(arguments: Namespace, desk: Desk, about: Whom, order: Order, nonce: str | None = None) -> Signed:
    keys, (command, options) = desk.keys(order.command.action), command_of(order, *about)
    expires_at, name = getattr(arguments, "authority_expires_at", None), getattr(arguments, "subject", None)
    if expires_at is not None and expires_at <= desk.now:
        raise Refusal(Reason.SCHEMA_INVALID, "--authority-expires-at has passed.")
    envelope = issue(
        keys.issuer,
        command,
        Holder.PERSON,
        desk.now,
        lifetime=LIFETIME_SECONDS if expires_at is None else expires_at - desk.now,
        operator=name and keyed(keys.names.key, "operator", name),
        session_nonce=nonce,
    )
    return Signed(command, options, envelope)


def carry_out(arguments: Namespace, desk: Desk, about: Whom, action: str) -> dict[str, object]:
    order = order_of(arguments, desk, about, action)
    try:
        done = desk.submit(*sign(arguments, desk, about, order))
    except Refusal as refusal:
        pinned = getattr(arguments, "revision", None) is not None
        if pinned and order.target_ref is None and refusal.reason is ACTIONS[action].stale:
            advice = f"With --revision, {action} needs --target too. actions-inspect shows both."
            raise Refusal(Reason.SCHEMA_INVALID, advice) from None
        raise
    return {"state": done.reason, **desk.reply(done)}


def check_custody(arguments: Namespace, state: State) -> None:
    """Keys kept anywhere else would sign and name things that the running plugin does not recognise."""
    for flag, path in _custody(state).items():
        if (given := getattr(arguments, flag[2:].replace("-", "_"))) and given.resolve() != path.resolve():
            raise Refusal(Reason.SCHEMA_INVALID, f"{flag} must be authority/{path.name} in the state folder.")
    epoch = arguments.opaque_key_epoch or ""
    if len(epoch) == len(key_epoch(b"")) and epoch != key_epoch(read_names(state).key):
        raise Refusal(Reason.SCHEMA_INVALID, "--opaque-key-epoch is that of another key.")


def _custody(state: State) -> dict[str, Path]:
    return {"--secret": state.issuer_key, "--profile": state.issuer_profile, "--opaque-key": state.opaque_key}


def _moment(text: str) -> float:
    try:
        return datetime.fromisoformat(text).astimezone(UTC).timestamp()
    except (ValueError, OverflowError):
        raise ArgumentTypeError("give an ISO 8601 time, such as 2030-01-31T12:00:00Z") from None


def _json(text: str) -> JsonValue:
    try:
        value: JsonValue = json.loads(text)
    except (ValueError, RecursionError):
        raise ArgumentTypeError("it is not JSON") from None
    return value


def add_custody_flags(parser: ArgumentParser) -> None:
    for flag, path in _custody(State()).items():
        parser.add_argument(flag, type=absolute, metavar="FILE", help=f"state/authority/{path.name}")
    parser.add_argument(
        "--opaque-key-epoch",
        metavar="EPOCH",
        help="refuse unless the opaque key has this epoch; a label of another length is not compared",
    )


def add_grant_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--subject", metavar="NAME", help="who acts; the grant keeps a keyed reference")
    parser.add_argument("--now", type=_moment, metavar="TIME", help="when the grant begins (ISO 8601)")
    parser.add_argument(
        "--authority-expires-at",
        type=_moment,
        metavar="TIME",
        help="when it ends; two minutes later by default",
    )


def add_order_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--action", required=True, choices=PERSONAL, metavar="NAME", help=", ".join(PERSONAL))
    parser.add_argument("--options", type=_json, default={}, metavar="JSON", help="the action's options")
    parser.add_argument("--revision", type=int, help="the expected revision; by default the current one")
    parser.add_argument(
        "--target", metavar="REF", help="by default the current one, unless --revision is given"
    )
    parser.add_argument("--idempotency-key", metavar="KEY", help="by default a new one")
    add_grant_flags(parser)
