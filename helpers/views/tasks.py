"""Tasks and patches for the dashboard. Only `fixture_counts` is free of content."""

from collections import Counter, defaultdict

from pydantic import BaseModel, Field

from ..guidance.patch import Patch
from ..guidance.profile import Profile
from ..lifecycle import patches, quotes
from ..lifecycle.fixtures import admitted, contents
from ..privacy.vault import open_vault
from ..reasons import Reason
from ..store import fixtures, jobs, ledger
from ..store.fixtures import Fixture, Stage
from ..store.jobs import Training
from ..tasks.edits import PLAYS
from ..tasks.task import Split
from ..values import Ref
from .question import Look, Question, Reply, look

PAGE = 20
LISTED = 50  # uploads and patches, the newest first


class Page(BaseModel):
    batch: Ref
    start: int = Field(default=0, ge=0)


class OnePatch(BaseModel):
    patch: Ref


def fixture_counts(seen: Look) -> Reply:
    """From the store alone, so it works when the vault does not."""
    known = fixtures.of_project(seen.situation.db, seen.project)
    stages, batches = Counter(each.stage for each in known), defaultdict(list)
    for each in known:
        if each.stage != Stage.WITHDRAWN:
            batches[each.batch].append(each)
    in_use = [each for each in known if each.stage == Stage.ADMITTED]
    names = {each.name for each in in_use}
    uploads = [
        {
            "batch": batch,
            "at": rows[0].at,
            "stage": min((Stage(row.stage) for row in rows), key=list(Stage).index),
            "tasks": len(rows),
            "splits": _splits(rows),
            "replaces": sum(row.stage != Stage.ADMITTED and row.name in names for row in rows),
        }
        for batch, rows in sorted(batches.items(), key=lambda item: -item[1][0].at)[:LISTED]
    ]
    return {
        "stages": {stage: stages[stage] for stage in Stage},
        "splits": _splits(in_use),
        "families": len({each.family for each in in_use}),
        "origins": Counter(each.origin for each in in_use),
        "test_uses": fixtures.test_uses(seen.situation.db, seen.project),
        "uploads": uploads,
    }


def overview(question: Question) -> Reply:
    with look(question) as seen, open_vault(question.state) as vault:
        pool = seen.pool
        handles = vault.refs(patches.Draft, pool.ref)[:LISTED] if pool else []
        drafts = {handle: patches.load(vault, pool.ref, handle) for handle in handles if pool}
        return {
            "ok": True,
            "fixtures": fixture_counts(seen),
            "training": _training(seen),
            "plays": PLAYS,
            "active_patch": _active(seen).model_dump(),
            "max_chars": question.settings.prompt.max_injected_chars,
            "capture": question.settings.automation.capture_system_prompts,
            "patches": [
                {
                    "patch": handle,
                    "trained": draft.trained,
                    "scored": bool(draft.scores),
                    "text": draft.patch.text,
                }
                for handle, draft in drafts.items()
            ],
        }


def task_page(question: Question, page: Page) -> Reply:
    with look(question) as seen, open_vault(question.state) as vault:
        known = fixtures.of_project(seen.situation.db, seen.project)
        rows = [each for each in known if each.batch == page.batch and each.stage != Stage.WITHDRAWN]
        shown = contents(vault, rows[page.start : page.start + PAGE])
    items = [{"fixture": fixture.ref, **task.model_dump(mode="json")} for fixture, task in shown.items()]
    return {"ok": True, "items": items, "total": len(rows), "page_size": PAGE}


def patch_review(question: Question, asked: OnePatch) -> Reply:
    """All that a person should know before approving a patch."""
    with look(question) as seen, open_vault(question.state) as vault:
        draft = patches.load(vault, seen.pool.ref if seen.pool else "", asked.patch)
        assert seen.pool
        tasks = {f.ref: task for f, task in contents(vault, admitted(seen.situation, seen.project)).items()}
        active, patch, scores = _active(seen), draft.patch, draft.scores
        gates = patches.gates_of(seen.situation, seen.pool, scores) if scores else []
        obstacle = patches.obstacle(seen.situation, seen.pool, draft)
        quoted = quotes.quoted(vault, seen.project, patch, tasks.values())
    diffs = [("End of the system prompt", active.text, patch.text)]
    diffs += [
        ("Replaced component", draft.replaced[each.component], each.text) for each in patch.replacements
    ]
    undone = (each for each in active.replacements if each.component not in draft.replaced)
    diffs += [("No longer replaced", each.text, "") for each in undone]
    lost = [(split, ref) for split, lane in (scores.lanes if scores else {}).items() for ref in lane.lost]
    return {
        "ok": True,
        "patch": asked.patch,
        "trained": draft.trained,
        "text": patch.text,
        "diffs": diffs,
        "gates": [gate._asdict() for gate in gates],
        "test_use": scores.test_use if scores else 0,
        "lost": [{"split": split, "id": tasks[ref].id if ref in tasks else ref} for split, ref in lost],
        "leaks": [{"id": name, "words": words} for name, words in quoted],
        "reason_code": obstacle,
        "message": obstacle and obstacle.sentence,
    }


def _splits(rows: list[Fixture]) -> dict[Split, int]:
    counts = Counter(row.split for row in rows)
    return {split: counts[split] for split in Split}


def _active(seen: Look) -> Patch:
    return (seen.pool and ledger.get(seen.situation.db, Profile, seen.pool.profile).patch) or Patch()


def _training(seen: Look) -> Reply | None:
    """The latest training job. To resume one, train again with its `options`."""
    db, pool = seen.situation.db, seen.pool
    for job in jobs.recent(db, seen.project, LISTED):
        if job.training and pool and job.pool == pool.ref:
            return {
                "state": job.state,
                "progress": jobs.progress(db, job),
                "options": ledger.get(db, Training, job.training).model_dump(),
                "reason_code": job.reason,
                "message": job.reason and Reason(job.reason).sentence,  # type: ignore[call-arg]
            }
    return None
