#!/usr/bin/env python3
"""Inspect and recover the plugin from a shell. It needs no running host: `a0_local_authority.py --help`."""

import sys

import environment

if __name__ == "__main__":
    environment.require("cryptography", "pydantic", "pydantic_core", "yaml", "psutil")
    from usr.plugins.dspy_rlm.helpers.cli.main import main

    sys.exit(main(sys.argv[1:]))
