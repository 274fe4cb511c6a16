"""The subcommands that copy data in and out: backups and proven guidance."""

import json
import time
from argparse import ArgumentParser, Namespace
from contextlib import closing, nullcontext

from ..authority.keys import ensure_keys, read_names
from ..lifecycle import sharing
from ..privacy import runs
from ..reasons import Reason, Refusal
from ..store import backup, pools
from ..store.database import open_writer, reading, writing
from .inspection import add_project_flags, chat_projects
from .subcommand import Subcommand, absolute, chats_dir, installed_state, state_of


def back_up(arguments: Namespace) -> dict[str, object]:
    """Copy the store, its keys and the fixtures into one file. The host may be running."""
    state = state_of(arguments)
    output = arguments.output or backup.default_path(state, "backup")
    backup.back_up(state, output)
    return {"state": "backed_up", "file": str(output), "bytes": output.stat().st_size}


def restore(arguments: Namespace) -> dict[str, object]:
    """Go back to a backup, after making one of what it replaces. The host may be running."""
    state = installed_state(arguments)
    # A cutover at the same time would discard the store that is being restored.
    with runs.exclusive(state) if runs.home(state).exists() else nullcontext():
        replaced = backup.restore(state, arguments.input)
    return {"state": "restored", "replaced_kept_in": replaced and str(replaced)}


def export_guidance(arguments: Namespace) -> dict[str, object]:
    """Write a project's proven guidance to a file."""
    state = state_of(arguments)
    with reading(state) as db:
        shared = sharing.export(db, read_names(state).project(arguments.project))
    with arguments.output.open("x", encoding="utf-8") as file:
        print(json.dumps(shared, indent=2), file=file)
    return {"state": "exported", "guidance": shared["guidance"]}


def import_guidance(arguments: Namespace) -> dict[str, object]:
    """Offer exported guidance to a project, as a candidate that must pass a trial there."""
    state = installed_state(arguments)
    with arguments.input.open("rb") as file:
        candidate = sharing.read(file.read(sharing.MAX_BYTES + 1))
    project = ensure_keys(state).names.project(arguments.project)
    saved = arguments.project in chat_projects(chats_dir(arguments)).values()
    with closing(open_writer(state)) as db, writing(db):
        if not (saved or pools.scopes_of(db, project)):
            raise Refusal(Reason.PROJECT_UNAVAILABLE)
        ref = sharing.offer(db, project, candidate, time.time())
    return {"state": "offered", "candidate_ref": ref, "guidance": candidate.profile.guidance}


def _file_flag(parser: ArgumentParser, flag: str, required: bool = True) -> None:
    parser.add_argument(flag, type=absolute, required=required, metavar="FILE")


def _export_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--project", required=True, help="the project's folder name")
    _file_flag(parser, "--output")


def _import_flags(parser: ArgumentParser) -> None:
    add_project_flags(parser)
    _file_flag(parser, "--input")


SUBCOMMANDS = {
    "backup": Subcommand(back_up, lambda parser: _file_flag(parser, "--output", required=False)),
    "restore": Subcommand(restore, lambda parser: _file_flag(parser, "--input")),
    "guidance-export": Subcommand(export_guidance, _export_flags),
    "guidance-import": Subcommand(import_guidance, _import_flags),
}
