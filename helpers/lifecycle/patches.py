"""Patches wait in the vault, where nothing serves them. Only a person's approval makes one a proposal."""

from collections.abc import Mapping

from ..guidance.patch import Patch
from ..guidance.profile import Profile
from ..privacy.vault import Vault, open_vault
from ..reasons import Reason, Refusal
from ..replay import judges
from ..search.candidate import Candidate, Engine
from ..settings import Settings
from ..store import fixtures, ledger, pools
from ..store.pools import Pool, Slot
from ..tasks.gates import Gate, Lane, gates
from ..tasks.task import Split
from ..values import Ref, Value, digest
from .change import Change, Situation
from .records import Approval, Proposal
from .rules import replaced_candidate


class Scores(Value):
    lanes: Mapping[Split, Lane]
    incumbent: Ref
    evaluator: Ref
    fixtures: tuple[Ref, ...]
    test_use: int  # which use of the project's test split this was; 0 if it was left untouched


class Draft(Value):
    patch: Patch
    trained: bool = False
    replaced: Mapping[Ref, str] = {}  # the host's own text of each component that it replaces
    scores: Scores | None = None


def evaluator(settings: Settings) -> str:
    return digest(judges.VERSION, settings.rlm.model_ref, settings.evaluator.preferred_dspy_model)


def save(vault: Vault, pool: str, draft: Draft) -> str:
    """The handle is a digest of the draft, so a grant for it covers these bytes and no others."""
    handle = vault.name("patch", pool, draft.canonical())
    vault.put(handle, draft, pool)
    return handle


def load(vault: Vault, pool: str, handle: str) -> Draft:
    draft = vault.get(Draft, handle, pool)
    if draft is None:
        raise Refusal(Reason.PATCH_UNKNOWN)
    return draft


def gates_of(install: Situation, pool: Pool, scores: Scores) -> list[Gate]:
    changes = {
        "A task that it used has been withdrawn.": fixtures.any_withdrawn(install.db, scores.fixtures),
        "The judges or the grading model changed.": scores.evaluator != evaluator(install.settings),
        "The active guidance changed.": scores.incumbent != pool.profile,
    }
    return gates(scores.lanes, " ".join(sentence for sentence, so in changes.items() if so))


def obstacle(install: Situation, pool: Pool, draft: Draft) -> Reason | None:
    """Why a draft cannot be approved. The gates bind a trained patch; for a typed one they are advice."""
    if draft.patch == (ledger.get(install.db, Profile, pool.profile).patch or Patch()):
        return Reason.ALREADY_SO
    if len(draft.patch.text) > install.settings.prompt.max_injected_chars:
        return Reason.GUIDANCE_TOO_LONG
    if draft.patch.replacements and not install.settings.automation.capture_system_prompts:
        return Reason.CAPTURE_REQUIRED
    passed = draft.scores and all(gate.passed for gate in gates_of(install, pool, draft.scores))
    return Reason.GATES_FAILED if draft.trained and not passed else None


def approve(change: Change) -> Reason:
    """The active rules with this patch become the proposal. An empty patch proposes to have none."""
    db, pool = change.db, change.pool
    with open_vault(change.install.state) as vault:
        draft = load(vault, pool.ref, change.target)
    if reason := obstacle(change.install, pool, draft):
        raise Refusal(reason)
    replaced_candidate(change)
    approval = ledger.put(db, Approval(project=change.project, patch=draft.patch))
    patch = None if draft.patch == Patch() else draft.patch
    candidate = Candidate(
        profile=ledger.get(db, Profile, pool.profile).model_copy(update={"patch": patch}),
        targets=(),
        engine=Engine.GEPA if draft.trained else Engine.PERSON,
        fixtures=draft.scores.fixtures if draft.trained and draft.scores else (),
    )
    proposal = Proposal(pool=pool.ref, incumbent=pool.profile, candidate=candidate, at=change.install.now)
    pools.fill(
        db, pool.ref, Slot.CANDIDATE, ledger.put(db, proposal, incumbent=pool.profile, approval=approval)
    )
    return Reason.PATCH_APPROVED


def discard(change: Change) -> Reason:
    with open_vault(change.install.state, write=True) as vault:
        load(vault, change.pool.ref, change.target)
        vault.erase([change.target])
    return Reason.PATCH_DISCARDED
