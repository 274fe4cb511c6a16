"""The one way to change anything: a command, under a grant, committed together with its receipts."""

import secrets
from typing import NamedTuple

from ..authority.grants import Command, Envelope, Grant, Holder, issue, opened, require_cover
from ..reasons import Reason, Refusal
from ..settings import Mode
from ..store import decisions, ledger
from ..store.database import Database
from ..store.ledger import Receipt
from ..values import Value
from . import calibration
from .actions import ACTIONS, Action, Level
from .change import Asked, Change, Install, Situation, Subject


class Offer(NamedTuple):
    """What a command must name just now, or in `refusal` why it would be refused."""

    target: str | None
    revision: int
    refusal: Reason | None

    def reply(self) -> dict[str, object]:
        return {
            "allowed": self.refusal is None,
            "target_ref": self.target,
            "expected_revision": self.revision,
            "reason_code": self.refusal,
            "message": self.refusal and self.refusal.sentence,
        }


def offer(situation: Situation, project: str, subject: str, name: str, options: Value | None = None) -> Offer:
    """Whether a person can take an action now. It only reads, and applies the checks that `execute` does."""
    action, revision = ACTIONS[name], 0
    asked = Subject(situation, project, subject, *situation.locate(project, subject), options)
    try:
        _check_policy(asked, action, Holder.PERSON)
        _, revision = _head(asked, action.level)
        return Offer(action.aim(asked) if action.aim else None, revision, None)
    except Refusal as refusal:
        return Offer(None, revision, refusal.reason)


def offers(situation: Situation, project: str, chat: str) -> dict[str, Offer]:
    names = [name for name, action in ACTIONS.items() if Holder.PERSON in action.holders]
    return {name: offer(situation, project, chat, name) for name in names}


def earlier_receipt(db: Database, command: Command) -> Receipt | None:
    earlier = ledger.receipt_for(db, command.idempotency_key)
    if earlier and ledger.get(db, Grant, earlier.grant).command != command:
        raise Refusal(Reason.IDEMPOTENCY_CONFLICT)
    return earlier


def execute(install: Install, command: Command, options: Value, envelope: Envelope) -> Receipt:
    """Carry out a new command. The caller holds the write lock, and rolls back if this raises."""
    action, grant = ACTIONS[command.action], opened(install.keys.issuer, envelope)
    require_cover(install.state, grant, command, install.now)
    found = install.locate(command.project, command.subject)
    change = Change(install, command.project, command.subject, *found, options, grant)
    _check_policy(change, action, grant.holder)
    head, revision = _head(change, action.level)
    if revision != command.revision and not action.always:
        raise Refusal(Reason.REVISION_CONFLICT)
    if action.aim and action.aim(change) != command.target:
        raise Refusal(action.stale)
    ledger.put(install.db, options)
    reason = action.transition(change)
    if action.level is Level.PROJECT:
        change.moved[head] = revision
    if not action.routine:
        change.report(reason, command.target if action.aim and command.target else command.options)
    return _write_receipts(change, reason, head, revision)


def act(
    install: Install,
    holder: Holder,
    action: str,
    project: str,
    subject: str,
    revision: int | None,
    target: str | None = None,
    options: Value | None = None,
) -> Receipt:
    """Issue a grant and use it at once, under the caller's write lock. No `revision`: the current one."""
    options = options or ACTIONS[action].options()
    if revision is None:
        asked = Subject(install, project, subject, *install.locate(project, subject), options)
        _, revision = _head(asked, ACTIONS[action].level)
    command = Command(
        action=action,
        project=project,
        subject=subject,
        target=target,
        revision=revision,
        options=ledger.ref_of(options),
        idempotency_key=secrets.token_hex(16),
    )
    return execute(install, command, options, issue(install.keys.issuer, command, holder, install.now))


def _head(asked: Asked, level: Level) -> tuple[str, int]:
    if level is Level.PROJECT:
        return asked.project, decisions.project_revision(asked.db, asked.project)
    if level is Level.POOL:
        return asked.pool.ref, asked.pool.revision
    return asked.ref, asked.found_scope.revision if asked.found_scope else 0


def _check_policy(asked: Asked, action: Action, holder: Holder) -> None:
    settings = asked.install.settings
    if holder not in action.holders or (holder is Holder.AUTOPILOT and settings.mode is not Mode.AUTOPILOT):
        raise Refusal(Reason.AUTHORITY_DENIED)
    if not action.adds_guidance:
        return
    if asked.install.is_bypassed(asked.project):
        raise Refusal(Reason.BYPASS_ACTIVE)
    if settings.mode is Mode.OBSERVE:
        raise Refusal(Reason.OBSERVE_MODE if settings.enabled else Reason.PLUGIN_DISABLED)
    if holder is Holder.AUTOPILOT and (reason := calibration.obstacle(asked.install, asked.project)):
        raise Refusal(reason)


def _write_receipts(change: Change, reason: Reason, head: str, revision: int) -> Receipt:
    """One for the command's subject, and under it one for each other pool or chat that changed."""
    command = change.grant.command
    grant = ledger.put(change.db, change.grant, options=command.options)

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

    main = receipt(head, revision, None)
    parent = ledger.add_receipt(change.db, main, command.idempotency_key)
    for subject, old in change.moved.items():
        if subject != head:
            ledger.add_receipt(change.db, receipt(subject, old, parent))
    return main
