#!/usr/bin/env python3
"""Inspect and recover the plugin from a shell. It needs no running host: `a0_local_authority.py --help`."""

import sys

import bare_bypass
import environment

LIBRARIES = ("cryptography", "pydantic", "pydantic_core", "yaml", "psutil")

if __name__ == "__main__":
    if not (environment.has(*LIBRARIES) or environment.HOST_PYTHON.exists()):
        bare_bypass.attempt(sys.argv[1:])
    environment.require(*LIBRARIES)
    from usr.plugins.dspy_rlm.helpers.cli.main import main

    sys.exit(main(sys.argv[1:]))
