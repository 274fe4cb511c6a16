"""Patterns in the safe view. Counts give the plain ones; a model may suggest others, which are checked."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from ..evidence.kinds import Blame, Kind
from ..evidence.summary import OfAgent, SafeView, StepView, ToolName

RECURRING = 3  # messages
T = TypeVar("T")


class Finding(OfAgent):
    """With `agent`, the mistake is confined to that profile."""

    kind: Kind
    tool: ToolName | None = None  # it is confined to this tool
    after: Kind | None = None  # the failure before it is of this kind
    subordinate: bool = False  # it is confined to subordinate agents

    @property
    def follows_a_mistake(self) -> bool:
        return self.after is not None and self.after is not self.kind and self.after.blame is Blame.MISTAKE

    def occurs_in(self, message: Sequence[StepView]) -> bool:
        return any(
            failure.kind is self.kind
            and self.tool in (None, failure.tool)
            and self.agent in (None, failure.agent)
            and self.after in (None, failure.after)
            and (failure.subordinate or not self.subordinate)
            for failure in failures(message)
        )

    def messages(self, view: SafeView) -> int:
        return sum(map(self.occurs_in, view.messages))


def failures(message: Sequence[StepView]) -> Iterator[Finding]:
    """Each failed step, with all that a finding can say about it."""
    before = None
    for step in message:
        if step.kind:
            yield Finding(
                kind=step.kind, tool=step.tool, after=before, subordinate=step.depth > 0, agent=step.agent
            )
            before = step.kind


def counted(view: SafeView) -> list[Finding]:
    """The recurring mistakes, most frequent first, once for each tool with which they recur."""
    kinds = _recurring([step.kind for step in message] for message in view.messages)
    return [
        Finding(kind=kind, tool=tool)
        for kind in kinds
        if kind and kind.blame is Blame.MISTAKE
        for tool in _recurring([s.tool for s in message if s.kind is kind] for message in view.messages)
        or [None]
    ]


def confirmed(suggested: Iterable[Finding], view: SafeView) -> list[Finding]:
    """Those that recur and hold for at least half of the messages with their mistake."""
    if len({step.agent for message in view.messages for step in message} - {None}) < 2:
        suggested = [each.model_copy(update={"agent": None}) for each in suggested]  # it would say nothing
    return [
        finding
        for finding in dict.fromkeys(suggested)
        if finding.kind.blame is Blame.MISTAKE
        and finding.messages(view) >= max(RECURRING, Finding(kind=finding.kind).messages(view) / 2)
    ]


def refined(suggested: Iterable[Finding], view: SafeView) -> list[Finding]:
    """The counted findings, each replaced by any confirmed ones about its mistake, most frequent first.

    A mistake that only follows another mistake goes last: it should end when its cause does.
    """
    better = confirmed(suggested, view)
    rest = [finding for finding in counted(view) if all(finding.kind is not each.kind for each in better)]
    # The rest keep the order of the counts, or a model that found nothing would be credited with a change.
    weight = {
        each: (each if each in better else Finding(kind=each.kind)).messages(view) for each in better + rest
    }
    return sorted(weight, key=lambda each: (each.follows_a_mistake, -weight[each]))


def _recurring(messages: Iterable[Iterable[T]]) -> list[T]:
    seen = Counter(each for message in messages for each in dict.fromkeys(message))
    return [each for each, count in seen.most_common() if count >= RECURRING]
