"""Commands, and the short-lived signed grants that allow exactly one of them."""

import hmac
from enum import StrEnum
from typing import Literal

from pydantic import Field

from ..reasons import Reason, Refusal
from ..values import Ref, Value, keyed

LIFETIME_SECONDS = 120


class Holder(StrEnum):
    PERSON = "person"
    AUTOPILOT = "autopilot"
    STANDING = "standing"  # an earlier grant: a trial's covers its conclusion, an activation's its rollback
    ENROLMENT = "enrolment"


class Command(Value):
    action: str
    project: Ref
    subject: Ref  # a chat or a pool
    target: Ref | None = None
    revision: int = Field(ge=0)  # of the subject
    idempotency_key: Ref


class Grant(Value):
    command: Command
    holder: Holder
    issued_at: float
    expires_at: float


class Envelope(Value):
    algorithm: Literal["hmac-sha256"] = "hmac-sha256"
    key_epoch: Ref
    payload: Grant
    signature: str


def key_epoch(key: bytes) -> str:
    return keyed(key, "issuer key epoch")


def issue(key: bytes, command: Command, holder: Holder, now: float) -> Envelope:
    grant = Grant(command=command, holder=holder, issued_at=now, expires_at=now + LIFETIME_SECONDS)
    return Envelope(key_epoch=key_epoch(key), payload=grant, signature=_signature(key, grant))


def verified(key: bytes, envelope: Envelope, command: Command, now: float) -> Grant:
    grant = envelope.payload
    if not (
        hmac.compare_digest(envelope.signature.encode(), _signature(key, grant).encode())
        and envelope.key_epoch == key_epoch(key)
        and grant.command == command
        and grant.issued_at <= now < grant.expires_at
    ):
        raise Refusal(Reason.AUTHORITY_DENIED)
    return grant


def _signature(key: bytes, grant: Grant) -> str:
    return hmac.digest(key, b"grant " + grant.canonical().encode(), "sha256").hex()
