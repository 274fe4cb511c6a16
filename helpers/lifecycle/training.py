"""Training is a job in the search queue, under the same lease and budget. All that it leaves is a draft."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..guidance.patch import Patch
from ..privacy.memory import VaultMemory
from ..privacy.vault import open_vault
from ..reasons import Reason, Refusal
from ..replay.case import Case, Partition
from ..replay.comparison import sample
from ..replay.judges import Judge
from ..replay.model import Outage
from ..search.report import Report
from ..search.supervisor import Cancelled, Worker
from ..search.training import Trainer
from ..store import fixtures, jobs, ledger
from ..store.database import writing
from ..store.jobs import Training
from ..tasks.scoring import Tested
from ..tasks.task import Split
from ..values import digest
from . import patches
from .attempts import Attempt
from .change import Asked, Change, Situation
from .fixtures import admitted, contents, derived

BESIDE_DRILLS = 6  # of each split, so that a large set does not crowd the drills out of a search for rules


class Bench(NamedTuple):
    """The host's side of a training job."""

    system: Sequence[str]  # the parts of the system prompt
    tested: Callable[[list[str]], Tested]  # under these parts instead
    worker: Worker


def trainable(asked: Asked) -> None:
    if jobs.open_job(asked.db, asked.pool.ref):
        raise Refusal(Reason.JOB_OPEN)
    if not fixtures.admitted_splits(asked.db, asked.project) >= {Split.TRAIN, Split.VAL, Split.TEST}:
        raise Refusal(Reason.TOO_FEW_TASKS)


def enqueue(change: Change) -> Reason:
    training = change.chosen(Training)
    with open_vault(change.install.state) as vault:
        if training.seed:
            patches.load(vault, change.pool.ref, training.seed)
    jobs.add(change.db, change.pool, change.install.now, training)
    return Reason.TRAINING_ENQUEUED


def search_cases(install: Situation, project: str) -> list[Case]:
    """The tasks that join the drills when rules are searched for and replayed, where there is no grader."""
    cases = []
    with suppress(Refusal), open_vault(install.state) as vault:  # rules can do without them
        tasks = contents(vault, admitted(install, project))
        cases = [
            task.case(f.ref, f.family) for f, task in tasks.items() if task.judge is not Judge.LLM_RUBRIC
        ]
    groups = ([case for case in cases if case.partition is partition] for partition in Partition)
    return [case for group in groups for case in sample(group, BESIDE_DRILLS, seed="")]


def run(install: Situation, attempt: Attempt, bench: Bench) -> Report:
    """Needs no lock held. Whatever stops it, the next run starts with all that this one was told."""
    rows = [fixture.ref for fixture in admitted(install, attempt.pool.project)]
    try:
        _train(install, attempt, bench)
    except Refusal as refusal:
        return Report(reason=refusal.reason)
    except Outage:
        return Report(reason=Reason.MODEL_OUTAGE)
    finally:  # a reply that was on its way when its task was withdrawn
        if gone := set(rows) - {fixture.ref for fixture in admitted(install, attempt.pool.project)}:
            with open_vault(install.state, write=True) as vault:
                vault.erase([*gone, derived(attempt.pool.project)])
    return Report(reason=Reason.PATCH_READY)


def _train(install: Situation, attempt: Attempt, bench: Bench) -> None:
    db, job, pool, settings = install.db, attempt.job, attempt.pool, install.settings
    assert job.training
    training, active = ledger.get(db, Training, job.training), attempt.incumbent.patch or Patch()
    with open_vault(install.state) as vault:
        tasks = contents(vault, admitted(install, pool.project))
        seed = patches.load(vault, pool.ref, training.seed) if training.seed else patches.Draft(patch=active)
    components = {digest(part): part for part in bench.system}
    if any(each.component not in components for each in seed.patch.replacements):
        raise Refusal(Reason.PATCH_INERT)

    def tested_with(patch: Patch) -> Tested:
        system = list(bench.system)
        Patch(replacements=patch.replacements).apply(system)
        return bench.tested(system)

    def progress(done: int, most: int) -> None:
        if not jobs.set_progress(db, job, done / most):
            raise Cancelled

    cases = [task.case(fixture.ref, fixture.family) for fixture, task in tasks.items()]
    memory = VaultMemory(install.state, derived(pool.project), install.now)
    trainer = Trainer(
        cases, attempt.incumbent, tested_with(seed.patch), memory, progress, tested_with(active)
    )
    text, lanes = trainer.run(
        seed.patch.text, bench.worker, training.plays, settings.prompt.max_injected_chars
    )
    patch = Patch(text=text, replacements=seed.patch.replacements)
    with writing(db), open_vault(install.state, write=True) as vault:
        if not jobs.is_held(db, job):
            raise Cancelled
        tested = lanes[Split.TEST].played
        scores = patches.Scores(
            lanes=lanes,
            incumbent=pool.profile,
            evaluator=patches.evaluator(settings),
            fixtures=tuple(fixture.ref for fixture in tasks if fixture.ref in trainer.used),
            test_use=tested and fixtures.use_test_split(db, pool.project, vault.name(patch.canonical())),
        )
        replaced = {each.component: components[each.component] for each in patch.replacements}
        trained = seed.trained or bool(training.plays)
        if training.seed and not training.plays:
            vault.erase([training.seed])
        patches.save(
            vault, pool.ref, patches.Draft(patch=patch, trained=trained, replaced=replaced, scores=scores)
        )
