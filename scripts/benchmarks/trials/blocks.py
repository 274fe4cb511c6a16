"""Single messages against blocks of a chat's messages that share an arm and count as one observation."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from usr.plugins.dspy_rlm.helpers.evidence.outcome import Outcome
from usr.plugins.dspy_rlm.helpers.trials.plan import OPENING, Purpose
from usr.plugins.dspy_rlm.helpers.trials.sequential import Tally, record, share, verdict

from .experiment import HISTORY, plan_for
from .traffic import OTHER, TARGET, Traffic

HISTORY_TOKENS = 1_500  # what a message adds to its chat


class BlockRun(NamedTuple):
    promoted: bool
    messages: int
    reread_shared: int  # tokens read again because the arm changed, if the cache keeps both arms' prompts
    reread_single: int  # the same, if it keeps the last prompt only


class Cache:
    """Guidance ends the system prompt, so a change of arm loses the cached history that follows it."""

    def __init__(self) -> None:
        self.shared = self.single = 0
        self.chat: list[bool] = []

    def serve(self, treated: bool) -> None:
        if self.chat and self.chat[-1] != treated:
            since = self.chat[::-1].index(treated) if treated in self.chat else len(self.chat)
            self.shared += since * HISTORY_TOKENS
            self.single += len(self.chat) * HISTORY_TOKENS
        self.chat.append(treated)


def block_trial(traffic: Traffic, size: int) -> BlockRun:
    history = [merged for _, _, merged in islice(_blocks(traffic, size, lambda: False, Cache()), HISTORY)]
    plan, tally, messages, cache = plan_for(Purpose.TRIAL, history), Tally(), 0, Cache()

    def probability() -> float:
        """The opening is counted in messages, so that blocks reach an even share as soon."""
        return share(plan, tally) if messages < OPENING else 0.5

    for treated, count, merged in _blocks(traffic, size, lambda: traffic.random() < probability(), cache):
        tally = record(plan, tally, treated, probability(), merged)
        messages += count
        if result := verdict(plan, tally, expired=messages >= plan.horizon):
            break
    return BlockRun(bool(result and result.promotes), messages, cache.shared, cache.single)


def _blocks(
    traffic: Traffic, size: int, assign: Callable[[], bool], cache: Cache
) -> Iterator[tuple[bool, int, Outcome]]:
    while True:
        treated, opens = assign(), False
        block: list[Outcome] = []
        while len(block) < size and not opens:
            cache.serve(treated)
            block.append(traffic.outcome(treated))
            if opens := traffic.advance():
                cache.chat = []
        mistakes, steps, work, tokens, hard_failure, stopped = zip(*block, strict=True)
        counts = {kind: sum(each[kind] for each in mistakes) for kind in (TARGET, OTHER)}
        merged = Outcome(counts, sum(steps), sum(work), sum(tokens), any(hard_failure), any(stopped))
        yield treated, len(block), merged
