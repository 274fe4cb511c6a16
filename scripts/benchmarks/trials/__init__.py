"""Simulates trials and monitors with the production decision code. Exits with 1 if a target is missed."""

import argparse
import json
from collections.abc import Callable, Iterator
from functools import partial
from math import nan
from random import Random
from statistics import fmean, median, quantiles
from typing import NamedTuple, TypeVar

from . import baselines, rows
from .blocks import block_trial
from .experiment import Run, forecast_ratio, trial
from .traffic import Scenario, Traffic
from .upkeep import YEAR, activate, turned, useless_year

T = TypeVar("T")
Figures = dict[str, object]


class Bench(NamedTuple):
    runs: int
    seed: int

    def repeat(self, scenario: Scenario, run: Callable[[Traffic], T]) -> list[T]:
        """Each run has a seed of its own, so it is the same whatever else is run."""
        return [run(Traffic(scenario, Random(f"{self.seed} {scenario} {n}"))) for n in range(self.runs)]

    def summary(self, scenario: Scenario, method: Callable[[Traffic], Run]) -> dict[str, float]:
        promoted, messages, treated = zip(*self.repeat(scenario, method), strict=True)
        return {
            "promoted": fmean(promoted),
            "median_messages": median(messages),
            "median_treated": median(treated),
        }

    def row(self, row: rows.Row, compare: bool = True) -> Figures:
        ours = self.summary(row.scenario, trial)
        met = (
            row.at_least <= ours["promoted"] <= row.at_most
            and (row.messages is None or ours["median_messages"] <= row.messages)
            and (row.treated is None or ours["median_treated"] <= row.treated)
        )
        figures: Figures = {"row": row.name, **ours}
        for method in (baselines.original, baselines.fisher, baselines.wald) if compare else ():
            figures[method.__name__] = self.summary(row.scenario, method)
        return figures if row == rows.Row(row.name, row.scenario) else figures | {"met": met}


def _turns(bench: Bench) -> Iterator[Figures]:
    for name, scenario, after, model in rows.TURNS:
        messages = bench.repeat(scenario, partial(turned, after=after, model=model))
        yield {
            "row": name,
            "undone": fmean(count < YEAR for count in messages),
            "median_messages": median(messages),
            "ninth_decile": round(quantiles(messages, n=10)[-1]),
        }


def _good_rules(bench: Bench) -> Iterator[Figures]:
    def year(traffic: Traffic) -> tuple[bool, float]:
        rule = activate(traffic)
        served = rule.serve(YEAR)
        return rule.undone, rule.held_out / served

    for name, scenario in rows.GOOD_RULES:
        undone, held_out = map(fmean, zip(*bench.repeat(scenario, year), strict=True))
        met = undone <= rows.MOST_GOOD_UNDONE
        yield {"row": f"a year of {name}", "undone": undone, "held_out": held_out, "met": met}


def _useless(bench: Bench) -> Iterator[Figures]:
    trials, promotions, active = zip(*bench.repeat(rows.USELESS, useless_year), strict=True)
    still_active = fmean(map(bool, active))
    yield {
        "row": "a year of useless candidates",
        "median_trials": median(trials),
        "ever_promoted": fmean(map(bool, promotions)),
        "still_active": still_active,
        "met": still_active <= rows.MOST_USELESS_YEARS,
    }


def _blocks(bench: Bench) -> Iterator[Figures]:
    for carry_over in rows.CARRY_OVER:
        for size in rows.BLOCK_SIZES:
            runs = bench.repeat(rows.HALVED._replace(carry_over=carry_over), partial(block_trial, size=size))
            promoted, messages, shared, single = zip(*runs, strict=True)
            yield {
                "row": f"30% to 15%, {carry_over:.0%} carries over, blocks of {size}",
                "promoted": fmean(promoted),
                "median_messages": median(messages),
                "reread_shared_cache": round(sum(shared) / sum(messages)),
                "reread_single_cache": round(sum(single) / sum(messages)),
            }


def _forecasts(bench: Bench) -> Iterator[Figures]:
    for name, scenario in rows.FORECASTS:
        ratios = bench.repeat(scenario, partial(forecast_ratio, after=rows.FORECAST_AFTER))
        known = [ratio for ratio in ratios if ratio] or [nan]
        yield {
            "row": f"forecast after {rows.FORECAST_AFTER} messages, {name}",
            "median_ratio": round(median(known), 2),
            "within_a_factor_of_2": fmean(0.5 <= ratio <= 2 for ratio in known),
        }


SECTIONS: dict[str, Callable[[Bench], Iterator[Figures]]] = {
    "targets": lambda bench: map(bench.row, rows.TARGETS),
    "equal": lambda bench: map(bench.row, rows.EQUAL),
    "rates": lambda bench: (bench.row(row, compare=False) for row in rows.OTHER_RATES),
    "guardrails": lambda bench: (bench.row(row, compare=False) for row in rows.GUARDRAILS),
    "turns": _turns,
    "good": _good_rules,
    "useless": _useless,
    "blocks": _blocks,
    "forecasts": _forecasts,
}


def _text(key: str, value: object) -> str:
    if isinstance(value, dict):
        return f"{key} {value['promoted']:.1%} in {value['median_messages']:g}"
    if key == "row":
        return f"{value:46}"
    if key == "met":
        return "ok" if value else "MISSED"
    is_share = isinstance(value, float) and not key.startswith("median")
    return f"{key.replace('_', ' ')} {value:{'.1%' if is_share else 'g'}}"


def main(args: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench trials", description=__doc__)
    parser.add_argument("--incumbent", type=float, help="run one row: this mistake rate, from 0 to 1")
    parser.add_argument("--candidate", type=float, help="against this one")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS, help="sections to run")
    parser.add_argument("--runs", type=int, default=2000, help="runs a row (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", action="store_true", help="print one JSON object a row")
    options = parser.parse_args(args)
    if options.runs < 2:
        parser.error("--runs must be at least 2")
    bench, pair = Bench(options.runs, options.seed), (options.incumbent, options.candidate)
    results = (figures for name in options.only for figures in SECTIONS[name](bench))
    if pair != (None, None):
        if not all(rate is not None and 0 <= rate <= 1 for rate in pair):
            parser.error("--incumbent and --candidate go together, and each is a rate from 0 to 1")
        results = (bench.row(rows.Row("{:.1%} to {:.1%}".format(*p), rows.rates(*p))) for p in [pair])
    missed = False
    for figures in results:
        text = " | ".join(_text(*item) for item in figures.items())
        print(json.dumps(figures) if options.json else text, flush=True)
        missed |= figures.get("met") is False
    return int(missed)
