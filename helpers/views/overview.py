"""What failed, and how that has changed."""

from ..store import audit, facts, figures, ledger
from ..store.ledger import Receipt
from . import counts, searches, status
from .candidates import in_force
from .gates import gates
from .question import Look, Query, Question, Reply

MARKED = ("activate", "rollback", "safety_bypass")
MARKS = 60


def overview(question: Question, seen: Look, query: Query) -> Reply:
    db, first_day, steps = seen.situation.db, counts.first_day(seen), counts.project_steps(seen)
    changes = [ledger.get(db, Receipt, ref) for _, ref in audit.of_project(db, seen.project, MARKED, MARKS)]
    return (
        counts.totals(question, seen, steps)
        | gates(question, seen)
        | {
            "active": in_force(seen),
            "days": [
                {"day": day, "messages": messages, "with_mistakes": with_mistakes}
                for day, messages, with_mistakes in figures.project_days(db, seen.project, first_day)
            ],
            "marks": [
                {"action": change.action, "at": change.at}
                for change in reversed(changes)
                if facts.day(change.at) >= first_day
            ],
            "buckets": counts.by_bucket(steps),
            "jobs": searches.recent_jobs(db, seen.project),
            "workers": searches.worker_setup(question.worker),
            "faults": counts.faults(question, seen),
            "recent_faults": counts.recent_faults(question, seen),
            "recent_activity": status.recent_activity(seen),
        }
    )
