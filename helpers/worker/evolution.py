"""GEPA over the texts of a few parts. A play costs a whole system prompt, so none is made twice or in vain.

GEPA keeps the pool of candidates, tests each mutation on a minibatch, validates those that gain, and names
the best. We give it minibatches that the parent is known to fail, and one reflection for each part.
"""

import json
from collections import Counter
from collections.abc import Callable
from typing import Any

import dspy
import gepa

from ..replay.play import Played
from ..search.protocol import Evolve, Evolved

Texts = dict[str, str]
Play = Callable[[Texts, str], Played | None]

REFLECT = """\
An AI agent failed these tasks. One numbered rule from the menu can be added to its system prompt.
Work out why it failed, and give the numbers of the rules most likely to fix that, the best first.
A literal example usually helps more than general advice."""


class Evolution:
    """GEPA's adapter, batch sampler, component selector and stopper, which share what has been played."""

    def __init__(self, task: Evolve, play: Play) -> None:
        self.seed = dict.fromkeys(task.parts, "")
        self.reflected = True
        self._task, self._play = task, play
        self._known = {self._key(self.seed, case): each.played for case, each in task.cases.items()}
        self._menus: dict[str, list[str]] = {}  # ranked, less what has been tried
        self._tries: Counter[str] = Counter()
        self._spent = False
        self._part = self._case = ""  # what the coming iteration works on

    def finished(self, state: Any) -> bool:
        """Runs before each iteration, and picks the failure that it will work on."""
        scores = state.program_full_scores_val_set
        parent = state.program_candidates[scores.index(max(scores))]
        failures = {
            name: failed
            for name, part in self._task.parts.items()
            if self._menus.get(name, part.menu) and (failed := self._failed(parent, name))
        }
        if self._spent or not failures:
            return True

        def urgency(name: str) -> float:
            return self._task.parts[name].weight * (0.3 if parent[name] else 1) / (1 + self._tries[name])

        self._part = max(failures, key=urgency)
        # In rotation, because a case may be failing for a reason that no text on the menu touches.
        self._case = failures[self._part][self._tries[self._part] % len(failures[self._part])]
        self._tries[self._part] += 1
        return False

    def next_minibatch_ids(self, *_: object) -> list[int]:
        return [list(self._task.cases).index(self._case)]

    def components(self, *_: object) -> list[str]:
        return [self._part]

    def evaluate(self, batch: list[str], candidate: Texts, capture_traces: bool = False) -> Any:
        results = [self._result(candidate, case) for case in batch]
        scores = [float(result.passed) for result in results]
        return gepa.EvaluationBatch(outputs=results, scores=scores, trajectories=results)

    def make_reflective_dataset(self, candidate: Texts, _: object, parts: list[str]) -> dict[str, Any]:
        return {
            name: [
                {"task": self._task.cases[case].request, "feedback": self._result(candidate, case).feedback}
                for case in self._failed(candidate, name)
            ]
            for name in parts
        }

    def propose_new_texts(self, _: Texts, failures: dict[str, Any], parts: list[str]) -> Texts:
        (name,) = parts
        if name not in self._menus:
            self._menus[name] = self._ranked(name, failures[name])
        return {name: self._menus[name].pop(0)}

    def _ranked(self, name: str, failures: object) -> list[str]:
        """The model only orders the menu, so nothing that it writes can become a rule."""
        part = self._task.parts[name]
        menu = dict(enumerate(part.menu, 1))
        try:
            numbers = dspy.Predict(dspy.Signature("problem, failures, menu -> ranking: list[int]", REFLECT))(
                problem=part.problem,
                failures=json.dumps(failures),
                menu="\n".join(f"{number}. {text}" for number, text in menu.items()),
            ).ranking
        except dspy.AdapterParseError:
            numbers = []
        ranked = [menu[number] for number in numbers if number in menu]
        self.reflected &= bool(ranked)
        return list(dict.fromkeys([*ranked, *part.menu]))

    def _failed(self, texts: Texts, name: str) -> list[str]:
        return [case for case in self._task.parts[name].cases if not self._result(texts, case).passed]

    def _result(self, texts: Texts, case: str) -> Played:
        """Once the budget is spent, an unplayed case counts as it went with the incumbent."""
        key = self._key(texts, case)
        if key not in self._known:
            played = self._play(texts, case)
            self._spent |= played is None
            self._known[key] = played or self._task.cases[case].played
        return self._known[key]

    def _key(self, texts: Texts, case: str) -> tuple[str, ...]:
        """A case is played again only for a change to a part that bears on it."""
        return case, *(texts[name] for name, part in self._task.parts.items() if case in part.cases)


def evolve(task: Evolve, play: Play) -> Evolved:
    evolution = Evolution(task, play)
    result = gepa.optimize(
        evolution.seed,
        trainset=list(task.cases),
        adapter=evolution,
        candidate_selection_strategy="current_best",
        batch_sampler=evolution,
        module_selector=evolution.components,
        stop_callbacks=evolution.finished,
    )
    return Evolved(texts=result.best_candidate, reflected=evolution.reflected)
