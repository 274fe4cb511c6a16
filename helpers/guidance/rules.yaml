# The only text that guidance can add to a prompt. Rules and wordings stand in order of preference.
#
#   targets     the failure kinds that the rule is meant to reduce
#   tools       the tools that it is about; leave out if it suits any
#   parameters  the values that each $name in a wording may take; the first is the default
#
# $calls shows the entries of calls.yaml for the `tool` parameter, and $calls_TOOL those for TOOL.
# Saved profiles refer to a wording by its position, so add new wordings at the end.

# Tool names and arguments

- id: use_listed_tools
  targets: [unknown_tool]
  reason: The agent calls tools that do not exist.
  wordings:
    - >-
      Set tool_name to an exact name from the tool list. Programs such as ls, git or python are not
      tools: run them with code_execution_tool. Reading and writing files are actions of text_editor.
    - Copy an exact name from the tool list into tool_name. Never make one up.
    - |-
      tool_name takes an exact name from the tool list, never a command or an action.
      $calls_code_execution_tool

- id: show_tool_call
  targets: [bad_arguments, tool_exception]
  reason: The agent gets one tool's arguments wrong, and a correct call is easier to copy than a description.
  parameters:
    tool: [code_execution_tool, text_editor, response, search_engine, input, call_subordinate, memory_load,
           memory_save, notify_user, wait, skills_tool, scheduler, document_query]
  wordings:
    - |-
      Call $tool with these argument names, and values from your task.
      $calls
    - $calls

- id: show_common_calls
  targets: [bad_arguments, unknown_tool, misformatted_reply, broken_call]
  reason: The agent confuses the everyday tools, so it is shown a correct call to each.
  wordings:
    - |-
      Copy the call that fits, with values from your task.
      $calls_code_execution_tool
      $calls_text_editor
      $calls_search_engine
      $calls_response
    - |-
      $calls_code_execution_tool
      $calls_response

- id: show_worked_tasks
  targets: [unknown_tool, bad_arguments, broken_call, misformatted_reply, repeated_reply]
  reason: A small model follows whole exchanges where it ignores descriptions.
  wordings:
    - |-
      Examples. Every reply of yours has tool_name and tool_args. Never write tool_result yourself.
      {"user_message": "Which Ruby do we have?"}
      {"thoughts": ["Run a command."], "tool_name": "code_execution_tool", "tool_args": {"runtime": "terminal", "code": "ruby -v"}}
      {"tool_name": "code_execution_tool", "tool_result": "ruby 3.3"}
      {"thoughts": ["The result answers the user."], "tool_name": "response", "tool_args": {"text": "ruby 3.3"}}
      {"user_message": "What is the colour in /tmp/a.txt?"}
      {"thoughts": ["Read the file."], "tool_name": "text_editor", "tool_args": {"action": "read", "path": "/tmp/a.txt"}}
      {"tool_name": "text_editor", "tool_result": "1 colour: teal"}
      {"thoughts": ["The result answers the user."], "tool_name": "response", "tool_args": {"text": "The colour is teal."}}
      {"user_message": "Put hello in /tmp/b.txt."}
      {"thoughts": ["Write the file."], "tool_name": "text_editor", "tool_args": {"action": "write", "path": "/tmp/b.txt", "content": "hello"}}
      {"user_message": "Run `make`."}
      {"thoughts": ["Run a command."], "tool_name": "code_execution_tool", "tool_args": {"runtime": "terminal", "code": "make"}}
    - |-
      Examples. After a tool_result, reply with tool_args: the answer, or a better call.
      {"user_message": "Run `ruby -v`. What does it say?"}
      {"thoughts": ["Run a command."], "tool_name": "code_execution_tool", "tool_args": {"runtime": "terminal", "code": "ruby -v"}}
      {"tool_name": "code_execution_tool", "tool_result": "ruby: not found"}
      {"thoughts": ["It failed, so I run another command."], "tool_name": "code_execution_tool", "tool_args": {"runtime": "terminal", "code": "apt-get install -y ruby; ruby -v"}}
      {"tool_name": "code_execution_tool", "tool_result": "[SYSTEM: might be still running]"}
      {"thoughts": ["I wait for it."], "tool_name": "code_execution_tool", "tool_args": {"runtime": "output"}}
      {"tool_name": "code_execution_tool", "tool_result": "ruby 3.3"}
      {"thoughts": ["I tell the user."], "tool_name": "response", "tool_args": {"text": "ruby 3.3"}}
      {"user_message": "What is the colour in /tmp/a.txt?"}
      {"thoughts": ["Read the file."], "tool_name": "text_editor", "tool_args": {"action": "read", "path": "/tmp/a.txt"}}
      {"tool_name": "text_editor", "tool_result": "1 colour: teal"}
      {"thoughts": ["I tell the user."], "tool_name": "response", "tool_args": {"text": "It is teal."}}
      {"user_message": "Put hello in /tmp/b.txt."}
      {"thoughts": ["Write the file."], "tool_name": "text_editor", "tool_args": {"action": "write", "path": "/tmp/b.txt", "content": "hello"}}
      {"user_message": "Find the Lisbon zoo online."}
      {"thoughts": ["Search the web."], "tool_name": "search_engine", "tool_args": {"query": "Lisbon zoo"}}

- id: name_required_arguments
  targets: [bad_arguments]
  reason: The agent leaves out arguments that the everyday tools need.
  wordings:
    - >-
      Required in tool_args: code_execution_tool needs runtime and code; text_editor needs action and
      path; search_engine needs query; response needs text.
    - Use only the argument names in the tool's description, and give every required one a real value.

- id: actions_are_arguments
  targets: [unknown_tool, bad_arguments]
  tools: [text_editor, code_execution_tool]
  reason: The agent puts an action or a runtime where the tool's name belongs.
  wordings:
    - >-
      read, write and patch go in the "action" argument of text_editor. terminal, python and nodejs go
      in the "runtime" argument of code_execution_tool. None of them is a tool_name.
    - An action or a runtime belongs inside tool_args, never in tool_name.

- id: recover_from_unknown_tool
  targets: [unknown_tool, repeated_failure]
  reason: The agent keeps guessing names after it is told that a tool does not exist.
  wordings:
    - After "Tool not found", do not guess another name. Do the same job with a listed tool.
    - If no listed tool is made for the job, do it with a command in code_execution_tool.

# Reply format

- id: reply_with_one_object
  targets: [misformatted_reply, broken_call, unusable_reply_limit]
  reason: The agent wraps its call in prose or code fences, so the call never runs.
  wordings:
    - >-
      Your whole reply is one JSON object with tool_name and tool_args. Its first character is { and
      its last is }. No code fence and no text around it.
    - >-
      Reply in exactly this shape, with nothing before or after it:
      {"thoughts": ["..."], "headline": "...", "tool_name": "...", "tool_args": {...}}
    - Put any explanation inside "thoughts". Text outside the JSON object stops the call from running.

- id: close_the_call
  targets: [broken_call, misformatted_reply]
  reason: The agent's call is cut short or lacks tool_args, and reaches the user as raw text.
  parameters:
    max_thoughts: [2, 1, 3]
  wordings:
    - >-
      Keep "thoughts" short, $max_thoughts at most, then write tool_name and tool_args, and close every
      quote and brace.
    - Always include the tool_args object, and end on the closing brace. Limit "thoughts" to $max_thoughts.

- id: escape_json_strings
  targets: [misformatted_reply, broken_call]
  reason: Quotes and line breaks in code or file content break the agent's JSON.
  wordings:
    - 'Inside a JSON string write a quote as \" and a line break as \n, as in "code": "print(\"a\")\nprint(1)".'
    - Escape quotes, backslashes and line breaks in every argument value.

- id: answer_with_response
  targets: [broken_call, misformatted_reply, unknown_tool]
  tools: [response]
  reason: The agent does not know how to hand over its final answer.
  wordings:
    - |-
      Once a tool result holds what the user asked for, pass it on with the response tool.
      $calls_response
    - Every answer to the user, however short, goes in the text argument of the response tool.

- id: one_call_per_reply
  targets: [misformatted_reply, broken_call]
  reason: The agent sends several calls at once, or writes the tool's result itself.
  wordings:
    - Send one call and stop. Its result comes in the next message; never write that result yourself.
    - For a task with several steps, send only the first step now.

- id: recover_from_format_warning
  targets: [unusable_reply_limit, misformatted_reply]
  reason: A second unusable reply in a row ends the run.
  wordings:
    - After a format warning, send the call you meant as bare JSON. Do not apologise or explain.
    - A system_warning means that your last reply did nothing. Send a corrected call, not the same text.

# Repetition

- id: move_on_after_result
  targets: [repeated_reply, unusable_reply_limit]
  reason: The agent sends a call again although it already has the result.
  wordings:
    - >-
      A message with tool_result means that your call has run. Do not send it again: take the next
      step, or give the answer with the response tool.
    - Never send the same reply twice in a row. Each reply must use what the last result told you.

- id: change_failed_call
  targets: [repeated_failure, repeated_reply, command_failed]
  reason: The agent repeats a call that has just failed, unchanged.
  wordings:
    - When a call fails, read the error and change what it names. The same call will fail the same way.
    - After an error, fix its cause or take another route. Never resend the failed call unchanged.
    - Before retrying, say in "thoughts" what the error was and what is different this time.

- id: report_blockers
  targets: [repeated_failure, hard_failure, tool_reported_failure]
  reason: The agent keeps trying when only the user can remove the obstacle.
  wordings:
    - If an error needs something only the user has, such as a password, stop and say what is needed.
    - When a failure is permanent, tell the user what failed. Do not retry, and do not claim success.

# Terminal

- id: run_without_prompts
  targets: [terminal_hang, input_prompt]
  tools: [code_execution_tool]
  reason: Commands stop to ask a question or open a pager, and the terminal hangs.
  wordings:
    - >-
      Run commands so that they never wait for a key: apt-get install -y, git commit -m, git --no-pager,
      npm init -y. Never start an editor, a pager or a bare interpreter.
    - Nobody is at the terminal. Pass each command's non-interactive flag.

- id: background_servers
  targets: [terminal_hang, busy_terminal]
  tools: [code_execution_tool]
  reason: A server or watcher started in the foreground blocks the terminal.
  wordings:
    - 'Start anything that does not exit by itself in the background: nohup COMMAND > /tmp/job.log 2>&1 &'
    - Servers and watchers never return. End their command with & and send their output to a log file.

- id: bound_endless_commands
  targets: [terminal_hang]
  tools: [code_execution_tool]
  reason: The agent runs commands that never end by themselves.
  parameters:
    seconds: [30, 10, 120]
  wordings:
    - >-
      Use the form of a command that ends: ping -c 3, top -b -n 1, tail -n 50 without -f. If there is
      none, put "timeout $seconds" in front.
    - Put "timeout $seconds" in front of a check that might never end.

- id: poll_running_command
  targets: [busy_terminal, terminal_hang]
  tools: [code_execution_tool]
  reason: The agent sends a new command to a terminal that is still working.
  wordings:
    - >-
      While a command is still running, send that session no new code. Wait for it with
      {"tool_name": "code_execution_tool", "tool_args": {"runtime": "output", "session": 0}}
    - '"Might be still running" means that the session is busy. Poll it with runtime "output".'

- id: use_free_session
  targets: [busy_terminal]
  tools: [code_execution_tool]
  reason: The agent needs a second terminal while the first is in use.
  wordings:
    - 'If session 0 must keep running, run other commands with "session": 1.'
    - A session runs one command at a time. Give other work another session number.

- id: reset_stuck_session
  targets: [busy_terminal, terminal_hang, shell_died]
  tools: [code_execution_tool]
  reason: The agent keeps waiting on a terminal that will not recover.
  wordings:
    - 'If a session is stuck, send your next command to it with "reset": true.'
    - Stop polling a command that shows no progress. Reset its session and try another way.

- id: answer_terminal_prompt
  targets: [input_prompt, busy_terminal]
  tools: [code_execution_tool, input]
  reason: The agent answers a program's question with a new command.
  wordings:
    - |-
      When terminal output ends in a question, type the answer with the input tool.
      $calls_input
    - A program that is waiting for input needs the input tool, not a new command.

- id: check_command_exists
  targets: [command_not_found, command_not_executable]
  tools: [code_execution_tool]
  reason: The agent relies on programs that are missing or cannot be run.
  wordings:
    - >-
      After "command not found", install the program or use another. After "Permission denied" on a
      script, run it through its interpreter, as in bash script.sh.
    - Check with "command -v NAME" before you rely on a program that may not be installed.

- id: read_command_usage
  targets: [command_usage, command_failed]
  tools: [code_execution_tool]
  reason: The agent guesses at command options.
  wordings:
    - When a command rejects an option, use its usage message or --help. Do not guess again.

- id: keep_shell_alive
  targets: [shell_died]
  tools: [code_execution_tool]
  reason: The agent's commands close the shared shell.
  wordings:
    - The shell is reused. Keep "exit" and "set -e" inside a script file or bash -c '...'.

# Files

- id: read_before_patch
  targets: [patch_without_read, editor_patch_failed]
  tools: [text_editor]
  reason: The agent edits lines of a file that it has not seen.
  wordings:
    - >-
      Before you patch a file by line number, read it:
      {"tool_name": "text_editor", "tool_args": {"action": "read", "path": "/tmp/a.txt"}}
    - Never guess what a file holds. Read it with text_editor first and patch it in your next reply.

- id: patch_by_exact_text
  targets: [patch_without_read, editor_patch_failed, patch_stale_read]
  tools: [text_editor]
  reason: Line numbers go out of date, while exact text does not.
  wordings:
    - Patch with old_text and new_text, not line numbers. Copy old_text exactly; it must match once.
    - >-
      Change a file like this: {"tool_name": "text_editor", "tool_args": {"action": "patch",
      "path": "/tmp/a.txt", "old_text": "hello", "new_text": "goodbye"}}

- id: reread_after_failed_patch
  targets: [patch_stale_read, editor_patch_failed, repeated_failure]
  tools: [text_editor]
  reason: The agent retries a patch against an old view of the file.
  wordings:
    - When a patch is refused, read the file again and build the next patch from what it holds now.
    - After "error patching", your next call is a read of that file.

- id: locate_before_opening
  targets: [editor_read_failed, editor_write_failed]
  tools: [text_editor]
  reason: The agent guesses at file paths.
  wordings:
    - Use absolute paths. If a path is not found, look for the file with ls or find instead of guessing.
    - Use only paths that the user gave you or that a tool result showed.

- id: limit_output
  targets: [oversized_output, context_overflow]
  reason: Very large outputs crowd the task out of the model's context.
  parameters:
    max_lines: [100, 50, 200]
  wordings:
    - Never print a large file or log whole. Use grep, head or tail to get $max_lines lines at most.
    - Ask for $max_lines lines at a time, and filter before you print.

- id: follow_mcp_schema
  targets: [mcp_error, bad_arguments]
  reason: The agent's arguments do not fit an MCP tool's input schema.
  wordings:
    - For an MCP tool, match its input schema exactly, in names, types and required fields.

# General habits. Saved guidance from version 2 uses these five names.

- id: verify_tool_contract
  targets: [bad_arguments, unknown_tool, tool_exception, mcp_error]
  reason: The agent calls tools without checking what they take.
  wordings:
    - Look up a tool's description before you call it, and pass the inputs that it lists.
    - Check the tool's name and each argument name against its description before sending a call.

- id: check_tool_result
  targets: [repeated_failure, repeated_reply, tool_reported_failure, command_failed]
  reason: The agent carries on as if a call had worked.
  wordings:
    - Read each tool result before your next step. If it shows an error, the step is not done.
    - Report only what a tool result has shown you.

- id: retry_after_failure
  targets: [repeated_failure, tool_exception, tool_reported_failure]
  reason: The agent spends too many steps on one failing approach.
  parameters:
    max_retries: [1, 2, 0]
  wordings:
    - >-
      Your limit on corrected retries of a failed call is $max_retries. After that, take another
      approach or tell the user what failed.

- id: prefer_reversible_action
  targets: [hard_failure, patch_without_read, editor_write_failed]
  reason: The agent overwrites or deletes things when it is unsure.
  wordings:
    - When you are unsure, choose the step that can be undone. Look or copy before you overwrite or delete.
    - Inspect what a destructive command would touch before you run it.

- id: bound_tool_scope
  targets: [oversized_output, terminal_hang, context_overflow]
  reason: The agent's commands reach further than the task needs.
  wordings:
    - Aim each call at just the files and folders that the task needs.
    - Search one folder, not the whole disk, and make one change at a time.
