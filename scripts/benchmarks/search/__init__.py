"""Compares our search with three other ways of finding guidance, on simulated agents."""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from random import Random
from statistics import fmean, quantiles
from typing import Any

from checkout import ROOT

PLAIN_CALLS = 1000  # where plain GEPA is stopped
PLAIN_VALIDATION = (8, 16, 100)  # drills; the size that serves it best is reported
LIFTED = {
    "max_job_calls": 10**5,
    "max_daily_calls": 10**5,
    "max_job_tokens": 10**9,
    "max_daily_tokens": 10**9,
}


def main(arguments: list[str]) -> int:
    # Here, because `plain` is part of this package and runs without the host's libraries.
    from benchmarks.search.ours import measure, worker_environment
    from benchmarks.search.unlike import POPULATIONS

    parser = argparse.ArgumentParser(prog="scripts/bench search", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="each seed gives other agents")
    parser.add_argument("--agents", type=int, default=30)
    parser.add_argument("--population", choices=POPULATIONS, default="planted")
    parser.add_argument(
        "--max-metric-calls", type=int, help="in place of the default, with the other caps lifted"
    )
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(arguments)
    if not 1 <= options.agents <= 1000:
        parser.error("--agents takes 1 to 1000")
    seeds = [options.seed * 1000 + number for number in range(options.agents)]
    limits = {"max_metric_calls": options.max_metric_calls} | LIFTED if options.max_metric_calls else {}

    worker = worker_environment()
    rows = [measure(POPULATIONS[options.population](seed), worker, limits) for seed in seeds]
    plain = {}
    for size in PLAIN_VALIDATION:
        command = worker.command(
            "benchmarks.search.plain", *map(str, (options.population, PLAIN_CALLS, size, *seeds))
        )
        variables = worker.variables | {"PYTHONPATH": str(ROOT / "scripts")}
        run = subprocess.run(command, env=variables, capture_output=True, check=True)
        plain[size] = json.loads(run.stdout)
    figures = {name: vars(options)[name] for name in ("seed", "agents", "population")}
    figures |= summary(rows, list(plain.values()))
    lines = (f"{name:32} {value}" for name, value in figures.items())
    sys.stdout.write((json.dumps(figures) if options.json else "\n".join(lines)) + "\n")
    return 0


def summary(rows: Sequence[dict[str, float]], plain: Sequence[list[Any]]) -> dict[str, object]:
    def mean(name: str, of: Sequence[dict[str, float]] = rows) -> float:
        return fmean(row[name] for row in of)

    def share(gain: float, of: Sequence[dict[str, float]] = rows) -> float:
        return round(gain / mean("best", of), 3) if mean("best", of) else 0

    def plain_gain(calls: float) -> float:
        return max(fmean([gain for made, gain in each if made <= calls][-1] for each in run) for run in plain)

    needed = next((calls for calls in range(PLAIN_CALLS) if plain_gain(calls) >= mean("ours")), None)
    draw = Random(0)
    resamples = [draw.choices(rows, k=len(rows)) for _ in range(1000)]
    low, *_, high = quantiles([share(mean("ours", each), each) for each in resamples], n=40)
    return {
        "best_gain": round(mean("best"), 3),
        "gain_share": share(mean("ours")),
        "gain_share_interval": [round(low, 3), round(high, 3)],
        "top_rule_share": share(mean("top_rule")),
        "all_rules_share": share(mean("all_rules")),
        "plain_share_at_our_calls": share(plain_gain(mean("calls"))),
        "plain_share_at_its_limit": share(plain_gain(PLAIN_CALLS)),
        "calls": round(mean("calls"), 1),
        "replay_calls": round(mean("replay_calls"), 1),
        "tokens": round(mean("tokens")),
        "plain_calls": needed,
        "call_ratio": round((PLAIN_CALLS if needed is None else needed) / mean("calls"), 2),
        "harmed": sum(row["ours"] < -0.02 for row in rows),
        "harmed_by_top_rule": sum(row["top_rule"] < -0.02 for row in rows),
    }
