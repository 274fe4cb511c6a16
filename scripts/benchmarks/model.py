"""Runs one search on a real model, then the holdout drills with its guidance, a placebo and none."""

import argparse
import json
import random
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import Any

from benchmarks.model_agent import MAX_OUTPUT, Endpoint
from benchmarks.search.ours import Metered, worker_environment
from usr.plugins.dspy_rlm.helpers.evidence.summary import SafeView, StepView
from usr.plugins.dspy_rlm.helpers.guidance.catalogue import estimate_tokens
from usr.plugins.dspy_rlm.helpers.guidance.profile import HEADING, NULL
from usr.plugins.dspy_rlm.helpers.replay.case import Case, Partition
from usr.plugins.dspy_rlm.helpers.replay.comparison import sample
from usr.plugins.dspy_rlm.helpers.replay.drills import drills, search_cases
from usr.plugins.dspy_rlm.helpers.replay.model import Outage
from usr.plugins.dspy_rlm.helpers.replay.play import Played, play
from usr.plugins.dspy_rlm.helpers.search.budget import Budget, Cost, Price, job_cap
from usr.plugins.dspy_rlm.helpers.search.job import Models, search
from usr.plugins.dspy_rlm.helpers.search.protocol import Ask
from usr.plugins.dspy_rlm.helpers.search.report import Report
from usr.plugins.dspy_rlm.helpers.search.supervisor import Worker
from usr.plugins.dspy_rlm.helpers.settings import Settings, parse

FILLER = """
- Take pride in your work, and treat each person's time as valuable.
- Stay calm and courteous, whatever the subject may be.
- Good work comes from steady attention and an open mind.
- Remember that people come from many places and have many interests."""
RESAMPLES = 10_000


def placebo(guidance: str) -> str:
    """As many characters under the same heading, with nothing about tools or format."""
    return (HEADING + FILLER * (len(guidance) // len(FILLER) + 1))[: len(guidance)]


def difference(cases: Sequence[Case], ours: Sequence[Played], theirs: Sequence[Played]) -> dict[str, Any]:
    """Points of success gained, with a 95% interval from resampling whole families, whose cases are alike."""
    changes = [a.passed - b.passed for a, b in zip(ours, theirs, strict=True)]
    families = defaultdict(list)
    for case, change in zip(cases, changes, strict=True):
        families[case.family].append(change)
    groups, chance = list(families.values()), random.Random(0)

    def points(drawn: Sequence[Sequence[int]]) -> float:
        return round(100 * sum(map(sum, drawn)) / sum(map(len, drawn)), 1)

    spread = sorted(points(chance.choices(groups, k=len(groups))) for _ in range(RESAMPLES))
    interval = [spread[RESAMPLES // 40], spread[-1 - RESAMPLES // 40]]
    return {
        "points": points(groups),
        "interval": interval,
        "won": changes.count(1),
        "lost": changes.count(-1),
    }


def run_search(model: Endpoint, view: SafeView, settings: Settings) -> tuple[Report, int]:
    """The model is its own analyst. The budget is charged as if it had Agent Zero's whole prompt."""
    budget = Budget(job_cap(settings), Cost())

    def analyst(request: Ask) -> str:
        settle = budget.reserve(estimate_tokens(request.canonical()), MAX_OUTPUT, Price())
        reply = model.complete(request.turns)
        settle(estimate_tokens(reply))
        return reply

    report = search(
        view,
        NULL,
        lambda profile: len(profile.guidance) <= settings.prompt.max_injected_chars,
        models=Models(Metered(model, budget), analyst),
        budget=budget,
        worker=Worker(worker_environment(), settings.optimization.max_compile_seconds, Event()),
        settings=settings,
    )
    return report, budget.spent.calls


def measure(model: Endpoint, settings: Settings, size: int, parallel: int) -> dict[str, Any]:
    def play_all(cases: Sequence[Case], guidance: str) -> list[Played]:
        with ThreadPoolExecutor(parallel) as pool:
            return list(pool.map(lambda case: play(case, guidance, model), cases))

    # One drill from each family that search may see stands in for the chats that it would learn from.
    chats = play_all([case for case in search_cases() if case.id.endswith(".1")], "")
    view = SafeView(messages=tuple((StepView(kind=each.mistake, succeeded=each.passed),) for each in chats))
    report, search_calls = run_search(model, view, settings)
    print(f"Search: {report.canonical()}", file=sys.stderr)
    guidance = report.candidate.profile.guidance if report.candidate else ""

    cases = sample(drills(Partition.HOLDOUT), size, seed="")
    arms = {"none": "", "guidance": guidance, "placebo": placebo(guidance)}
    played = {arm: play_all(cases, text) for arm, text in arms.items()}
    return {
        "model": model.name,
        "search": report.model_dump(mode="json"),
        "cases": len(cases),
        "passed": {arm: sum(each.passed for each in results) for arm, results in played.items()},
        "mistakes": {arm: sum(bool(each.mistake) for each in results) for arm, results in played.items()},
        "gain": {arm: difference(cases, played["guidance"], played[arm]) for arm in ("none", "placebo")},
        "calls": search_calls + sum(each.calls for results in (chats, *played.values()) for each in results),
    }


def show(result: Mapping[str, Any]) -> None:
    found, replay = result["search"]["candidate"], result["search"]["replay"]
    print(
        f"Found by {found['engine']}:\n{found['profile']['guidance']}" if found else "No guidance was found."
    )
    print(f"Replay: {replay['reason'] if replay else result['search']['reason']}\n")
    for arm, passed in result["passed"].items():
        print(f"{arm:9}{passed:3} of {result['cases']} passed, {result['mistakes'][arm]} ended in a mistake")
    for arm, gain in result["gain"].items():
        low, high = gain["interval"]
        print(
            f"Over {arm}: {gain['points']:+} points ({low} to {high}), won {gain['won']}, lost {gain['lost']}"
        )
    print(f"{result['calls']} model calls")


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main(args: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench model", description=__doc__)
    parser.add_argument("--base-url", required=True, help="usually ends in /v1; a key goes in MODEL_API_KEY")
    parser.add_argument("--model", required=True)
    parser.add_argument("--settings", type=json.loads, default={}, help="plugin settings, as JSON")
    parser.add_argument("--cases", type=count, default=sys.maxsize, help="play only this many holdout drills")
    parser.add_argument("--parallel", type=count, default=1, help="drills to play at once")
    parser.add_argument("--replies", type=Path, help="a folder that keeps replies, so that a run can resume")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(args)
    with tempfile.TemporaryDirectory() as scratch:
        model = Endpoint(options.base_url, options.model, options.replies or Path(scratch))
        try:
            result = measure(model, parse(options.settings), options.cases, options.parallel)
        except Outage as outage:
            print(outage, file=sys.stderr)
            return 1
    if options.json:
        print(json.dumps(result))
    else:
        show(result)
    return 0
