"""Trains a patch on people's tasks and scores it. Each reply is remembered, so none is bought twice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeVar

from ..guidance.patch import joined
from ..guidance.profile import Profile
from ..reasons import Reason, Refusal
from ..replay.case import Case, Partition
from ..replay.comparison import sample
from ..replay.drills import drills
from ..replay.play import Played
from ..tasks.edits import is_allowed
from ..tasks.gates import LANES, LIFTS, MIN_CASES, Lane
from ..tasks.scoring import Attempt, Tested
from ..tasks.task import PARTITIONS, Split
from ..values import Value
from .protocol import Answer, Ask, Evolved, Request, Train, Try

if TYPE_CHECKING:
    from .supervisor import Worker

MAX_LANE = 100
SHOWN = 1500  # characters of a task or of its feedback, for reflection
V = TypeVar("V", bound=Value)


class Memory(Protocol):
    def __call__(self, kind: type[V], key: str, case: str | None, make: Callable[[], V]) -> V:
        """What was kept under this key, or else what `make` gives. `case` is the one that it is about."""


class Reflection(Value):
    text: str


def _unreported(done: int, most: int) -> None:
    pass


@dataclass
class Trainer:
    cases: Sequence[Case]
    incumbent: Profile
    tested: Tested
    memory: Memory
    progress: Callable[[int, int], None] = _unreported  # before each play; it may raise, to stop the run
    baseline: Tested | None = None  # for the incumbent, if it has other components in its system prompt

    def __post_init__(self) -> None:
        self.used: set[str] = set()
        self._done = self._most = 0
        self.lanes = {split: self._pick(self.cases, PARTITIONS[split], MAX_LANE) for split in LANES}
        missing = max(MIN_CASES - len(self.lanes[Split.CONTROL]), 0)
        self.lanes[Split.CONTROL] += self._pick(drills(Partition.CONTROL), Partition.CONTROL, missing)

    def run(self, seed: str, worker: "Worker", plays: int, max_chars: int) -> tuple[str, dict[Split, Lane]]:
        """With no `plays`, the seed is only scored. Raises Refusal, Outage or whatever `progress` raises."""
        if not self.lanes[Split.VAL] or not self.lanes[Split.TEST]:
            raise Refusal(Reason.TOO_FEW_TASKS)
        self._most = plays + 2 * sum(map(len, self.lanes.values()))
        text = self.evolve(seed, worker, plays, max_chars) if plays else seed
        self._done = plays
        lanes = {split: self.lane(split, text) for split in (Split.VAL, Split.CONTROL)}
        # Each look at the test split wears it out, so it is kept for a patch that could pass.
        if lanes[Split.VAL].lifts_by(LIFTS[Split.VAL]) and lanes[Split.CONTROL].lift >= 0:
            lanes[Split.TEST] = self.lane(Split.TEST, text)
        else:
            lanes[Split.TEST] = Lane(cases=len(self.lanes[Split.TEST]), played=False)
        return text, lanes

    def evolve(self, seed: str, worker: "Worker", plays: int, max_chars: int) -> str:
        """The worker learns the text of training tasks alone, and never hears of the test split."""
        train = {case.id: case for case in self._pick(self.cases, Partition.TRAINING, plays)}
        val = {case.id: case for case in self.validation(plays)}
        if not train:
            raise Refusal(Reason.TOO_FEW_TASKS)
        asked = 0

        def answer(request: Request) -> Answer:
            nonlocal asked
            if (asked := asked + 1) > 2 * plays:
                raise Refusal(Reason.WORKER_FAILED)
            if isinstance(request, Ask):
                return self._reflect(request)
            if not isinstance(request, Try):
                raise Refusal(Reason.WORKER_FAILED)
            text, case = request.texts.get("patch", ""), train.get(request.case) or val.get(request.case)
            if case is None or not is_allowed(text, seed, max_chars):
                raise Refusal(Reason.WORKER_FAILED)
            got = self._attempt(case, text, self.tested)
            lesson = (
                f"Task: {case.request[:SHOWN]}\nIts answer: {got.reply}\nFeedback: {got.feedback[:SHOWN]}"
            )
            return Played(got.passed, got.mistake, lesson if case.id in train else "", 0)

        worker.require_ready()
        task = Train(seed=seed, train=tuple(train), val=tuple(val), max_plays=plays, max_chars=max_chars)
        text = worker.run(task, answer, Evolved).texts.get("patch", "")
        if not is_allowed(text, seed, max_chars):
            raise Refusal(Reason.WORKER_FAILED)
        if text == seed:
            raise Refusal(Reason.TRAINING_NO_GAIN)
        return text

    def validation(self, plays: int) -> list[Case]:
        """Those that GEPA picks its best on. Every candidate that it keeps plays them all."""
        return self.lanes[Split.VAL][: max(MIN_CASES, plays // 6)]

    def lane(self, split: Split, text: str) -> Lane:
        old = self.incumbent.patch_text, self.baseline or self.tested
        return Lane.of(
            {c.id: (self._attempt(c, *old), self._attempt(c, text, self.tested)) for c in self.lanes[split]}
        )

    def _pick(self, cases: Sequence[Case], partition: Partition, size: int) -> list[Case]:
        fit = (case for case in cases if case.partition is partition and case.suits(self.tested.model.tools))
        # Copies of one task would count as separate evidence in the paired test.
        distinct = {(case.request, *(step.result for step in case.steps)): case for case in fit}
        return sample(distinct.values(), size, seed="")

    def _attempt(self, case: Case, text: str, tested: Tested) -> Attempt:
        self.progress(min(self._done, self._most), self._most)
        self._done += 1
        self.used.add(case.id)
        guidance = joined(text, self.incumbent.guidance)
        key = tested.key(case.canonical(), guidance)
        return self.memory(Attempt, key, case.id, lambda: tested.attempt(case, guidance))

    def _reflect(self, ask: Ask) -> str:
        key = self.tested.key(ask.canonical())
        return self.memory(
            Reflection, key, None, lambda: Reflection(text=self.tested.complete(ask.turns))
        ).text
