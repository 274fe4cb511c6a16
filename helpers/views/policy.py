"""What the plugin may do, what it may spend, and what works on this host."""

from ..authority.grants import LIFETIME_SECONDS
from ..lifecycle import calibration
from ..lifecycle.experiments import next_alpha
from . import searches
from .question import Look, Query, Question, Reply
from .receipts import receipts_audit

GRANTS = 5


def policy_capabilities(question: Question, seen: Look, query: Query) -> Reply:
    situation, automation = seen.situation, question.settings.automation
    obstacle = calibration.obstacle(situation, seen.project)
    return {
        "risk_profile": automation.risk_profile,
        "calibration": calibration.current(question.settings).model_dump()
        | {
            "next_alpha": next_alpha(situation, seen.project),
            "approved": obstacle is None,
            "message": obstacle and obstacle.sentence,
        },
        "grants": {
            "from_dashboard": automation.dashboard_grants,
            "lifetime_seconds": LIFETIME_SECONDS,
            "used": receipts_audit(question, seen, Query(limit=GRANTS))["receipts"],
        },
        "budget": searches.budget(situation),
        "signals": [
            {"signal": name, "label": label, "works": question.signals.get(name)}
            for name, label in question.signal_labels.items()
        ],
        "workers": searches.worker_setup(question.worker),
    }
