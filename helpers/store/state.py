"""Where everything under `state/` lives, and the Safety Bypass markers, which need no store."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..reasons import Reason, Refusal
from .manifest import read_manifest

PLUGIN = Path(__file__).absolute().parents[2]
STORE_NAME = "dspy_rlm_v3.sqlite"
OWN_SUFFIX = ".own.sqlite"  # tells our stores from the original plugin's, in the folders that both use
EVERY_PROJECT = "all"
CUT_OVER = "cut-over"  # marks the folder of a migration once the store that it replaced may be gone


class State(NamedTuple):
    folder: Path = PLUGIN / "state"
    store_name: str = STORE_NAME
    manifest_given: Path | None = None

    @property
    def store(self) -> Path:
        """The generation that the manifest selects. Before cutover, the usual name unless it was taken."""
        if manifest := read_manifest(self.manifest):
            return self.generation(manifest.generation)
        if any(self.folder.glob(f"migration/*/{CUT_OVER}")):  # or an empty store would start, unnoticed
            raise Refusal(Reason.MANIFEST_INVALID)
        return self.side_store if self.side_store.exists() else self.folder / self.store_name

    @property
    def manifest(self) -> Path:
        return self.manifest_given or self.folder / "store-authority-manifest.json"

    @property
    def generations(self) -> Path:
        return self.folder / "safe-generations"

    def generation(self, ref: str) -> Path:
        return self.generations / f"{ref}{OWN_SUFFIX}"

    @property
    def backups(self) -> Path:
        return self.folder / "backups"

    @property
    def backlog(self) -> Path:
        return self.folder / "backlog"

    @property
    def side_store(self) -> Path:
        return (self.folder / self.store_name).with_suffix(OWN_SUFFIX)

    @property
    def opaque_key(self) -> Path:
        return self.folder / "authority" / "opaque-reference.key"

    @property
    def issuer_key(self) -> Path:
        return self.folder / "authority" / "issuer-root.secret"

    @property
    def assignment_key(self) -> Path:
        return self.folder / "authority" / "assignment.key"

    @property
    def issuer_profile(self) -> Path:
        return self.folder / "authority" / "issuer-profile.json"

    @property
    def grants(self) -> Path:
        return self.folder / "authority" / "project-grants"

    @property
    def revocations(self) -> Path:
        return self.folder / "authority" / "revocations"

    @property
    def _markers(self) -> Path:
        return self.folder / "safety-bypass"

    def bypassed(self) -> frozenset[str]:
        with suppress(FileNotFoundError, NotADirectoryError):
            return frozenset(os.listdir(self._markers))  # noqa: PTH208
        return frozenset()

    def set_bypass(self, project: str, on: bool) -> None:
        if on:
            self._markers.mkdir(parents=True, exist_ok=True)
            (self._markers / project).touch()
        else:
            (self._markers / project).unlink(missing_ok=True)

    def damaged_stores(self) -> int:
        return sum(1 for _ in self.folder.glob("*.damaged"))


def is_bypassed(project: str, markers: frozenset[str]) -> bool:
    return project in markers or EVERY_PROJECT in markers
