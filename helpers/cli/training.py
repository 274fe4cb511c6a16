"""The subcommands of a0_tasks.py that give a project tasks and train a patch."""

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from threading import Event

from ..authority.grants import Holder
from ..lifecycle import fixtures
from ..lifecycle.commands import act
from ..privacy.memory import VaultMemory
from ..reasons import Reason, Refusal
from ..search.environment import Environment
from ..search.supervisor import Worker
from ..search.training import Trainer
from ..settings import Settings
from ..tasks.edits import FEWEST_PLAYS, PLAYS
from ..tasks.gates import gates
from ..tasks.leaks import quoted
from ..values import digest
from .bench import case_of, file_flag, model_flags, patch_text, placed, read_file, rules_of, show_progress
from .orders import carry_out, desk_of, whom
from .subcommand import Subcommand, add_subject_flags, state_of


def add(arguments: Namespace) -> dict[str, object]:
    """Draft, review and admit a file's tasks in a project. Read them first, with check."""
    file, desk = read_file(arguments.file), desk_of(arguments)
    project = whom(arguments, desk.state).project
    handle = fixtures.stage(desk.state, project, file, "operator_authored", desk.now)
    for action in ("fixture_draft", "fixture_review", "fixture_admit"):
        with desk.writing() as install:
            act(install, Holder.PERSON, action, project, project, None, handle)
    return {"tasks": len(file.tasks), "batch": handle, "ignored_fields": file.ignored}


def train(arguments: Namespace) -> dict[str, object]:
    """Have GEPA write a patch. Run it again to resume: no reply is bought twice.

    With FILE it trains here and prints the patch. Without, the running Agent Zero trains on the tasks of
    --project, and the patch appears in its dashboard.
    """
    if arguments.plays < FEWEST_PLAYS:
        raise Refusal(Reason.SCHEMA_INVALID, f"--plays must be at least {FEWEST_PLAYS}.")
    if arguments.file:
        return _train_here(arguments)
    if arguments.project is None or arguments.patch or arguments.rule or arguments.base_url:
        raise Refusal(Reason.SCHEMA_INVALID, "Give a FILE, or else only --project and --plays.")
    arguments.options, desk = {"plays": arguments.plays}, desk_of(arguments)
    return carry_out(arguments, desk, whom(arguments, desk.state), "train")


def stop(arguments: Namespace) -> dict[str, object]:
    """Stop the project's training. The next train resumes it."""
    desk = desk_of(arguments, undoing=True)
    return carry_out(arguments, desk, whom(arguments, desk.state), "work_cancel")


def _train_here(arguments: Namespace) -> dict[str, object]:
    tasks = {case_of(task, family).id: (task, family) for task, family in placed(read_file(arguments.file))}
    settings, seed, rules = Settings(), patch_text(arguments), rules_of(arguments)
    memory = VaultMemory(state_of(arguments), digest("command line"), time.time())
    cases = [case_of(*each) for each in tasks.values()]
    trainer = Trainer(cases, rules, arguments.connect(arguments), memory, show_progress)
    environment = Environment(arguments.worker_home)
    environment.build(Event())
    worker = Worker(environment, settings.optimization.max_compile_seconds, Event())
    text, lanes = trainer.run(seed, worker, arguments.plays, settings.prompt.max_injected_chars)
    found = gates(lanes)
    return {
        "patch": text,
        "passed": all(gate.passed for gate in found),
        "gates": [gate._asdict() for gate in found],
        "lost": [tasks[ref][0].id if ref in tasks else ref for lane in lanes.values() for ref in lane.lost],
        "leaks": quoted(text, (task for task, _ in tasks.values())),
    }


def _train_flags(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", nargs="?")
    parser.set_defaults(context=None, chats_dir=None)
    model_flags(parser)
    parser.add_argument("--plays", type=int, default=PLAYS, help="how many tasks GEPA may play")


def _import_flags(parser: ArgumentParser) -> None:
    file_flag(parser)
    add_subject_flags(parser)


SUBCOMMANDS = {
    "import": Subcommand(add, _import_flags),
    "train": Subcommand(train, _train_flags),
    "stop": Subcommand(stop, add_subject_flags),
}
