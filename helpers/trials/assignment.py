"""Which arm a message gets. Without the key nobody can predict it or steer it."""

from ..values import keyed


def is_treated(key: bytes, trial: str, message: str, probability: float) -> bool:
    """`message` is a reference that the server made, never an id that a client chose."""
    return int(keyed(key, "trial assignment", trial, message), 16) < probability * 2**128


def commitment(key: bytes) -> str:
    """Names the key in a plan without revealing it or any assignment."""
    return keyed(key, "trial assignment key commitment")
