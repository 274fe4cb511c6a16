"""The immutable records that transitions leave in the ledger."""

from ..authority.grants import Holder
from ..guidance.patch import Patch
from ..reasons import Reason
from ..search.candidate import Candidate
from ..settings import Mode
from ..trials.plan import Plan, Purpose
from ..trials.sequential import Tally, Verdict, verdict
from ..trials.watch import Watch
from ..values import Ref, Value


class Approval(Value):
    """A person allowed exactly these bytes in this project. `patch_approve` alone writes one."""

    project: Ref
    patch: Patch


class Proposal(Value):
    pool: Ref
    incumbent: Ref  # the profile that it was made for
    candidate: Candidate
    report: Ref | None = None  # of the search and the replay that admitted it
    requalifies: Ref | None = None  # the activation, on another model, that it comes from
    at: float


class Trial(Value):
    """Two profiles compared on live messages. A monitor is one whose treated arm is the active profile."""

    pool: Ref
    pool_revision: int
    treated: Ref
    control: Ref
    proposal: Ref | None
    plan: Plan
    key_commitment: Ref
    holder: Holder
    started_at: float

    @property
    def is_monitor(self) -> bool:
        return self.proposal is None

    @property
    def spends_alpha(self) -> bool:
        return self.plan.purpose in (Purpose.TRIAL, Purpose.REQUALIFICATION)

    def may_run(self, mode: Mode) -> bool:
        """What Autopilot started ends with Autopilot, and Observe runs nothing."""
        return mode is Mode.AUTOPILOT or (mode is Mode.REVIEW and self.holder is not Holder.AUTOPILOT)

    def verdict(self, tally: Tally, now: float) -> Verdict | None:
        return verdict(self.plan, tally, expired=now - self.started_at >= self.plan.lifetime_seconds)


class Conclusion(Value):
    trial: Ref
    reason: Reason
    at: float

    @property
    def passed(self) -> bool:
        return self.reason in (Reason.PASSED, Reason.NO_HARM)


class Activation(Value):
    pool: Ref
    profile: Ref
    predecessor: Ref | None  # the activation that it replaced; a rollback returns to that one
    trial: Ref
    conclusion: Ref
    watch: Watch
    at: float
