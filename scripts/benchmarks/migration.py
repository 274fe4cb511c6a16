"""The time and memory of a migration from the original plugin, which must grow no faster than its rows."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from checkout import ROOT
from rig import original
from usr.plugins.dspy_rlm.helpers.privacy.runs import CUTOVER_WORD

CHATS = 100
STEPS = {"start": ["migration-start"], "cutover": ["migration-confirm-cutover", "--confirm", CUTOVER_WORD]}
NOISE = 1.2


def measure(events: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        state = Path(folder, "usr/plugins/dspy_rlm/state")
        rows = original.write_runtime(state, events, chats=CHATS)
        result = {"rows": rows, "input_mb": round((state / original.RUNTIME).stat().st_size / 1e6, 1)}
        for name, words in STEPS.items():
            command = [
                sys.executable,
                str(ROOT / "scripts/a0_local_authority.py"),
                *words,
                f"--state={state}",
            ]
            started = time.monotonic()
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                assert process.stdout
                reply, usage = json.loads(process.stdout.read()), os.wait4(process.pid, 0)[2]
            assert sum(reply["disposition_counts"].values()) == rows
            result[f"{name}_wall_seconds"] = round(time.monotonic() - started, 1)
            result[f"{name}_cpu_seconds"] = round(usage.ru_utime + usage.ru_stime, 1)
            result[f"{name}_peak_mb"] = round(usage.ru_maxrss * 1024 / 1e6)
    return result


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench migration", description=__doc__)
    parser.add_argument("--rows", type=int, nargs=2, default=[100_000, 1_000_000], metavar=("FEW", "MANY"))
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args(argv)
    few, many = map(measure, sorted(arguments.rows))
    costs = [name for name in few if name.endswith(("cpu_seconds", "peak_mb"))]
    met = all(many[name] / few[name] <= NOISE * many["rows"] / few["rows"] for name in costs)
    if arguments.json:
        print(json.dumps({"sizes": [few, many], "met": met}))
    else:
        print(*(f"{name:24}{few[name]:12}{many[name]:12}" for name in few), sep="\n")
        print("It grows no faster than its rows." if met else "It grows faster than its rows.")
    return int(not met)
