"""Where everything under `state/` lives, and the Safety Bypass markers, which need no store."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

PLUGIN = Path(__file__).absolute().parents[2]
STORE_NAME = "dspy_rlm_v3.sqlite"
EVERY_PROJECT = "all"


class State(NamedTuple):
    folder: Path = PLUGIN / "state"
    store_name: str = STORE_NAME

    @property
    def store(self) -> Path:
        """The store's usual name, unless the original plugin had taken it."""
        return self.side_store if self.side_store.exists() else self.folder / self.store_name

    @property
    def side_store(self) -> Path:
        return (self.folder / self.store_name).with_suffix(".own.sqlite")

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
