"""Runs a measurement inside a scratch install, under its host's Python and with the rig's environment."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from checkout import ROOT
from rig import bundle
from rig.process import inherited
from rig.real import AgentZero, write
from rig.standin.launch import StandIn

PLUGIN = "usr/plugins/dspy_rlm"
RESULT = "result.json"
NO_SERVER = "http://model.invalid/v1"  # the scripted model answers within the process


def in_scratch_install(measure: Callable[..., dict[str, Any]], *arguments: object) -> dict[str, Any]:
    """`measure` imports the host and the plugin itself: both find their folders as they load."""
    started, real = time.monotonic(), AgentZero.given()
    with tempfile.TemporaryDirectory(prefix="faults-") as home:
        Path(home).chmod(0o755)
        root = Path(home, "a0").resolve()
        variables = (real or StandIn()).prepare(root, NO_SERVER, "chat")
        variables |= {"HOME": home, "DSPY_RLM_WORKER_VENV": os.devnull, "PYTHONPATH": str(ROOT / "scripts")}
        bundle.copy_plugin(root / PLUGIN)
        write(root / "usr/.env", "AUTH_LOGIN=rig\nAUTH_PASSWORD=rig\n")
        call = json.dumps([measure.__module__, measure.__name__, *arguments])
        command = [real.python if real else sys.executable, "-c", f"import {__name__} as m; m._enter()", call]
        if subprocess.run(
            command, cwd=root, env=inherited() | variables, stdout=subprocess.DEVNULL
        ).returncode:
            sys.exit("The benchmark stopped before it had a result.")
        result: dict[str, Any] = json.loads((root / RESULT).read_bytes())
    took = {"wall_seconds": round(time.monotonic() - started), "cpu_seconds": round(sum(os.times()[:4]))}
    return {"host": "real" if real else "stand-in", **result, **took}


def _enter() -> None:
    del os.environ["PYTHONPATH"]  # the plugin's own subprocesses must not see the rig
    sys.modules["usr.plugins.dspy_rlm"].__path__ = [str(Path.cwd() / PLUGIN)]
    module, name, *arguments = json.loads(sys.argv.pop())
    Path(RESULT).write_text(json.dumps(getattr(import_module(module), name)(*arguments)))
