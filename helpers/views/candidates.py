"""What was proposed, how it did, and what is in force."""

from ..guidance.catalogue import RULES, estimate_tokens
from ..guidance.profile import MAX_RULES, Choice, Profile
from ..lifecycle.commands import offer
from ..lifecycle.experiments import DIAGNOSTIC
from ..lifecycle.records import Activation, Conclusion, Proposal, Trial
from ..reasons import Reason
from ..replay.comparison import Comparison
from ..search.candidate import Candidate
from ..search.report import Report
from ..store import decisions, figures, jobs, ledger, pools, trials
from ..store.database import Database
from ..store.pools import NULL_REF, Pool, Slot
from ..trials.effect import effect
from .actions import button
from .question import Look, Query, Question, Reply
from .searches import JOBS

PER = 100  # an effect is given in mistakes for this many messages
CATALOGUE = [
    {"rule": rule.id, "reason": rule.reason, "wording": rule.render(0, rule.defaults), "tokens": rule.tokens}
    for rule in RULES.values()
]


def candidates(question: Question, seen: Look, query: Query) -> Reply:
    db, pool, scope = seen.situation.db, seen.pool, seen.scope
    cards = _cards(seen, pool, query.limit + 1) if pool else []
    active = ledger.get(db, Profile, pool.profile) if pool else Profile()
    # Apart from the frame's offer, because it is allowed while the error budget is spent.
    diagnostic = offer(seen.situation, seen.project, seen.chat, "canary_start", DIAGNOSTIC)
    return {
        "active": in_force(seen),
        "pinned": _wording(ledger.get(db, Profile, scope.profile)) if scope and scope.held else None,
        "candidates": cards[: query.limit],
        "more": len(cards) > query.limit,
        "searching": bool(pool and jobs.open_job(db, pool.ref)),
        "diagnostic": button(question, "canary_start", diagnostic),
        "banned": sorted(decisions.banned(db, seen.project)),
        "choices": [choice.model_dump(mode="json") for choice in active.rules],
        "catalogue": CATALOGUE,
        "most_rules": MAX_RULES,
    }


def _cards(seen: Look, pool: Pool, limit: int) -> list[Reply]:
    """What waits or runs comes first, and then the past from the newest."""
    db, slots = seen.situation.db, pools.slots(seen.situation.db, pool.ref)
    upheld = [
        ledger.get(db, Activation, ref).trial
        for ref, _ in seen.situation.lineage(pool.project, pool.activation)
        if ref
    ]
    cards: list[Reply] = []
    if ref := slots.get(Slot.CANDIDATE):
        proposal = ledger.get(db, Proposal, ref)
        cards.append(_proposal(db, proposal) | {"ref": ref, "stage": "waiting", "at": proposal.at})
    for ref, conclusion in figures.pool_trials(db, pool, limit):
        card = _trial(db, ref, conclusion)
        if conclusion is None:
            stage = "running"
        elif conclusion == slots.get(Slot.ACTIVATION):
            stage = "passed"
        elif ledger.get(db, Conclusion, conclusion).passed:
            stage = "active" if ref in upheld else "undone"
        else:
            stage = "ended"
        cards.append(card | {"stage": stage})
    cards += _rejected(db, pool)
    current = ("waiting", "running", "passed")
    return sorted(cards, key=lambda card: (card["stage"] not in current, -card["at"]))[:limit]


def in_force(seen: Look) -> Reply | None:
    """The pool's guidance, and what the trial that it passed last showed."""
    if not (seen.pool and seen.pool.activation):
        return None
    db = seen.situation.db
    activation = ledger.get(db, Activation, seen.pool.activation)
    profile = ledger.get(db, Profile, activation.profile)
    trial = ledger.get(db, Trial, activation.trial)
    return _wording(profile) | {"at": activation.at, "effect": _result(db, activation.trial, trial)["effect"]}


def _text(profile: Profile) -> str:
    """All that the profile puts into a prompt. A patch gets this far only after a person's approval."""
    replacements = [each.text for each in profile.patch.replacements] if profile.patch else []
    return "\n\n".join(filter(None, [profile.guidance, profile.patch_text, *replacements]))


def _wording(profile: Profile) -> Reply:
    return {
        "guidance": _text(profile),
        "tokens": estimate_tokens(_text(profile)),
        "rules": [_rule(each) for each in profile.rules],
    }


def _rule(choice: Choice) -> Reply:
    rule = RULES.get(choice.rule)  # a proven profile outlives the catalogue
    return {"rule": choice.rule, "reason": rule and rule.reason}


def _change(db: Database, incumbent: str, profile: Profile) -> Reply:
    before = Profile() if incumbent == NULL_REF else ledger.get(db, Profile, incumbent)
    return {
        "before": _text(before),
        "after": _text(profile),
        "patch": profile.patch != before.patch,
        "tokens": estimate_tokens(_text(profile)) - estimate_tokens(_text(before)),
        "rules": [_rule(choice) for choice in profile.rules if choice not in before.rules],
    } | dict.fromkeys(("engine", "replay", "trial", "purpose", "reason_code", "message"))


def _candidate(db: Database, incumbent: str, candidate: Candidate, replay: Comparison | None) -> Reply:
    return _change(db, incumbent, candidate.profile) | {
        "engine": candidate.engine,
        "targets": [kind.label for kind in candidate.targets],
        "replay": replay and _replay(replay),
    }


def _proposal(db: Database, proposal: Proposal) -> Reply:
    replay = ledger.get(db, Report, proposal.report).replay if proposal.report else None
    return _candidate(db, proposal.incumbent, proposal.candidate, replay)


def _rejected(db: Database, pool: Pool) -> list[Reply]:
    """Those that the replay kept from a trial."""
    barred = {reason.value: reason for reason in (Reason.REPLAY_REJECTED, Reason.MISSING_BASELINE)}
    cards = []
    for job in jobs.recent(db, pool.project, JOBS):
        if job.pool == pool.ref and job.report and (reason := barred.get(job.reason or "")):
            report = ledger.get(db, Report, job.report)
            if report.candidate:
                ending = {"stage": "rejected", "reason_code": reason, "message": reason.sentence}
                card = _candidate(db, job.incumbent, report.candidate, report.replay)
                cards.append(card | ending | {"ref": job.ref, "at": job.due_at})
    return cards


def _replay(replay: Comparison) -> Reply:
    def group(control: bool) -> Reply:
        pairs = [pair for pair in replay.pairs if pair.control is control]
        before = [pair.incumbent.passed for pair in pairs if pair.incumbent]
        return {
            "cases": len(pairs),
            "paired": len(before),
            "before": sum(before),
            "after": sum(pair.candidate.passed for pair in pairs),
        }

    return {"disposition": replay.disposition, "targeted": group(False), "controls": group(True)}


def _trial(db: Database, ref: str, conclusion: str | None) -> Reply:
    trial = ledger.get(db, Trial, ref)
    reason = ledger.get(db, Conclusion, conclusion).reason if conclusion else None
    if trial.proposal:
        card = _proposal(db, ledger.get(db, Proposal, trial.proposal))
    else:
        card = _change(db, trial.control, ledger.get(db, Profile, trial.treated))
    return card | {
        "ref": ref,
        "at": trial.started_at,
        "purpose": trial.plan.purpose,
        "targets": [kind.label for kind in trial.plan.targets],
        "reason_code": reason,
        "message": reason and reason.sentence,
        "trial": _result(db, ref, trial),
    }


def _result(db: Database, ref: str, trial: Trial) -> Reply:
    tally = trials.tally(db, ref)
    points = [point for point in trials.points(db, ref) if point[0] < tally.messages]
    if now := effect(trial.plan, tally):
        points.append((tally.messages, now.estimate, now.low, now.high))
    scaled = [[messages, *(round(PER * each, 1) for each in rest)] for messages, *rest in points]
    return {
        "treated": tally.treated._asdict(),
        "control": tally.control._asdict(),
        "alpha": trial.plan.alpha,
        "no_harm": trial.plan.no_harm,
        "horizon": trial.plan.horizon,
        "cap": trial.plan.scale.targeted,
        "effect": now and dict(zip(("estimate", "low", "high"), scaled[-1][1:], strict=True)),
        "points": scaled,
    }
