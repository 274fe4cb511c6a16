"""A note of how many facts are in memory alone, so that after a kill the next start can count them."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

WIDTH = 12  # digits


class Backlog:
    """It is needed when the store cannot be written, so it asks for no space and no permission then.

    Its files are made beforehand, held open and overwritten in place. They are not synced: they outlive the
    process, not the machine. One that cannot be written is passed over.
    """

    def __init__(self, waiting: Callable[[], int]) -> None:
        self._waiting = waiting
        self._files: dict[Path, int] = {}
        self._noted: int | None = None
        self._lock = threading.Lock()

    def open(self, *paths: Path) -> int:
        """Returns what an earlier process left noted."""
        left = 0
        with self._lock:
            for path in paths:
                with suppress(OSError, ValueError):
                    self._files[path] = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
                    left = max(left, int(os.read(self._files[path], WIDTH)))
            self._write(left)
        return left

    def note(self) -> None:
        with self._lock:
            if (waiting := self._waiting()) != self._noted:
                self._write(waiting)

    def remove(self) -> None:
        with self._lock:
            self._write(0)
            while self._files:
                path, file = self._files.popitem()
                with suppress(OSError):
                    os.close(file)
                    path.unlink()

    def _write(self, number: int) -> None:
        self._noted = number
        for file in self._files.values():
            with suppress(OSError):
                os.lseek(file, 0, os.SEEK_SET)
                os.write(file, b"%0*d" % (WIDTH, number))
