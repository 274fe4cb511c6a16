"""The move from the original plugin. Each step can be run again, so a crash anywhere loses nothing."""

import hashlib
import shutil
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..authority.keys import ensure_keys
from ..reasons import Reason, Refusal
from ..settings import TraceCapture
from ..store import ledger
from ..store.database import check, connect, copy, is_damaged, open_writer, reading, scalar, writing
from ..store.files import replacing, sync, write_whole
from ..store.manifest import MigrationReceipt, read_manifest, write_manifest
from ..store.state import CUT_OVER, State
from ..values import digest
from . import quarantine
from .legacy import COMPANIONS, changed_files, legacy_files
from .runs import REKEYED, Phase, Run, all_runs, folder_of, key_in_force, save, unfinished
from .sources import read_rows
from .staging import Migrated, Staging, merge

SPACE_FACTOR = 4  # the quarantine, a copy to read, the staged facts and the generation


class Surroundings(NamedTuple):
    projects: Mapping[str, str]  # by chat
    retention: TraceCapture
    now: float
    report: Callable[[Run], object]


def preflight(state: State) -> tuple[Run, dict[str, int]]:
    """The run that would be made or resumed, and the sizes of its files. Writes nothing."""
    sizes = {name: (state.folder / name).stat().st_size for name in legacy_files(state)}
    if run := unfinished(state):
        return run, sizes
    if not sizes:
        raise Refusal(Reason.NOTHING_TO_MIGRATE)
    needed = SPACE_FACTOR * sum(sizes.values()) + 2 * (
        state.store.stat().st_size if state.store.exists() else 0
    )
    if shutil.disk_usage(state.folder).free < needed:
        raise Refusal(Reason.FILE_UNUSABLE, f"The migration needs {needed} free bytes in the state folder.")
    number = len(all_runs(state)) + 1
    return Run(ref=digest("migration", str(number), repr(sizes)), number=number), sizes


def prepare(state: State, around: Surroundings) -> Run:
    """Start or resume, as far as `awaiting_cutover`. The original's files are only read."""
    run = preflight(state)[0]

    def reach(phase: Phase, **changes: Any) -> Run:
        nonlocal run
        run = save(state, run, phase=phase, **changes)
        around.report(run)
        return run

    if run.phase is Phase.CUTOVER_COMMITTED:
        return _finish(state, run)
    if run.phase is Phase.AWAITING_CUTOVER and (run.chats_found or not around.projects):
        with suppress(Refusal):
            _require_ready(state, run)
            return run
    plain = folder_of(state, run) / "plain"
    try:
        shutil.rmtree(plain, ignore_errors=True)
        if _sealed_files_are_gone(state, run):
            raise Refusal(Reason.LEGACY_CHANGED, "Some are gone: bring them back with quarantine-export.")
        run = Run(ref=run.ref, number=run.number, chats_found=bool(around.projects))
        reach(Phase.PREFLIGHT)
        files = quarantine.seal_files(state, run, legacy_files(state))
        if changed_files(state, files):  # something still writes to them
            raise Refusal(Reason.LEGACY_CHANGED)
        reach(Phase.WORKERS_STOPPED, files=files)
        quarantine.unseal_files(state, run, plain)
        reach(Phase.SNAPSHOT_VERIFIED)
        after = max(each.newest_fact for each in all_runs(state))
        names = ensure_keys(state).names
        staging = Staging(run.source, names, around.projects, around.retention, after, around.now)
        with replacing(_staged(state, run)) as draft:
            reach(Phase.STAGING_CREATED, key_seen=key_in_force(state))
            rows = read_rows(plain, [entry.name for entry in files], around.now)
            staging.fill(draft, rows, lambda count: reach(Phase.PROJECTING, rows_read=count))
    finally:
        shutil.rmtree(plain, ignore_errors=True)
    open_writer(state).close()
    _build_generation(state, run)
    sources = {name: dict(+counts) for name, counts in staging.sources.items() if counts.total()}
    found = {"offered": staging.offered, "newest_fact": staging.newest, "rows_read": staging.rows}
    reach(Phase.PROJECTION_VERIFIED, sources=sources, **found)
    return reach(Phase.AWAITING_CUTOVER, manifest_seen=_manifest_digest(state))


def cut_over(state: State, now: float) -> Run:
    if repaired := _repair_manifest(state):
        return repaired
    run = unfinished(state)
    if run is None and (runs := all_runs(state)) and not legacy_files(state):
        return runs[-1]
    if run is None or not run.reached(Phase.AWAITING_CUTOVER):
        raise Refusal(Reason.MIGRATION_PHASE, f"Run migration-{'resume' if run else 'start'} first.")
    if run.phase is Phase.AWAITING_CUTOVER:
        _require_ready(state, run)
        # The host went on observing, so build again, and this time let no write slip past the copy.
        with closing(open_writer(state)) as live, writing(live):
            former = state.store.relative_to(state.folder).as_posix()
            run = save(state, run, former_store=former, cut_over_at=now)
            _build_generation(state, run)
            _require_manifest(state, run)
            _write_manifest(state, run)
    return _finish(state, run)


def _require_ready(state: State, run: Run) -> None:
    _require_manifest(state, run)
    if changed_files(state, run.files):
        raise Refusal(Reason.LEGACY_CHANGED)
    if not _staged(state, run).exists() or is_damaged(_staged(state, run)):
        raise Refusal(Reason.MIGRATION_PHASE, "Its staged facts are gone or damaged. Run migration-resume.")
    if run.key_seen != key_in_force(state):
        raise Refusal(Reason.MIGRATION_PHASE, f"{REKEYED} Run migration-resume.")
    try:
        quarantine.unseal_files(state, run, None)
    except Refusal as refusal:
        raise Refusal(refusal.reason, "Nothing was removed. Run migration-resume to seal it anew.") from None


def _require_manifest(state: State, run: Run) -> None:
    if _manifest_digest(state) != run.manifest_seen:
        raise Refusal(Reason.MANIFEST_CONFLICT)


def _sealed_files_are_gone(state: State, run: Run) -> bool:
    """Then the quarantine may hold their only copy, and must not be sealed anew."""
    lasting = (entry.name for entry in run.files if not entry.name.endswith(COMPANIONS))
    return not all((state.folder / name).exists() for name in lasting)


def _build_generation(state: State, run: Run) -> None:
    """A copy of the store in force, with the staged facts added. That store is only read."""
    total = "SELECT coalesce(sum(count), 0) FROM daily_steps"
    with replacing(state.generation(run.ref)) as draft:
        with reading(state) as live:
            copy(live, draft)
        with closing(connect(draft, "rw")) as db, closing(connect(_staged(state, run), "ro")) as staged:
            expected = scalar(db, total)
            if not ledger.has(db, Migrated(source=run.source)):  # as a restored store may
                expected += scalar(staged, total)
                merge(db, _staged(state, run))
            check(db)
            if scalar(db, total) != expected:
                raise Refusal(Reason.RECORD_UNVERIFIED, "The new generation lacks some facts.")


def _write_manifest(state: State, run: Run) -> None:
    receipt = MigrationReceipt(
        run_ref=run.ref, generation_ref=run.ref, disposition_counts=run.counts, at=run.cut_over_at
    )
    write_manifest(state.manifest, run.number, receipt)


def _repair_manifest(state: State) -> Run | None:
    """Write a lost or damaged manifest again, from the last cutover that was confirmed."""
    with suppress(Refusal):
        if read_manifest(state.manifest):
            return None
    committed = [run for run in all_runs(state) if run.reached(Phase.CUTOVER_COMMITTED)]
    if committed:
        _write_manifest(state, committed[-1])
        return committed[-1] if committed[-1].phase is Phase.COMPLETED else _finish(state, committed[-1])
    try:
        read_manifest(state.manifest)
    except Refusal:
        detail = f"No cutover was confirmed here, so move {state.manifest.name} out of the state folder."
        raise Refusal(Reason.FILE_UNUSABLE, detail) from None
    return None


def _finish(state: State, run: Run) -> Run:
    """Remove the plain files. If any has changed since, all stay for a new migration."""
    run = save(state, run, phase=Phase.CUTOVER_COMMITTED)
    write_whole(folder_of(state, run) / CUT_OVER, b"")
    quarantine.unseal_files(state, run, None)
    spent = [] if changed_files(state, run.files) else legacy_files(state)
    # The original's store is known by its header, so it goes after the files that belong to it.
    for path in [state.folder / name for name in sorted(spent, reverse=True)]:
        path.unlink()
        sync(path.parent)
    assert run.former_store
    (state.folder / run.former_store).unlink(missing_ok=True)
    _staged(state, run).unlink(missing_ok=True)
    return save(state, run, phase=Phase.COMPLETED)


def _staged(state: State, run: Run) -> Path:
    return folder_of(state, run) / "staged.sqlite"


def _manifest_digest(state: State) -> str:
    return hashlib.sha256(state.manifest.read_bytes()).hexdigest() if state.manifest.exists() else ""
