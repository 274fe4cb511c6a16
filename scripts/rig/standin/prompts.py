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

TEMPLATES = {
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
