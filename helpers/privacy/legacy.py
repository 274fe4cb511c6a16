"""The files that the original plugin leaves in `state/`."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from ..store.database import belongs_to_another
from ..store.manifest import read_manifest
from ..store.state import OWN_SUFFIX, STORE_NAME, State
from ..values import Value

RUNTIME = "dspy_rlm_runtime.sqlite"
TRACES = "traces.jsonl"
CACHES = ("runtime_state.json", "compiled_guidance.json")
COMPANIONS = ("-wal", "-shm", "-journal")  # SQLite keeps these beside a database


class Entry(Value):
    name: str  # relative to the state folder
    size: int
    sha256: str

    @property
    def holds_data(self) -> bool:
        """A WAL's index changes whenever anyone reads the database."""
        return not self.name.endswith("-shm")


def legacy_files(state: State) -> list[str]:
    """Their names, with any copies that were left beside them. Reads only headers."""

    def named_like(name: str) -> Iterator[Path]:
        return state.folder.glob(f"{Path(name).stem}*{Path(name).suffix}*")

    paths = [path for name in (RUNTIME, TRACES, *CACHES) for path in named_like(name)]
    for taken in filter(belongs_to_another, {state.folder / state.store_name, *named_like(STORE_NAME)}):
        paths += [Path(f"{taken}{suffix}") for suffix in ("", *COMPANIONS)]
    paths += [path for path in state.generations.rglob("*") if OWN_SUFFIX not in path.name]
    if read_manifest(state.manifest) is None and state.manifest.parent == state.folder:
        paths.append(state.manifest)
    return sorted(path.relative_to(state.folder).as_posix() for path in paths if path.is_file())


def entry_of(folder: Path, name: str) -> Entry:
    with (folder / name).open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        return Entry(name=name, size=file.tell(), sha256=sha256)


def changed_files(state: State, entries: tuple[Entry, ...]) -> list[str]:
    """The legacy files that hold something which these entries do not."""
    now = (entry_of(state.folder, name) for name in legacy_files(state))
    return [entry.name for entry in now if entry.holds_data and entry.size and entry not in entries]
