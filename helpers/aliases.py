"""The flat keys that the original plugin's saved settings hold, and the settings that they stand for."""

from typing import Any

ALIASES = {
    "plugin_enabled": "enabled",
    "trace_enabled": "instrumentation_enabled",
    "optimization_interval_messages": "optimization.auto_optimize_interval_messages",
    "optimization_min_samples": "optimization.min_samples_for_promotion",
    "optimization_cooldown_hours": "optimization.cooldown_hours",
    "optimization_trace_window": "trace_capture.max_events_per_context",
    "trace_retention_limit": "trace_capture.event_ttl_seconds",
    "scheduler_max_workers": "scheduler.max_workers",
    "scheduler_job_lease_seconds": "scheduler.job_lease_seconds",
    "scheduler_max_retries": "scheduler.max_retries",
}


def resolved(saved: Any) -> Any:
    """`saved` with each alias moved to its setting. In a conflict, false wins, or else the setting."""
    if not isinstance(saved, dict):
        return saved
    result = {k: dict(v) if isinstance(v, dict) else v for k, v in saved.items() if k not in ALIASES}
    for alias, setting in ALIASES.items():
        if (value := saved.get(alias)) in (None, ""):
            continue
        section, _, key = setting.rpartition(".")
        holder = result.setdefault(section, {}) if section else result
        if isinstance(holder, dict) and (key not in holder or value is False):
            holder[key] = value
    return result
