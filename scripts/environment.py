"""Builds the hash-locked environment that the scripts run in. Needs the standard library only."""

from __future__ import annotations

import hashlib
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from checkout import ROOT

# Not in the checkout: inside Agent Zero, a venv there would trip the plugin watchdog and fill backups.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dspy_rlm"
HOST_PYTHON = Path("/opt/venv-a0/bin/python")  # in Agent Zero's Docker image


def enter(lock: Path = ROOT / "requirements-dev.lock") -> None:
    """Restart the running script inside the environment of `lock`, unless it is there already."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Python 3.11 or later is needed.")
    pins = lock.read_text(encoding="utf-8")
    home = CACHE / hashlib.sha256((pins + sys.version).encode()).hexdigest()[:16]
    if Path(sys.prefix).resolve() == home.resolve():
        return
    python = home / "bin" / "python"
    if not (home / "ready").exists():
        print(f"Setting up {home} (once)...", file=sys.stderr)
        uv_pin = home / "uv.txt"
        _run(sys.executable, "-m", "venv", "--clear", home)
        uv_pin.write_text(re.findall(r"^uv==(?:.*\\\n)*.*", pins, re.MULTILINE)[0], encoding="utf-8")
        _run(python, "-m", "pip", "install", "-qq", "--require-hashes", "-r", uv_pin)
        _run(python, "-m", "uv", "pip", "sync", "-q", "--require-hashes", "--python", python, lock)
        (home / "ready").touch()
    os.execv(python, [str(python), *sys.argv])


def has(*modules: str) -> bool:
    return sys.version_info >= (3, 11) and all(map(find_spec, modules))


def require(*modules: str) -> None:
    """Go on under this Python if it has `modules`, else under Agent Zero's, else in a locked environment."""
    if has(*modules):
        return
    if HOST_PYTHON.exists() and Path(sys.prefix) != HOST_PYTHON.parents[1]:
        os.execv(HOST_PYTHON, [str(HOST_PYTHON), *sys.argv])
    enter(ROOT / "requirements-migration.lock")


def _run(*command: str | Path) -> None:
    if subprocess.run(command, stdout=sys.stderr).returncode:
        sys.exit(f"Set-up failed at: {' '.join(map(str, command))}")
