"""AES-256-GCM, for the vault and the quarantine."""

import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from ..reasons import Reason, Refusal

NONCE_BYTES = 12


def seal(key: bytes, plain: bytes, label: str) -> bytes:
    """`label` is bound to the ciphertext, so that one item cannot be passed off as another."""
    nonce = secrets.token_bytes(NONCE_BYTES)
    return nonce + AESGCM(key).encrypt(nonce, plain, label.encode())


def unseal(key: bytes, sealed: bytes, label: str) -> bytes:
    try:
        return AESGCM(key).decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], label.encode())
    except (InvalidTag, ValueError):
        raise Refusal(Reason.RECORD_UNVERIFIED, "It does not decrypt with this key.") from None
