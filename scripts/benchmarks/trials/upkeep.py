"""Life after activation: the routine monitor, the watch, alarms and re-checks."""

from usr.plugins.dspy_rlm.helpers.trials.budget import PastTrial, trial_alpha
from usr.plugins.dspy_rlm.helpers.trials.plan import Purpose
from usr.plugins.dspy_rlm.helpers.trials.watch import alarmed, due, observe, start_watch

from .experiment import DEFAULT_ALPHA, Experiment
from .traffic import MESSAGES_A_DAY, Model, Traffic

YEAR = 365 * MESSAGES_A_DAY


class ActiveRule:
    """A promoted rule. One experiment runs at a time; an alarm displaces it and a re-check waits for it."""

    def __init__(self, passed: Experiment) -> None:
        self.traffic, self.watch = passed.traffic, start_watch(passed.plan, passed.tally)
        self.monitor: Experiment | None = Experiment(self.traffic, Purpose.MONITOR)
        self.undone, self.held_out = False, 0

    def step(self) -> None:
        if monitor := self.monitor:
            treated, outcome = monitor.step()
        else:
            self.traffic.advance()
            treated, outcome = True, self.traffic.outcome(True)
        if treated:
            self.watch = observe(self.watch, outcome)
        else:
            self.held_out += 1
        checking = monitor is not None and monitor.plan.purpose is Purpose.ALARM
        if monitor and monitor.verdict:
            self.undone, self.monitor = monitor.verdict.undoes, None
            if checking:
                self.watch = start_watch(monitor.plan, monitor.tally)
        elif not checking and (alarmed(self.watch) or (not monitor and due(self.watch))):
            self.monitor = Experiment(self.traffic, Purpose.ALARM)

    def serve(self, messages: int) -> int:
        """Serves that many messages, or fewer if the rule is undone, and returns how many."""
        for served in range(messages):
            if self.undone:
                return served
            self.step()
        return messages


def activate(traffic: Traffic) -> ActiveRule:
    """Repeats the trial until it passes, so that the watch starts from a winner's flattering tally."""
    while not (experiment := Experiment(traffic, Purpose.TRIAL)).finish().promotes:
        pass
    return ActiveRule(experiment)


def turned(traffic: Traffic, after: int, model: Model) -> int:
    """Messages from a good rule's turning into `model` until it is undone; `YEAR` if it never is."""
    while (rule := activate(traffic)).serve(after) < after or rule.undone:
        pass
    traffic.scenario = traffic.scenario._replace(candidate=model)
    return rule.serve(YEAR)


def useless_year(traffic: Traffic) -> tuple[int, int, int]:
    """Trials, promotions and rules left active, when a new useless candidate is always waiting.

    A promotion stacks on the last one, and only the top of the stack is watched.
    """
    past: list[PastTrial] = []
    active: list[ActiveRule] = []
    trial: Experiment | None = None
    for message in range(YEAR):
        if active and (active[-1].monitor or (not trial and due(active[-1].watch))):
            trial = None
            active[-1].step()
            if active[-1].undone:
                active.pop()
            continue
        now = message * 86_400 / MESSAGES_A_DAY
        if not trial and (alpha := trial_alpha(DEFAULT_ALPHA, past, now)):
            trial = Experiment(traffic, Purpose.TRIAL, alpha)
            past.append(PastTrial(now, alpha, promoted=False))
        if trial:
            trial = _advance(trial, past, active)
        elif active:
            active[-1].step()
    return len(past), sum(entry.promoted for entry in past), len(active)


def _advance(trial: Experiment, past: list[PastTrial], active: list[ActiveRule]) -> Experiment | None:
    treated, outcome = trial.step()
    if active and not treated:
        rule = active[-1]
        rule.watch = observe(rule.watch, outcome)
        if alarmed(rule.watch):
            rule.monitor = Experiment(rule.traffic, Purpose.ALARM)
    if trial.verdict and trial.verdict.promotes:
        past[-1] = past[-1]._replace(promoted=True)
        active.append(ActiveRule(trial))
    return None if trial.verdict else trial
