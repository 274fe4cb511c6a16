"""Runs a command as a process group that ends with its limits, a cancel, or the death of the host."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import IO, Self

import psutil

from ..reasons import Reason

# Leads the group. Its input closes when the host dies, however it dies, and then it kills them all.
GUARD = ["/bin/sh", "-c", "read line; kill -KILL 0"]
TICK = 0.1


class Group:
    """A running command with all that it starts. Leaving the `with` block kills what is left."""

    def __init__(
        self,
        command: Sequence[str | Path],
        *,
        variables: Mapping[str, str],
        folder: Path,
        seconds: float,
        megabytes: int,
        cancel: Event,
        log: IO[bytes] | None = None,
    ) -> None:
        """Output goes to `log`; without one, the command talks through its standard input and output."""
        self.killed_for: Reason | None = None
        self._seconds, self._bytes, self._cancel = seconds, megabytes << 20, cancel
        self._waiting, self._over = False, Event()
        self._watcher = Thread(target=self._watch, name="dspy_rlm limits", daemon=True)
        self._guard = subprocess.Popen(GUARD, stdin=subprocess.PIPE, env={}, process_group=0)
        try:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL if log else subprocess.PIPE,
                stdout=log or subprocess.PIPE,
                stderr=log or subprocess.DEVNULL,
                env=variables,
                cwd=folder,
                process_group=self._guard.pid,
            )
        except OSError:
            self._guard.communicate()
            raise
        self._watcher.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._watcher.join()
        self._guard.communicate()
        with suppress(BrokenPipeError), self.process:  # closes its pipes and reaps it
            pass

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Stop the clock while the command waits for the host, so that a slow model is not its fault."""
        self._waiting = True
        try:
            yield
        finally:
            self._waiting = False

    def _watch(self) -> None:
        last = time.monotonic()
        while not (self.killed_for or self._over.wait(TICK)) and self.process.poll() is None:
            now = time.monotonic()
            self._seconds -= 0 if self._waiting else now - last
            last = now
            if self._cancel.is_set():
                self.killed_for = Reason.CANCELLED
            elif self._seconds < 0:
                self.killed_for = Reason.TIME_LIMIT
            elif self._memory() > self._bytes:
                self.killed_for = Reason.MEMORY_LIMIT
        # The guard is not reaped yet, so its number cannot have gone to another group.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._guard.pid, signal.SIGKILL)

    def _memory(self) -> int:
        try:
            first = psutil.Process(self.process.pid)
            return sum(each.memory_info().rss for each in (first, *first.children(recursive=True)))
        except psutil.Error:  # one of them has just ended
            return 0
