"""The one way to change anything: a command, under a grant, committed together with its receipts."""

import secrets
from collections.abc import Callable
from typing import NamedTuple

from ..authority.grants import Command, Envelope, Grant, Holder, issue, verified
from ..reasons import Reason, Refusal
from ..settings import Mode
from ..store import ledger, pools
from ..store.ledger import Event, Receipt
from . import experiments, profiles
from .change import Change, Install

PERSON, AUTOPILOT, STANDING, ENROLMENT = Holder


class Action(NamedTuple):
    transition: Callable[[Change], Reason]
    holders: tuple[Holder, ...]
    adds_guidance: bool = False  # so it is refused in Observe and under Safety Bypass
    routine: bool = False  # so it is left out of recent activity


ACTIONS = {
    "genesis": Action(profiles.genesis, (ENROLMENT, PERSON), routine=True),
    "adopt": Action(profiles.adopt, (STANDING,), routine=True),
    "canary_start": Action(experiments.start_trial, (AUTOPILOT, PERSON), adds_guidance=True),
    "canary_stop": Action(experiments.stop, (STANDING, PERSON)),
    "canary_conclude": Action(experiments.conclude, (STANDING,)),
    "activate": Action(profiles.activate, (AUTOPILOT, PERSON), adds_guidance=True),
    "monitor_start": Action(experiments.recheck, (STANDING,)),
    "monitor_conclude": Action(experiments.conclude, (STANDING, PERSON)),
    "rollback": Action(profiles.roll_back, (STANDING, PERSON)),
    "safety_bypass": Action(profiles.bypass, (STANDING, PERSON)),
}


def execute(install: Install, command: Command, envelope: Envelope) -> Receipt:
    """Carry out a command. The caller holds the write lock, and rolls back if this raises."""
    db, action = install.db, ACTIONS[command.action]
    grant = verified(install.keys.issuer, envelope, command, install.now)
    if earlier := ledger.receipt_for(db, command.idempotency_key):
        if ledger.get(db, Grant, earlier.grant).command != command:
            raise Refusal(Reason.IDEMPOTENCY_CONFLICT)
        return earlier
    _check_policy(install, action, grant)
    scope = pools.find_scope(db, command.subject)
    pool = pools.find_pool(db, scope.pool if scope else command.subject)
    subject = scope or pool
    if subject and (subject.revision, subject.project) != (command.revision, command.project):
        raise Refusal(Reason.REVISION_CONFLICT)
    change = Change(install, grant, scope, pool)
    reason = action.transition(change)
    if not action.routine:
        ledger.add_event(
            db, Event(project=command.project, reason=reason, about=command.target, at=install.now)
        )
    return _write_receipts(change, reason)


def act(
    install: Install,
    holder: Holder,
    action: str,
    project: str,
    subject: str,
    revision: int,
    target: str | None = None,
) -> Receipt:
    """Issue a grant and use it at once."""
    command = Command(
        action=action,
        project=project,
        subject=subject,
        target=target,
        revision=revision,
        idempotency_key=secrets.token_hex(16),
    )
    return execute(install, command, issue(install.keys.issuer, command, holder, install.now))


def _check_policy(install: Install, action: Action, grant: Grant) -> None:
    mode = install.settings.mode
    if grant.holder not in action.holders or (grant.holder is AUTOPILOT and mode is not Mode.AUTOPILOT):
        raise Refusal(Reason.AUTHORITY_DENIED)
    if action.adds_guidance and mode is Mode.OBSERVE:
        raise Refusal(Reason.OBSERVE_MODE)
    if action.adds_guidance and install.is_bypassed(grant.command.project):
        raise Refusal(Reason.BYPASS_ACTIVE)


def _write_receipts(change: Change, reason: Reason) -> Receipt:
    """One for the command's subject, and under it one for each other pool or chat that changed."""
    command = change.grant.command
    grant = ledger.put(change.db, change.grant)

    def receipt(subject: str, revision: int, parent: str | None) -> Receipt:
        return Receipt(
            action=command.action,
            project=command.project,
            subject=subject,
            target=command.target,
            reason=reason,
            observed_revision=revision,
            resulting_revision=revision + (subject in change.moved),
            grant=grant,
            parent=parent,
            at=change.install.now,
        )

    main = receipt(command.subject, command.revision, None)
    parent = ledger.add_receipt(change.db, main, command.idempotency_key)
    for subject, revision in change.moved.items():
        if subject != command.subject:
            ledger.add_receipt(change.db, receipt(subject, revision, parent))
    return main
