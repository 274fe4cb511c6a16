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
prompt:
  max_injected_chars: 1800
prompt_optimization:
  canary_percentage: 10
  canary_min_observations: 10
