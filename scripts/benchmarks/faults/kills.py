"""A kill at each commit point of publication, activation, rollback, migration and deletion."""

import shutil
import signal
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.faults import stages
from benchmarks.faults.forks import Fork, Kill, require, watch_commits
from benchmarks.faults.inside import STATE, Inside, cli, count, events
from benchmarks.faults.promises import press, restart
from benchmarks.faults.stages import CUTOVER, LEGACY_EVENTS, chat_until
from rig.original import SECRET


class Result(NamedTuple):
    lost_seconds: float = 0
    killed_at: str | None = None
    torn: bool = False


class Operation(NamedTuple):
    stage: str
    work: Callable[[], object]
    finish: Callable[[Inside], object]  # after the restart

    def points(self) -> list[Kill]:
        """Those that one run with no kill passes. A change to a file's name cannot be torn."""
        found = self._fork(None)[1].told["point"]
        require(found, f"no commit was seen from the stage {self.stage}")
        return [
            Kill(point, when)
            for point in found
            for when in ("before", "inside", "after")
            if when != "inside" or point.startswith("commit")
        ]

    def run(self, kill: Kill) -> Result:
        before, fork = self._fork(kill)
        lost = restart(before, fork, self.finish)
        require(fork.killed_by, "the run did not pass this commit point, so nothing was killed")
        return Result(lost, kill.point, fork.killed_by == signal.SIGXFSZ)

    def _fork(self, kill: Kill | None) -> tuple[int, Fork]:
        def work() -> None:
            watch_commits(kill)
            self.work()

        return stages.enter(self.stage), Fork(work).wait()


def _by_autopilot(stage: str, event: str) -> Operation:
    def finish(host: Inside) -> None:
        host.settle()
        chat_until(host, event)
        require(events(event) == 1, f"{event} happened twice")

    return Operation(stage, lambda: chat_until(Inside(), event, fixed=True), finish)


def _by_person(stage: str, action: str, event: str) -> Operation:
    def finish(host: Inside) -> None:
        if not events(event):
            press(host, action)
        require(events(event) == 1, f"{action} was not carried out exactly once")

    return Operation(stage, lambda: press(Inside(), action), finish)


def contents(folder: Path) -> dict[Path, bytes]:
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def finish_migration(host: Inside) -> None:
    """With the host running, by the commands that `migration-inspect` asks for."""
    for _ in range(3):
        if command := cli("migration-inspect")["next_command"]:
            require((reply := cli(*command.split()[2:]))["ok"], f"{command} failed: {reply.get('message')}")
    done = cli("migration-inspect")
    require((done["state"], len(done["quarantines"])) == ("completed", 1), "the migration did not complete")
    imported = count("SELECT sum(count) FROM daily_steps WHERE project NOT IN (SELECT project FROM pools)")
    require(imported == 2 * LEGACY_EVENTS * 4 // 5, "legacy facts were lost or counted twice")
    shutil.rmtree(output := Path.cwd() / "export", ignore_errors=True)
    cli("quarantine-export", "--output", output)
    require(contents(output) == contents(stages.FOLDER / "legacy"), "the export differs from the original")
    # In a process of its own: closing a store's file would drop the locks that this one holds on it.
    plain = subprocess.run(["grep", "-rqF", SECRET, STATE.folder]).returncode != 1
    require(not plain, "plain text is left in the state folder")


def _delete() -> None:
    cli("quarantine-delete", "begin", "--confirm", cli("quarantine-delete-challenge")["phrase"])


def _finish_deletion(host: Inside) -> None:
    found = cli("quarantine-delete-inspect")
    require(found["ciphertext_present"] or not found["key_present"], "the ciphertext went before the key")
    if found["state"] == "retained":
        require(found["key_present"], "the key went before the deletion was recorded")
        _delete()
    done = cli("quarantine-delete", "resume")
    require(done["deletion_receipt_ref"] and not list(STATE.folder.rglob("quarantine.*")), "not deleted")


OPERATIONS = {
    "publication": _by_autopilot("before publication", "candidate_staged"),
    "activation": _by_autopilot("before activation", "candidate_activated"),
    "rollback": _by_autopilot("before rollback", "predecessor_restored"),
    "activation by command": _by_person("passed", "activate", "candidate_activated"),
    "rollback by command": _by_person("active", "rollback", "predecessor_restored"),
    "migration": Operation("unmigrated", partial(cli, "migration-start"), finish_migration),
    "cutover": Operation("awaiting cutover", partial(cli, *CUTOVER), finish_migration),
    "deletion": Operation("migrated", _delete, _finish_deletion),
}
