"""The worker's own Python environment: built once from the hash-locked pins, offline from then on."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from threading import Event
from typing import Literal

from ..values import Value, digest
from .processes import TICK, Group

if SUPPORTED := sys.platform != "win32":  # it needs file locks and process groups
    import fcntl

PLUGIN = Path(__file__).resolve().parents[2]
LOCK = PLUGIN / "requirements-gepa.lock"
SANDBOX_PINS = [PLUGIN / "helpers" / "worker" / name for name in ("deno.lock", "lines.js")]
# All that the downloads get from the host's variables: mirrors, proxies and certificates.
FOR_DOWNLOADS = re.compile(
    r"HOME|\w+_PROXY|(SSL|PIP|UV|NPM_CONFIG)_\w+|\w+_CA_(BUNDLE|CERTS)|DENO_CERT", re.IGNORECASE
)
STEP_SECONDS, STEP_MEGABYTES = 1200, 2048


class Step(StrEnum):
    FOLDER = "create_folder"
    VENV = "create_venv"
    UV = "install_uv"
    PACKAGES = "install_packages"
    SANDBOX = "fetch_sandbox"
    CHECK = "check_sandbox"


class Status(Value):
    state: Literal["missing", "building", "interrupted", "failed", "ready", "unsupported"]
    step: Step | None = None  # under way, or where the build ended

    @property
    def progress(self) -> float:
        return list(Step).index(self.step) / len(Step) if self.step else float(self.state == "ready")


class Marker(Value):
    pins: str
    status: Status


def usual_folder(host: Path, in_docker: bool) -> Path:
    """Not in the plugin's folder, where it would trip the host's watchdog and fill its backups."""
    usual = Path("/opt/dspy-rlm-worker-venv") if in_docker else host / "tmp"
    return Path(os.environ.get("DSPY_RLM_WORKER_VENV") or usual)


class Environment:
    """Keeps to its own subfolder of `folder`, so it is safe to name a folder that holds other things."""

    def __init__(self, folder: Path) -> None:
        self.home = folder.resolve() / "dspy_rlm_worker"
        self.log = self.home / "build.log"
        self._python = self.home / "venv" / "bin" / "python"
        self._marker = self.home / "status.json"
        pins = (path.read_text("utf-8") for path in (LOCK, *SANDBOX_PINS))
        self._pins = digest(*pins, sys.version, str(self.home))
        self.variables = {
            "HOME": str(self.home),
            "PATH": os.defpath,
            "PYTHONPATH": str(PLUGIN),
            "OPENBLAS_NUM_THREADS": "1",
            "DENO_DIR": str(self.home / "venv" / "deno"),
            "DENO_NO_UPDATE_CHECK": "1",
            "DENO_NO_PACKAGE_JSON": "1",
        }

    def command(self, module: str, *arguments: str) -> list[str]:
        return [str(self._python), "-sPB", "-X", "utf8", "-m", module, *arguments]

    def status(self, *, same_python: bool = True) -> Status:
        """Reads the marker and changes nothing. Only the host's Python can tell that a build is outdated."""
        if not SUPPORTED:
            return Status(state="unsupported")
        try:
            with self._locked(fcntl.LOCK_SH) as idle:
                marker = Marker.model_validate_json(self._marker.read_bytes())
        except (OSError, ValueError):
            return Status(state="missing") if self._writable() else Status(state="failed", step=Step.FOLDER)
        if (same_python and marker.pins != self._pins) or (
            marker.status.state == "ready" and not self._python.exists()
        ):
            return Status(state="missing")
        if marker.status.state == "building" and idle:
            return Status(state="interrupted", step=marker.status.step)
        return marker.status

    def build(self, cancel: Event, *, again: bool = False) -> Status:
        """Block until the environment is ready, a step fails, or `cancel` is set.

        A second builder waits for the first. A ready environment is kept, unless `again` is set.
        """
        if not (SUPPORTED and self._writable()):
            return self.status()
        self.home.mkdir(parents=True, exist_ok=True)
        while not cancel.is_set():
            with self._locked(fcntl.LOCK_EX) as mine:
                if mine:
                    if again or self.status().state != "ready":
                        self._mark(self._run_steps(cancel))
                    break
            cancel.wait(TICK)
        return self.status()

    def remove(self) -> None:
        """Cancel any build and job first."""
        shutil.rmtree(self.home, ignore_errors=True)

    def _writable(self) -> bool:
        nearest = next(path for path in (self.home, *self.home.parents) if os.access(path, os.F_OK))
        return nearest.is_dir() and os.access(nearest, os.W_OK)

    def _run_steps(self, cancel: Event) -> Status:
        uv_pin = self.home / "uv.txt"
        uv_pin.write_text(re.findall(r"^uv==(?:.*\\\n)*.*", LOCK.read_text("utf-8"), re.MULTILINE)[0])
        verified = ("--require-hashes", "--only-binary=:all:")
        sync = ("--no-cache", "--compile-bytecode", f"--python={self._python}", str(LOCK))
        commands = {
            Step.VENV: [sys.executable, "-I", "-m", "venv", "--clear", str(self.home / "venv")],
            Step.UV: self.command("pip", "install", *verified, "--no-cache-dir", "-r", str(uv_pin)),
            Step.PACKAGES: self.command("uv", "pip", "sync", *verified, *sync),
            Step.SANDBOX: self.command("helpers.worker.sandbox", "fetch"),
            Step.CHECK: self.command("helpers.worker.sandbox", "check"),
        }
        online = {name: value for name, value in os.environ.items() if FOR_DOWNLOADS.fullmatch(name)}
        online["DENO_TLS_CA_STORE"] = "mozilla,system"
        with self.log.open("wb") as log:
            for step, command in commands.items():
                self._mark(Status(state="building", step=step))
                with Group(
                    command,
                    variables=self.variables if step is Step.CHECK else self.variables | online,
                    folder=self.home,
                    seconds=STEP_SECONDS,
                    megabytes=STEP_MEGABYTES,
                    cancel=cancel,
                    log=log,
                ) as group:
                    if group.process.wait():
                        return Status(state="interrupted" if cancel.is_set() else "failed", step=step)
        return Status(state="ready")

    def _mark(self, status: Status) -> None:
        draft = self._marker.with_suffix(".new")
        draft.write_text(Marker(pins=self._pins, status=status).canonical(), "utf-8")
        draft.replace(self._marker)

    @contextmanager
    def _locked(self, mode: int) -> Iterator[bool]:
        """Whether the lock on the folder was free. The system releases it if its holder dies."""
        handle = os.open(self.home, os.O_RDONLY)
        try:
            try:
                fcntl.flock(handle, mode | fcntl.LOCK_NB)
                free = True
            except BlockingIOError:
                free = False
            yield free
        finally:
            os.close(handle)
