"""The install's keys, in owner-only files under `state/authority`."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..evidence.facts import Names
from ..reasons import Reason, Refusal
from ..store.state import State

KEY_BYTES = 32
ASSIGNMENT_KEY_VARIABLE = "DSPY_RLM_CANARY_ASSIGNMENT_KEY"


class Keys(NamedTuple):
    names: Names
    issuer: bytes
    assignment: bytes


def read_key(path: Path) -> bytes:
    try:
        key = path.read_bytes()
    except OSError:
        key = b""
    if len(key) < KEY_BYTES:
        raise Refusal(Reason.KEY_UNUSABLE, f"It is {path.name}.")
    return key


def create_private(path: Path, content: bytes) -> None:
    """Write an owner-only file in owner-only folders, unless it is there already."""
    for folder in reversed(path.parents):
        if not folder.exists():
            folder.mkdir(mode=0o700, exist_ok=True)
    # Linked into place once whole, so that a crash leaves no short file and a race leaves one winner.
    with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft:
        draft.write(content)
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            path.hardlink_to(draft.name)


def is_private(path: Path) -> bool:
    return not path.stat().st_mode & 0o077


def ensure_key(path: Path) -> bytes:
    if not path.exists():
        create_private(path, secrets.token_bytes(KEY_BYTES))
    with suppress(OSError):  # some mounts have no modes; `doctor` says so
        for each, mode in ((path.parent, 0o700), (path, 0o600)):
            if not is_private(each):  # as after a restore from a backup
                each.chmod(mode)
    return read_key(path)


def ensure_keys(state: State) -> Keys:
    assignment = os.environ.get(ASSIGNMENT_KEY_VARIABLE, "").encode() or ensure_key(state.assignment_key)
    return Keys(Names(ensure_key(state.opaque_key)), ensure_key(state.issuer_key), assignment)


def read_names(state: State) -> Names:
    """For readers, which create nothing."""
    return Names(read_key(state.opaque_key))
