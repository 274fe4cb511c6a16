"""The subcommands for keys and grants."""

import json
import re
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from ..authority.grants import Envelope, Grant, key_epoch, revoke, validity
from ..authority.keys import create_private, ensure_key
from ..reasons import Reason, Refusal
from ..store import ledger
from ..store.database import reading
from ..store.state import State
from ..values import keyed
from .orders import (
    add_custody_flags,
    add_order_flags,
    check_custody,
    desk_of,
    order_of,
    require_state,
    sign,
    whom,
)
from .subcommand import Subcommand, add_chats_flag, add_confirmation, require_word, state_of

Reply = dict[str, object]
ISSUER_WORD, OPAQUE_WORD = "BOOTSTRAP_LOCAL_AUTHORITY", "BOOTSTRAP_OPAQUE_REFERENCE_KEY"


def issuer_bootstrap(arguments: Namespace) -> Reply:
    """Create the key that signs grants. One that exists is kept.

    The plugin does this by itself when it first runs.
    """
    state = _confirmed(arguments, ISSUER_WORD)
    key = ensure_key(state.issuer_key)
    profile = {"issuer_ref": keyed(key, "issuer"), "key_epoch": key_epoch(key), "algorithm": "hmac-sha256"}
    create_private(state.issuer_profile, json.dumps(profile).encode())
    return {"state": "ready", **profile}


def opaque_key_bootstrap(arguments: Namespace) -> Reply:
    """Create the key that turns names into opaque references. One that exists is kept.

    The plugin does this by itself when it first runs.
    """
    state = _confirmed(arguments, OPAQUE_WORD)
    return {"state": "ready", "key_epoch": key_epoch(ensure_key(state.opaque_key))}


def grant_issue(arguments: Namespace) -> Reply:
    """Sign one command for one browser session, without carrying it out.

    Post the `request` that it prints to the route operator_command.
    """
    desk = desk_of(arguments)
    about = whom(arguments, desk.state)
    order = order_of(arguments, desk, about, arguments.action)
    envelope = sign(arguments, desk, about, order, arguments.session_nonce).envelope
    keep(desk.state.grants, envelope)
    request = order.model_dump(mode="json") | {"authority_envelope": envelope.model_dump(mode="json")}
    return _described(desk.state, envelope.payload) | {"request": request}


def grant_inspect(arguments: Namespace) -> Reply:
    """Say whether a grant is active, expired, revoked or not yet valid."""
    state = state_of(arguments)
    if grant := _find(state, arguments.authority_ref):
        return _described(state, grant)
    if (state.revocations / arguments.authority_ref).exists():
        return {"state": "revoked", "authority_ref": arguments.authority_ref, "expires_at": None}
    raise Refusal(Reason.GRANT_UNKNOWN, "One that the dashboard issued is recorded only once it is used.")


def grant_revoke(arguments: Namespace) -> Reply:
    """Revoke a grant for good. What it has already done stays done."""
    state = state_of(arguments)
    require_state(state)
    revoke(state, arguments.authority_ref)
    return grant_inspect(arguments)


def keep(folder: Path, envelope: Envelope) -> None:
    create_private(folder / f"{ledger.ref_of(envelope.payload)}.json", envelope.canonical().encode())


def _find(state: State, ref: str) -> Grant | None:
    with suppress(FileNotFoundError):
        return Envelope.model_validate_json((state.grants / f"{ref}.json").read_bytes()).payload
    with suppress(Refusal), reading(state) as db:
        return ledger.get(db, Grant, ref)
    return None


def _described(state: State, grant: Grant) -> Reply:
    return {
        "state": validity(state, grant, time.time()),
        "authority_ref": ledger.ref_of(grant),
        "action": grant.command.action,
        "expires_at": datetime.fromtimestamp(grant.expires_at, UTC).isoformat(),
    }


def _confirmed(arguments: Namespace, word: str) -> State:
    require_word(arguments, word)
    state = state_of(arguments)
    check_custody(arguments, state)
    return state


def _reference(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{32}", text):
        raise ArgumentTypeError("it must be 32 hexadecimal digits")
    return text


def _bootstrap_flags(parser: ArgumentParser, word: str) -> None:
    add_custody_flags(parser)
    add_confirmation(parser, word)


def _issue_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--context", required=True, help="the chat's id")
    parser.add_argument(
        "--session-nonce", required=True, type=_reference, metavar="NONCE", help="from authority_challenge"
    )
    add_chats_flag(parser)
    add_order_flags(parser)


def _grant_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--authority-ref", required=True, type=_reference, metavar="REF", help="as given when it was issued"
    )


SUBCOMMANDS = {
    "issuer-bootstrap": Subcommand(issuer_bootstrap, lambda parser: _bootstrap_flags(parser, ISSUER_WORD)),
    "opaque-key-bootstrap": Subcommand(
        opaque_key_bootstrap, lambda parser: _bootstrap_flags(parser, OPAQUE_WORD)
    ),
    "grant-issue": Subcommand(grant_issue, _issue_flags),
    "grant-inspect": Subcommand(grant_inspect, _grant_flag),
    "grant-revoke": Subcommand(grant_revoke, _grant_flag),
}
