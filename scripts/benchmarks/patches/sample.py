"""What both arms share: the sample set, the model, and the count of its calls."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.model_agent import Endpoint
from checkout import ROOT
from usr.plugins.dspy_rlm.helpers.guidance.profile import NULL
from usr.plugins.dspy_rlm.helpers.search.training import Trainer
from usr.plugins.dspy_rlm.helpers.tasks import files
from usr.plugins.dspy_rlm.helpers.tasks.scoring import Tested

SAMPLE = ROOT / "samples" / "support-desk.yaml"


class Counted(Endpoint):
    """A request that is made again is answered from the saved reply, and counts once, in either arm."""

    def __init__(self, *endpoint: str) -> None:
        super().__init__(endpoint[0], endpoint[1], Path(endpoint[2]))
        self.asked: set[tuple[tuple[str, str], ...]] = set()

    def complete(self, turns: Sequence[tuple[str, str]]) -> str:
        self.asked.add(tuple(turns))
        return super().complete(turns)


def trainer_on(model: Counted) -> Trainer:
    cases = [task.case(task.id, task.id) for task in files.read(SAMPLE.name, SAMPLE.read_bytes()).tasks]
    return Trainer(
        cases, NULL, Tested(model, model.complete, model.name, "", 0), lambda kind, key, case, make: make()
    )
