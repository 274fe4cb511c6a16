"""What a person sends: the same bodies over HTTP and from the command line."""

from pydantic import Field, JsonValue

from ..values import Ref, Value
from .grants import Envelope

MAX_ID = 200  # characters of a chat's id


class Wish(Value):
    action: str = Field(max_length=64)
    expected_revision: int = Field(ge=0, lt=2**53, strict=True)
    idempotency_key: str = Field(min_length=1, max_length=200)
    options: dict[str, JsonValue] = Field(default_factory=dict)


class Order(Value):
    context_id: str = Field(min_length=1, max_length=MAX_ID)
    target_ref: Ref | None = None
    command: Wish


class GrantRequest(Order):
    session_nonce: str | None = None


class SignedOrder(Order):
    authority_envelope: Envelope
