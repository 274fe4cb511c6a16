"""The original's files under AES-256-GCM, and their export and deletion.

The files are sealed in chunks, so memory does not grow with them. Each chunk is bound to its run, file and
offset. The data key is wrapped by the custody key, in a file of its own: without that file nothing decrypts.
"""

import hashlib
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ..authority.keys import KEY_BYTES, ensure_key, read_key
from ..reasons import Reason, Refusal
from ..store.files import replacing, sync, write_whole
from ..store.state import State
from ..values import digest
from .cipher import NONCE_BYTES, seal, unseal
from .legacy import Entry
from .runs import Custody, Phase, Run, all_runs, folder_of, home, save

CHUNK_BYTES = 1 << 20
TAG_BYTES = 16
CHALLENGE_SECONDS = 900


def _key_file(state: State, run: Run) -> Path:
    return folder_of(state, run) / "quarantine.keywrap"


def _ciphertext(state: State, run: Run) -> Path:
    return folder_of(state, run) / "quarantine.bin"


def _custody_key(state: State) -> Path:
    return home(state) / "quarantine-custody.key"  # not in `authority/`, which a restore overwrites


def seal_files(state: State, run: Run, names: list[str]) -> tuple[Entry, ...]:
    key, entries = secrets.token_bytes(KEY_BYTES), []
    try:
        custody = ensure_key(_custody_key(state))
    except Refusal:
        detail = f"migration/{_custody_key(state).name} is damaged. Put back a copy, or move it away."
        raise Refusal(Reason.FILE_UNUSABLE, detail) from None
    write_whole(_key_file(state, run), seal(custody, key, run.ref))
    with replacing(_ciphertext(state, run)) as draft, draft.open("wb") as sealed:
        for name in names:
            sha256, size = hashlib.sha256(), 0
            with (state.folder / name).open("rb") as file:
                while chunk := file.read(CHUNK_BYTES):
                    sealed.write(seal(key, chunk, digest(run.ref, name, str(size))))
                    sha256.update(chunk)
                    size += len(chunk)
            entries.append(Entry(name=name, size=size, sha256=sha256.hexdigest()))
    return tuple(entries)


def unseal_files(state: State, run: Run, into: Path | None) -> None:
    """Decrypt every file and check it against its digest. With `into`, write the files there."""
    for path in (_custody_key(state), _key_file(state, run), _ciphertext(state, run)):
        if not path.exists():
            raise Refusal(Reason.QUARANTINE_DAMAGED, f"{path.name} is missing.")
    try:
        key = unseal(read_key(_custody_key(state)), _key_file(state, run).read_bytes(), run.ref)
        with _ciphertext(state, run).open("rb") as sealed:
            for entry in run.files:
                chunks = _chunks(sealed, key, run, entry)
                if into is None:
                    sum(map(len, chunks))
                    continue
                with replacing(into / entry.name) as draft, draft.open("wb") as file:
                    file.writelines(chunks)
    except Refusal:
        raise Refusal(Reason.QUARANTINE_DAMAGED) from None


def _chunks(sealed: BinaryIO, key: bytes, run: Run, entry: Entry) -> Iterator[bytes]:
    sha256 = hashlib.sha256()
    for offset in range(0, entry.size, CHUNK_BYTES):
        length = NONCE_BYTES + min(CHUNK_BYTES, entry.size - offset) + TAG_BYTES
        chunk = unseal(key, sealed.read(length), digest(run.ref, entry.name, str(offset)))
        sha256.update(chunk)
        yield chunk
    if sha256.hexdigest() != entry.sha256:
        raise Refusal(Reason.QUARANTINE_DAMAGED)


def find(state: State, ref: str | None) -> Run:
    """The one named. Else the oldest that has not been deleted, or else the latest."""
    runs = [run for run in all_runs(state) if run.files and ref in (None, run.ref)]
    if not runs:
        raise Refusal(Reason.QUARANTINE_MISSING)
    return next((run for run in runs if run.custody is not Custody.DELETED), runs[-1])


def archive_digest(run: Run) -> str:
    return digest(*(entry.canonical() for entry in run.files))


def export(state: State, run: Run, output: Path) -> Run:
    _require_retained(run)
    if output.resolve().is_relative_to(state.folder.resolve()):
        raise Refusal(Reason.FILE_UNUSABLE, "--output must be outside the state folder.")
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise Refusal(Reason.FILE_UNUSABLE, "--output must be a new or empty folder.")
    unseal_files(state, run, output)
    return _revise(
        state, run, export_receipt=digest("export", run.ref, str(run.revision), archive_digest(run))
    )


def waive_export(state: State, run: Run) -> Run:
    _require_retained(run)
    return _revise(state, run, export_waiver=digest("waiver", run.ref, str(run.revision)))


def challenge(state: State, run: Run, now: float) -> Run:
    _require_retained(run)
    if run.phase is not Phase.COMPLETED:
        raise Refusal(Reason.MIGRATION_PHASE, "Confirm the cutover first.")
    if not (run.export_receipt or run.export_waiver):
        raise Refusal(Reason.EXPORT_REQUIRED)
    return save(state, run, challenge=secrets.token_hex(16), challenged_at=now)


def phrase(run: Run) -> str:
    return f"DELETE QUARANTINE {run.ref} REVISION {run.revision} CHALLENGE {run.challenge}"


def begin_deletion(state: State, run: Run, typed: str | None, now: float) -> Run:
    if run.custody is Custody.RETAINED:
        fresh = run.challenge and 0 <= now - run.challenged_at < CHALLENGE_SECONDS
        if not fresh or (typed or "").split() != phrase(run).split():
            raise Refusal(Reason.CHALLENGE_REQUIRED)
        run = _revise(state, run, custody=Custody.DELETING)
    return finish_deletion(state, run)


def finish_deletion(state: State, run: Run) -> Run:
    """The key goes first, so whatever an interruption leaves cannot be read."""
    if run.custody is Custody.RETAINED:
        raise Refusal(Reason.CHALLENGE_REQUIRED)
    if run.custody is Custody.DELETED:
        return run
    for path in (_key_file(state, run), _ciphertext(state, run)):
        path.unlink(missing_ok=True)
        sync(path.parent)
    receipt = digest("deletion", run.ref, str(run.revision), archive_digest(run))
    return _revise(state, run, custody=Custody.DELETED, deletion_receipt=receipt)


def remains(state: State, run: Run) -> dict[str, bool]:
    return {
        "key_present": _key_file(state, run).exists(),
        "ciphertext_present": _ciphertext(state, run).exists(),
    }


def _require_retained(run: Run) -> None:
    if run.custody is not Custody.RETAINED:
        raise Refusal(Reason.QUARANTINE_MISSING)


def _revise(state: State, run: Run, **changes: object) -> Run:
    """Any change of custody ends the challenge that was open."""
    return save(state, run, revision=run.revision + 1, challenge=None, **changes)
