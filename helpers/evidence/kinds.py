"""Every way in which a step can fail. Adding a kind is one line of `Kind`."""

from enum import StrEnum
from typing import Self


class Bucket(StrEnum):
    SHELL = "shell"
    TOOLS = "tool_retrieval"
    REASONING = "reasoning"
    DECISIONS = "decision_making"


class Blame(StrEnum):
    """The class of a failure. Only a mistake is held against a message."""

    MISTAKE = "mistake"
    SETBACK = "setback"
    OUTAGE = "outage"


SHELL, TOOLS, REASONING, DECISIONS = Bucket
MISTAKE, SETBACK, OUTAGE = Blame


class Kind(StrEnum):
    bucket: Bucket
    blame: Blame
    label: str

    def __new__(cls, value: str, bucket: Bucket, blame: Blame, label: str) -> Self:
        kind = str.__new__(cls, value)
        kind._value_, kind.bucket, kind.blame, kind.label = value, bucket, blame, label
        return kind

    MISFORMATTED_REPLY = "misformatted_reply", REASONING, MISTAKE, "Reply in the wrong format"
    REPEATED_REPLY = "repeated_reply", REASONING, MISTAKE, "Same reply twice"
    UNUSABLE_REPLIES = "unusable_reply_limit", REASONING, MISTAKE, "Run stopped after unusable replies"
    BROKEN_CALL = "broken_call", REASONING, MISTAKE, "Broken tool call shown as the answer"
    CONTEXT_OVERFLOW = "context_overflow", REASONING, SETBACK, "Prompt too long for the model"
    PROVIDER_OUTAGE = "provider_outage", REASONING, OUTAGE, "Model provider failed"
    HOST_ERROR = "host_error", REASONING, OUTAGE, "Agent Zero failed before the model replied"

    UNKNOWN_TOOL = "unknown_tool", TOOLS, MISTAKE, "Call to a tool that does not exist"
    BAD_ARGUMENTS = "bad_arguments", TOOLS, MISTAKE, "Missing or wrong tool arguments"
    TOOL_EXCEPTION = "tool_exception", TOOLS, SETBACK, "Tool raised an error"
    TOOL_FAILED = "tool_reported_failure", TOOLS, SETBACK, "Tool reported a failure"
    HARD_FAILURE = "hard_failure", TOOLS, SETBACK, "Tool reported a hard failure"
    TOOL_UNREACHABLE = "tool_unreachable", TOOLS, OUTAGE, "Tool could not reach its service"
    MCP_ERROR = "mcp_error", TOOLS, SETBACK, "MCP tool returned an error"
    MCP_TRANSPORT = "mcp_transport_failure", TOOLS, OUTAGE, "MCP server did not answer"
    OVERSIZED_OUTPUT = "oversized_output", TOOLS, SETBACK, "Very large tool output"
    READ_FAILED = "editor_read_failed", TOOLS, SETBACK, "File could not be read"
    WRITE_FAILED = "editor_write_failed", TOOLS, SETBACK, "File could not be written"
    PATCH_FAILED = "editor_patch_failed", TOOLS, SETBACK, "Patch did not apply"

    PATCH_WITHOUT_READ = "patch_without_read", DECISIONS, MISTAKE, "Patch to a file that was not read"
    STALE_PATCH = "patch_stale_read", DECISIONS, SETBACK, "File changed after it was read"
    REPEATED_FAILURE = "repeated_failure", DECISIONS, MISTAKE, "Same failing call again"

    COMMAND_NOT_FOUND = "command_not_found", SHELL, SETBACK, "Command not found"
    NOT_EXECUTABLE = "command_not_executable", SHELL, SETBACK, "Command not executable"
    COMMAND_USAGE = "command_usage", SHELL, SETBACK, "Command rejected its arguments"
    COMMAND_FAILED = "command_failed", SHELL, SETBACK, "Command exited with an error"
    INPUT_PROMPT = "input_prompt", SHELL, SETBACK, "Command waited for input"
    SHELL_DIED = "shell_died", SHELL, SETBACK, "Shell exited"
    TERMINAL_HANG = "terminal_hang", SHELL, MISTAKE, "Command left hanging"
    BUSY_TERMINAL = "busy_terminal", SHELL, MISTAKE, "Command sent to a busy terminal"


KINDS: dict[str, Kind] = {kind.value: kind for kind in Kind}
