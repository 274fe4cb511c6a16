"""The stand-in's own wording, under the file names that Agent Zero's templates have."""

SYSTEM = """\
You are an assistant that acts through tools.
Reply with one JSON object: {"thoughts": [...], "tool_name": "...", "tool_args": {...}}"""

TOOLS = """\
## available tools
### response
Gives the final answer. Arguments: text.
### text_editor
Reads or writes a file. Arguments: action (read or write), path, content.
### call_subordinate
Hands a task to another agent. Arguments: message."""

WRAPPERS = {
    "fw.user_message.md": "user_message",
    "fw.intervention.md": "user_intervention",
    "fw.warning.md": "system_warning",
}

TEMPLATES = {
    "fw.code.info.md": "[{info}]",
    "fw.code.pause_time.md": "No output for {timeout} seconds. The command is still running.",
    "fw.code.pause_dialog.md": "The command seems to be waiting for input.",
    "fw.code.running.md": "Session {session} is still running a command.",
    "fw.msg_misformat.md": "That reply was not a valid tool call.",
    "fw.msg_repeat.md": "That reply was the same as the last one.",
    "fw.msg_nudge.md": "Nudged. Carry on.",
    "fw.msg_critical_error.md": "The step failed: {error_message}",
    "fw.msg_unusable_response_limit.md": "Stopped after {limit} unusable replies.",
    "fw.tool_not_found.md": "There is no tool called {tool_name}.\n{tools_prompt}",
    "fw.text_editor.read_ok.md": "{path}:\n{content}",
    "fw.text_editor.read_error.md": "Could not read {path}: {error}",
    "fw.text_editor.write_ok.md": "Wrote {path}.",
    "fw.text_editor.write_error.md": "Could not write {path}: {error}",
}
