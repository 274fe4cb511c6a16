"""Commands, and the short-lived signed grants that allow exactly one of them."""

import hmac
from enum import StrEnum
from typing import Literal

from pydantic import Field, FiniteFloat

from ..reasons import Reason, Refusal
from ..store.ledger import ref_of
from ..store.state import State
from ..values import Ref, Value, keyed
from .keys import create_private

LIFETIME_SECONDS = 120


class Holder(StrEnum):
    PERSON = "person"
    AUTOPILOT = "autopilot"
    STANDING = "standing"  # an earlier grant: a trial's covers its conclusion, an activation's its rollback
    ENROLMENT = "enrolment"


class Command(Value):
    action: str
    project: Ref
    subject: Ref  # the chat, pool or project that it was given for
    target: Ref | None
    revision: int = Field(ge=0)
    options: Ref  # the record of the action's options
    idempotency_key: Ref


class Grant(Value):
    command: Command
    holder: Holder
    operator: Ref | None = None  # a name that was given on the command line
    session_nonce: Ref | None = None  # the browser session that may present it
    issued_at: FiniteFloat
    expires_at: FiniteFloat


class Envelope(Value):
    algorithm: Literal["hmac-sha256"] = "hmac-sha256"
    key_epoch: Ref
    payload: Grant
    signature: str


class Validity(StrEnum):
    ACTIVE = "active"
    EXPIRED = "expired"
    REVOKED = "revoked"
    NOT_YET_VALID = "not_yet_valid"


def key_epoch(key: bytes) -> str:
    return keyed(key, "key epoch")


def signature(key: bytes, value: Value) -> str:
    return hmac.digest(key, f"{type(value).__name__} {value.canonical()}".encode(), "sha256").hex()


def is_signed(key: bytes, value: Value, given: str) -> bool:
    return hmac.compare_digest(given.encode(), signature(key, value).encode())


def issue(
    key: bytes,
    command: Command,
    holder: Holder,
    now: float,
    *,
    lifetime: float = LIFETIME_SECONDS,
    operator: str | None = None,
    session_nonce: str | None = None,
) -> Envelope:
    grant = Grant(
        command=command,
        holder=holder,
        operator=operator,
        session_nonce=session_nonce,
        issued_at=now,
        expires_at=now + lifetime,
    )
    return Envelope(key_epoch=key_epoch(key), payload=grant, signature=signature(key, grant))


def opened(key: bytes, envelope: Envelope) -> Grant:
    """The grant inside, provided that this install issued it."""
    if envelope.key_epoch != key_epoch(key) or not is_signed(key, envelope.payload, envelope.signature):
        raise Refusal(Reason.AUTHORITY_DENIED, "Its signature does not match.")
    return envelope.payload


def validity(state: State, grant: Grant, now: float) -> Validity:
    if (state.revocations / ref_of(grant)).exists():
        return Validity.REVOKED
    if now < grant.issued_at:
        return Validity.NOT_YET_VALID
    return Validity.ACTIVE if now < grant.expires_at else Validity.EXPIRED


def require_cover(state: State, grant: Grant, command: Command, now: float) -> None:
    if differing := [name for name, value in command if value != getattr(grant.command, name)]:
        raise Refusal(Reason.AUTHORITY_DENIED, f"It was issued for another {differing[0]}.")
    if (found := validity(state, grant, now)) is not Validity.ACTIVE:
        raise Refusal(Reason.AUTHORITY_DENIED, f"It is {found.replace('_', ' ')}.")


def revoke(state: State, grant: str) -> None:
    """A file rather than a row, so that it needs no store. Nothing undoes it."""
    create_private(state.revocations / grant, b"")
