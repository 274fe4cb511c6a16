"""Kills real processes and starves them of disk, locks, time and a model, then checks what survived."""

import argparse
import json
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, cycle, islice, zip_longest
from typing import Any

from benchmarks.faults.scratch import in_scratch_install

Case = tuple[str, str, Callable[[], Any]]  # the kind of fault, which one, and how to run it


def _cases(runs: int, only: list[str] | None, draw: random.Random) -> tuple[Iterator[Case], int]:
    """One of each kind, then the other commit points, then the random faults. Also counts the points."""
    from benchmarks.faults.hardships import HARDSHIPS
    from benchmarks.faults.kills import OPERATIONS

    kinds: list[list[Case]] = []
    points = set()
    for name, operation in OPERATIONS.items():
        if not only or name in only:
            draw.shuffle(kills := operation.points())
            kinds.append([(name, " ".join(kill), partial(operation.run, kill)) for kill in kills])
            points |= {(name, kill.point) for kill in kills}
    random_ones: list[Case] = []
    for name, (run, share) in HARDSHIPS.items():
        if not only or name in only:
            kinds.append([case := (name, "", partial(lambda run: run(random.Random(draw.random())), run))])
            random_ones += [case] * share
    in_turns = filter(None, chain.from_iterable(zip_longest(*kinds)))
    return islice(chain(in_turns, cycle(random_ones)), runs), len(points)


def _measure(runs: int, only: list[str] | None, seed: int) -> dict[str, Any]:
    from benchmarks.faults import stages
    from benchmarks.faults.forks import Violation
    from rig.host import HostError

    stages.prepare()
    cases, points = _cases(runs, only, random.Random(seed))
    kinds, hit, broken, torn, lost = Counter[str](), set(), [], 0, 0.0
    for name, which, run in cases:
        kinds[name] += 1
        if kinds.total() % 50 == 0:
            print(f"Run {kinds.total()} of {runs}", file=sys.stderr)
        try:
            result = run()
        except (Violation, HostError) as violation:
            broken.append(f"{name} {which}: {violation}")
            print(broken[-1], file=sys.stderr)
            continue
        hit |= {(name, result.killed_at)} if result.killed_at else set()
        torn, lost = torn + result.torn, max(lost, result.lost_seconds)
    return {
        "runs": kinds.total(),
        "violations": len(broken),
        "commit_points": points,
        "commit_points_killed": len(hit),
        "torn_commits": torn,
        "oldest_lost_fact_seconds": round(lost, 2),
        "runs_by_fault": dict(kinds),
        "violated": broken,
    }


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench faults", description=__doc__)
    parser.add_argument("--runs", type=int, default=650, help="18 give one of each kind (default: 650)")
    parser.add_argument("--only", nargs="+", metavar="FAULT", help="as named in runs_by_fault")
    parser.add_argument("--seed", type=int, default=1, help="for the choice of faults; timing still varies")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args(argv)
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    result = in_scratch_install(_measure, arguments.runs, arguments.only, arguments.seed)
    print(json.dumps(result) if arguments.json else "\n".join(f"{k:26}{v}" for k, v in result.items()))
    return int(bool(result["violations"]) or not result["runs"])
