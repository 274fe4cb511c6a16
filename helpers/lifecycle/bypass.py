"""Safety Bypass. Its marker, a file, stops guidance at once; these bring the store into line with it."""

from ..reasons import Reason, Refusal
from ..store import decisions, pools
from ..store.pools import NULL_REF
from ..store.state import EVERY_PROJECT
from .change import Asked, Change
from .experiments import interrupt


def apply(change: Change) -> Reason:
    change.install.state.set_bypass(change.project, True)  # again, in case a lift came in between
    _clear(change)
    return Reason.BYPASSED


def applied(asked: Asked) -> None:
    if not asked.install.is_bypassed(asked.project):
        raise Refusal(Reason.BYPASS_NOT_ACTIVE)


def lift(change: Change) -> Reason:
    """What the bypass took away does not come back, even if the store could not record it at the time."""
    state = change.install.state
    _clear(change)
    if EVERY_PROJECT in state.bypassed():
        for project in decisions.projects(change.db):
            state.set_bypass(project, True)
        state.set_bypass(EVERY_PROJECT, False)
    state.set_bypass(change.project, False)
    return Reason.BYPASS_LIFTED


def _clear(change: Change) -> None:
    for pool in pools.pools_of(change.db, change.project):
        interrupt(change, pool, restage=False)
        change.set_activation(pool, None)
    for scope in pools.scopes_of(change.db, change.project):
        change.set_profile(scope, NULL_REF)
