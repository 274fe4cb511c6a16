"""The subcommands of a0_tasks.py that train a patch."""

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from threading import Event

from ..privacy.memory import VaultMemory
from ..search.environment import Environment
from ..search.supervisor import Worker
from ..search.training import FEWEST_PLAYS, PLAYS, Trainer
from ..settings import Settings
from ..tasks.gates import gates
from ..tasks.leaks import quoted
from ..values import digest
from .bench import case_of, model_flags, patch_text, placed, read_file, rules_of, show_progress
from .subcommand import Subcommand, state_of


def train(arguments: Namespace) -> dict[str, object]:
    """Have GEPA write a patch. Run it again to resume: no reply is bought twice."""
    tasks = {case_of(task, family).id: (task, family) for task, family in placed(read_file(arguments.file))}
    settings, seed, rules = Settings(), patch_text(arguments), rules_of(arguments)
    memory = VaultMemory(state_of(arguments), digest("command line"), time.time())
    cases = [case_of(*each) for each in tasks.values()]
    trainer = Trainer(cases, rules, arguments.connect(arguments), memory, show_progress)
    environment = Environment(arguments.worker_home)
    environment.build(Event())
    worker = Worker(environment, settings.optimization.max_compile_seconds, Event())
    text, lanes = trainer.run(
        seed, worker, max(arguments.plays, FEWEST_PLAYS), settings.prompt.max_injected_chars
    )
    found = gates(lanes)
    return {
        "patch": text,
        "passed": all(gate.passed for gate in found),
        "gates": [gate._asdict() for gate in found],
        "lost": [tasks[ref][0].id if ref in tasks else ref for lane in lanes.values() for ref in lane.lost],
        "leaks": quoted(text, (task for task, _ in tasks.values())),
    }


def _train_flags(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    model_flags(parser)
    parser.add_argument("--plays", type=int, default=PLAYS, help="how many tasks GEPA may play")


SUBCOMMANDS = {"train": Subcommand(train, _train_flags)}
