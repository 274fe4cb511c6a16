"""The Deno sandbox in which RLM runs a model's code. It reads its own runtime and nothing else.

`python -m helpers.worker.sandbox fetch` fills Deno's cache, and `check` proves that it works offline.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import dspy
import gepa
from deno import find_deno_bin  # type: ignore[import-not-found]

HERE = Path(__file__).resolve().parent
RUNNER = Path(dspy.__file__).resolve().parent / "primitives" / "runner.js"
CACHE = Path(os.environ["DENO_DIR"]).resolve()
IMPORT_MAP = CACHE / "imports.json"
PINNED = [
    *("--no-config", "--no-remote", "--node-modules-dir=false", "--frozen"),
    *(f"--import-map={IMPORT_MAP}", f"--lock={HERE / 'deno.lock'}"),
]
HEAP = "--v8-flags=--wasm-max-mem-pages=4096"  # 256 MB, past which the code gets a MemoryError


def interpreter() -> dspy.PythonInterpreter:
    deno = [find_deno_bin(), "run", *PINNED, "--cached-only", HEAP, f"--allow-read={CACHE}"]
    # The runner takes the variables to pass in (none), and a folder to give up once it has started.
    return dspy.PythonInterpreter([*deno, str(RUNNER), "", f"--dspy-deno-dir={CACHE}"])


def fetch() -> None:
    (remote,) = re.findall(r'^import .* from "(https:.*)";', RUNNER.read_text("utf-8"), re.MULTILINE)
    CACHE.mkdir(exist_ok=True)
    shutil.copy(HERE / "lines.js", CACHE)
    IMPORT_MAP.write_text(json.dumps({"imports": {remote: "./lines.js"}}), "utf-8")
    subprocess.run([find_deno_bin(), "cache", *PINNED, RUNNER], check=True)


def check() -> None:
    with interpreter() as sandbox:
        if sandbox("print(6 * 7)").strip() != "42":
            sys.exit("The sandbox gave a wrong answer.")
    print(dspy.RLM, gepa.optimize)


if __name__ == "__main__":
    {"fetch": fetch, "check": check}[sys.argv[1]]()
