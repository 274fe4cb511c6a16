"""Where a person's order comes in, over HTTP or from the command line, and what is answered."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from pydantic import ValidationError

from ..authority.grants import Command, Envelope, Holder, opened, require_cover
from ..authority.keys import KEY_BYTES, Keys, ensure_keys
from ..authority.orders import Order
from ..evidence.facts import Names
from ..reasons import Reason, Refusal
from ..settings import Settings
from ..store import ledger
from ..store.database import open_writer, reading, writing
from ..store.ledger import Receipt
from ..store.state import EVERY_PROJECT, State
from ..values import Value, digest, problems
from .actions import ACTIONS, Action
from .calibration import current
from .change import Install
from .commands import earlier_receipt, execute

BYPASS = "safety_bypass"
# Signs a Safety Bypass, and nothing else, while the install's own keys cannot be read.
_SPARE = Keys(Names(secrets.token_bytes(KEY_BYTES)), secrets.token_bytes(KEY_BYTES), b"")


class Done(NamedTuple):
    action: str
    receipt: Receipt | None  # None: a Safety Bypass that holds, but that the store could not record
    replayed: bool = False

    @property
    def reason(self) -> Reason:
        return self.receipt.reason if self.receipt else Reason.BYPASSED


class Desk(NamedTuple):
    state: State
    settings: Settings
    now: float

    def keys(self, action: str = "") -> Keys:
        try:
            return ensure_keys(self.state)
        except (Refusal, OSError):
            if action != BYPASS:
                raise
            return _SPARE

    def has_keys(self) -> bool:
        return self.keys(BYPASS) is not _SPARE

    @contextmanager
    def writing(self) -> Iterator[Install]:
        """A connection of its own, under the write lock."""
        keys = self.keys()
        try:
            with closing(open_writer(self.state)) as db, writing(db):
                yield Install(db, self.state, self.settings, self.now, keys)
        except sqlite3.Error as error:
            raise Refusal(Reason.COMMAND_UNAVAILABLE) from error

    def submit(self, command: Command, options: Value, envelope: Envelope) -> Done:
        opened(self.keys(command.action).issuer, envelope)
        if command.action != BYPASS:
            return self._commit(command, options, envelope)
        if earlier := self._bypassed_before(command):
            return Done(BYPASS, earlier, replayed=True)
        require_cover(self.state, envelope.payload, command, self.now)
        # The marker alone stops all guidance. The runner brings the store into line once it can,
        # and counts any fault that stands in its way.
        self.state.set_bypass(command.project if self.has_keys() else EVERY_PROJECT, True)
        with suppress(Exception):
            return self._commit(command, options, envelope)
        return Done(BYPASS, None)

    def reply(self, done: Done) -> dict[str, object]:
        receipt = done.receipt
        notes = [Reason.EXACT_REPLAY] if done.replayed else [] if receipt else [Reason.RECEIPT_PENDING]
        return {
            "schema": "a0.operator-command-result.v1",
            "ok": True,
            "accepted": True,
            "action": done.action,
            "action_state": done.reason,
            "receipt_ref": receipt and ledger.ref_of(receipt),
            "observed_revision": receipt and receipt.observed_revision,
            "resulting_revision": receipt and receipt.resulting_revision,
            "policy_ref": ledger.ref_of(current(self.settings)),
            "reason_codes": [done.reason, *notes],
            "message": " ".join(reason.sentence for reason in (done.reason, *notes)),
        }

    def _commit(self, command: Command, options: Value, envelope: Envelope) -> Done:
        with self.writing() as install:
            if earlier := earlier_receipt(install.db, command):
                return Done(command.action, earlier, replayed=True)
            return Done(command.action, execute(install, command, options, envelope))

    def _bypassed_before(self, command: Command) -> Receipt | None:
        """So that a late repeat does not undo a lift."""
        try:
            with reading(self.state) as db:
                return earlier_receipt(db, command)
        except Refusal as refusal:
            if refusal.reason is Reason.IDEMPOTENCY_CONFLICT:
                raise
            return None


def action_of(name: str) -> Action:
    action = ACTIONS.get(name)
    if action is None or Holder.PERSON not in action.holders:
        raise Refusal(Reason.SCHEMA_INVALID, "command.action: there is no such action.")
    return action


def options_of(order: Order) -> Value:
    model = action_of(order.command.action).options
    try:
        return model.model_validate(order.command.options, context=order.context_id)
    except ValidationError as error:
        raise Refusal(Reason.SCHEMA_INVALID, f"command.options: {problems(error)}") from None


def command_of(order: Order, project: str, subject: str) -> tuple[Command, Value]:
    """The order as it is signed and stored: references only. `subject` is usually the chat's."""
    wish, options = order.command, options_of(order)
    command = Command(
        action=wish.action,
        project=project,
        subject=subject,
        target=order.target_ref,
        revision=wish.expected_revision,
        options=ledger.ref_of(options),
        idempotency_key=digest("idempotency key", wish.idempotency_key),
    )
    return command, options
