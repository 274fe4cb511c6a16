"""Times the import of large task files, and simulates the trial that a patch takes."""

import argparse
import csv
import io
import json
import tempfile
import time
from pathlib import Path
from random import Random
from statistics import median

import yaml

from usr.plugins.dspy_rlm.helpers.authority.grants import Holder
from usr.plugins.dspy_rlm.helpers.evidence.kinds import Kind
from usr.plugins.dspy_rlm.helpers.evidence.outcome import Outcome
from usr.plugins.dspy_rlm.helpers.lifecycle import fixtures
from usr.plugins.dspy_rlm.helpers.lifecycle.commands import act
from usr.plugins.dspy_rlm.helpers.lifecycle.desk import Desk
from usr.plugins.dspy_rlm.helpers.settings import Settings
from usr.plugins.dspy_rlm.helpers.store.state import State
from usr.plugins.dspy_rlm.helpers.tasks import files
from usr.plugins.dspy_rlm.helpers.trials.plan import Purpose, make_plan
from usr.plugins.dspy_rlm.helpers.trials.sequential import Tally, Verdict, record, share, verdict

TARGET_SECONDS = 5  # for 10,000 tasks
RUNS = 300


def written(suffix: str, count: int) -> bytes:
    rows = [
        {
            "id": f"t{n}",
            "instruction": f"Summarise order {n}. " * 5,
            "reference": str(n),
            "context": "Paid. " * 25,
        }
        for n in range(count)
    ]
    if suffix == "csv":
        table = io.StringIO()
        csv.writer(table).writerows([rows[0], *(row.values() for row in rows)])
        return table.getvalue().encode()
    if suffix == "yaml":
        return yaml.dump(rows, Dumper=yaml.CSafeDumper).encode()
    return (json.dumps(rows, indent=1) if suffix == "json" else "\n".join(map(json.dumps, rows))).encode()


def import_seconds(suffix: str, count: int) -> tuple[float, float]:
    """From bytes to admitted and encrypted fixtures: by the clock, and of processor time."""
    data, project = written(suffix, count), "0" * 32
    with tempfile.TemporaryDirectory() as folder:
        desk = Desk(State(Path(folder)), Settings(), time.time())
        began = time.perf_counter(), time.process_time()
        handle = fixtures.stage(
            desk.state, project, files.read(f"t.{suffix}", data), "operator_authored", desk.now
        )
        for action in ("fixture_draft", "fixture_review", "fixture_admit"):
            with desk.writing() as install:
                act(install, Holder.PERSON, action, project, project, None, handle)
        return time.perf_counter() - began[0], time.process_time() - began[1]


def patch_trial(purpose: Purpose, rates: tuple[float, float], seed: int) -> tuple[Verdict, int]:
    """`rates` are the shares of messages with a mistake, without the patch and with it."""
    draw, tally = Random(seed), Tally()
    plan = make_plan(purpose, (), [], alpha=0.05, opening_share=0.1, min_per_arm=10, no_harm=True)
    while not (result := verdict(plan, tally)):
        treated = draw.random() < (p := share(plan, tally))
        mistakes = {Kind.UNKNOWN_TOOL: 1} if draw.random() < rates[treated] else {}
        tally = record(plan, tally, treated, p, Outcome(steps=3, work=2, tokens=9000, mistakes=mistakes))
    return result, tally.messages


def main(args: list[str]) -> int:
    argparse.ArgumentParser(prog="scripts/bench tasks", description=__doc__).parse_args(args)
    slowest = 0.0
    for suffix in ("json", "jsonl", "yaml", "csv"):
        times = {count: import_seconds(suffix, count) for count in (5000, 10_000, 20_000)}
        print(suffix, *(f"| {n:,} tasks: {wall:.1f} s ({cpu:.1f} s CPU)" for n, (wall, cpu) in times.items()))
        slowest = max(slowest, times[10_000][0])
    for rates in ((0, 0), (0.1, 0.1), (0.3, 0.3), (0.1, 0.15), (0.1, 0.25), (0.3, 0.45)):
        results = [patch_trial(Purpose.TRIAL, rates, seed) for seed in range(RUNS)]
        passed = sum(result.promotes for result, _ in results) / RUNS
        print(
            f"mistakes {rates}: {passed:.0%} pass, median {median(size for _, size in results):.0f} messages"
        )
    return int(slowest >= TARGET_SECONDS)
