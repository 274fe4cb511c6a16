"""What a view is asked, and the read-only look at the store that answers it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from ..authority.keys import read_names
from ..evidence.facts import Names
from ..lifecycle.change import Situation
from ..reasons import Reason
from ..search.environment import Status
from ..settings import Settings
from ..store.database import reading
from ..store.pools import Pool, Scope
from ..store.state import State
from ..values import Ref

Reply = dict[str, Any]


class Question(NamedTuple):
    """The chat that is inspected, in the host's own words, and what only the running host knows."""

    state: State
    settings: Settings
    settings_problem: str | None
    now: float
    project: str
    chat: str
    project_chats: Sequence[str]
    trouble: Reason | None
    known_faults: Mapping[str, int]  # to the service, saved or not
    signals: Mapping[str, bool]
    signal_labels: Mapping[str, str] = {}
    worker: Status = Status(state="missing")


class Query(BaseModel):
    """Which view is wanted. The other fields page and filter its list."""

    view: Literal[
        "overview",
        "candidates",
        "evidence_fixtures",
        "policy_capabilities",
        "receipts_audit",
        "privacy_migration",
    ] = "overview"
    limit: int = Field(default=15, ge=1, le=1000)
    before: int = Field(default=2**62, ge=0, le=2**62)  # the `older` of the last page of receipts
    action: str = Field(default="decisions", max_length=100)  # or "all", or one action
    receipts_of: Literal["project", "chat", "everything"] = "project"
    receipt: Ref | None = None  # the one whose ancestry is wanted


class Look(NamedTuple):
    situation: Situation
    names: Names
    project: str
    chat: str
    scope: Scope | None
    pool: Pool | None  # the chat's, or the one that it will join


@contextmanager
def look(question: Question) -> Iterator[Look]:
    with reading(question.state) as db:
        names, settings = read_names(question.state), question.settings
        project, chat = names.project(question.project), names.chat(question.chat)
        situation = Situation(db, question.state, settings, question.now)
        scope, pool = situation.locate(project, chat)
        pool = pool if scope or settings.learns_in(question.project) else None
        yield Look(situation, names, project, chat, scope, pool)
