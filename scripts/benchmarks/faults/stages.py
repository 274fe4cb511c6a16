"""Installs at the moments that faults start from. Each is reached once, by chatting, and then copied."""

import json
import shutil
from contextlib import closing
from pathlib import Path

from benchmarks.faults.forks import Fork, require
from benchmarks.faults.inside import CONFIG, STATE, Inside, cli, count, events
from benchmarks.faults.promises import COUNTED, chat
from rig import original
from rig.traffic import settings
from usr.plugins.dspy_rlm.helpers.host.service import SPARE_BACKLOG
from usr.plugins.dspy_rlm.helpers.privacy.runs import CUTOVER_WORD, WAIVER_WORD
from usr.plugins.dspy_rlm.helpers.store.database import connect, copy, reading, scalar

FOLDER = Path.cwd() / "stages"
CUTOVER = "migration-confirm-cutover", "--confirm", CUTOVER_WORD
LEGACY_EVENTS = 50
ROUNDS = 1000


def keep(name: str) -> None:
    """The service may be running."""
    shutil.rmtree(kept := FOLDER / name, ignore_errors=True)
    store = STATE.store
    in_use = [store.name, f"{store.name}-journal", STATE.backlog.name]
    shutil.copytree(STATE.folder, kept / "state", ignore=lambda *_: in_use)
    shutil.copy(CONFIG, kept)
    (target := kept / "state" / store.relative_to(STATE.folder)).touch()
    with reading(STATE) as db:
        copy(db, target)
    with closing(connect(target, "ro")) as db:
        (kept / "counted").write_text(str(scalar(db, COUNTED)))


def enter(name: str) -> int:
    """Put the install back at a stage. Returns the number of messages that it has counted."""
    shutil.rmtree(STATE.folder, ignore_errors=True)
    SPARE_BACKLOG.unlink(missing_ok=True)
    shutil.copytree(FOLDER / name / "state", STATE.folder)
    shutil.copy(FOLDER / name / CONFIG.name, CONFIG)
    return int((FOLDER / name / "counted").read_text())


def chat_until(host: Inside, event: str, stage: str | None = None, fixed: bool = False) -> None:
    """With `stage`, keep the install as it was just before the round that brought the event.

    From there `fixed` plays that very round again, so that every run passes the same commit points.
    """
    for _ in range(ROUNDS):
        if events(event):
            return
        if stage or fixed:
            host.fix_next_round(count(COUNTED))
        if stage:
            keep(stage)
        chat(host, drift=event == "predecessor_restored")
        host.settle()
    require(False, f"{event} did not happen")


def _start(mode: str) -> Inside:
    shutil.rmtree(STATE.folder, ignore_errors=True)
    CONFIG.write_text(json.dumps(settings(mode) | {"optimization": {"max_compile_seconds": 5}}))
    return Inside()


def _autopilot() -> None:
    host = _start("autopilot")
    chat_until(host, "candidate_staged", "before publication")
    keep("in a trial")
    chat_until(host, "candidate_activated", "before activation")
    chat_until(host, "predecessor_restored", "before rollback")


def _review() -> None:
    host = _start("review")
    chat_until(host, "candidate_staged", fixed=True)
    host.command("chat0", "canary_start")
    chat_until(host, "passed", fixed=True)
    keep("passed")
    host.command("chat0", "activate")
    keep("active")


def write_legacy(folder: Path) -> None:
    original.write_runtime(folder, LEGACY_EVENTS, live_wal=True)
    original.write_json_files(folder, LEGACY_EVENTS)
    original.write_v3_store(folder)


def _migration() -> None:
    enter("in a trial")
    STATE.store.rename(STATE.side_store)
    write_legacy(FOLDER / "legacy")
    shutil.copytree(FOLDER / "legacy", STATE.folder, dirs_exist_ok=True)
    keep("unmigrated")
    cli("migration-start")
    keep("awaiting cutover")
    cli(*CUTOVER)
    cli("quarantine-export-waive", "--confirm", WAIVER_WORD)
    keep("migrated")


def prepare() -> None:
    for work in (_autopilot, _review, _migration):
        Fork(work).wait()
