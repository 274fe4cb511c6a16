"""The thresholds that a trial must meet, and the signed approval without which Autopilot changes nothing."""

from ..authority.grants import Holder, is_signed, signature
from ..authority.keys import read_key
from ..reasons import Reason, Refusal
from ..settings import Settings
from ..store import decisions, ledger, pools
from ..trials.plan import ALPHA
from ..values import Ref, Value
from .change import Asked, Change, Situation
from .experiments import interrupt, running_trial


class Calibration(Value):
    alpha: float
    opening_share: float
    min_per_arm: int


class Decision(Value):
    project: Ref
    calibration: Calibration
    approved: bool
    holder: Holder
    at: float


class SignedDecision(Value):
    decision: Decision
    signature: str


def current(settings: Settings) -> Calibration:
    return Calibration(
        alpha=ALPHA[settings.automation.risk_profile],
        opening_share=settings.prompt_optimization.canary_percentage / 100,
        min_per_arm=settings.prompt_optimization.canary_min_observations,
    )


def obstacle(situation: Situation, project: str) -> Reason | None:
    """Why Autopilot may not act in a project. It may approve a calibration only where one is missing."""
    ref = decisions.calibration(situation.db, project)
    if ref is None:
        return Reason.CALIBRATION_MISSING
    signed = ledger.get(situation.db, SignedDecision, ref)
    decision = signed.decision
    if not decision.approved:
        return Reason.CALIBRATION_WITHDRAWN
    key = read_key(situation.state.issuer_key)
    if decision.project != project or not is_signed(key, decision, signed.signature):
        return Reason.CALIBRATION_UNVERIFIED
    return None if decision.calibration == current(situation.settings) else Reason.CALIBRATION_MISSING


def unapproved(asked: Asked) -> None:
    if obstacle(asked.install, asked.project) is None:
        raise Refusal(Reason.ALREADY_SO)


def not_withdrawn(asked: Asked) -> None:
    if obstacle(asked.install, asked.project) is Reason.CALIBRATION_WITHDRAWN:
        raise Refusal(Reason.ALREADY_SO)


def approve(change: Change) -> Reason:
    if not change.by_person and obstacle(change.install, change.project) is not Reason.CALIBRATION_MISSING:
        raise Refusal(Reason.AUTHORITY_DENIED)
    _decide(change, approved=True)
    return Reason.CALIBRATION_APPROVED


def withdraw(change: Change) -> Reason:
    """Autopilot's trials stop. Active guidance stays, and so do its checks and its automatic rollback."""
    _decide(change, approved=False)
    for pool in pools.pools_of(change.db, change.project):
        running = running_trial(change.db, pool.ref)
        if running and running[1].holder is Holder.AUTOPILOT and not running[1].is_monitor:
            interrupt(change, pool, restage=True)
    return Reason.CALIBRATION_WITHDRAWAL


def _decide(change: Change, approved: bool) -> None:
    install = change.install
    decision = Decision(
        project=change.project,
        calibration=current(install.settings),
        approved=approved,
        holder=change.grant.holder,
        at=install.now,
    )
    signed = SignedDecision(decision=decision, signature=signature(install.keys.issuer, decision))
    decisions.set_calibration(change.db, change.project, ledger.put(change.db, signed))
