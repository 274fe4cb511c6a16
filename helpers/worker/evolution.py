"""GEPA over the catalogue: each rule is a component, whose text is one of its options or empty.

GEPA selects a parent, reflects on its failures, mutates it, and keeps the child if it scores higher. A play
costs a whole system prompt, so a score is not a count over a validation set: it is what `Beliefs` expects
after all the plays so far.
"""

import json
from collections.abc import Callable
from functools import cache
from typing import Any

import dspy
import gepa

from ..replay.play import Played
from ..search.protocol import Evolve, Evolved
from .beliefs import Beliefs, Rules

Texts = dict[str, str]
Play = Callable[[Texts, str], Played | None]

OPTIMISM = 0.6
LAST_PLAYS = 8  # over which optimism fades, because a rule found so late could not be checked
REFLECT = """\
An AI agent has these problems, and failed these tasks. Numbered rules from the menu can be added to its
system prompt. Work out why it failed, and give the numbers of the few rules most likely to fix the problems,
the best first. A literal example usually helps more than general advice."""


class Evolution:
    """GEPA's adapter, candidate selector, acceptance criterion and stopper, which share the beliefs."""

    def __init__(self, task: Evolve, play: Play, permits: Callable[[Texts], bool]) -> None:
        self.reflected: bool | None = None
        self._task, self._play, self._beliefs = task, play, Beliefs(task)
        self._permits = cache(lambda rules: not rules or permits(self.texts(rules)))
        self._playing, self._plays, self._calls = True, task.plays, task.calls
        self._aim = self._best = Rules()  # the most promising, and the best as far as is known

    def texts(self, rules: Rules) -> Texts:
        return {self._task.menu[each].rule: self._task.menu[each].text for each in sorted(rules)}

    def candidate(self, rules: Rules) -> Texts:
        return {option.rule: "" for option in self._task.menu} | self.texts(rules)

    def select_candidate_idx(self, state: Any) -> int:
        return int(state.program_candidates.index(self._leader(state.program_candidates)))

    def evaluate(self, _: object, candidate: Texts, capture_traces: bool = False) -> Any:
        """Plays drills for as long as no other candidate is more promising."""
        while self.reflected is not None and self._playing and self._rules(candidate) == self._aim:
            plan = self._beliefs.next_play((self._best, self._aim), self._permits)
            played = plan and self._play(self.texts(plan[0]), plan[1])
            if plan and played:
                self._beliefs.observe(*plan, played)
                self._plays, self._calls = self._plays - 1, self._calls - played.calls
            self._playing = bool(played)
            self._rethink()
        return gepa.EvaluationBatch(outputs=[None], scores=[self._score(candidate)], trajectories=[None])

    def make_reflective_dataset(self, *_: object) -> dict[str, Any]:
        failed = ((drill, played) for (_, drill), played in self._beliefs.plays.items() if not played.passed)
        return {
            "failures": [
                {"task": self._task.drills[drill].request, "feedback": played.feedback}
                for drill, played in failed
            ]
        }

    def propose_new_texts(self, _: Texts, reflective: dict[str, Any], __: object) -> Texts:
        if self.reflected is None:
            self.reflected = False
            ranking = self._ranking(reflective["failures"])
            self.reflected = bool(ranking)
            self._beliefs.favour(ranking)
            self._rethink()
        return self.candidate(self._aim)

    def should_accept(self, proposal: Any, state: Any) -> bool:
        return self._score(proposal.candidate) > self._score(self._leader(state.program_candidates))

    def finished(self, state: Any) -> bool:
        leader = self._leader(state.program_candidates)
        return not self._playing and self._score(leader) >= self._beliefs.score(self._best)

    def result(self, pool: list[Texts]) -> Evolved:
        """Rules that never passed a drill that they are aimed at are a guess, and not GEPA's finding."""
        chosen, task = self._rules(self._leader(pool)), self._task
        shown = any(
            played.passed and set(task.menu[option].parts) & set(task.drills[drill].parts)
            for (rules, drill), played in self._beliefs.plays.items()
            for option in rules & chosen
        )
        return Evolved(texts=self.texts(chosen) if shown else {}, reflected=bool(self.reflected))

    def _leader(self, pool: list[Texts]) -> Texts:
        """By present scores: later plays can show that an accepted rule does harm."""
        return max(pool, key=self._score)

    def _rethink(self) -> None:
        self._best = self._beliefs.best(self._permits)
        left = max(0, min(self._plays, self._calls, LAST_PLAYS)) if self._playing else 0
        self._aim = self._beliefs.best(self._permits, OPTIMISM * left / LAST_PLAYS)

    def _ranking(self, failures: object) -> list[int]:
        """The model only ranks the menu, so nothing that it writes can become a rule."""
        menu = self._task.menu
        try:
            numbers = dspy.Predict(dspy.Signature("problems, failures, menu -> ranking: list[int]", REFLECT))(
                problems="; ".join(part.problem for part in self._task.parts),
                failures=json.dumps(failures),
                menu="\n".join(f"{number}. {option.text}" for number, option in enumerate(menu, 1)),
            ).ranking
        except dspy.AdapterParseError:
            numbers = []
        return [number - 1 for number in dict.fromkeys(numbers) if 1 <= number <= len(menu)]

    def _rules(self, candidate: Texts) -> Rules:
        return Rules(n for n, option in enumerate(self._task.menu) if candidate[option.rule] == option.text)

    def _score(self, candidate: Texts) -> float:
        return self._beliefs.score(self._rules(candidate))


def evolve(task: Evolve, play: Play, permits: Callable[[Texts], bool]) -> Evolved:
    evolution = Evolution(task, play, permits)
    pool = gepa.optimize(
        evolution.candidate(Rules()),
        trainset=["the drills"],  # one example, because the beliefs choose which to play
        reflection_minibatch_size=1,
        adapter=evolution,
        candidate_selection_strategy=evolution,
        module_selector="all",
        acceptance_criterion=evolution,
        stop_callbacks=evolution.finished,
    ).candidates
    return evolution.result(pool)
