"""Safety Bypass for every project, with the standard library alone, so that it waits for no download."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser
from pathlib import Path

from checkout import ROOT


def attempt(argv: list[str]) -> None:
    """Set the marker and exit, if `argv` asks for no more. The plugin records it when it next runs."""
    if argv[:1] != ["safety-bypass"]:
        return
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--state", type=Path, nargs="?", default=ROOT / "state")
    given, others = parser.parse_known_args(argv[1:])
    if others or not (given.state and given.state.is_absolute() and (given.state / "authority").is_dir()):
        return
    marker = given.state / "safety-bypass" / "all"
    try:
        marker.parent.mkdir(exist_ok=True)
        marker.touch()
    except OSError as error:
        message = f"{error.strerror}: {error.filename}."
        sys.exit(json.dumps({"ok": False, "reason_code": "file_unusable", "message": message}))
    codes = ["safety_bypass_applied", "receipt_pending"]
    print(json.dumps({"ok": True, "state": codes[0], "reason_codes": codes, "covers": "every_project"}))
    sys.exit(0)
