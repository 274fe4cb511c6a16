"""Immutable values and the references that name them."""

import hashlib
import hmac
import json
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

Ref = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def canonical(self) -> str:
        """JSON that is the same for equal values in every process. Use tuples for fields, not sets."""
        return json.dumps(self.model_dump(mode="json"), sort_keys=True, separators=(",", ":"))


def digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def keyed(key: bytes, *parts: str) -> str:
    """A reference that cannot be computed, or traced back to its parts, without the key."""
    return hmac.digest(key, json.dumps(parts).encode(), "sha256").hex()[:32]


def problems(error: ValidationError) -> str:
    """Each field and the rule that it breaks, never its value."""
    return "; ".join(
        f"{'.'.join(map(str, e['loc']))}: {e['msg'].removeprefix('Value error, ')}".removeprefix(": ")
        for e in error.errors()[:10]
    )
