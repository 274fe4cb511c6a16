"""Lets a search share the host's rate limits with chats.

Agent Zero keeps one limiter for each model, behind an asyncio lock, and a search calls models from its own
thread and loop. When two loops meet at such a lock, one call hangs or raises, and it may be the chat's.
"""

import threading

import models


class _ThreadLock:
    """The limiter awaits nothing while it holds its lock, and holds it only to go over a minute's counts."""

    def __init__(self) -> None:
        self._lock = threading.RLock()

    async def __aenter__(self) -> None:
        self._lock.acquire()

    async def __aexit__(self, *_: object) -> None:
        self._lock.release()


def share_between_threads() -> None:
    """On the class, for the limiters that exist and those to come. What they allow stays the same."""
    limiter, lock = getattr(models, "RateLimiter", None), _ThreadLock()
    if limiter and not hasattr(limiter, "_lock"):
        limiter._lock = property(lambda _: lock, lambda *_: None)
