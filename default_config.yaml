# docs/settings.md says what each key does.
enabled: true
instrumentation_enabled: true
automatic_project_genesis: true
automation:
  mode: observe
  authority_consent_revision: 0
  scope: project
  risk_profile: balanced
  include_unassigned_chats: false
  dashboard_grants: true
  capture_system_prompts: false
  live_refresh_seconds: 2
trace_capture:
  max_events_per_context: 1800
  max_events_per_loop: 160
  event_ttl_seconds: 604800
  shell_exit_status: true
optimization:
  auto_optimize_interval_messages: 12
  min_samples_for_promotion: 10
  cooldown_hours: 6
  replay_audit_sample_size: 6
  replay_tolerable_regression: 0.1
  max_metric_calls: 24
  max_compile_seconds: 120
  max_output_tokens: 2048
  max_job_calls: 150
  max_job_tokens: 600000
  max_cost_usd: 5
  max_daily_calls: 300
  max_daily_tokens: 1200000
  max_daily_cost_usd: 10
scheduler:
  max_workers: 1
  job_lease_seconds: 45
  max_retries: 2
rlm:
  model_ref: ""
  max_iters: 6
  max_llm_calls: 8
  max_output_chars: 12000
  max_findings: 12
evaluator:
  preferred_dspy_model: ""
prompt:
  max_injected_chars: 1800
prompt_optimization:
  canary_percentage: 10
  canary_min_observations: 10
