"""The baseline: `gepa.optimize` with its defaults, the same allowlist and the same evidence.

It runs in the worker's environment, and prints each agent's gain against the model calls made so far.
"""

import json
import sys
from contextlib import redirect_stdout
from random import Random
from typing import Any

import gepa

import checkout  # noqa: F401
from benchmarks.search.agents import Agent
from benchmarks.search.unlike import POPULATIONS
from usr.plugins.dspy_rlm.helpers.guidance.profile import MAX_RULES, Choice, compose
from usr.plugins.dspy_rlm.helpers.replay.case import Case, Partition
from usr.plugins.dspy_rlm.helpers.replay.drills import bearing_on, drills
from usr.plugins.dspy_rlm.helpers.replay.play import play
from usr.plugins.dspy_rlm.helpers.search.findings import counted
from usr.plugins.dspy_rlm.helpers.search.heuristic import remedies


def choices(candidate: dict[str, str]) -> list[Choice]:
    return [Choice(**each) for each in json.loads(candidate["rules"])]


class Adapter:
    def __init__(self, agent: Agent, seed: int) -> None:
        self.agent, self.draw = agent, Random(seed)
        self.findings = counted(self.agent.evidence())
        self.weights = {finding: finding.messages(self.agent.evidence()) for finding in self.findings}

    def evaluate(self, batch: list[Case], candidate: dict[str, str], capture_traces: bool = False) -> Any:
        played = [play(case, compose(choices(candidate)).guidance, self.agent) for case in batch]
        failed = [
            [] if each.passed else [each.mistake] if each.mistake else list(case.kinds)
            for case, each in zip(batch, played, strict=True)
        ]
        scores = [float(each.passed) for each in played]
        return gepa.EvaluationBatch(outputs=played, scores=scores, trajectories=failed)

    def make_reflective_dataset(self, _: object, batch: Any, __: object) -> dict[str, Any]:
        return {"rules": [{"kind": kind} for kinds in batch.trajectories for kind in kinds]}

    def propose_new_texts(self, candidate: dict[str, str], failures: Any, _: object) -> dict[str, str]:
        """One reflection call, which picks a rule aimed at a failure in the minibatch and the evidence."""
        self.agent.calls += 1
        seen = {failure["kind"] for failure in failures["rules"]}
        findings = [finding for finding in self.findings if finding.kind in seen] or self.findings
        (finding,) = self.draw.choices(findings, [self.weights[each] for each in findings])
        new = self.draw.choice(remedies(finding))
        kept = [choice for choice in choices(candidate) if choice.rule != new.rule]
        profile = compose([*self.draw.sample(kept, min(len(kept), MAX_RULES - 1)), new])
        return {"rules": json.dumps([choice.model_dump() for choice in profile.rules])}


def curve(agent: Agent, seed: int, max_calls: int, validation: int) -> list[tuple[int, float]]:
    adapter = Adapter(agent, seed)
    kinds = [finding.kind for finding in adapter.findings]
    points = [(0, 0.0)]

    def stop(state: Any) -> bool:
        scores = state.program_full_scores_val_set
        best = compose(choices(state.program_candidates[scores.index(max(scores))]))
        points.append((adapter.agent.calls, adapter.agent.gain(best.guidance)))
        return adapter.agent.calls >= max_calls

    if kinds:
        tuning = bearing_on(drills(Partition.TUNING), kinds)
        gepa.optimize(
            {"rules": "[]"},
            trainset=bearing_on(drills(Partition.TRAINING), kinds),
            valset=adapter.draw.sample(tuning, min(validation, len(tuning))),
            adapter=adapter,
            stop_callbacks=stop,
            cache_evaluation=True,
            seed=seed,
        )
    return points


if __name__ == "__main__":
    most, size, *seeds = map(int, sys.argv[2:])
    with redirect_stdout(sys.stderr):
        curves = [curve(POPULATIONS[sys.argv[1]](seed), seed, most, size) for seed in seeds]
    print(json.dumps(curves))
