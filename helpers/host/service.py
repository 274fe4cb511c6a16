"""The one thread that does our I/O: it writes facts, drives the runner and keeps the snapshot fresh."""

import math
import sqlite3
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ..authority.keys import Keys, ensure_keys
from ..evidence.facts import Fact, Origin, Step, error_class
from ..evidence.run import Served
from ..lifecycle.change import Install
from ..lifecycle.intake import take_in
from ..lifecycle.runner import advance
from ..lifecycle.serving import NOTHING, Snapshot, serve, take_snapshot
from ..reasons import Reason, Refusal
from ..settings import Mode, Settings
from ..store import evidence, facts, ledger, pools
from ..store.backlog import Backlog
from ..store.database import (
    Database,
    check,
    is_damage,
    is_superseded,
    open_writer,
    scalar,
    set_aside,
    writing,
)
from ..store.state import PLUGIN, State, is_bypassed
from . import chats, limiter
from .controls import Controls, read_controls
from .observer import Observer
from .searching import Searches
from .signals import HOST, Survey, survey

TICK_SECONDS = 0.2
GAP_SECONDS = 0.11  # between batches when behind: a writer that waits for the lock tries every 0.1 s
OVERDUE_SECONDS = 0.5  # from then on, the number of facts that wait is noted outside the store
SWEEP_SECONDS = 60
CHECK_SECONDS = 86_400
JUMP_SECONDS = 86_400  # between two ticks
DOUBT_SECONDS = 900  # nothing expires for this long after a jump, because the clock may be put right
QUEUE_LIMIT = 20_000  # steps; exposures and outcomes, which decide trials, may fill as much again
BATCH = 2000
SPARE_BACKLOG = HOST / "tmp/dspy_rlm.backlog"  # for a state folder that is read-only from the start
_ANNOUNCED = {  # and whether it is good news
    Reason.ACTIVATED: True,
    Reason.ROLLED_BACK: False,
    Reason.CHAT_ROLLED_BACK: False,
    Reason.PINNED_RULE_FAILED: False,
}


class Service:
    def __init__(self, state: State, faults: Counter[str]) -> None:
        self.state, self.faults = state, faults
        self.clock: Callable[[], float] = time.time
        self.controls = Controls(Settings())  # until they are read: observe, and decide later what to keep
        self.survey = Survey()
        self.snapshot: Snapshot | None = None
        self.trouble: Reason | None = None  # why the last tick failed
        self.observer = Observer(self)
        self.searches = Searches(self.guard, lambda: self.clock())
        self.ended = False
        self._queue = deque[tuple[Origin, Fact]]()
        self._batch: list[tuple[Origin, Fact]] = []
        self._saved_at = time.monotonic()  # what came before this is in the store
        self._backlog = Backlog(self._overdue)
        self._watcher = threading.Thread(target=self._watch, name="dspy_rlm-backlog", daemon=True)
        self._saved_faults, self._faults_lock = Counter[str](), threading.Lock()
        self._db: Database | None = None
        self._checked_at: float | None = None  # by the monotonic clock
        self._seen: object = None
        self._swept_at = 0.0
        self._ticked_at, self._jumped_at = self.clock(), -math.inf
        self._listed: set[tuple[str, str]] = set()
        self._controls_lock = threading.Lock()
        self._ticking, self._held = threading.Lock(), False
        self._ready, self._stopping, self._done = threading.Event(), threading.Event(), threading.Event()
        self._wake, self._waiting = threading.Event(), deque[threading.Event]()
        self._announced: int | None = None  # the position of the last event that was looked at
        self._thread = threading.Thread(target=self._run, name="dspy_rlm", daemon=True)

    # On the chat loop.

    def emit(self, origin: Origin, fact: Fact) -> None:
        if not self.ended and len(self._queue) < QUEUE_LIMIT * (1 if isinstance(fact, Step) else 2):
            self._queue.append((origin, fact))
        else:
            self.faults["facts_dropped"] += 1

    def serve(self, origin: Origin, message: str, opens_chat: bool) -> Served:
        snapshot, (settings, bypassed, _) = self.snapshot, self.controls
        return serve(snapshot, settings, bypassed, origin, message, opens_chat) if snapshot else NOTHING

    def is_bypassed(self, project: str) -> bool:
        snapshot, markers = self.snapshot, self.controls.bypassed
        return bool(markers and snapshot and is_bypassed(snapshot.keys.names.project(project), markers))

    @contextmanager
    def guard(self, where: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._count(where, error)

    # On other threads.

    def reread_controls(self) -> None:
        with self._controls_lock:  # or an older reading could land after a newer one
            self.controls = read_controls(self.state, self.controls)

    def known_faults(self) -> Counter[str]:
        """Saved and unsaved ones at one moment, so that one being saved is not seen in both."""
        with self._faults_lock:
            return self._saved_faults + self.faults.copy()

    def wait_until_ready(self) -> None:
        self._ready.wait(5)

    def hold(self) -> None:
        """Write nothing until `resume`."""
        self._held = self._held or self._ticking.acquire(timeout=10)

    def resume(self) -> None:
        if self._held:
            self._held = False
            self._ticking.release()

    def catch_up(self) -> None:
        """Wait for a whole tick, so that what was committed before this holds for the next message."""
        self._waiting.append(done := threading.Event())
        self._wake.set()
        done.wait(5)

    def stop(self) -> None:
        self._stopping.set()
        self._wake.set()
        self._thread.join(10)

    def _watch(self) -> None:
        """Apart from the service's thread, which may be waiting for the store."""
        while not self._done.wait(OVERDUE_SECONDS / 2):
            if not self._held:
                self._backlog.note()

    def _overdue(self) -> int:
        late = time.monotonic() - self._saved_at > OVERDUE_SECONDS
        return self.faults["facts_dropped"] + late * (len(self._batch) + len(self._queue))

    # On its own thread.

    def _run(self) -> None:
        stopping = False
        while not stopping and (PLUGIN / "plugin.yaml").exists():
            self._wake.clear()
            waiting = [self._waiting.popleft() for _ in range(len(self._waiting))]
            with self._ticking:
                self._tick()
            for event in (self._ready, *waiting):
                event.set()
            busy = len(self._queue) >= BATCH and not self.trouble
            self._wake.wait(GAP_SECONDS if busy else TICK_SECONDS)
            stopping = self._stopping.is_set()
        if stopping:
            self._tick()
        self.searches.halt()
        self._close()
        self._done.set()
        if self._watcher.ident:
            self._watcher.join()
        self._backlog.remove()
        self.ended = True
        self.faults["facts_dropped"] += len(self._batch) + len(self._queue)  # the next service saves this

    def _tick(self) -> None:
        try:
            self.reread_controls()
            self._work()
            self.trouble = None
        except Exception as error:
            self._recover(error)

    def _work(self) -> None:
        controls, now = self.controls, self.clock()
        if abs(now - self._ticked_at) > JUMP_SECONDS:
            self._jumped_at = now
        self._ticked_at = now
        sweeping = not 0 <= now - self._swept_at < SWEEP_SECONDS
        if sweeping:
            with self.guard("survey"):
                self.survey = survey()
        if not controls.settings.observing and self.snapshot is None:
            self._queue.clear()  # taken in before the settings had been read
        if not controls.settings.enabled:
            self.searches.halt()
            return
        self._start_backlog()
        if controls.settings.mode is not Mode.OBSERVE:
            limiter.share_between_threads()
        db, keys = self._open()
        install = Install(db, self.state, controls.settings, now, keys)
        # `data_version` moves when another connection commits: the CLI, or a command over HTTP.
        seen = controls, scalar(db, "PRAGMA data_version")
        changed = sweeping or seen != self._seen
        self._saved_faults = Counter(evidence.faults(db)) if changed else self._saved_faults
        due = self._flush(install) | self.searches.tend(install)
        if sweeping:
            expired = now - controls.settings.trace_capture.event_ttl_seconds
            with writing(db):
                more = now - self._jumped_at > DOUBT_SECONDS and facts.expire(db, expired)
            self._swept_at = 0 if more else now
            self._listed.clear()
        if changed:
            due |= pools.open_pools(db)
        for pool in due:
            self._advance(install, pool)
        if due or changed or self.trouble:
            self.snapshot = take_snapshot(install)
            self._announce(db)
        self._seen = seen

    def _start_backlog(self) -> None:
        if self._watcher.ident:
            return
        places = self.state.backlog, SPARE_BACKLOG
        for place in places:
            with suppress(OSError):
                place.parent.mkdir(mode=0o700, exist_ok=True)
        self.faults["facts_dropped"] += self._backlog.open(*places)
        self._watcher.start()

    def _flush(self, install: Install) -> set[str]:
        """A batch that could not be written is kept for the next tick."""
        started, takes_all = time.monotonic(), not self._batch and len(self._queue) <= BATCH
        self._batch = self._batch or [self._queue.popleft() for _ in range(min(len(self._queue), BATCH))]
        used, faults = set[str](), +self.faults.copy()
        if self._batch or faults:
            with writing(install.db):
                used = take_in(install, self._batch, self._new_chats)
                facts.add_faults(install.db, faults, install.now)
        self._batch = []
        with self._faults_lock:
            self._saved_faults += faults
            self.faults.subtract(faults)
        if takes_all:
            self._saved_at = started
        self._backlog.note()
        return used

    def _new_chats(self, project: str) -> list[str]:
        new = [chat for chat in chats.chats_in(project) if (project, chat) not in self._listed]
        self._listed.update((project, chat) for chat in new)
        return new

    def _advance(self, install: Install, pool: str) -> None:
        try:
            advance(install, pool)
        except (sqlite3.Error, OSError):
            raise
        except Exception as error:  # one pool's trouble does not hold up the others
            self._count("runner", error)

    def _announce(self, db: Database) -> None:
        """From the store, so that a person's change is announced like Autopilot's, wherever it was made."""
        self._announced, events = ledger.events_after(db, self._announced)
        for event in events:
            if event.reason in _ANNOUNCED:
                with self.guard("notification"):
                    chats.notify(event.reason.sentence, _ANNOUNCED[event.reason])

    def _open(self) -> tuple[Database, Keys]:
        if self._db and is_superseded(self._db):
            self._close()
            self._announced = None
        keys = ensure_keys(self.state)  # read each time, because a restore may bring others
        if self._db is None:
            store = self.state.store
            gone = store.parent == self.state.generations and not store.exists()
            self._db = open_writer(self.state)
            if gone and not self.state.damaged_stores():
                self.faults["store_was_missing"] += 1
        if self._checked_at is None or time.monotonic() - self._checked_at > CHECK_SECONDS:
            check(self._db)
            self._checked_at = time.monotonic()
        if self._announced is None:
            self._announce(self._db)
        return self._db, keys

    def _close(self) -> None:
        if self._db:
            self._db.close()
        self._db = self._seen = None
        self._listed.clear()

    def _recover(self, error: Exception) -> None:
        """Proven guidance stays in force, but no message joins a trial that could not score it."""
        if self.trouble is None:
            print(f"dspy_rlm: learning is paused by a fault ({_name(error)}). Chats are not affected.")
            self._count("service", error)
        self.trouble = error.reason if isinstance(error, Refusal) else Reason.SAFE_STORE_UNREADABLE
        self.snapshot = self.snapshot and self.snapshot._replace(experiments={})
        self._close()
        if is_damage(error):
            with suppress(OSError):
                set_aside(self.state.store, self.state.folder)
        elif not isinstance(error, sqlite3.OperationalError | OSError | Refusal):
            self.trouble = Reason.INTERNAL_ERROR
            self.faults["facts_dropped"] += len(self._batch)  # they may be the cause
            self._batch = []

    def _count(self, where: str, error: Exception) -> None:
        self.faults[f"{where}.{_name(error)}"] += 1


def _name(error: Exception) -> str:
    if isinstance(error, Refusal):
        return error.reason
    return getattr(error, "sqlite_errorname", None) or error_class(error)


def start(faults: Counter[str]) -> Service:
    service = Service(State(), faults)
    service._thread.start()
    return service
