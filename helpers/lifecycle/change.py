"""What a transition works with, and the two ways in which it can change what chats are given."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ..authority.grants import Grant, Holder
from ..authority.keys import Keys
from ..guidance.profile import Profile
from ..reasons import Reason, Refusal
from ..settings import Settings
from ..store import decisions, ledger, pools
from ..store.database import Database
from ..store.ledger import Event
from ..store.pools import NULL_REF, Pool, Scope, Slot
from ..store.state import State, is_bypassed
from ..values import Value
from .records import Activation

V = TypeVar("V", bound=Value)


@dataclass(frozen=True)
class Situation:
    """One install at one moment: enough to say what comes next."""

    db: Database
    state: State
    settings: Settings
    now: float

    def is_bypassed(self, project: str) -> bool:
        return is_bypassed(project, self.state.bypassed())

    def bans(self, project: str, profile: Profile | str) -> bool:
        profile = ledger.get(self.db, Profile, profile) if isinstance(profile, str) else profile
        return decisions.uses_banned_rule(self.db, project, profile)

    def lineage(self, project: str, activation: str | None) -> Iterator[tuple[str | None, str]]:
        """An activation and its ancestors, each with its profile, down to no guidance. None is banned."""
        while activation:
            record = ledger.get(self.db, Activation, activation)
            if not self.bans(project, record.profile):
                yield activation, record.profile
            activation = record.predecessor
        yield None, NULL_REF

    def before(self, project: str, activation: str) -> tuple[str | None, str]:
        """The activation and profile that a rollback returns to."""
        return next(self.lineage(project, ledger.get(self.db, Activation, activation).predecessor))

    def locate(self, project: str, ref: str) -> tuple[Scope | None, Pool | None]:
        """For a chat, its scope and its pool, or the pool that it will join. For a pool, that pool."""
        scope = pools.find_scope(self.db, ref)
        scope = scope if scope and scope.project == project else None  # it was moved, and has yet to follow
        pool = pools.find_pool(self.db, scope.pool if scope else ref)
        if pool is None and not self.settings.per_chat:
            pool = next((each for each in pools.pools_of(self.db, project) if each.chat is None), None)
        return scope, pool if pool and pool.project == project else None


@dataclass(frozen=True)
class Install(Situation):
    """The same, open for writing and with the keys to act."""

    keys: Keys


S = TypeVar("S", bound=Situation, covariant=True)


@dataclass(frozen=True)
class Subject(Generic[S]):
    """What a command is about, as it stands."""

    install: S
    project: str
    ref: str  # a chat, a pool or the project
    found_scope: Scope | None
    found_pool: Pool | None
    options: Value | None  # None while a view only asks what is possible

    @property
    def db(self) -> Database:
        return self.install.db

    @property
    def scope(self) -> Scope:
        if self.found_scope is None:
            raise Refusal(Reason.SCOPE_MISSING)
        return self.found_scope

    @property
    def pool(self) -> Pool:
        if self.found_pool is None:
            raise Refusal(Reason.SCOPE_MISSING)
        return self.found_pool

    @property
    def slots(self) -> dict[Slot, str]:
        return pools.slots(self.db, self.pool.ref)

    def slot(self, slot: Slot, otherwise: Reason) -> str:
        if (ref := self.slots.get(slot)) is None:
            raise Refusal(otherwise)
        return ref


Asked = Subject[Situation]


@dataclass(frozen=True)
class Change(Subject[Install]):
    """One command while it holds the write lock."""

    grant: Grant
    moved: dict[str, int] = field(default_factory=dict)  # each subject that changed: its old revision

    @property
    def target(self) -> str:
        if self.grant.command.target is None:
            raise Refusal(Reason.SCHEMA_INVALID, "This action needs a target_ref.")
        return self.grant.command.target

    @property
    def by_person(self) -> bool:
        return self.grant.holder is Holder.PERSON

    def chosen(self, kind: type[V]) -> V:
        """The options, which are of the type that the action declares."""
        assert isinstance(self.options, kind)
        return self.options

    def report(self, reason: Reason, about: str | None) -> None:
        ledger.add_event(
            self.db, Event(project=self.project, reason=reason, about=about, at=self.install.now)
        )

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
