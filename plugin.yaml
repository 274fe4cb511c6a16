name: dspy_rlm
title: A0 Self-Improvement
description: Notices recurring mistakes without keeping chat content, trials guidance on live messages, keeps what helps and undoes what does not.
version: 3.0.0
settings_sections:
  - agent
always_enabled: false
per_project_config: false
per_agent_config: false
