"""Proven guidance as a file, and such a file as an offer to another project or install."""

import json
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from ..evidence.kinds import Kind
from ..guidance.profile import Choice, InvalidProfile, Profile, compose
from ..reasons import Reason, Refusal
from ..search.candidate import Candidate, Engine
from ..store import ledger, offers, pools, trials
from ..store.database import Database
from ..store.ledger import Event
from ..values import problems
from .records import Activation, Trial

MAX_BYTES = 64 * 1024


class Shared(BaseModel):
    """Only `rules` and `targets` are read back. The text comes from our catalogue, never from the file."""

    format: Literal["a0.guidance-export.v1"]
    rules: tuple[Choice, ...] = Field(min_length=1)
    targets: tuple[Kind, ...] = ()


def export(db: Database, project: str) -> dict[str, object]:
    """The guidance in force on the model that the project used last. It names no project, chat or model."""
    proven = (ledger.get(db, Activation, p.activation) for p in pools.pools_of(db, project) if p.activation)
    for activation in proven:
        profile, tally = ledger.get(db, Profile, activation.profile), trials.tally(db, activation.trial)
        if profile.rules:
            targets = ledger.get(db, Trial, activation.trial).plan.targets
            shared = Shared(format="a0.guidance-export.v1", rules=profile.rules, targets=targets)
            trial = {"treated": tally.treated._asdict(), "control": tally.control._asdict()}
            return shared.model_dump(mode="json") | {"guidance": profile.guidance, "trial": trial}
    raise Refusal(Reason.NO_PROVEN_GUIDANCE)


def read(saved: bytes) -> Candidate:
    if len(saved) > MAX_BYTES:
        raise Refusal(Reason.REQUEST_TOO_LARGE, f"The limit is {MAX_BYTES} bytes.")
    try:
        shared = Shared.model_validate(json.loads(saved))
        return Candidate(profile=compose(shared.rules), targets=shared.targets, engine=Engine.IMPORTED)
    except ValidationError as error:
        detail = problems(error)
    except json.JSONDecodeError as error:
        detail = f"Line {error.lineno}: {error.msg}."
    except InvalidProfile as error:
        detail = str(error)
    except (UnicodeDecodeError, RecursionError):
        detail = "It is not JSON text."
    raise Refusal(Reason.FILE_UNUSABLE, f"--input is not exported guidance. {detail}")


def offer(db: Database, project: str, candidate: Candidate, now: float) -> str:
    """The project's next search stages it, and it must pass a trial there like any other candidate."""
    ref = ledger.put(db, candidate)
    offers.add(db, project, ref)
    ledger.add_event(db, Event(project=project, reason=Reason.GUIDANCE_OFFERED, about=ref, at=now))
    return ref
