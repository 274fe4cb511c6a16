"""A task's way from an upload to an admitted fixture, and out again. Commands name it by handle alone."""

import secrets
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Literal

from ..guidance.profile import Profile
from ..privacy.vault import Vault, open_vault
from ..reasons import Reason, Refusal
from ..store import fixtures, jobs, ledger, pools
from ..store.fixtures import Fixture, Stage
from ..store.jobs import JobState
from ..store.state import State
from ..tasks.files import TaskFile
from ..tasks.splits import place
from ..tasks.task import Split, Task
from ..values import Value, digest
from . import patches, quotes
from .change import Change, Situation
from .experiments import interrupt, running_trial
from .records import Proposal

UPLOAD_SECONDS = 3600
Origin = Literal["operator_authored", "system_curated"]


class Upload(Value):
    tasks: tuple[Task, ...]
    lines: tuple[int, ...]
    origin: Origin


def stage(state: State, project: str, file: TaskFile, origin: Origin, now: float) -> str:
    """Encrypts an upload, and returns the handle that `fixture_draft` takes within the hour."""
    handle = secrets.token_hex(16)
    with open_vault(state, write=True) as vault:
        vault.expire(now)
        upload = Upload(tasks=tuple(file.tasks), lines=tuple(file.lines), origin=origin)
        vault.put(handle, upload, project, now + UPLOAD_SECONDS)
    return handle


def draft(change: Change) -> Reason:
    db, project, now = change.db, change.project, change.install.now
    handle = change.target
    with open_vault(change.install.state, write=True) as vault:
        vault.expire(now)
        upload = vault.get(Upload, handle, project)
        if upload is None:
            raise Refusal(Reason.FIXTURE_UNKNOWN)
        name = partial(vault.name, project)
        sizes = Counter(
            Split(f.split) for f in fixtures.of_project(db, project) if f.stage != Stage.WITHDRAWN
        )
        added = 0
        for task, family, ties in place(upload.tasks, upload.lines, fixtures.ties(db, project), sizes, name):
            ref, split = name("task", task.canonical()), str(task.split)
            row = Fixture(
                ref, project, handle, name(task.id), family, split, upload.origin, Stage.DRAFTED, now
            )
            if fixtures.add(db, row, ties):
                vault.put(ref, task, project)
                added += 1
        vault.erase([handle])
    if not added:
        raise Refusal(Reason.FIXTURES_KNOWN)
    return Reason.FIXTURE_DRAFTED


def review(change: Change) -> Reason:
    chosen = _targets(change, Stage.DRAFTED)
    with open_vault(change.install.state) as vault:
        if len(contents(vault, chosen)) < len(chosen):
            raise Refusal(Reason.VAULT_UNAVAILABLE, "It does not hold these tasks.")
    fixtures.move(change.db, chosen, Stage.REVIEWED)
    return Reason.FIXTURE_REVIEWED


def admit(change: Change) -> Reason:
    """An id names one task, so a changed task replaces its earlier version."""
    chosen = _targets(change, Stage.REVIEWED)
    names = {fixture.name for fixture in chosen}
    _erase(
        change, [fixture for fixture in admitted(change.install, chosen[0].project) if fixture.name in names]
    )
    fixtures.move(change.db, chosen, Stage.ADMITTED)
    return Reason.FIXTURE_ADMITTED


def withdraw(change: Change) -> Reason:
    _erase(change, _targets(change, Stage.DRAFTED, Stage.REVIEWED, Stage.ADMITTED))
    return Reason.FIXTURE_WITHDRAWN


def admitted(install: Situation, project: str) -> list[Fixture]:
    return [
        fixture for fixture in fixtures.of_project(install.db, project) if fixture.stage == Stage.ADMITTED
    ]


def contents(vault: Vault, chosen: Iterable[Fixture]) -> dict[Fixture, Task]:
    """Without any whose content has been erased since the store was read."""
    return {fixture: task for fixture in chosen if (task := vault.get(Task, fixture.ref, fixture.project))}


def derived(project: str) -> str:
    """The owner, in the vault, of what models wrote after reading several of the project's tasks."""
    return digest("derived", project)


def _targets(change: Change, *stages: Stage) -> list[Fixture]:
    """The target is one fixture, or an upload for all of its fixtures."""
    known = fixtures.of_project(change.db, change.project)
    chosen = [each for each in known if change.target in (each.ref, each.batch) and each.stage in stages]
    if not chosen:
        raise Refusal(Reason.FIXTURE_UNKNOWN)
    return chosen


def _remember_quotes(change: Change, vault: Vault, chosen: Sequence[Fixture]) -> None:
    """The active patch counts too, because training starts from it."""
    written = []
    for pool in pools.pools_of(change.db, change.project):
        written += [patches.load(vault, pool.ref, each).patch for each in vault.refs(patches.Draft, pool.ref)]
        written += filter(None, [ledger.get(change.db, Profile, pool.profile).patch])
    if written:
        tasks = {fixture.ref: task for fixture, task in contents(vault, chosen).items()}
        quotes.remember(vault, change.project, written, tasks)


def _erase(change: Change, chosen: Sequence[Fixture]) -> None:
    """The content goes first, so a crash leaves none. The runner drops a proposal that rests on them."""
    db, project = change.db, change.project
    used = any(fixture.stage == Stage.ADMITTED for fixture in chosen)
    with open_vault(change.install.state, write=True) as vault:
        with suppress(Refusal):  # an item that does not decrypt must not stop an erasure
            _remember_quotes(change, vault, chosen)
        vault.erase([fixture.ref for fixture in chosen] + [derived(project)] * used)
    fixtures.move(db, chosen, Stage.WITHDRAWN)
    for pool in pools.pools_of(db, project):
        if used and (job := jobs.open_job(db, pool.ref)) and job.training:
            jobs.move(db, job.ref, JobState.CANCELLED, change.install.now, Reason.EVIDENCE_STALE)
        running = running_trial(db, pool.ref)
        proposal = running[1].proposal if running else None
        if proposal and fixtures.any_withdrawn(db, ledger.get(db, Proposal, proposal).candidate.fixtures):
            interrupt(change, pool, restage=False)
