"""What the analysis engines can find, with real DSPy and Deno and a scripted model."""

import json
from threading import Event

import pytest

from rig.model.analyst import dspy_reply
from usr.plugins.dspy_rlm.helpers.evidence.facts import Ending, Message, Origin, Result, Step
from usr.plugins.dspy_rlm.helpers.evidence.kinds import Kind
from usr.plugins.dspy_rlm.helpers.evidence.outcome import Outcome
from usr.plugins.dspy_rlm.helpers.evidence.summary import SafeView, StepView
from usr.plugins.dspy_rlm.helpers.lifecycle.intake import take_in
from usr.plugins.dspy_rlm.helpers.search.candidate import Engine
from usr.plugins.dspy_rlm.helpers.search.findings import Finding, refined
from usr.plugins.dspy_rlm.helpers.search.protocol import Analyse, Found
from usr.plugins.dspy_rlm.helpers.search.supervisor import Worker
from usr.plugins.dspy_rlm.helpers.store.database import writing
from usr.plugins.dspy_rlm.helpers.store.evidence import safe_view
from usr.plugins.dspy_rlm.helpers.store.pools import NULL_REF

OWN = "zqxmarker's helper"
BY_PROFILE = """\
takers = {}
for step in (step for message in messages for step in message):
    takers.setdefault(step["kind"], set()).add(step["agent"])
SUBMIT([{"kind": kind, "agent": min(who)} for kind, who in takers.items() if kind and len(who) == 1])"""


@pytest.fixture
def view(world):
    """Two subordinates at one depth. Both repeat themselves, and only the user's own invents tools."""
    for number in range(8):
        origin, ref = Origin("a", "a1", "model"), f"m{number}"
        taken = [
            (OWN, Kind.UNKNOWN_TOOL),
            (OWN if number % 2 else "developer", Kind.REPEATED_REPLY),
            ("developer", None),
        ]
        batch = [
            (origin._replace(agent=agent), Step(ref, position, 1, None, result, kind, None))
            for position, (agent, kind) in enumerate(taken, 1)
            for result in [Result.FAILURE if kind else Result.SUCCESS]
        ]
        ended = Message(ref, NULL_REF, None, None, Ending.ANSWERED, 3, 1, 0, Outcome({}, 3, 0, 0))
        with writing(world.db):
            take_in(world.install, [*batch, (origin, ended)], lambda project: ())
    return safe_view(world.db, world.pool("a1"))


@pytest.mark.parametrize("engine", [Engine.RLM, Engine.PREDICT])
def test_a_mistake_confined_to_one_profile_is_found_without_its_name(engine, view, world, worker):
    prompts = []

    def analyst(request):
        prompts.append(json.dumps(request.turns))
        if engine is Engine.PREDICT:
            return dspy_reply(request.turns[0][1], request.turns[-1][1])
        code = f"```python\n{BY_PROFILE}\n```"
        return f"[[ ## plan ## ]]\nGo.\n\n[[ ## code ## ]]\n{code}\n\n[[ ## completed ## ]]"

    task = Analyse(engine=engine, view=view, max_iters=2, max_llm_calls=1, max_output_chars=1000)
    found = Worker(worker, 60, Event()).run(task, analyst, Found)
    own = world.install.keys.names.agent(OWN)
    assert set(refined(found.findings, view)) == {
        Finding(kind=Kind.UNKNOWN_TOOL, agent=own, subordinate=engine is Engine.PREDICT),
        Finding(kind=Kind.REPEATED_REPLY),
    }
    assert own in prompts[0]
    assert "zqxmarker" not in "".join([*prompts, *world.db.iterdump()])


def test_a_profile_that_is_wrongly_blamed_or_the_only_one_at_work_is_left_out(view):
    plain = Finding(kind=Kind.UNKNOWN_TOOL)
    blamed = Finding(kind=Kind.UNKNOWN_TOOL, agent="developer")
    assert refined([blamed], view) == refined([], view)
    alone = SafeView(messages=[[StepView(kind=Kind.UNKNOWN_TOOL, agent="developer")]] * 3)
    assert refined([blamed, plain], alone) == [plain]


def test_a_finding_stored_without_a_profile_keeps_its_digest():
    stored = '{"after":null,"kind":"unknown_tool","subordinate":false,"tool":null}'
    assert Finding.model_validate_json(stored).canonical() == stored
