"""One whole job on one simulated agent, with the real worker, budget and replay."""

from collections.abc import Mapping, Sequence
from threading import Event

from benchmarks.search.agents import Agent
from environment import CACHE
from rig.model.analyst import dspy_reply
from usr.plugins.dspy_rlm.helpers.guidance.catalogue import RULES, estimate_tokens
from usr.plugins.dspy_rlm.helpers.guidance.profile import HEADING, NULL, Profile
from usr.plugins.dspy_rlm.helpers.replay.comparison import Disposition
from usr.plugins.dspy_rlm.helpers.replay.drills import search_cases
from usr.plugins.dspy_rlm.helpers.replay.model import Model, Turn
from usr.plugins.dspy_rlm.helpers.search.budget import Budget, Cost, Price, job_cap
from usr.plugins.dspy_rlm.helpers.search.environment import Environment
from usr.plugins.dspy_rlm.helpers.search.heuristic import propose
from usr.plugins.dspy_rlm.helpers.search.job import Models, search
from usr.plugins.dspy_rlm.helpers.search.protocol import Ask
from usr.plugins.dspy_rlm.helpers.search.supervisor import Worker
from usr.plugins.dspy_rlm.helpers.settings import Settings, parse

SYSTEM_TOKENS = 8062  # Agent Zero's main prompt with its stock tools
MAX_OUTPUT = Settings().optimization.max_output_tokens
ALL_RULES = "\n- ".join([HEADING, *(rule.render(0, rule.defaults) for rule in RULES.values())])


class Metered:
    """All that search sees of an agent: its replies, each paid for as a reasoning model's would be."""

    def __init__(self, agent: Model, budget: Budget) -> None:
        self.tools, self.parse, self._ask, self._budget = agent.tools, agent.parse, agent.ask, budget
        self.replay_calls = 0

    def ask(self, guidance: str, turns: Sequence[Turn]) -> str:
        tokens = SYSTEM_TOKENS + estimate_tokens(guidance + "".join(turn.text for turn in turns))
        settle = self._budget.reserve(tokens, MAX_OUTPUT, Price())
        self.replay_calls += all(case.request != turns[0].text for case in search_cases())
        reply = self._ask(guidance, turns)
        settle(MAX_OUTPUT)
        return reply

    def analyst(self, request: Ask) -> str:
        prompt = "".join(text for _, text in request.turns)
        settle = self._budget.reserve(estimate_tokens(prompt), MAX_OUTPUT, Price())
        reply = dspy_reply(request.turns[0][1], request.turns[-1][1]) or ""
        settle(MAX_OUTPUT)
        return reply


def worker_environment() -> Environment:
    environment = Environment(CACHE)
    if environment.build(Event()).state != "ready":
        raise SystemExit(f"The worker could not be set up. See {environment.log}")
    return environment


def measure(agent: Agent, environment: Environment, limits: Mapping[str, int]) -> dict[str, float]:
    """A candidate gains nothing unless its replay admits it to a trial."""
    settings = parse({"optimization": limits})

    def allowed(profile: Profile) -> bool:
        return len(profile.guidance) <= settings.prompt.max_injected_chars

    view = agent.evidence()
    budget = Budget(job_cap(settings), Cost())
    model = Metered(agent, budget)
    worker = Worker(environment, 3600, Event())  # so that a busy machine cannot change the result
    models = Models(model, model.analyst)
    report = search(view, NULL, allowed, models=models, budget=budget, worker=worker, settings=settings)
    admitted = report.replay and report.replay.disposition is Disposition.PROMOTION_READY
    top_rule = propose(view, NULL, allowed)
    return {
        "best": agent.best_gain(),
        "ours": agent.gain(report.candidate.profile.guidance) if report.candidate and admitted else 0,
        "top_rule": agent.gain(top_rule.profile.guidance) if top_rule else 0,
        "all_rules": agent.gain(ALL_RULES),
        "calls": budget.spent.calls,
        "replay_calls": model.replay_calls,
        "tokens": budget.spent.tokens,
    }
