"""The subcommands that move the original plugin's data, and look after its quarantine."""

import shlex
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from ..privacy import migration, quarantine, runs
from ..privacy.runs import CUTOVER_WORD, WAIVER_WORD, Phase, Run
from ..reasons import Reason, Refusal
from ..store.state import State
from .inspection import chat_projects
from .subcommand import (
    Subcommand,
    absolute,
    add_chats_flag,
    chats_dir,
    installed_state,
    require_word,
    settings_of,
    state_of,
)

Reply = dict[str, object]


def preflight(arguments: Namespace) -> Reply:
    """List what a migration would take in, and check that there is room. Changes nothing."""
    run, sizes = migration.preflight(state_of(arguments))
    return _identity(run) | {"state": run.phase, "phases": [Phase.PREFLIGHT], "files": sizes}


def start(arguments: Namespace) -> Reply:
    """Quarantine the original's files and build a new store from them, as far as awaiting_cutover."""
    state = state_of(arguments)
    migration.preflight(state)  # before the lock, so that a refusal leaves no file
    projects, retention = chat_projects(chats_dir(arguments)), settings_of(state).trace_capture
    around = migration.Surroundings(projects, retention, time.time(), _show)
    with runs.exclusive(state):
        migration.prepare(state, around)
    return inspect(arguments)


def resume(arguments: Namespace) -> Reply:
    """Go on with a migration that was interrupted, or whose files have changed."""
    state = state_of(arguments)
    if runs.unfinished(state):
        return start(arguments)
    if not runs.all_runs(state):
        raise Refusal(Reason.MIGRATION_PHASE, "Run migration-start first.")
    return inspect(arguments)


def inspect(arguments: Namespace) -> Reply:
    """Say how far the migration is, what became of the rows, and what to run next."""
    state = installed_state(arguments)
    reply = runs.summary(state)
    if reply["next_command"] and state.folder != State().folder:  # or it would act on the plugin's own
        reply["next_command"] = f"{reply['next_command']} --state {shlex.quote(str(state.folder))}"
    if reply.get("phases"):
        run = runs.all_runs(state)[-1]
        reply |= _identity(run) | {"sources": run.sources}
    return reply


def confirm_cutover(arguments: Namespace) -> Reply:
    """Switch to the new store, and remove the plain files once their quarantine has been checked."""
    state = state_of(arguments)
    require_word(arguments, CUTOVER_WORD)
    with runs.exclusive(state):
        migration.cut_over(state, time.time())
    return inspect(arguments)


def export(arguments: Namespace) -> Reply:
    """Decrypt the quarantine into a folder, as the original files."""
    with _quarantine(arguments) as (state, run):
        return _custody(state, quarantine.export(state, run, arguments.output))


def waive(arguments: Namespace) -> Reply:
    """Allow the quarantine to be deleted with no export."""
    require_word(arguments, WAIVER_WORD)
    with _quarantine(arguments) as (state, run):
        return _custody(state, quarantine.waive_export(state, run))


def challenge(arguments: Namespace) -> Reply:
    """Get the phrase that quarantine-delete needs. It lasts 15 minutes."""
    with _quarantine(arguments) as (state, run):
        run = quarantine.challenge(state, run, time.time())
        return _custody(state, run) | {"challenge_ref": run.challenge, "phrase": quarantine.phrase(run)}


def delete(arguments: Namespace) -> Reply:
    """Delete the quarantine for good, key first, or resume a deletion that was interrupted."""
    with _quarantine(arguments) as (state, run):
        if arguments.step == "resume":
            return _custody(state, quarantine.finish_deletion(state, run))
        return _custody(state, quarantine.begin_deletion(state, run, arguments.confirm, time.time()))


def inspect_deletion(arguments: Namespace) -> Reply:
    """Say whether the quarantine is retained, exported or deleted."""
    state = state_of(arguments)
    return _custody(state, quarantine.find(state, arguments.quarantine))


@contextmanager
def _quarantine(arguments: Namespace) -> Iterator[tuple[State, Run]]:
    state = state_of(arguments)
    quarantine.find(state, arguments.quarantine)  # before the lock, so that a refusal leaves no file
    with runs.exclusive(state):
        yield state, quarantine.find(state, arguments.quarantine)


def _identity(run: Run) -> Reply:
    return {"run_ref": run.ref, "generation_ref": run.ref}


def _custody(state: State, run: Run) -> Reply:
    return runs.custody_reply(run) | {
        "quarantine_ref": run.ref,
        "revision": run.revision,
        "archive_digest": quarantine.archive_digest(run),
        "export_receipt_ref": run.export_receipt,
        "export_waiver_ref": run.export_waiver,
        "deletion_receipt_ref": run.deletion_receipt,
        **quarantine.remains(state, run),
    }


def _show(run: Run) -> None:
    """Only to a terminal: a program that reads stderr expects one JSON line, and can ask `inspect`."""
    if sys.stderr.isatty():
        print(f"{run.phase}: {run.rows_read:,} rows read", file=sys.stderr)


def _quarantine_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--quarantine", metavar="REF", help="which one, if there are several")


def _export_flags(parser: ArgumentParser) -> None:
    _quarantine_flag(parser)
    parser.add_argument("--output", type=absolute, required=True, metavar="DIR", help="a new or empty folder")


def _waiver_flags(parser: ArgumentParser) -> None:
    _quarantine_flag(parser)
    parser.add_argument("--confirm", metavar=WAIVER_WORD)


def _deletion_flags(parser: ArgumentParser) -> None:
    _quarantine_flag(parser)
    parser.add_argument("step", nargs="?", choices=("begin", "resume"), default="begin")
    parser.add_argument("--confirm", metavar="PHRASE", help="from quarantine-delete-challenge")


SUBCOMMANDS = {
    "migration-preflight": Subcommand(preflight, add_chats_flag),
    "migration-start": Subcommand(start, add_chats_flag),
    "migration-resume": Subcommand(resume, add_chats_flag),
    "migration-inspect": Subcommand(inspect, lambda parser: None),
    "migration-confirm-cutover": Subcommand(
        confirm_cutover, lambda parser: parser.add_argument("--confirm", metavar=CUTOVER_WORD)
    ),
    "quarantine-export": Subcommand(export, _export_flags),
    "quarantine-export-waive": Subcommand(waive, _waiver_flags),
    "quarantine-delete-challenge": Subcommand(challenge, _quarantine_flag),
    "quarantine-delete": Subcommand(delete, _deletion_flags),
    "quarantine-delete-inspect": Subcommand(inspect_deletion, _quarantine_flag),
}
