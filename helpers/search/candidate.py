"""What a search proposes, and which engine it came from."""

from enum import StrEnum

from ..evidence.kinds import Kind
from ..guidance.profile import Profile
from ..values import Ref, Value


class Engine(StrEnum):
    HEURISTIC = "heuristic"
    PREDICT = "predict"
    RLM = "rlm"
    GEPA = "gepa"
    PERSON = "person"
    IMPORTED = "imported"  # from the original plugin, another project or another install


class Candidate(Value):
    profile: Profile
    targets: tuple[Kind, ...]  # the mistakes that it is meant to reduce
    engine: Engine
    fixtures: tuple[Ref, ...] = ()  # people's tasks that its search or its replay used
