"""Every reason code that the API, the CLI and the receipts use, each with one plain sentence."""

from enum import StrEnum
from typing import Self


class Reason(StrEnum):
    sentence: str
    status: int  # for HTTP

    def __new__(cls, value: str, sentence: str, status: int = 200) -> Self:
        reason = str.__new__(cls, value)
        reason._value_, reason.sentence, reason.status = value, sentence, status
        return reason

    # What was done.
    GENESIS = "genesis_created", "A chat was set up, with no guidance."
    ADOPTED = "profile_adopted", "A chat took on its project's guidance."
    CANDIDATE_STAGED = "candidate_staged", "A change to the guidance was proposed."
    NOTHING_TO_PROPOSE = "nothing_to_propose", "No recurring mistake has an untried rule."
    TRIAL_STARTED = "canary_started", "A trial began on live messages."
    REQUALIFICATION_STARTED = "requalification_started", "Guidance from another model is being tried again."
    MONITOR_STARTED = "monitor_started", "The active guidance is being checked against a holdout."
    TRIAL_STOPPED = "canary_stopped", "A trial or check was stopped before its verdict."
    ACTIVATED = "candidate_activated", "Guidance that passed its trial was activated."
    ROLLED_BACK = "predecessor_restored", "The guidance was rolled back."
    BYPASSED = "safety_bypass_applied", "Safety Bypass removed all guidance and stopped all trials."
    BYPASS_LIFTED = "safety_bypass_lifted", "Safety Bypass was lifted."
    RECEIPT_PENDING = "receipt_pending", "The store could not record it yet."
    CHAT_ROLLED_BACK = "chat_predecessor_restored", "One chat's guidance was rolled back and pinned."
    PINNED = "profile_pinned", "A chat was pinned to its guidance."
    UNPINNED = "profile_unpinned", "A chat follows its project again."
    PINNED_RULE_FAILED = "pinned_rule_failed", "A pinned chat keeps guidance that failed its check. Unpin it."
    BANNED = "rule_banned", "A rule was banned from the project."
    UNBANNED = "rule_unbanned", "A rule may be proposed again."
    DISMISSED = "candidate_dismissed", "A proposal was dropped."
    RETRIAL_NEEDED = "retrial_needed", "The settings changed after a trial passed, so it must be run again."
    CALIBRATION_APPROVED = "calibration_approved", "The trial thresholds were approved for Autopilot."
    CALIBRATION_WITHDRAWAL = "calibration_approval_withdrawn", "Autopilot's approval was withdrawn."
    FEEDBACK_RECORDED = "feedback_recorded", "Your rating was recorded."
    EVIDENCE_ERASED = "evidence_erased", "The project's evidence was erased."
    EXACT_REPLAY = "exact_replay", "This command had been carried out already."

    # How a search went.
    WORK_ENQUEUED = "work_enqueued", "A search for better guidance is queued.", 202
    SEARCHING = "search_running", "A search for better guidance, or a training, is running."
    REPLAY_QUEUED = (
        "replay_enqueued",
        "Your proposal is queued for its replay, which comes before a trial.",
        202,
    )
    CANCELLED = "work_cancelled", "The search was cancelled."
    INTERRUPTED = "work_interrupted", "The search was interrupted by a restart, a pause or a fault."
    JOB_OPEN = "work_already_open", "A search or a training is queued or running already.", 409
    PROPOSAL_WAITING = "candidate_waiting", "A proposal is waiting. Try it or drop it first.", 409
    NO_OPEN_JOB = "work_not_open", "That search is not queued or running.", 409
    NO_CHAT_ON_MODEL = "no_chat_on_model", "No open chat uses the model that the search was for."
    CALL_NOT_TAKEN = "call_not_taken", "The proposal shows a tool that is off or is called differently here."
    REPLAY_REJECTED = "replay_rejected", "The proposal did worse on the drills, and will not be tried."
    MISSING_BASELINE = "missing_baseline", "No drill covers the proposal, so it will not be tried."
    MODEL_OUTAGE = "model_outage", "The chat model did not answer, so nothing was scored."
    JOB_BUDGET_SPENT = "job_budget_spent", "The search was cut short by its budget."
    DAY_BUDGET_SPENT = "day_budget_spent", "Today's budget has too little left for a search."
    REPLAY_CUT_SHORT = (
        "replay_cut_short",
        "The replay saw no harm, but ended before it had paired every drill.",
    )
    METRIC_CALLS_SPENT = "metric_calls_spent", "GEPA was cut short by its limit on drills."
    WORKER_NOT_READY = "worker_not_ready", "The worker is not set up, so RLM and GEPA did not run."
    WORKER_FAILED = "worker_failed", "The worker ended without a result."
    TIME_LIMIT = "worker_time_limit", "The worker passed its time limit."
    MEMORY_LIMIT = "worker_memory_limit", "The worker passed its memory limit."
    RLM_FAILED = "rlm_failed", "RLM did not finish its analysis."
    PREDICT_FAILED = "predict_failed", "The single-call analysis did not finish."
    ANALYST_OUTAGE = "analysis_model_outage", "The analysis model did not answer."
    ANALYST_UNUSABLE = "analysis_reply_unusable", "The analysis model's reply was not in the form asked for."
    ANALYST_UNKNOWN = "analysis_model_invalid", "Name the analysis model as provider/model."
    ANALYSIS_ADDED_NOTHING = "analysis_added_nothing", "The analysis pointed to the same rule as the counts."
    NO_DRILLS = "no_drills", "GEPA was skipped: no drill bears on these mistakes."
    INCUMBENT_PASSES = "incumbent_passes_drills", "GEPA was skipped: no drill showed these mistakes."
    REFLECTION_UNUSABLE = "reflection_unusable", "No model ranked the rules, so GEPA took them in order."
    GEPA_NO_GAIN = "gepa_no_gain", "GEPA found no rule that did better on the drills."

    # How a trial or a monitor ended.
    PASSED = "passed", "The trial showed fewer mistakes."
    WOULD_PASS = "would_pass", "The diagnostic trial showed fewer mistakes. It activates nothing."
    HARMFUL = "harmful", "Mistakes were more frequent with the guidance, so it was stopped."
    MORE_HARD_FAILURES = "more_hard_failures", "The guidance led to more hard failures."
    MORE_STOPS = "more_stops", "People stopped the agent more often with the guidance."
    MORE_THUMBS_DOWN = "more_thumbs_down", "Replies got more thumbs-down with the guidance."
    TOO_MANY_TOKENS = "too_many_tokens", "The guidance cost too many tokens."
    DOES_LESS = "does_less", "The agent did less work with the guidance."
    NO_MEASURABLE_DIFFERENCE = "no_measurable_difference", "The guidance made no measurable difference."
    RETAINED = "retained", "The active guidance held up, and stays."
    NO_LONGER_HELPS = "no_longer_helps", "The active guidance no longer helps."

    # What learning waits for.
    PLUGIN_DISABLED = "plugin_disabled", "The plugin is off.", 409
    OBSERVE_MODE = "observe_mode", "Observe mode only records. Choose Review or Autopilot to go on.", 409
    CONSENT_REQUIRED = "consent_required", "The saved mode needs your consent. Select it again in Settings."
    NO_PROJECT = "chat_has_no_project", "This chat has no project. Assign one, or include such chats."
    NEEDS_MESSAGES = "needs_messages", "More messages are needed before the next search."
    COOLDOWN = "cooldown", "The next search waits for its cooldown."
    HOPELESS = (
        "model_fails_almost_every_call",
        ("Guidance is unlikely to help: this model fails almost every call."),
    )
    AWAITING_REVIEW = "awaiting_review", "A proposal is waiting for you to try it."
    AWAITING_ACTIVATION = "awaiting_activation", "A proposal passed its trial and waits to be activated.", 409
    TRIAL_RUNNING = "canary_running", "A trial is running on live messages."
    MONITOR_RUNNING = "monitor_running", "The active guidance is being checked against a holdout."
    SEARCH_DUE = "search_due", "A search for better guidance is due."
    STEP_DUE = "step_due", "The next step is being taken."
    ERROR_BUDGET_SPENT = "error_budget_spent", "Several trials failed lately, so the next one waits.", 409
    BYPASS_ACTIVE = "safety_bypass_active", "Safety Bypass is on: no guidance is sent.", 409
    CALIBRATION_MISSING = "calibration_missing", "The current trial thresholds are not approved yet.", 409
    CALIBRATION_WITHDRAWN = "calibration_withdrawn", "Autopilot waits until you approve it again.", 409
    CALIBRATION_UNVERIFIED = (
        "calibration_unverified",
        "Autopilot's approval has a bad signature. Renew it.",
        409,
    )

    # Why a request was refused.
    NONCE_REQUIRED = "authority_challenge_required", "This session and chat need a new challenge.", 422
    CLI_GRANT_REQUIRED = "cli_grant_required", "Only the command line may issue grants here.", 422
    GRANT_UNKNOWN = "grant_unknown", "There is no such grant.", 404
    REPLY_UNKNOWN = "reply_unknown", "That reply was not recorded, or its record has expired.", 404
    ALREADY_VOTED = "feedback_already_recorded", "That reply has been rated already.", 409
    ALREADY_SO = "nothing_to_change", "That is the case already.", 409
    NO_CANDIDATE = "no_candidate", "No proposal is waiting.", 409
    NOT_RUNNING = "experiment_not_running", "No such trial or check is running.", 409
    NOTHING_ACTIVE = "nothing_active", "No guidance is active.", 409
    NOT_PINNED = "not_pinned", "This chat is not pinned.", 409
    BYPASS_NOT_ACTIVE = "safety_bypass_not_active", "Safety Bypass is not on.", 409
    STEP_PENDING = "rollback_pending", "A rollback is about to happen.", 409
    RULE_BANNED = "uses_banned_rule", "It uses a rule that is banned in this project.", 422
    GUIDANCE_TOO_LONG = "guidance_too_long", "The guidance is longer than prompt.max_injected_chars.", 422
    THRESHOLDS_TIGHTENED = "thresholds_tightened", "Its trial does not meet the current thresholds.", 422
    COMMAND_ROUTE_RETIRED = "signed_v3_operator_command_required", "Use operator_command instead.", 410
    VIEW_ROUTE_RETIRED = "v3_operator_projection_required", "Use operator_projection instead.", 410
    SCHEMA_INVALID = "schema_invalid", "The request is not valid.", 400
    NO_TARGET = "target_not_accepted", "This action takes no target. It covers the whole project.", 400
    CSRF_HEADER_REQUIRED = "csrf_header_required", "The request needs the X-CSRF-Token header.", 400
    CONTEXT_UNAVAILABLE = "context_unavailable", "There is no such chat.", 404
    PROJECT_UNAVAILABLE = "project_unavailable", "No saved chat belongs to that project.", 404
    METHOD_NOT_ALLOWED = "method_not_allowed", "Only POST is accepted.", 405
    IDEMPOTENCY_CONFLICT = "idempotency_conflict", "This key was used for another command.", 409
    REVISION_CONFLICT = "scope_revision_conflict", "Something changed meanwhile. Look again and retry.", 409
    SLOT_CONFLICT = "canary_slot_conflict", "Another trial is running, or this one has ended.", 409
    CANDIDATE_STALE = "candidate_stale", "That proposal is no longer the current one.", 409
    ANCESTRY_MISMATCH = "rollback_ancestry_mismatch", "That activation is not the one in force.", 409
    SCOPE_MISSING = "activation_scope_missing", "This chat has not been set up yet.", 409
    REQUEST_TOO_LARGE = "request_too_large", "The request is too large or too deeply nested.", 413
    AUTHORITY_DENIED = "operator_authority_denied", "The grant does not cover this command.", 422
    PASSED_TRIAL_REQUIRED = "passed_authoritative_canary_required", "It has not passed a trial.", 422

    # Moving from the original plugin, and backups.
    GUIDANCE_OFFERED = "guidance_offered", "Imported guidance was offered for a trial."
    NO_PROVEN_GUIDANCE = "no_proven_guidance", "That project has no guidance that passed a trial.", 409
    NOTHING_TO_MIGRATE = "nothing_to_migrate", "The state folder has no files of the original plugin.", 409
    MIGRATION_BUSY = "migration_busy", "Another migration or quarantine command is running.", 409
    MIGRATION_PHASE = "migration_phase_conflict", "The migration is not at that step.", 409
    LEGACY_CHANGED = (
        "legacy_files_changed",
        "The original plugin's files changed. Stop its workers, then run migration-resume.",
        409,
    )
    MANIFEST_CONFLICT = "manifest_conflict", "The manifest changed meanwhile. Run migration-resume.", 409
    COMMAND_INTERRUPTED = "interrupted", "The command was interrupted. Run it again."
    QUARANTINE_MISSING = "quarantine_missing", "There is no such quarantine, or it was deleted.", 409
    QUARANTINE_DAMAGED = "quarantine_damaged", "The quarantine does not decrypt to the original bytes.", 503
    EXPORT_REQUIRED = "export_or_waiver_required", "Export the quarantine first, or waive the export.", 409
    CHALLENGE_REQUIRED = (
        "deletion_challenge_required",
        "Run quarantine-delete-challenge, and pass its phrase to --confirm before it expires.",
        409,
    )
    FILE_UNUSABLE = "file_unusable", "A file cannot be used.", 400
    # Tasks and patches.
    FIXTURE_DRAFTED = "fixture_drafted", "Tasks were added as a draft."
    FIXTURE_REVIEWED = "fixture_reviewed", "Drafted tasks were reviewed."
    FIXTURE_ADMITTED = "fixture_admitted", "Tasks were admitted, so replay and training use them."
    FIXTURE_WITHDRAWN = "fixture_withdrawn", "Tasks were withdrawn, and their content was erased."
    TRAINING_ENQUEUED = "training_enqueued", "Training was queued.", 202
    PATCH_INERT = "patch_inert", "A component that the patch replaces has changed, so it does nothing.", 409
    PATCH_READY = "patch_ready", "A patch has been scored, and waits for you to read it."
    PATCH_APPROVED = "patch_approved", "A patch was approved. It still has to pass a trial."
    PATCH_DISCARDED = "patch_discarded", "A patch was discarded."
    NO_HARM = "no_harm", "The trial showed that the patch does no harm."
    PATCH_UNKNOWN = "patch_unknown", "There is no such patch.", 404
    PATCH_UNAPPROVED = "patch_unapproved", "No person has approved this patch.", 422
    GATES_FAILED = "gates_failed", "A trained patch must pass every gate.", 422
    CAPTURE_REQUIRED = "prompt_capture_required", "Turn on prompt capture to replace prompt components.", 409
    EXCHANGE_UNKNOWN = "exchange_unknown", "This chat no longer holds that reply and its request.", 404
    TRAINING_NO_GAIN = "training_no_gain", "Training found no patch that did better on the validation tasks."
    TOO_FEW_TASKS = "too_few_tasks", "Training needs admitted tasks in train, val and test.", 409
    TASKS_INVALID = "tasks_invalid", "The tasks cannot be used.", 400
    FIXTURE_UNKNOWN = "fixture_unknown", "No task or upload with that handle is at this step.", 404
    FIXTURES_KNOWN = "fixtures_known", "The project has all of these tasks already.", 409
    EVIDENCE_STALE = "evidence_stale", "A task that this result rests on has been withdrawn.", 409
    VAULT_UNAVAILABLE = "fixture_ledger_unavailable", "The vault cannot be used.", 503

    # What is broken.
    MANIFEST_INVALID = (
        "store_manifest_invalid",
        "The store authority manifest is damaged or lost. Run migration-confirm-cutover to write it again.",
        503,
    )
    SAFE_STORE_MISSING = "safe_store_missing", "Nothing has been recorded yet.", 503
    SAFE_STORE_UNREADABLE = "safe_store_unreadable", "The store cannot be read just now.", 503
    COMMAND_UNAVAILABLE = "operator_command_unavailable", "The store is busy or cannot be written.", 503
    SAFE_STORE_TOO_NEW = "safe_store_too_new", "The store is from a newer release. Update the plugin.", 503
    RECORD_UNVERIFIED = "record_unverified", "A stored record is missing or was altered.", 503
    KEY_UNUSABLE = "key_unusable", "A key file in state/authority is missing or too short.", 503
    SETTINGS_INVALID = "settings_invalid", "The settings are not valid, so the plugin is paused.", 503
    PROJECTION_UNAVAILABLE = "operator_projection_unavailable", "This view cannot be shown.", 503
    INTERNAL_ERROR = "internal_error", "The plugin hit a fault of its own.", 503


class Refusal(Exception):
    """`detail` names a field or a limit. It never holds text from a user, a model or a tool."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(f"{reason.sentence} {detail}".strip())
        self.reason = reason

    def reply(self) -> dict[str, object]:
        return {"ok": False, "reason_code": self.reason, "reason_codes": [self.reason], "message": str(self)}
