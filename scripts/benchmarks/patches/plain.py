"""The baseline: `gepa.optimize` with its own reflection prompt and defaults, and the same feedback.

It runs in the worker's environment. Its limit on plays is soft, so it may use somewhat more than ours.
"""

import json
import sys
from contextlib import redirect_stdout
from typing import Any

import gepa

from benchmarks.patches.sample import Counted, trainer_on
from usr.plugins.dspy_rlm.helpers.replay.case import Case, Partition


class Adapter:
    propose_new_texts = None

    def evaluate(self, batch: list[Case], candidate: dict[str, str], capture_traces: bool = False) -> Any:
        got = [trainer.tested.attempt(case, candidate["patch"]) for case in batch]
        traces = [
            {"Inputs": case.request, "Generated Outputs": each.reply, "Feedback": each.feedback}
            for case, each in zip(batch, got, strict=True)
        ]
        return gepa.EvaluationBatch(outputs=got, scores=[float(x.passed) for x in got], trajectories=traces)

    def make_reflective_dataset(self, _: object, batch: Any, __: object) -> dict[str, Any]:
        return {"patch": batch.trajectories}


if __name__ == "__main__":
    plays, model = int(sys.argv[1]), Counted(*sys.argv[2:])
    trainer = trainer_on(model)
    with redirect_stdout(sys.stderr):
        result = gepa.optimize(
            {"patch": ""},
            trainset=[case for case in trainer.cases if case.partition is Partition.TRAINING],
            valset=trainer.validation(plays),
            adapter=Adapter(),
            reflection_lm=lambda prompt: model.complete([("user", prompt)]),
            max_metric_calls=plays,
        )
    print(json.dumps([result.best_candidate["patch"], len(model.asked)]))
