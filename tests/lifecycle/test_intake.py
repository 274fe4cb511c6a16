"""Which messages a trial scores."""

import pytest

from usr.plugins.dspy_rlm.helpers.evidence.facts import Ending, Exposure, Message, Origin
from usr.plugins.dspy_rlm.helpers.evidence.outcome import Outcome
from usr.plugins.dspy_rlm.helpers.lifecycle.experiments import running_trial
from usr.plugins.dspy_rlm.helpers.lifecycle.intake import take_in
from usr.plugins.dspy_rlm.helpers.store import trials
from usr.plugins.dspy_rlm.helpers.store.database import writing


@pytest.mark.parametrize(("ending", "scored"), [(Ending.STOPPED, 1), (Ending.FAILED, 1), (Ending.OUTAGE, 0)])
def test_a_message_that_ends_before_any_reply_counts_unless_an_outage_cut_it_off(world, ending, scored):
    world.stage("a1", "use_listed_tools")
    world.command("a1", "canary_start")
    ref, trial = running_trial(world.db, world.pool("a1").ref)
    outcome = Outcome({}, 0, 0, 0, hard_failure=ending is Ending.FAILED, stopped=ending is Ending.STOPPED)
    message = Message("m", trial.treated, Exposure("m", ref, True, 0.5), None, ending, 1, 0, 0, outcome)
    with writing(world.db):
        take_in(world.install, [(Origin("a", "a3"), message)], lambda project: ())
    assert trials.tally(world.db, ref).messages == scored
