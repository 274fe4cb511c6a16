"""The host's process, and everything that it starts."""

import os
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

# What a package installer needs. Nothing else is inherited, so no provider's key reaches the host.
INHERITED: tuple[str, ...] = (
    "PATH",
    "LANG",
    "LC_",
    "PIP_",
    "UV_",
    "NPM_CONFIG_",
    "SSL_CERT_",
    "XDG_CACHE_HOME",
    "DENO_",
)
INHERITED += ("NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def inherited() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.upper().startswith(INHERITED)}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Process:
    def __init__(self, folder: Path, log: Path, environment: dict[str, str]) -> None:
        self.folder = folder
        self.log = log
        self.environment = inherited() | {"PYTHONUNBUFFERED": "1", "PYTHONFAULTHANDLER": "1"} | environment
        self.current: subprocess.Popen[bytes] | None = None
        self._descendants: list[psutil.Process] = []

    @property
    def alive(self) -> bool:
        return self.current is not None and self.current.poll() is None

    def start(self, command: list[str]) -> None:
        with self.log.open("ab") as log:
            self.current = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def stop(self, *, kill: bool) -> None:
        """End the host alone. Its children are left, as in a real crash, until `close`."""
        if not self.current or not self.alive:
            return
        self._descendants += psutil.Process(self.current.pid).children(recursive=True)
        if not kill:
            self.current.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.current.wait(10)  # as long as `docker stop` waits
        self.current.kill()
        self.current.wait()

    def abort(self) -> None:
        """End the host, with the stack of each of its threads in the log."""
        if self.current and self.alive:
            self.current.send_signal(signal.SIGABRT)
            self.current.wait()

    def close(self) -> None:
        self.stop(kill=True)
        for process in self._descendants:
            with suppress(psutil.NoSuchProcess):
                for member in [*process.children(recursive=True), process]:
                    member.kill()
