"""GEPA over the text of one patch. Given the same answers it asks the same things, so a run can resume."""

from collections.abc import Callable
from typing import Any

import gepa

from ..replay.play import Played
from ..search.protocol import Ask, Evolved, Train
from ..tasks.edits import MAX_EDITS, Edit, edited, read_edits
from .evolution import Play, Texts

MINIBATCH = 4
PLAYS_PER_ROUND = 3  # a round may cost no new play at all, so rounds have a limit of their own
REMEMBERED = 10  # the latest rejected edits are shown to the model; none is ever tried again
REFLECT = """\
An assistant follows these notes:
{notes}

It got these tasks wrong:

{failures}
{rejected}
Write at most {most} new notes that would make it get such tasks right. Each note is one general rule that \
says what to answer in which situation, with the exact names and formats that the feedback asks for. \
Do not copy the tasks. Put each note on its own line, beginning with ADD:{changes}"""
CHANGES = "\nTo correct note 2, write REPLACE 2: and its new text. To delete it, write REMOVE 2"


class Training:
    """GEPA's adapter and stopper."""

    def __init__(self, task: Train, play: Play, ask: Callable[[Ask], str]) -> None:
        self._task, self._play, self._ask = task, play, ask
        self._known: dict[tuple[str, str], Played] = {}
        self._rounds = 0
        self._proposed: dict[str, list[Edit]] = {}
        self._rejected: list[Edit] = []

    def finished(self, state: Any) -> bool:
        """Runs before each round, and lets none begin that could pass the limit on plays."""
        kept = {candidate["patch"] for candidate in state.program_candidates}
        self._rejected = [
            edit for text, edits in self._proposed.items() if text not in kept for edit in edits
        ]
        self._rounds += 1
        return bool(
            len(self._known) + 2 * MINIBATCH + len(self._task.val) > self._task.max_plays
            or self._rounds > self._task.max_plays // PLAYS_PER_ROUND
            or max(state.program_full_scores_val_set) == 1
        )

    def evaluate(self, batch: list[str], candidate: Texts, capture_traces: bool = False) -> Any:
        results = []
        for case in batch:
            key = candidate["patch"], case
            played = self._known.get(key) or self._play(candidate, case)
            assert played
            self._known[key] = played
            results.append(played)
        scores = [float(result.passed) for result in results]
        return gepa.EvaluationBatch(outputs=results, scores=scores, trajectories=results)

    def make_reflective_dataset(self, _: Texts, batch: Any, parts: list[str]) -> dict[str, Any]:
        return {"patch": [{"feedback": each.feedback} for each in batch.trajectories if not each.passed]}

    def propose_new_texts(self, candidate: Texts, failures: dict[str, Any], _: list[str]) -> Texts:
        text, tried = candidate["patch"], "\n".join(map(str, self._rejected[-REMEMBERED:]))
        prompt = REFLECT.format(
            notes="\n".join(f"{n}. {line}" for n, line in enumerate(text.splitlines(), 1)) or "(none yet)",
            failures="\n\n".join(failure["feedback"] for failure in failures["patch"]),
            rejected=tried and f"\nThese changes were tried and did not help:\n{tried}\n",
            most=MAX_EDITS,
            changes=CHANGES if text else "",
        )
        edits = read_edits(self._ask(Ask(turns=(("user", prompt),))), text)
        new, made = edited(text, [edit for edit in edits if edit not in self._rejected], self._task.max_chars)
        if not made or new in self._proposed:
            return {}
        self._proposed[new] = made
        return {"patch": new}

    @property
    def reflected(self) -> bool:
        return bool(self._proposed)


def train(task: Train, play: Play, ask: Callable[[Ask], str]) -> Evolved:
    training = Training(task, play, ask)
    result = gepa.optimize(
        {"patch": task.seed},
        trainset=list(task.train),
        valset=list(task.val),
        adapter=training,
        reflection_minibatch_size=MINIBATCH,
        stop_callbacks=training.finished,
        seed=0,
    )
    return Evolved(texts=result.best_candidate, reflected=training.reflected)
