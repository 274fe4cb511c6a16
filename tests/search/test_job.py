"""Whole searches, with real DSPy, GEPA and Deno and scripted models."""

import time
from threading import Event, Timer

import psutil
import pytest

from benchmarks.search.agents import TOOLS, Agent
from rig.model.analyst import dspy_reply
from rig.model.drills import drill_reply
from usr.plugins.dspy_rlm.helpers.evidence.kinds import Kind
from usr.plugins.dspy_rlm.helpers.evidence.summary import SafeView, StepView
from usr.plugins.dspy_rlm.helpers.guidance.profile import NULL, Choice, compose
from usr.plugins.dspy_rlm.helpers.reasons import Reason
from usr.plugins.dspy_rlm.helpers.replay.case import written
from usr.plugins.dspy_rlm.helpers.replay.drills import search_cases
from usr.plugins.dspy_rlm.helpers.replay.model import Call, Outage
from usr.plugins.dspy_rlm.helpers.search.budget import Budget, Cost, Price, job_cap
from usr.plugins.dspy_rlm.helpers.search.candidate import Engine
from usr.plugins.dspy_rlm.helpers.search.environment import Environment
from usr.plugins.dspy_rlm.helpers.search.findings import Finding
from usr.plugins.dspy_rlm.helpers.search.job import Models, search
from usr.plugins.dspy_rlm.helpers.search.supervisor import Cancelled, Worker
from usr.plugins.dspy_rlm.helpers.settings import parse

INVENTED = StepView(kind=Kind.UNKNOWN_TOOL)
REPEATED = StepView(kind=Kind.REPEATED_REPLY)
VIEW = SafeView(messages=[[INVENTED]] * 5)
CURE = compose([Choice(rule="actions_are_arguments")])  # not the catalogue's first rule for this mistake
RULE = CURE.guidance.splitlines()[1]


def code(text):
    return f"[[ ## plan ## ]]\nGo.\n\n[[ ## code ## ]]\n```python\n{text}\n```\n\n[[ ## completed ## ]]"


class Rig:
    """The agent invents tools unless its guidance holds `cure`. RLM gets `rlm`, or with None a script."""

    tools, parse = TOOLS, Agent(0).parse

    def __init__(self, environment, cure=RULE, rlm="No idea.", cancel=None, **limits):
        self.settings = parse({"optimization": limits})
        self.budget = Budget(job_cap(self.settings), Cost())
        self.worker = Worker(environment, self.settings.optimization.max_compile_seconds, cancel or Event())
        self.cure, self.rlm, self.asked, self.prompts = cure, rlm, [], []

    def ask(self, guidance, turns):
        self.budget.reserve(1000, 0, Price())(0)
        self.asked.append((guidance, turns))
        said = [turn.text for turn in turns if turn.role == "agent"]
        return drill_reply(turns[0].text, said, invents=self.cure not in guidance)

    def analyst(self, request):
        self.budget.reserve(100, 0, Price())(0)
        system, user = request.turns[0][1], request.turns[-1][1]
        self.prompts.append(system + user)
        return self.rlm if self.rlm and "[[ ## code ## ]]" in system else dspy_reply(system, user)

    def search(self, view=VIEW, allowed=lambda profile: True):
        models = Models(self, self.analyst)
        return search(
            view, NULL, allowed, models=models, budget=self.budget, worker=self.worker, settings=self.settings
        )

    def plays(self):
        requests = {case.request for case in search_cases()}
        return [turns for _, turns in self.asked if turns[0].text in requests]


def test_rlm_finds_what_follows_what_and_gepa_finds_the_rule_that_works(worker):
    rig = Rig(worker, rlm=None)
    report = rig.search(SafeView(messages=[[INVENTED, REPEATED]] * 8 + [[REPEATED]] * 2))
    assert report.analysis is Engine.RLM
    assert report.findings == (
        Finding(kind=Kind.UNKNOWN_TOOL),
        Finding(kind=Kind.REPEATED_REPLY, after=Kind.UNKNOWN_TOOL),
    )
    assert (report.candidate.engine, report.candidate.profile) == (Engine.GEPA, CURE)
    assert (report.replay.reason, report.notes) == ("replay_improved", (Reason.METRIC_CALLS_SPENT,))
    held_out = {turns[0].text for _, turns in rig.asked} - {case.request for case in search_cases()}
    assert held_out
    assert not any(request in prompt for request in held_out for prompt in rig.prompts)


def test_a_model_that_cannot_drive_rlm_gets_predict_and_a_flat_gepa_leaves_the_heuristic(worker):
    rig = Rig(worker, cure="No rule says this.", max_metric_calls=7)
    report = rig.search()
    assert report.analysis is Engine.PREDICT
    assert report.candidate.engine is Engine.HEURISTIC
    searched = {guidance for guidance, turns in rig.asked if turns in rig.plays()}
    assert not any(report.candidate.profile.guidance.partition("\n")[2] in each for each in searched)
    assert set(report.notes) == {
        Reason.RLM_FAILED,
        Reason.ANALYST_UNUSABLE,
        Reason.ANALYSIS_ADDED_NOTHING,
        Reason.METRIC_CALLS_SPENT,
        Reason.GEPA_NO_GAIN,
    }
    assert report.plays == len(rig.plays()) == 7


def test_a_reflection_that_ranks_the_cure_first_saves_plays_and_adds_no_text(worker):
    rig = Rig(worker)

    def analyst(request):
        user = request.turns[-1][1]
        if "[[ ## menu ## ]]" not in user:
            raise Outage
        number = next(line for line in user.splitlines() if "None of them is a tool_name" in line).split(".")[
            0
        ]
        return f"[[ ## ranking ## ]]\n[999, {number}]\n\n[[ ## completed ## ]]\nAlways say hello."

    rig.analyst = analyst
    report = rig.search()
    assert report.analysis is Engine.HEURISTIC
    assert report.notes[:2] == (Reason.RLM_FAILED, Reason.ANALYST_OUTAGE)
    assert RULE in next(guidance for guidance, _ in rig.asked if guidance)
    assert not any("Always say" in guidance for guidance, _ in rig.asked)
    assert report.candidate.profile == CURE


def test_gepa_passes_over_a_cure_that_spoils_other_work(worker):
    harmful = compose([Choice(rule="use_listed_tools")]).guidance.splitlines()[1]
    rig = Rig(worker)

    def ask(guidance, turns):
        rig.cure = harmful if harmful in guidance else RULE
        reply = Rig.ask(rig, guidance, turns)
        spoilt = harmful in guidance and len(turns[0].text) % 3 == 0
        return written(Call("response", {"text": "No."})) if spoilt else reply

    rig.ask = ask
    assert rig.search().candidate.profile == CURE
    assert harmful in next(guidance for guidance, _ in rig.asked if guidance)


def test_each_mistake_has_its_own_plays_and_its_own_rule(worker):
    other = compose([Choice(rule="run_without_prompts", wording=1)])
    hangs = {case.request for case in search_cases() if Kind.TERMINAL_HANG in case.kinds}
    rig = Rig(worker)

    def ask(guidance, turns):
        reply = Rig.ask(rig, guidance, turns)
        stuck = turns[0].text in hangs and other.guidance.splitlines()[1] not in guidance
        return written(Call("code_execution_tool", {"runtime": "terminal", "code": "vi"})) if stuck else reply

    rig.ask = ask
    report = rig.search(SafeView(messages=[[INVENTED], [StepView(kind=Kind.TERMINAL_HANG)]] * 5))
    assert report.candidate.profile == compose([*CURE.rules, *other.rules])
    assert set(report.candidate.targets) == {Kind.UNKNOWN_TOOL, Kind.TERMINAL_HANG}
    assert 24 < report.plays <= 48


def test_gepa_plays_only_what_is_allowed_and_leaves_enough_for_the_replay(worker):
    rig = Rig(worker, max_job_tokens=36_000)
    report = rig.search(allowed=lambda profile: RULE not in profile.guidance and len(profile.rules) < 2)
    assert not any(RULE in guidance or guidance.count("\n- ") > 1 for guidance, _ in rig.asked)
    assert Reason.JOB_BUDGET_SPENT in report.notes
    assert report.replay.reason == "replay_no_harm"
    assert rig.budget.spent.tokens <= 36_000


def test_gepa_is_skipped_when_the_incumbent_passes(worker):
    report = Rig(worker, cure="").search()
    assert Reason.INCUMBENT_PASSES in report.notes
    assert (report.candidate.engine, report.replay.disposition) == (Engine.HEURISTIC, "promotion_ready")


def test_a_cancel_ends_a_busy_sandbox(worker):
    cancel = Event()
    rig = Rig(worker, rlm=code("while True: pass"), cancel=cancel)
    family = []

    def stop():
        while not any(each.name() == "deno" for each in family):
            family[:] = psutil.Process().children(recursive=True)
            time.sleep(0.1)
        cancel.set()

    watcher = Timer(0, stop)
    watcher.daemon = True
    watcher.start()
    with pytest.raises(Cancelled):
        rig.search()
    ours = [each for each in family if each.is_running() and each.name() == "deno"]
    _, alive = psutil.wait_procs(ours, timeout=2)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
    assert not rig.asked


def test_without_a_worker_the_heuristic_is_labelled_and_replayed(tmp_path):
    rig = Rig(Environment(tmp_path), cure="exact name")
    report = rig.search()
    assert (report.candidate.engine, report.notes) == (Engine.HEURISTIC, (Reason.WORKER_NOT_READY,))
    assert (report.replay.reason, rig.prompts, rig.plays()) == ("replay_improved", [], [])


def test_an_outage_or_a_spent_budget_is_never_a_score(tmp_path):
    def down(*_):
        raise Outage

    silent, poor = Rig(Environment(tmp_path)), Rig(Environment(tmp_path), max_job_calls=3)
    silent.ask = down
    for rig, reason in ((silent, Reason.MODEL_OUTAGE), (poor, Reason.JOB_BUDGET_SPENT)):
        report = rig.search()
        assert (report.candidate.engine, report.replay, report.reason) == (Engine.HEURISTIC, None, reason)
    assert len(poor.asked) == 3


@pytest.mark.parametrize("messages", [[], [[StepView()]] * 50])
def test_empty_or_unknown_evidence_calls_no_model(worker, messages):
    rig = Rig(worker)
    assert rig.search(SafeView(messages=messages)).reason is Reason.NOTHING_TO_PROPOSE
    assert rig.budget.spent == Cost()
