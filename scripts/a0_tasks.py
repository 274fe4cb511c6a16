#!/usr/bin/env python3
"""Check task files, score models on them and train prompt patches: `a0_tasks.py --help`."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from typing import TYPE_CHECKING

import environment
from checkout import ROOT

if TYPE_CHECKING:
    from usr.plugins.dspy_rlm.helpers.tasks.scoring import Tested

HOST = ROOT.parent.parent.parent


def connect(arguments: Namespace) -> "Tested":
    """The model at --base-url, or else that of the Agent Zero in which the plugin is installed."""
    from benchmarks.model_agent import tested
    from usr.plugins.dspy_rlm.helpers.reasons import Reason, Refusal

    if arguments.base_url and arguments.model:
        return tested(arguments.base_url, arguments.model, arguments.grader, arguments.max_tokens)
    if arguments.base_url or arguments.model or not (HOST / "agent.py").exists():
        raise Refusal(Reason.SCHEMA_INVALID, "Give both --base-url and --model.")
    sys.path.insert(0, str(HOST))
    for package in ("usr", "usr.plugins"):
        sys.modules[package].__path__ = [str(HOST.joinpath(*package.split(".")))]
    try:
        with redirect_stdout(sys.stderr):
            from usr.plugins.dspy_rlm.helpers.host import standalone

            return standalone.connect(arguments.project, arguments.grader, arguments.max_tokens)
    except ModuleNotFoundError:
        raise Refusal(Reason.SCHEMA_INVALID, "Use Agent Zero's Python, or --base-url and --model.") from None


if __name__ == "__main__":
    environment.require("pydantic", "pydantic_core", "yaml", "cryptography", "psutil")
    from usr.plugins.dspy_rlm.helpers.cli import bench, training
    from usr.plugins.dspy_rlm.helpers.cli.main import Parser, dispatch

    parser = Parser(prog="a0_tasks.py", description="Teach and test Agent Zero with your own tasks.")
    parser.set_defaults(connect=connect, worker_home=environment.CACHE)
    sys.exit(dispatch(parser, bench.SUBCOMMANDS | training.SUBCOMMANDS, sys.argv[1:]))
