"""What is stored and for how long, and what became of the original plugin's data."""

from ..privacy import runs
from .question import Look, Query, Question, Reply


def privacy_migration(question: Question, seen: Look, query: Query) -> Reply:
    return {
        "retention": question.settings.trace_capture.model_dump(),
        "store_bytes": question.state.store.stat().st_size,
        "damaged_stores": question.state.damaged_stores(),
        "migration": runs.summary(question.state),
    }
