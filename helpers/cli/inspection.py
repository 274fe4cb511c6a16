"""The subcommands that only read."""

import json
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from ..authority.keys import read_names
from ..evidence.facts import UNASSIGNED, Names
from ..guidance.profile import Profile
from ..reasons import Reason, Refusal
from ..store import ledger, pools
from ..store.database import Database, reading
from ..store.manifest import read_manifest
from ..store.pools import Scope
from ..views.status import scope_reply
from .subcommand import Subcommand, add_chats_flag, chats_dir, state_of


def readiness(arguments: Namespace) -> dict[str, object]:
    """Say whether a chat has been set up."""
    state = state_of(arguments)
    try:
        with reading(state) as db:
            scope = _valid_scope(db, read_names(state), arguments.context)
    except Refusal as refusal:
        return _unready(refusal) | {"activation_scope": None}
    return {
        "state": "ready" if scope else Reason.SCOPE_MISSING,
        "store_authority": "manifest" if read_manifest(state.manifest) else "pre_cutover",
        "activation_scope": scope and scope_reply(scope),
    }


def project_readiness(arguments: Namespace) -> dict[str, object]:
    """Say whether every saved chat of a project has been set up."""
    state, chats = state_of(arguments), saved_chats(chats_dir(arguments), arguments.project)
    try:
        with reading(state) as db:
            names = read_names(state)
            missing = [chat for chat in chats if not _valid_scope(db, names, chat)]
        reply: dict[str, object] = {"state": Reason.SCOPE_MISSING if missing else "ready"}
    except Refusal as refusal:
        missing, reply = chats, _unready(refusal)
    counts = {"context_count": len(chats), "ready_count": len(chats) - len(missing)}
    return reply | counts | {"missing_context_refs": missing}


def saved_chats(folder: Path, project: str) -> list[str]:
    """The ids of a project's chats."""
    if not folder.is_dir():
        raise Refusal(Reason.SCHEMA_INVALID, "There is no folder of saved chats. Pass --chats-dir.")
    chats = [chat for chat, name in chat_projects(folder).items() if name == project]
    if not chats:
        raise Refusal(Reason.PROJECT_UNAVAILABLE)
    return chats


def chat_projects(folder: Path) -> dict[str, str]:
    """The project of each saved chat that has one. The host names a chat's folder by its id."""
    chats = sorted(path.parent.name for path in folder.glob("*/chat.json"))
    return {chat: project for chat in chats if (project := saved_project(folder, chat))}


def saved_project(folder: Path, context_id: str) -> str | None:
    """The project that a chat was last saved with. None if there is no file that the host could load."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        saved = json.loads((folder / context_id / "chat.json").read_bytes())
        return str(saved["data"].get("project") or UNASSIGNED)
    return None


def _valid_scope(db: Database, names: Names, chat: str) -> Scope | None:
    scope = pools.find_scope(db, names.chat(chat))
    if scope:
        ledger.get(db, Profile, scope.profile)  # raises unless it matches its digest
    return scope


def _unready(refusal: Refusal) -> dict[str, object]:
    """A store that is not there yet is an answer. Any other trouble is a failure."""
    if refusal.reason is not Reason.SAFE_STORE_MISSING:
        raise refusal
    return {"state": refusal.reason}


def add_project_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--project", required=True, help="the project's folder name")
    add_chats_flag(parser)


SUBCOMMANDS = {
    "readiness-inspect": Subcommand(
        readiness, lambda parser: parser.add_argument("--context", required=True, help="the chat's id")
    ),
    "project-readiness-inspect": Subcommand(project_readiness, add_project_flags),
}
