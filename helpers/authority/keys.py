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


def ensure_key(path: Path) -> bytes:
    if not path.exists():
        path.parent.parent.mkdir(mode=0o700, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        # Linked into place once whole, so that a crash leaves no short key and a race leaves one key.
        with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft:
            draft.write(secrets.token_bytes(KEY_BYTES))
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                path.hardlink_to(draft.name)
    return read_key(path)


def ensure_keys(state: State) -> Keys:
    assignment = os.environ.get(ASSIGNMENT_KEY_VARIABLE, "").encode() or ensure_key(state.assignment_key)
    return Keys(Names(ensure_key(state.opaque_key)), ensure_key(state.issuer_key), assignment)


def read_names(state: State) -> Names:
    """For readers, which create nothing."""
    return Names(read_key(state.opaque_key))
