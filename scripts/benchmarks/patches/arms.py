"""Trains a patch on the sample set with a real model, beside plain gepa.optimize with as many plays."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from threading import Event
from typing import Any

import checkout
from benchmarks.patches.sample import Counted, trainer_on
from environment import CACHE
from usr.plugins.dspy_rlm.helpers.reasons import Reason, Refusal
from usr.plugins.dspy_rlm.helpers.replay.model import Outage
from usr.plugins.dspy_rlm.helpers.search.environment import Environment
from usr.plugins.dspy_rlm.helpers.search.supervisor import Worker
from usr.plugins.dspy_rlm.helpers.settings import Settings
from usr.plugins.dspy_rlm.helpers.tasks.edits import PLAYS
from usr.plugins.dspy_rlm.helpers.tasks.task import Split


def ours(environment: Environment, endpoint: list[str], plays: int) -> tuple[str, int]:
    model, longest = Counted(*endpoint), Settings().prompt.max_injected_chars
    try:
        text = trainer_on(model).evolve("", Worker(environment, 600, Event()), plays, longest)
    except Refusal as refusal:
        if refusal.reason is not Reason.TRAINING_NO_GAIN:
            raise
        text = ""
    return text, len(model.asked)


def plain(environment: Environment, endpoint: list[str], plays: int) -> Any:
    command = environment.command("benchmarks.patches.plain", str(plays), *endpoint)
    return json.loads(
        subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(checkout.ROOT / "scripts")})
    )


def compare(args: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench patches", description=__doc__)
    parser.add_argument("--base-url", required=True, help="usually ends in /v1; a key goes in MODEL_API_KEY")
    parser.add_argument("--model", required=True)
    parser.add_argument("--plays", type=int, default=PLAYS)
    parser.add_argument("--replies", help="a folder that keeps replies, so that a run can resume")
    options = parser.parse_args(args)
    environment = Environment(CACHE)
    environment.build(Event())
    with tempfile.TemporaryDirectory() as scratch:
        endpoint = [options.base_url, options.model, options.replies or scratch]
        for arm in (ours, plain):
            try:
                text, calls = arm(environment, endpoint, options.plays)
                lane = trainer_on(Counted(*endpoint)).lane(Split.TEST, text)
            except Outage as outage:
                print(outage, file=sys.stderr)
                return 1
            print(f"{arm.__name__}: {calls} calls; test split {lane}, p = {lane.p:.2g}\n{text!r}", flush=True)
    return 0
