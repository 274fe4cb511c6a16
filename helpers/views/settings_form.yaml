# The words of the settings page. Every key of `Settings` has an entry here, and a test holds that.
#
#   unit     shown after a number
#   options  a label for each value of a choice
#   locked   the modes that need it on; the page shows it on and locked

modes:
  observe:
    label: Observe
    summary: Counts mistakes. Changes no prompt and calls no model.
    terms: []
    required: []
  review:
    label: Review
    summary: Proposes guidance. You decide what is tried and what is activated.
    terms:
      - No guidance reaches a chat until you start its trial.
      - Active guidance is rolled back without asking if it stops helping.
    required: [Recording, Replay of what a search finds, A live trial before activation, Automatic rollback]
  autopilot:
    label: Autopilot
    summary: Proposes, trials and activates guidance by itself, and undoes what does not hold.
    terms:
      - Without asking you, rules from a fixed catalogue are added to the system prompt of about half of a
        project's messages for a trial. A bad rule can make those replies worse until its trial is stopped.
      - Guidance that passes is activated for the project's chats, and rolled back if it stops helping. You
        get a notification each time.
      - Free text is never added without your approval. Safety Bypass removes all guidance at once.
    required: [Recording, Replay of what a search finds, A live trial before activation, Automatic rollback]

# Choosing a risk profile fills in these fields.
presets:
  safe:
    optimization.auto_optimize_interval_messages: 24
    optimization.min_samples_for_promotion: 24
    optimization.cooldown_hours: 12
    optimization.replay_tolerable_regression: 0.05
  balanced:
    optimization.auto_optimize_interval_messages: 12
    optimization.min_samples_for_promotion: 10
    optimization.cooldown_hours: 6
    optimization.replay_tolerable_regression: 0.1
  aggressive:
    optimization.auto_optimize_interval_messages: 6
    optimization.min_samples_for_promotion: 6
    optimization.cooldown_hours: 2
    optimization.replay_tolerable_regression: 0.15

sections:
  - title: Scope
    open: true
    fields:
      automation.scope:
        label: Learn across
        help: Most chats are short, so a project reaches a verdict far sooner than one chat does.
        options: {project: All chats of a project, current_chat: Each chat alone}
      automation.include_unassigned_chats:
        label: Include chats with no project
        help: They learn together, as if they were one project.

  - title: Risk
    open: true
    fields:
      automation.risk_profile:
        label: Risk profile
        help: The most that a trial may risk passing guidance that does nothing. Choosing one also fills in
          the search schedule and the replay's tolerance below.
        options: {safe: Safe (1%), balanced: Balanced (5%), aggressive: Aggressive (10%)}

  - title: Budget
    open: true
    fields:
      optimization.max_daily_cost_usd:
        label: Cost a day
        help: For all searches and replays. It covers models whose price is known; the limits below cover all.
        unit: US dollars
      optimization.max_daily_calls:
        label: Model calls a day
        help: A call that could pass a limit is not made.
        unit: calls
      optimization.max_daily_tokens:
        label: Tokens a day
        help: Prompts and replies together. A day starts at midnight UTC.
        unit: tokens

  - title: Limits of one search
    fields:
      optimization.max_cost_usd:
        label: Cost a search
        help: A search starts only when the day has its whole budget left.
        unit: US dollars
      optimization.max_job_calls:
        label: Model calls a search
        help: Its replay included.
        unit: calls
      optimization.max_job_tokens:
        label: Tokens a search
        help: Prompts and replies together.
        unit: tokens
      optimization.max_output_tokens:
        label: Longest model reply
        help: Raise it for a model that reasons at length.
        unit: tokens
      optimization.max_metric_calls:
        label: Drills that GEPA may play for each mistake
        help: More can find a better rule, and costs more.
        unit: drills
      optimization.max_compile_seconds:
        label: Worker's time limit
        help: The worker is stopped when it passes this.
        unit: seconds

  - title: Search schedule
    fields:
      optimization.auto_optimize_interval_messages:
        label: Search every
        help: New messages between two searches for better guidance.
        unit: messages
      optimization.min_samples_for_promotion:
        label: Evidence before a search
        help: Messages that must be on record under the guidance in force.
        unit: messages
      optimization.cooldown_hours:
        label: Pause between searches
        help: The least time from one search to the next.
        unit: hours
      scheduler.max_workers:
        label: Searches at once
        help: Across all projects. Each can take up to 2 GB of memory.
        unit: searches
      scheduler.max_retries:
        label: Retries
        help: After an outage or a restart has cut a search short.
        unit: retries
      scheduler.job_lease_seconds:
        label: Take over a silent search after
        help: How long a search may go without a sign of life before it counts as interrupted.
        unit: seconds

  - title: Analysis
    fields:
      rlm.model_ref:
        label: Analysis model
        help: Reads the counts and ranks the rules. Write it as provider/model.
        placeholder: Agent Zero's utility model
      evaluator.preferred_dspy_model:
        label: Second choice of model
        help: Used when the analysis model is blank.
        placeholder: Agent Zero's utility model
      rlm.max_iters:
        label: RLM's turns
        help: Rounds of writing and running code on the counts.
        unit: turns
      rlm.max_llm_calls:
        label: RLM's side questions
        help: Model calls that its code may make.
        unit: calls
      rlm.max_output_chars:
        label: Output that RLM reads in a turn
        help: The rest is cut off.
        unit: characters
      rlm.max_findings:
        label: Most findings
        help: Patterns of mistakes kept from one analysis.
        unit: findings

  - title: Replay and trials
    fields:
      optimization.replay_audit_sample_size:
        label: Drills in a replay
        help: Each is played with and without the proposal, along with half as many ordinary tasks.
        unit: drills
      optimization.replay_tolerable_regression:
        label: Losses that a replay allows
        help: A proposal that loses a larger share of its drills is not tried. 0.1 is one in ten.
      prompt_optimization.canary_percentage:
        label: Opening share
        help: The share of a trial's first five messages that get the proposal. After those it is half.
        unit: "%"
      prompt_optimization.canary_min_observations:
        label: Smallest trial
        help: No trial passes with fewer messages than this on each side.
        unit: messages
      prompt.max_injected_chars:
        label: Longest guidance
        help: Longer guidance is not proposed. It is sent with every model call.
        unit: characters

  - title: Recording
    fields:
      instrumentation_enabled:
        label: Record outcomes
        help: Tool names, kinds of failure and counts. Never what was said.
        locked: [review, autopilot]
      trace_capture.shell_exit_status:
        label: Read commands' exit status
        help: Sets a prompt hook in the agent's shell. What the agent sees stays the same.
      trace_capture.event_ttl_seconds:
        label: Keep step records for
        help: Daily counts, trial results and receipts stay.
        unit: seconds
      trace_capture.max_events_per_context:
        label: Records kept for each chat
        help: The oldest go first.
        unit: steps
      trace_capture.max_events_per_loop:
        label: Records kept for each message
        help: Later steps are counted but not kept.
        unit: steps
      automation.capture_system_prompts:
        label: Let patches replace parts of the system prompt
        help: The patch editor then shows the prompt, and keeps an encrypted copy of each part that you replace.
          No mode turns this on.

  - title: General
    fields:
      enabled:
        label: Plugin on
        help: When it is off, nothing is recorded and no guidance is sent. What is stored stays.
      automatic_project_genesis:
        label: Set up project chats automatically
        help: Setting a chat up changes nothing in it. Without this, use the command line.
      automation.dashboard_grants:
        label: Let the dashboard sign changes
        help: When it is off, only the command line can. Safety Bypass and thumbs still work.
      automation.live_refresh_seconds:
        label: Refresh the dashboard every
        help: It pauses while the page is hidden.
        unit: seconds
