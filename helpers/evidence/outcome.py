"""What a trial may know about one top-level message, with its subordinates and parallel workers."""

from collections.abc import Mapping
from typing import NamedTuple

from .kinds import Kind


class Outcome(NamedTuple):
    mistakes: Mapping[Kind, int]  # steps by kind; setbacks and outages are left out
    steps: int  # replies and tool calls that were judged, the final answer included
    work: int  # calls to real tools, other than the final answer, that were not mistakes
    tokens: int  # estimated prompt tokens, summed over the model calls
    hard_failure: bool = False  # the run died, or a tool reported a hard failure
    stopped: bool = False  # the user stopped or nudged it
