"""The snapshot that hooks read to decide, with no I/O, which guidance a message gets."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from ..authority.keys import Keys
from ..evidence.facts import Exposure, Origin
from ..evidence.run import Served
from ..guidance.profile import Profile
from ..settings import Mode, Settings
from ..store import ledger, pools, trials
from ..store.pools import NULL_REF
from ..store.state import is_bypassed
from ..trials.assignment import commitment, is_treated
from ..trials.plan import Purpose
from ..trials.sequential import share
from .change import Install
from .experiments import running_trial
from .records import Trial

NOTHING = Served(NULL_REF, "")


class Experiment(NamedTuple):
    ref: str
    trial: Trial
    treated: Served
    control: Served
    share: float


class Snapshot(NamedTuple):
    keys: Keys
    active: Mapping[str, Served]  # by pool
    experiments: Mapping[str, Experiment]  # by pool
    held: Mapping[tuple[str, str], Served]  # by project and chat
    enrolled: frozenset[str] | None  # None: every chat is, or will be
    latest_models: Mapping[str, str]  # by project


def take_snapshot(install: Install) -> Snapshot:
    db = install.db

    @cache
    def served(profile: str) -> Served:
        record = ledger.get(db, Profile, profile)
        return Served(profile, record.guidance, patch=record.patch.apply if record.patch else None)

    active, experiments = {}, {}
    for pool in pools.busy_pools(db):
        active[pool.ref] = served(pool.profile)
        running = running_trial(db, pool.ref)
        if running and running[1].key_commitment == commitment(install.keys.assignment):
            ref, trial = running
            treated_share = share(trial.plan, trials.tally(db, ref))
            arms = served(trial.treated), served(trial.control)
            experiments[pool.ref] = Experiment(ref, trial, *arms, treated_share)
    held = {(scope.project, scope.chat): served(scope.profile) for scope in pools.held_scopes(db)}
    enrolled = None if install.settings.automatic_project_genesis else pools.enrolled_chats(db)
    return Snapshot(install.keys, active, experiments, held, enrolled, pools.latest_models(db))


def serve(
    snapshot: Snapshot,
    settings: Settings,
    bypassed: frozenset[str],
    origin: Origin,
    message: str,
    opens_chat: bool,
) -> Served:
    """`origin.model` is the model that the chat is expected to use, if that is known."""
    if settings.mode is Mode.OBSERVE or not settings.learns_in(origin.project):
        return NOTHING
    project, chat, model, _ = snapshot.keys.names.place(origin)
    if is_bypassed(project, bypassed) or (snapshot.enrolled is not None and chat not in snapshot.enrolled):
        return NOTHING
    if held := snapshot.held.get((project, chat)):
        return held
    model = model or snapshot.latest_models.get(project, "")
    pool = pools.pool_ref(project, chat if settings.per_chat else None, model)
    experiment = snapshot.experiments.get(pool)
    if (
        experiment is None
        or not experiment.trial.may_run(settings.mode)
        # A new chat starts with what is proven, unless that is in doubt.
        or (opens_chat and experiment.trial.plan.purpose is Purpose.MONITOR)
    ):
        return snapshot.active.get(pool, NOTHING)
    treated = is_treated(snapshot.keys.assignment, experiment.ref, message, experiment.share)
    arm = experiment.treated if treated else experiment.control
    return arm._replace(exposure=Exposure(message, experiment.ref, treated, experiment.share))
