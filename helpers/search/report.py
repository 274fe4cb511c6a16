"""How a search went. It holds codes, counts and catalogue rules, and no content."""

from ..reasons import Reason
from ..replay.comparison import Comparison
from ..values import Value
from .candidate import Candidate, Engine
from .findings import Finding


class Report(Value):
    candidate: Candidate | None = None
    replay: Comparison | None = None
    reason: Reason | None = None  # why there is no candidate, or no replay of it
    findings: tuple[Finding, ...] = ()
    analysis: Engine = Engine.HEURISTIC  # where the findings came from
    plays: int = 0  # drills played for GEPA
    notes: tuple[Reason, ...] = ()  # why an engine was skipped, failed, was cut short or did no better
