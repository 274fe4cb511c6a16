"""Agents that break the search's assumptions. Nothing is tuned on them.

A mistake is made on 10 to 100% of its drills, a wording removes any share of it and mostly little, 30% of
rules hurt by up to 40%, up to 40% of plays fail anyway, and no drill keeps its luck when the prompt changes.
"""

from random import Random

from benchmarks.search.agents import Agent
from usr.plugins.dspy_rlm.helpers.evidence.kinds import Kind
from usr.plugins.dspy_rlm.helpers.guidance.catalogue import RULES


class Unlike(Agent):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        draw = Random(f"unlike {seed}")
        for number, weakness in enumerate(self._weaknesses):
            wordings = sorted({(choice.rule, choice.wording) for choice in weakness.cures})
            cure = {wording: draw.random() ** 3 for wording in wordings}
            cures = {choice: cure[choice.rule, choice.wording] for choice in weakness.cures}
            self._weaknesses[number] = weakness._replace(rate=draw.uniform(0.1, 1), cures=cures)
        self._harm = {rule: draw.uniform(0, 0.4) for rule in RULES if draw.random() < 0.3}
        self._slips = draw.uniform(0, 0.4)

    def _luck(self, *about: object) -> float:
        whether_steady = len(about) == 2 and not isinstance(about[1], Kind | None)
        return 1 if whether_steady else super()._luck(*about)


POPULATIONS = {"planted": Agent, "unlike": Unlike}
