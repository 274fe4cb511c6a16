"""The settings, their defaults and their ranges. `docs/settings.md` says what each one does."""

import json
import os
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from .aliases import resolved
from .values import problems

CONSENT_REVISION = 2


class Mode(StrEnum):
    OBSERVE = "observe"
    REVIEW = "review"
    AUTOPILOT = "autopilot"


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore")


class Automation(Section):
    mode: Mode = Mode.OBSERVE
    authority_consent_revision: int = Field(default=0, ge=0)
    scope: Literal["project", "current_chat"] = "project"
    risk_profile: Literal["safe", "balanced", "aggressive"] = "balanced"
    include_unassigned_chats: bool = False
    dashboard_grants: bool = True
    capture_system_prompts: bool = False
    live_refresh_seconds: int = Field(default=2, ge=1, le=30)


class TraceCapture(Section):
    max_events_per_context: int = Field(default=1800, ge=10, le=2_000_000)
    max_events_per_loop: int = Field(default=160, ge=1, le=10_000)
    event_ttl_seconds: int = Field(default=604_800, ge=60, le=31_536_000)
    shell_exit_status: bool = True


class Optimization(Section):
    auto_optimize_interval_messages: int = Field(default=12, ge=1, le=10_000)
    min_samples_for_promotion: int = Field(default=10, ge=1, le=1000)
    cooldown_hours: float = Field(default=6, ge=0, le=8760)
    replay_audit_sample_size: int = Field(default=6, ge=1, le=100)
    replay_tolerable_regression: float = Field(default=0.1, ge=0, le=1)
    max_metric_calls: int = Field(default=24, ge=1, le=1000)
    max_compile_seconds: int = Field(default=120, ge=5, le=3600)
    max_output_tokens: int = Field(default=2048, ge=64, le=128_000)
    max_job_calls: int = Field(default=150, ge=0, le=100_000)
    max_job_tokens: int = Field(default=600_000, ge=0, le=10**9)
    max_cost_usd: float = Field(default=5, ge=0, le=1000)
    max_daily_calls: int = Field(default=300, ge=0, le=100_000)
    max_daily_tokens: int = Field(default=1_200_000, ge=0, le=10**9)
    max_daily_cost_usd: float = Field(default=10, ge=0, le=10_000)


class Scheduler(Section):
    max_workers: int = Field(default=1, ge=1, le=64)
    job_lease_seconds: int = Field(default=45, ge=5, le=3600)
    max_retries: int = Field(default=2, ge=0, le=10)


class Evaluator(Section):
    preferred_dspy_model: str = ""


class Rlm(Section):
    model_ref: str = ""
    max_iters: int = Field(default=6, ge=1, le=20)
    max_llm_calls: int = Field(default=8, ge=1, le=50)
    max_output_chars: int = Field(default=12_000, ge=100, le=100_000)
    max_findings: int = Field(default=12, ge=1, le=100)


class Prompt(Section):
    max_injected_chars: int = Field(default=1800, ge=100, le=20_000)


class PromptOptimization(Section):
    canary_percentage: int = Field(default=10, ge=1, le=99)
    canary_min_observations: int = Field(default=10, ge=3, le=1000)


class Settings(Section):
    enabled: bool = True
    instrumentation_enabled: bool = True
    automatic_project_genesis: bool = True
    automation: Automation = Automation()
    trace_capture: TraceCapture = TraceCapture()
    optimization: Optimization = Optimization()
    scheduler: Scheduler = Scheduler()
    rlm: Rlm = Rlm()
    evaluator: Evaluator = Evaluator()
    prompt: Prompt = Prompt()
    prompt_optimization: PromptOptimization = PromptOptimization()

    @property
    def mode(self) -> Mode:
        """The mode in force. One that was chosen under another consent text counts as Observe."""
        consented = self.automation.authority_consent_revision == CONSENT_REVISION
        return self.automation.mode if self.enabled and consented else Mode.OBSERVE

    @property
    def observing(self) -> bool:
        return self.enabled and (self.instrumentation_enabled or self.mode is not Mode.OBSERVE)

    @property
    def per_chat(self) -> bool:
        return self.automation.scope == "current_chat"

    def learns_in(self, project: str) -> bool:
        """`project` is the host's name for it, and empty for chats that have none."""
        return bool(project) or self.automation.include_unassigned_chats


def analyst_name(settings: Settings) -> str:
    """Empty for the host's utility model."""
    chosen = (settings.rlm.model_ref, settings.evaluator.preferred_dspy_model)
    variables = (os.environ.get("DSPY_RLM_MODEL", ""), os.environ.get("DSPY_MODEL", ""))
    return next((name.strip() for name in (*chosen, *variables) if name.strip()), "")


class InvalidSettings(ValueError):
    """Names the field and the rule that it breaks, never the value."""


def parse(saved: object) -> Settings:
    """Settings from a saved mapping, or from the bytes of `config.json`, over the defaults."""
    try:
        return Settings.model_validate(resolved(json.loads(saved) if isinstance(saved, bytes) else saved))
    except ValidationError as error:
        raise InvalidSettings(problems(error)) from None
    except json.JSONDecodeError as error:
        raise InvalidSettings(f"config.json, line {error.lineno}: {error.msg}") from None
    except UnicodeDecodeError:
        raise InvalidSettings("config.json is not Unicode text") from None
