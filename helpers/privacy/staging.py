"""Gathers the content-free facts of a migration in a store of their own, and adds them to a generation."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..evidence.facts import UNASSIGNED, Names, Result
from ..evidence.kinds import Blame, Kind
from ..guidance.catalogue import RULES
from ..search.candidate import Candidate, Engine
from ..settings import TraceCapture
from ..store import facts, ledger, offers
from ..store.database import Database, connect, scalar, upgrade, writing
from ..values import Ref, Value
from .legacy import TRACES
from .runs import Disposition
from .sources import Guidance, Rows, ToolCall

REPORT_EVERY = 50_000  # rows
_STEP = "at, project, chat, message, position, depth, tool, result, kind"


class Migrated(Value):
    """Says that a store holds the facts of these files. It travels with them in a backup."""

    source: Ref


@dataclass
class Staging:
    source: str
    names: Names
    projects: Mapping[str, str]  # by chat
    retention: TraceCapture
    after: float  # an earlier migration took in the facts up to this time
    now: float

    def __post_init__(self) -> None:
        self.sources = defaultdict[str, Counter[Disposition]](Counter)
        self.rows = self.calls = self.offered = 0
        self.newest = self.after
        self._daily = Counter[tuple[str, ...]]()
        self._chats: set[str] = set()
        self._place = cache(
            lambda chat: (self.names.project(self.projects.get(chat, UNASSIGNED)), self.names.chat(chat))
        )

    def fill(self, path: Path, rows: Iterable[Rows], report: Callable[[int], object]) -> None:
        with closing(connect(path, "rw")) as db:
            upgrade(db)
            db.execute("CREATE TEMP TABLE seen (identity INTEGER PRIMARY KEY)")
            with writing(db):
                for source, fate, number in rows:
                    self.sources[source][self._take(db, source, fate)] += number
                    self.rows += number
                    if self.rows % REPORT_EVERY < number:
                        report(self.rows)
                counts = [(*key, count) for key, count in self._daily.items()]
                db.executemany("INSERT INTO daily_steps VALUES (?, ?, ?, ?, ?, ?)", counts)
                ledger.put(db, Migrated(source=self.source))
                facts.trim(db, self._chats, self.retention.max_events_per_context)
            self.offered = scalar(db, "SELECT count(DISTINCT candidate) FROM offers")

    def _take(self, db: Database, source: str, fate: ToolCall | Guidance | Disposition) -> Disposition:
        if isinstance(fate, Guidance):
            aims = {kind for choice in fate.profile.rules for kind in RULES[choice.rule].targets}
            targets = tuple(sorted(kind for kind in aims if kind.blame is Blame.MISTAKE))
            candidate = Candidate(profile=fate.profile, targets=targets, engine=Engine.IMPORTED)
            project, chat = self._place(fate.chat)
            offers.add(db, project if fate.chat in self.projects else chat, ledger.put(db, candidate))
        elif isinstance(fate, ToolCall):
            if source != TRACES:
                db.execute("INSERT OR IGNORE INTO seen VALUES (?)", (fate.identity,))
            elif scalar(db, "SELECT count(*) FROM seen WHERE identity = ?", fate.identity):
                return Disposition.QUARANTINED
            if not 0 < fate.at < self.now + 86_400:
                return Disposition.INVALID
            if fate.at <= self.after:
                return Disposition.QUARANTINED
            self._add_call(db, fate)
        else:
            return fate
        return Disposition.PROJECTED

    def _add_call(self, db: Database, call: ToolCall) -> None:
        (project, chat), (_, at, tool, result, _) = self._place(call.chat), call
        kind = Kind.TOOL_FAILED if result is Result.FAILURE else None
        self.calls += 1
        self.newest = max(self.newest, at)
        self._daily[project, facts.day(at), tool or "", result, kind or ""] += 1
        if at > self.now - self.retention.event_ttl_seconds:
            self._chats.add(chat)
            row = at, project, chat, self.source, self.calls, tool, result, kind
            db.execute(f"INSERT INTO steps ({_STEP}) VALUES (?, ?, ?, ?, ?, 0, ?, ?, ?)", row)


def merge(db: Database, staged: Path) -> None:
    db.execute("ATTACH ? AS staged", (str(staged),))
    with writing(db):
        # Numbered below the store's own steps, which are newer and must be the last to be trimmed.
        below = scalar(db, "SELECT min(coalesce(min(seq), 0), 0) - 1 FROM steps")
        shift = below - scalar(db, "SELECT coalesce(max(seq), 0) FROM staged.steps")
        db.execute(f"INSERT INTO steps (seq, {_STEP}) SELECT seq + ?, {_STEP} FROM staged.steps", (shift,))
        db.execute(
            "INSERT INTO daily_steps SELECT * FROM staged.daily_steps WHERE true"
            " ON CONFLICT DO UPDATE SET count = count + excluded.count"
        )
        for table in ("records", "offers"):
            db.execute(f"INSERT OR IGNORE INTO {table} SELECT * FROM staged.{table}")
    db.execute("DETACH staged")
