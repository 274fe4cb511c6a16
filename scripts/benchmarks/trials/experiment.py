"""Runs the production decision code on simulated traffic, at the default settings."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from usr.plugins.dspy_rlm.helpers.evidence.outcome import Outcome
from usr.plugins.dspy_rlm.helpers.trials.effect import messages_to_verdict
from usr.plugins.dspy_rlm.helpers.trials.plan import ALPHA, Plan, Purpose, make_plan
from usr.plugins.dspy_rlm.helpers.trials.sequential import (
    Tally,
    Verdict,
    record,
    record_thumbs_down,
    share,
    verdict,
)

from .traffic import TARGET, Traffic

HISTORY = 12  # messages before the plan is made
DEFAULT_ALPHA = ALPHA["balanced"]


def plan_for(purpose: Purpose, history: Sequence[Outcome], alpha: float = DEFAULT_ALPHA) -> Plan:
    return make_plan(purpose, [TARGET], history, alpha=alpha, opening_share=0.1, min_per_arm=10)


class Experiment:
    def __init__(self, traffic: Traffic, purpose: Purpose, alpha: float = DEFAULT_ALPHA) -> None:
        served = purpose is not Purpose.TRIAL
        self.plan = plan_for(purpose, list(traffic.history(HISTORY, served)), alpha)
        self.traffic, self.tally = traffic, Tally()
        self.verdict: Verdict | None = None
        self.sent = self.treated = 0
        self.pending: defaultdict[int, list[tuple[bool, float, Outcome]]] = defaultdict(list)

    def step(self) -> tuple[bool, Outcome]:
        """Serves one message, and looks for a verdict after each outcome that has arrived by then."""
        plan, traffic = self.plan, self.traffic
        never_held_out = traffic.advance() and plan.purpose is Purpose.MONITOR
        probability = 1.0 if never_held_out else share(plan, self.tally)
        treated = traffic.random() < probability
        outcome = traffic.outcome(treated)
        self.sent += 1
        self.treated += treated
        if traffic.scenario.late:
            self.pending[self.sent + traffic.delay(outcome)].append((treated, probability, outcome))
            for arrival in self.pending.pop(self.sent, ()):
                if self.verdict is None:
                    self.arrive(*arrival)
        else:
            self.arrive(treated, probability, outcome)
        return treated, outcome

    def arrive(self, treated: bool, probability: float, outcome: Outcome) -> None:
        self.tally = record(self.plan, self.tally, treated, probability, outcome)
        if self.traffic.thumbs_down(treated):
            self.tally = record_thumbs_down(self.plan, self.tally, treated, probability)
        self.verdict = verdict(self.plan, self.tally)

    def finish(self) -> Verdict:
        while self.verdict is None:
            self.step()
        return self.verdict


class Run(NamedTuple):
    promoted: bool
    messages: int  # sent until the verdict, whichever it was
    treated: int


def trial(traffic: Traffic) -> Run:
    experiment = Experiment(traffic, Purpose.TRIAL)
    return Run(experiment.finish().promotes, experiment.sent, experiment.treated)


def forecast_ratio(traffic: Traffic, after: int) -> float | None:
    """The forecast made after that many messages, over what was really needed. None if it ended sooner."""
    experiment = Experiment(traffic, Purpose.TRIAL)
    for _ in range(after):
        experiment.step()
        if experiment.verdict:
            return None
    forecast = messages_to_verdict(experiment.plan, experiment.tally)
    experiment.finish()
    return forecast / (experiment.sent - after)
