"""What is active: pools, the chats' Activation Scopes, and each pool's operation slots."""

from enum import StrEnum
from typing import NamedTuple

from pydantic import TypeAdapter

from ..evidence.facts import Place
from ..guidance.profile import NULL, Profile
from ..reasons import Reason, Refusal
from ..trials.watch import Watch
from ..values import digest
from . import ledger
from .database import Database

NULL_REF = ledger.ref_of(NULL)
_WATCH = TypeAdapter(Watch)


class Pool(NamedTuple):
    """The chats that learn together: one project, or one chat of it, on one model."""

    ref: str
    project: str
    chat: str | None
    model: str
    profile: str
    activation: str | None
    revision: int
    watch_json: str | None
    unsearched: int
    searched_at: float | None
    used_at: float

    @property
    def watch(self) -> Watch | None:
        return _WATCH.validate_json(self.watch_json) if self.watch_json else None


class Scope(NamedTuple):
    chat: str
    project: str
    pool: str | None
    profile: str
    revision: int
    held: bool


class Slot(StrEnum):
    """A pool does one of each at a time. The comments say what each slot holds."""

    CANDIDATE = "candidate"  # a Proposal that waits for its trial
    EXPERIMENT = "experiment"  # a Trial that is running, monitors included
    ACTIVATION = "activation"  # the Conclusion of a trial that passed
    ROLLBACK = "rollback"  # the Conclusion of a monitor that asks for a rollback


def pool_ref(project: str, chat: str | None, model: str) -> str:
    return digest("pool", project, chat or "", model)


def ensure_pool(db: Database, place: Place, per_chat: bool, now: float) -> Pool:
    assert place.model
    chat = place.chat if per_chat else None
    ref = pool_ref(place.project, chat, place.model)
    if pool := find_pool(db, ref):
        return pool
    pool = Pool(ref, place.project, chat, place.model, ledger.put(db, NULL), None, 0, None, 0, None, now)
    db.execute("INSERT INTO pools VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", pool)
    return pool


def find_pool(db: Database, ref: str | None) -> Pool | None:
    row = db.execute("SELECT * FROM pools WHERE ref = ?", (ref,)).fetchone()
    return Pool(*row) if row else None


def pools_of(db: Database, project: str) -> list[Pool]:
    """The most recently used first."""
    rows = db.execute("SELECT * FROM pools WHERE project = ? ORDER BY used_at DESC", (project,))
    return [Pool(*row) for row in rows]


def busy_pools(db: Database) -> list[Pool]:
    """Those with active guidance or a filled slot, the least recently used first."""
    rows = db.execute(
        "SELECT * FROM pools WHERE activation IS NOT NULL OR ref IN (SELECT pool FROM slots) ORDER BY used_at"
    )
    return [Pool(*row) for row in rows]


def open_pools(db: Database) -> set[str]:
    """Those for which the passing of time, or a change of settings, can bring a next step."""
    sql = "SELECT ref FROM pools WHERE activation IS NOT NULL OR unsearched UNION SELECT pool FROM slots"
    return {ref for (ref,) in db.execute(sql)}


def latest_models(db: Database) -> dict[str, str]:
    """The model that each project used last."""
    rows = db.execute("SELECT project, model, max(used_at) FROM pools GROUP BY project")
    return {project: model for project, model, _ in rows}


def swap_pool(db: Database, pool: Pool, profile: str, activation: str | None) -> None:
    _swap(
        db,
        "UPDATE pools SET profile = ?, activation = ?",
        "ref",
        profile,
        activation,
        pool.ref,
        pool.revision,
    )


def set_watch(db: Database, pool: str, watch: Watch | None) -> None:
    db.execute("UPDATE pools SET watch = ? WHERE ref = ?", (watch and _WATCH.dump_json(watch).decode(), pool))


def count_message(db: Database, pool: str, now: float) -> None:
    db.execute("UPDATE pools SET unsearched = unsearched + 1, used_at = ? WHERE ref = ?", (now, pool))


def mark_searched(db: Database, pool: str, at: float | None) -> None:
    """Starts the message interval anew, and the cooldown too if `at` is given."""
    db.execute(
        "UPDATE pools SET unsearched = 0, searched_at = coalesce(?, searched_at) WHERE ref = ?", (at, pool)
    )


def find_scope(db: Database, chat: str) -> Scope | None:
    row = db.execute("SELECT * FROM scopes WHERE chat = ?", (chat,)).fetchone()
    return Scope(*row) if row else None


def scopes_of(db: Database, project: str) -> list[Scope]:
    return [Scope(*row) for row in db.execute("SELECT * FROM scopes WHERE project = ?", (project,))]


def held_scopes(db: Database) -> list[Scope]:
    return [Scope(*row) for row in db.execute("SELECT * FROM scopes WHERE held")]


def enrolled_chats(db: Database) -> frozenset[str]:
    return frozenset(chat for (chat,) in db.execute("SELECT chat FROM scopes"))


def add_scope(db: Database, chat: str, project: str) -> None:
    db.execute("INSERT INTO scopes VALUES (?, ?, NULL, ?, 0, 0)", (chat, project, ledger.put(db, NULL)))


def join(db: Database, chat: str, project: str, pool: str | None) -> None:
    db.execute("UPDATE scopes SET project = ?, pool = ? WHERE chat = ?", (project, pool, chat))


def swap_scope(db: Database, scope: Scope, profile: str, held: bool) -> None:
    _swap(db, "UPDATE scopes SET profile = ?, held = ?", "chat", profile, held, scope.chat, scope.revision)


def _swap(db: Database, update: str, key: str, *parameters: object) -> None:
    """Compare-and-swap: the last two parameters are the row's key and the revision that was read."""
    sql = f"{update}, revision = revision + 1 WHERE {key} = ? AND revision = ?"
    if not db.execute(sql, parameters).rowcount:
        raise Refusal(Reason.REVISION_CONFLICT)


def slots(db: Database, pool: str) -> dict[Slot, str]:
    rows = db.execute("SELECT operation, record FROM slots WHERE pool = ?", (pool,))
    return {Slot(operation): record for operation, record in rows}


def fill(db: Database, pool: str, slot: Slot, record: str) -> None:
    db.execute("INSERT OR REPLACE INTO slots VALUES (?, ?, ?)", (pool, slot, record))


def clear(db: Database, pool: str, *cleared: Slot) -> None:
    db.executemany("DELETE FROM slots WHERE pool = ? AND operation = ?", [(pool, slot) for slot in cleared])


def mark_tried(db: Database, pool: str, profile: Profile) -> None:
    db.execute("INSERT OR IGNORE INTO tried VALUES (?, ?)", (pool, digest(profile.guidance)))


def forget_tried(db: Database, pool: str, profile: Profile) -> None:
    db.execute("DELETE FROM tried WHERE pool = ? AND text = ?", (pool, digest(profile.guidance)))


def tried(db: Database, pool: str) -> set[str]:
    """The digests of the guidance that the pool must not propose again."""
    return {text for (text,) in db.execute("SELECT text FROM tried WHERE pool = ?", (pool,))}
