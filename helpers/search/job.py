"""One search, from evidence to a replayed candidate. An engine that cannot run or gain says so in a note."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from ..evidence.summary import SafeView
from ..guidance.profile import Profile
from ..reasons import Reason, Refusal
from ..replay.case import Case, Partition
from ..replay.comparison import compare
from ..replay.drills import drills
from ..replay.model import Model, Outage
from ..settings import Settings
from .budget import Budget, Spent
from .candidate import Candidate, Engine
from .evolving import Evolving
from .findings import Finding, counted, refined
from .heuristic import Allowed, first_allowed, propose
from .protocol import Analyse, Answer, Ask, Found, Request
from .report import Report
from .supervisor import Worker

REPLAY_CALLS_PER_SAMPLE = 3.5  # for the plays that can show harm, with controls, later steps and checks


class Models(NamedTuple):
    """Both reserve each call in the job's budget, and may raise Spent or Outage."""

    chat: Model
    analyst: Callable[[Ask], str]


def search(
    view: SafeView,
    incumbent: Profile,
    allowed: Allowed,
    *,
    models: Models,
    budget: Budget,
    worker: Worker,
    settings: Settings,
    tasks: Sequence[Case] = (),
) -> Report:
    """Without a recurring mistake and an allowed rule for it, no model is called."""
    candidate = propose(view, incumbent, allowed)
    if candidate is None:
        return Report(reason=Reason.NOTHING_TO_PROPOSE)
    limits = settings.optimization
    notes: list[Reason] = []
    evolving = Evolving(incumbent, allowed, models.chat, limits.max_metric_calls, tasks)
    with budget.keeping(calls=round(REPLAY_CALLS_PER_SAMPLE * limits.replay_audit_sample_size)):
        analysis, findings = _analyse(view, models, worker, settings, notes)

        def suggestion(allowed: Allowed) -> Candidate | None:
            """It is the analysis's only if the counts alone would have given another."""
            plain, informed = (
                propose(view, incumbent, allowed),
                first_allowed(findings, incumbent, allowed, analysis),
            )
            return informed if plain and informed and informed.profile != plain.profile else plain

        candidate = suggestion(allowed) or candidate
        if analysis is not candidate.engine:
            notes.append(Reason.ANALYSIS_ADDED_NOTHING)
        try:
            worker.require_ready()
            candidate = evolving.run(findings, view, worker, models.analyst, budget)
        except Refusal as refusal:
            notes.append(refusal.reason)
            if refusal.reason is Reason.GEPA_NO_GAIN:  # a rule that has just failed its drills goes last
                tried = evolving.tried
                candidate = suggestion(lambda p: allowed(p) and not tried.issuperset(p.rules)) or candidate
        except Outage:
            notes.append(Reason.MODEL_OUTAGE)
    report = Report(
        candidate=candidate,
        findings=tuple(findings),
        analysis=analysis,
        plays=evolving.plays,
        notes=tuple(dict.fromkeys([*notes, *evolving.notes])),
    )
    return replayed(report, incumbent, models.chat, settings, tasks, evolving.played)


def replayed(
    report: Report,
    incumbent: Profile,
    model: Model,
    settings: Settings,
    tasks: Sequence[Case] = (),
    played: Collection[str] = (),
) -> Report:
    """The report with its candidate's replay, or with the reason why that could not finish.

    People's `tasks` join the drills. `played` names the cases that the search has used.
    """
    assert report.candidate
    try:
        replay = compare(
            report.candidate.profile.guidance,
            incumbent.guidance,
            report.candidate.targets,
            model,
            sample_size=settings.optimization.replay_audit_sample_size,
            tolerance=settings.optimization.replay_tolerable_regression,
            cases=(*drills(Partition.HOLDOUT), *drills(Partition.CONTROL), *tasks),
        )
    except Spent as spent:
        return report.model_copy(update={"reason": spent.reason})
    except Outage:
        return report.model_copy(update={"reason": Reason.MODEL_OUTAGE})
    families = {task.family for task in tasks if task.id in replay.cases}  # a loss is checked within its own
    used = tuple(task.id for task in tasks if task.id in played or task.family in families)
    candidate = report.candidate.model_copy(update={"fixtures": used})
    notes = (*report.notes, Reason.REPLAY_CUT_SHORT) if replay.cut_short else report.notes
    return report.model_copy(update={"replay": replay, "candidate": candidate, "notes": notes})


def _analyse(
    view: SafeView, models: Models, worker: Worker, settings: Settings, notes: list[Reason]
) -> tuple[Engine, Sequence[Finding]]:
    """RLM, or one typed call for a model that cannot drive it, or the counts alone."""

    def answer(request: Request) -> Answer:
        return models.analyst(request) if isinstance(request, Ask) else None

    limits = settings.rlm.model_dump(include={"max_iters", "max_llm_calls", "max_output_chars"})
    for engine, failed in ((Engine.RLM, Reason.RLM_FAILED), (Engine.PREDICT, Reason.PREDICT_FAILED)):
        try:
            worker.require_ready()
            found = worker.run(Analyse(engine=engine, view=view, **limits), answer, Found)
            return engine, refined(found.findings[: settings.rlm.max_findings], view)
        except Outage:
            notes += [failed, Reason.ANALYST_OUTAGE]
            break
        except Refusal as refusal:
            if isinstance(refusal, Spent) or refusal.reason is Reason.WORKER_NOT_READY:
                notes.append(refusal.reason)
                break
            notes += [failed, refusal.reason]
    return Engine.HEURISTIC, counted(view)
