"""One top-level message while it runs: turns what its agents do into facts, and closes exactly once."""

import threading
from collections import Counter
from collections.abc import Callable, Container, Mapping
from typing import NamedTuple

from .facts import Ending, Exposure, Fact, Message, Origin, Result, Step
from .kinds import Blame, Kind
from .outcome import Outcome
from .replies import is_broken_call

ANSWER_TOOL = "response"

Emit = Callable[[Origin, Fact], None]


class Served(NamedTuple):
    """What a message is given, fixed when it starts."""

    profile: str
    guidance: str
    exposure: Exposure | None = None
    patch: Callable[[list[str]], bool] | None = None  # edits the system prompt, or says that it is inert

    @property
    def guided(self) -> bool:
        return bool(self.guidance or self.patch)


class Finding(NamedTuple):
    """What the structure of a step says about it."""

    result: Result
    kind: Kind | None = None
    error: str | None = None


SUCCESS = Finding(Result.SUCCESS)
UNKNOWN = Finding(Result.UNKNOWN)


def failure(kind: Kind, error: str | None = None) -> Finding:
    return Finding(Result.FAILURE, kind, error)


# The same call that gets one of these again is no retry: two questions in a row may both take "y".
_NEVER_A_RETRY = (Kind.HARD_FAILURE, Kind.INPUT_PROMPT)


class Run:
    """Parallel workers report from other threads, hence the lock."""

    def __init__(self, ref: str, origin: Origin, served: Served, emit: Emit) -> None:
        self.ref, self.origin, self.served, self._emit = ref, origin, served, emit
        self.reply: str | None = None
        self.closed = False
        self.iterations = self.depth = self.interventions = self.tokens = 0
        self.cut_off = False  # whether the latest step with a known result was an outage
        self._lock = threading.Lock()
        self._mistakes: Counter[Kind] = Counter()
        self._position = self._judged = self._work = 0
        self._hard_failure = False
        if served.exposure:
            emit(origin, served.exposure)

    def add(self, depth: int, agent: str, tool: str | None, finding: Finding) -> None:
        kind = finding.kind
        blame = kind and kind.blame
        with self._lock:
            self._position += 1
            step = Step(self.ref, self._position, depth, tool, *finding)
            if finding.result is not Result.UNKNOWN:
                self.cut_off = blame is Blame.OUTAGE
            self._judged += blame is not Blame.OUTAGE
            self._hard_failure |= kind is Kind.HARD_FAILURE
            if kind and blame is Blame.MISTAKE:
                self._mistakes[kind] += 1
            elif tool and tool != ANSWER_TOOL:
                self._work += 1
        self._emit(self.origin._replace(agent=agent), step)

    def close(self, ending: Ending) -> None:
        with self._lock:
            if self.closed:
                return
            self.closed = True
            outcome = Outcome(
                dict(self._mistakes),
                self._judged,
                self._work,
                self.tokens,
                hard_failure=self._hard_failure or ending is Ending.FAILED,
                stopped=ending in (Ending.STOPPED, Ending.NUDGED),
            )
        counts = self.iterations, self.depth, self.interventions
        profile, exposure = self.served.profile, self.served.exposure
        self._emit(self.origin, Message(self.ref, profile, exposure, self.reply, ending, *counts, outcome))


class Lane:
    """One agent's steps within a run. A reply is judged only once it is clear that it ran no tool."""

    def __init__(self, run: Run, depth: int, agent: str) -> None:
        self.run, self.depth, self._agent = run, depth, agent
        run.depth = max(run.depth, depth)
        self.awaiting_reply = False
        self.reply: str | None = None
        self._repeated = self._refused = False
        self._last_failed: tuple[str, Mapping[str, object]] | None = None
        # Terminals whose command outlived the host's wait: slow work, unless it is abandoned.
        self._unfinished: dict[int, tuple[str | None, Callable[[], bool]]] = {}

    def asked_model(self) -> None:
        self._judge_refusal()
        self.awaiting_reply = True
        self.run.iterations += 1

    def replied(self, text: str, repeated: bool, tokens: int, hosted_tools: bool) -> None:
        """An empty reply that runs no tool is unusable, unless the provider ran a tool of its own."""
        self.awaiting_reply, self.reply, self._repeated = False, text, repeated
        self._refused = not text and not hosted_tools
        self.run.tokens += tokens

    def warned(self) -> None:
        """A warning between a reply and any tool is the host turning the reply down."""
        self._refused = self.reply is not None

    def reply_used(self) -> None:
        self.awaiting_reply, self.reply, self._refused = False, None, False

    def intervened(self) -> None:
        """The user may have mended what failed, so the same call is worth another try."""
        self._judge_refusal()
        self.run.interventions += 1
        self._last_failed = None

    def hit_reply_limit(self) -> None:
        if self._refused:
            self.add(None, failure(Kind.UNUSABLE_REPLIES))
            self.reply_used()

    def add(self, tool: str | None, finding: Finding) -> None:
        self.run.add(self.depth, self._agent, tool, finding)

    def called(self, name: str, arguments: Mapping[str, object], tool: str | None, finding: Finding) -> None:
        """`name` is what the model wrote, and `tool` that name if the host has registered it."""
        failed = finding.kind is not None and finding.kind.blame is not Blame.OUTAGE
        if failed and self._last_failed == (name, arguments) and finding.kind not in _NEVER_A_RETRY:
            finding = failure(Kind.REPEATED_FAILURE, finding.error)
        self._last_failed = (name, arguments) if failed else None
        self.add(tool, finding)

    def left_running(self, terminal: int, tool: str | None, has_ended: Callable[[], bool]) -> None:
        self._last_failed = None
        self.terminal_freed(terminal, abandoned=False)
        self._unfinished[terminal] = tool, has_ended

    def terminal_freed(self, terminal: int, abandoned: bool) -> None:
        if terminal in self._unfinished:
            tool, has_ended = self._unfinished.pop(terminal)
            self.add(tool, failure(Kind.TERMINAL_HANG) if abandoned and not has_ended() else UNKNOWN)

    def terminal_worked(self, terminal: int) -> None:
        """Work that goes on in another terminal shows that what runs elsewhere was meant to: a server."""
        for other in [each for each in self._unfinished if each != terminal]:
            self.terminal_freed(other, abandoned=False)

    def finish(self, answered: bool, tools: Container[str]) -> None:
        self._judge_refusal()
        for terminal in list(self._unfinished):
            self.terminal_freed(terminal, abandoned=answered)
        if answered and self.reply is not None:
            self.add(None, failure(Kind.BROKEN_CALL) if is_broken_call(self.reply, tools) else UNKNOWN)
        self.reply_used()

    def _judge_refusal(self) -> None:
        if self._refused:
            # The host compares a first reply with "", so it calls an empty one a repeat.
            repeated = self._repeated and bool(self.reply)
            self.add(None, failure(Kind.REPEATED_REPLY if repeated else Kind.MISFORMATTED_REPLY))
            self.reply_used()
