"""The subcommands that set chats up by hand, for when the plugin has not."""

import secrets
from argparse import ArgumentParser, Namespace

from ..authority.keys import is_private
from ..authority.orders import MAX_ID, Order, Wish
from ..lifecycle.commands import earlier_receipt, execute
from ..reasons import Reason, Refusal
from ..store import ledger, pools
from ..store.database import reading
from ..store.pools import Scope
from ..values import digest
from .custody import keep
from .inspection import add_project_flags, saved_chats, saved_project
from .orders import Whom, add_custody_flags, add_grant_flags, check_custody, desk_of, sign
from .subcommand import Subcommand, absolute, add_chats_flag, add_confirmation, chats_dir, require_word

Reply = dict[str, object]
PROJECT_WORD = "BOOTSTRAP_PROJECT_GENESIS"


def genesis(arguments: Namespace) -> Reply:
    """Set one chat up, with no guidance. One that is set up already stays as it is."""
    if not 0 < len(arguments.context) <= MAX_ID:
        raise Refusal(Reason.SCHEMA_INVALID, f"--context must have 1 to {MAX_ID} characters.")
    project = arguments.project
    project = saved_project(chats_dir(arguments), arguments.context) if project is None else project
    if project is None:
        raise Refusal(Reason.CONTEXT_UNAVAILABLE, "For one that is not saved yet, pass --project.")
    receipts, (scope,) = _enrol(arguments, project, [arguments.context])
    return {
        "state": "ready",
        "profile_ref": scope.profile,
        "scope_revision": scope.revision,
        "receipt_ref": receipts.get(arguments.context),
    }


def project_genesis(arguments: Namespace) -> Reply:
    """Set up every saved chat of a project that is not set up yet, all or none."""
    require_word(arguments, PROJECT_WORD)
    chats = saved_chats(chats_dir(arguments), arguments.project)
    receipts, _ = _enrol(arguments, arguments.project, chats)
    return {
        "state": "ready",
        "context_count": len(chats),
        "already_ready_count": len(chats) - len(receipts),
        "initialized_context_refs": list(receipts),
        "receipt_refs": list(receipts.values()),
    }


def _enrol(arguments: Namespace, project: str, chats: list[str]) -> tuple[dict[str, str], list[Scope]]:
    """The receipt of each chat that was set up now, and the scopes of all."""
    desk = desk_of(arguments, undoing=True)
    state, folder = desk.state, arguments.grant_dir or desk.state.grants
    check_custody(arguments, state)
    if folder.exists() and not (folder.is_dir() and is_private(folder)):
        raise Refusal(Reason.SCHEMA_INVALID, "--grant-dir must be a folder that only its owner can open.")
    try:
        with reading(state):
            pass
    except Refusal as refusal:
        if refusal.reason is not Reason.SAFE_STORE_MISSING:
            raise
        if not arguments.create_store:
            raise Refusal(refusal.reason, "Pass --create-store to begin a store here.") from None
    receipts, envelopes, prefix = {}, [], arguments.idempotency_prefix or secrets.token_hex(16)
    with desk.writing() as install:
        db, names = install.db, install.keys.names
        for chat in [chat for chat in chats if not pools.find_scope(db, names.chat(chat))]:
            wish = Wish(action="genesis", expected_revision=0, idempotency_key=digest(prefix, chat))
            nonce = arguments.session_nonce_prefix and digest(arguments.session_nonce_prefix, chat)
            about = Whom(names.project(project), names.chat(chat))
            signed = sign(arguments, desk, about, Order(context_id=chat, command=wish), nonce)
            receipts[chat] = ledger.ref_of(earlier_receipt(db, signed.command) or execute(install, *signed))
            envelopes.append(signed.envelope)
        for envelope in envelopes:
            keep(folder, envelope)
        return receipts, [scope for chat in chats if (scope := pools.find_scope(db, names.chat(chat)))]


def _shared_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--create-store", action="store_true", help="begin a store if there is none")
    parser.add_argument(
        "--grant-dir", type=absolute, metavar="DIR", help="where to keep a copy of each grant"
    )
    parser.add_argument("--idempotency-prefix", metavar="TEXT", help="each chat's key is derived from it")
    parser.add_argument(
        "--session-nonce-prefix", metavar="TEXT", help="each grant's nonce is derived from it"
    )
    add_custody_flags(parser)
    add_grant_flags(parser)


def _chat_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--context", required=True, help="the chat's id")
    parser.add_argument("--project", help="its project's folder name; by default the one it was saved with")
    add_chats_flag(parser)
    _shared_flags(parser)


def _project_flags(parser: ArgumentParser) -> None:
    add_project_flags(parser)
    add_confirmation(parser, PROJECT_WORD)
    _shared_flags(parser)


SUBCOMMANDS = {
    "genesis": Subcommand(genesis, _chat_flags),
    "project-genesis": Subcommand(project_genesis, _project_flags),
}
