"""Takes in a batch of facts: stores them, enrols their chats, and scores trials and watches."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from ..authority.grants import Holder
from ..evidence.facts import Exposure, Fact, Message, Origin, Place, Step
from ..store import facts, pools, trials
from ..store.pools import NULL_REF, Pool, Scope, Slot
from ..trials.sequential import record
from ..trials.watch import alarmed, observe
from .change import Install
from .commands import act
from .experiments import running_trial


def take_in(
    install: Install, batch: Sequence[tuple[Origin, Fact]], unenrolled: Callable[[str], Iterable[str]]
) -> set[str]:
    """Returns the pools that got a message. The caller holds the write lock.

    `unenrolled` lists the chats of a project that may not have a scope yet, in the host's own words.
    """
    db, settings, now = install.db, install.settings, install.now
    place_of = cache(install.keys.names.place)
    steps: list[tuple[Place, Step]] = []
    used: set[str] = set()
    for origin, fact in batch:
        place = place_of(origin)
        if isinstance(fact, Step):
            steps.append((place, fact))
        elif isinstance(fact, Exposure):
            trials.add_exposure(db, fact, now)
        else:
            pool = _enrol(install, origin, place, unenrolled) if settings.learns_in(origin.project) else None
            if pool is None:
                _follow(install, pools.find_scope(db, place.chat), place.project, None, keep_pool=True)
            if place.model is None and fact.exposure:
                pool = _pool_running(install, place.project, fact.exposure.trial)
            facts.add_message(db, place, fact, pool.ref if pool and fact.known else None, now)
            if pool and fact.known:
                _score(install, pool, fact)
                used.add(pool.ref)
    limits = settings.trace_capture
    facts.add_steps(db, steps, limits.max_events_per_loop, now)
    facts.trim(db, {place_of(origin).chat for origin, _ in batch}, limits.max_events_per_context)
    return used


def _enrol(
    install: Install, origin: Origin, place: Place, unenrolled: Callable[[str], Iterable[str]]
) -> Pool | None:
    """Give the chat, and the others in its project, a scope. Returns the chat's pool."""
    db, settings = install.db, install.settings
    chats = [origin.chat, *unenrolled(origin.project)] if settings.automatic_project_genesis else []
    new = [
        chat for chat in dict.fromkeys(map(install.keys.names.chat, chats)) if not pools.find_scope(db, chat)
    ]
    for chat in new:
        act(install, Holder.ENROLMENT, "genesis", place.project, chat, 0)
    if place.model is None or not pools.find_scope(db, place.chat):
        return None
    pool = pools.ensure_pool(db, place, settings.per_chat, install.now)
    for chat in {place.chat} if settings.per_chat else {place.chat, *new}:
        _follow(install, pools.find_scope(db, chat), place.project, pool)
    return pool


def _pool_running(install: Install, project: str, trial: str) -> Pool | None:
    """A message that was stopped or died before any reply names no model, but still counts for its arm."""
    found = pools.pools_of(install.db, project)
    return next((p for p in found if pools.slots(install.db, p.ref).get(Slot.EXPERIMENT) == trial), None)


def _follow(
    install: Install, scope: Scope | None, project: str, pool: Pool | None, keep_pool: bool = False
) -> None:
    """Bring a chat's scope into line with where the chat is now: it may have moved, or changed its model."""
    if scope is None or (keep_pool and scope.project == project):
        return
    if (scope.project, scope.pool) != (project, pool and pool.ref):
        pools.join(install.db, scope.chat, project, pool.ref if pool else None)
    behind = scope.profile != (pool.profile if pool else NULL_REF)
    if install.bans(project, scope.profile) if scope.held else behind:
        act(install, Holder.STANDING, "adopt", project, scope.chat, scope.revision)


def _score(install: Install, pool: Pool, message: Message) -> None:
    db, exposure = install.db, message.exposure
    pools.count_message(db, pool.ref, install.now)
    if (watch := pool.watch) and message.profile == pool.profile and not alarmed(watch):
        pools.set_watch(db, pool.ref, observe(watch, message.outcome))
    # A message that ran on another model than was expected belongs to another pool, and is not scored.
    running = running_trial(db, pool.ref) if exposure else None
    if exposure and running and running[0] == exposure.trial:
        ref, trial = running
        tally = trials.tally(db, ref)
        trials.add_exposure(db, exposure, install.now)
        if trial.verdict(tally, install.now) is None and trials.claim_outcome(db, message.ref):
            tally = record(trial.plan, tally, exposure.treated, exposure.probability, message.outcome)
            trials.set_tally(db, ref, tally)
            trials.add_point(db, ref, trial.plan, tally)
