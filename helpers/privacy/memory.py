"""Keeps what models said during training, encrypted, so that a run that is resumed buys none of it again."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from ..store.state import State
from ..values import Value
from .vault import open_vault

KEPT_SECONDS = 30 * 86_400
V = TypeVar("V", bound=Value)


class VaultMemory(NamedTuple):
    state: State
    owner: str  # of what is about no single case; the rest is erased with its case
    now: float

    def __call__(self, kind: type[V], key: str, case: str | None, make: Callable[[], V]) -> V:
        owner = case or self.owner
        with open_vault(self.state) as vault:
            kept = vault.get(kind, vault.name(owner, key), owner)
        if kept is None:
            kept = make()
            with open_vault(self.state, write=True) as vault:
                vault.expire(self.now)
                vault.put(vault.name(owner, key), kept, owner, self.now + KEPT_SECONDS)
        return kept
