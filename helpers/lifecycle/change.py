"""What a transition works with, and the two ways in which it can change what chats are given."""

from dataclasses import dataclass, field

from ..authority.grants import Grant
from ..authority.keys import Keys
from ..reasons import Reason, Refusal
from ..settings import Settings
from ..store import ledger, pools
from ..store.database import Database
from ..store.pools import NULL_REF, Pool, Scope, Slot
from ..store.state import State, is_bypassed
from .records import Activation


@dataclass(frozen=True)
class Situation:
    """One install at one moment: enough to say what comes next."""

    db: Database
    state: State
    settings: Settings
    now: float

    def is_bypassed(self, project: str) -> bool:
        return is_bypassed(project, self.state.bypassed())


@dataclass(frozen=True)
class Install(Situation):
    """The same, open for writing and with the keys to act."""

    keys: Keys


@dataclass
class Change:
    """One command while it holds the write lock."""

    install: Install
    grant: Grant
    scope: Scope | None  # when the subject is a chat
    found_pool: Pool | None
    moved: dict[str, int] = field(default_factory=dict)  # each pool and chat that changed: its old revision

    @property
    def db(self) -> Database:
        return self.install.db

    @property
    def target(self) -> str | None:
        return self.grant.command.target

    @property
    def pool(self) -> Pool:
        if self.found_pool is None:
            raise Refusal(Reason.SCOPE_MISSING)
        return self.found_pool

    def target_in(self, slot: Slot, otherwise: Reason) -> str:
        """The command's target, provided that it is what the slot holds now."""
        if self.target is None or pools.slots(self.db, self.pool.ref).get(slot) != self.target:
            raise Refusal(otherwise)
        return self.target

    def set_profile(self, scope: Scope, profile: str, held: bool = False) -> None:
        if (scope.profile, scope.held) != (profile, held):
            pools.swap_scope(self.db, scope, profile, held)
            self.moved[scope.chat] = scope.revision

    def set_activation(self, pool: Pool, ref: str | None) -> None:
        """Put an activation, or none, in force for a pool and for each chat that follows it."""
        activation = ledger.get(self.db, Activation, ref) if ref else None
        profile = activation.profile if activation else NULL_REF
        pools.swap_pool(self.db, pool, profile, ref)
        pools.set_watch(self.db, pool.ref, activation.watch if activation else None)
        pools.clear(self.db, pool.ref, *Slot)  # all of it was made for the profile that goes
        self.moved[pool.ref] = pool.revision
        for scope in pools.scopes_of(self.db, pool.project):
            if scope.pool == pool.ref and not scope.held:
                self.set_profile(scope, profile)
